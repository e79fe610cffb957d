#include "core/checks/doubts.hpp"

#include <fmt/format.h>

#include "core/analysis/hazards.hpp"
#include "core/analysis/hazards/steps.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/accesses.hpp"
#include "core/values/sync/operation.hpp"

namespace warpsmith {
namespace {

// What stays the same when other lines are added, moved or changed: the kind, and what the producer touches.
std::string pattern_of(const Kernel& kernel, const Diagnostic& found) {
  const Place producer = found.notes.empty() ? found.place : found.notes[0].place;
  const Instruction& instruction =
      kernel.instructions.at(instruction_index(kernel.arch, producer.offset.value_or(0)));
  std::string pattern = std::string(found.code) + ' ' + std::string(instruction.mnemonic.view());
  for (const Access& access : accesses(instruction)) pattern += ' ' + access.first.name();
  return pattern;
}

}  // namespace

void make_doubts_errors(Diagnostics& found) {
  for (Diagnostic& item : found.items) {
    if (!item.doubtful) continue;
    item.severity = Severity::error;
    item.notes.push_back(
        {item.place,
         fmt::format("if timing or the values of predicates rule this out, say so with a comment `allow({})`",
                     doubtful_word)});
  }
}

void thin_out_doubts(Diagnostics& found) {
  std::set<std::pair<std::string_view, std::string>> said;
  std::erase_if(found.items, [&](const Diagnostic& item) {
    // The advice at the end of a message names the scoreboard.
    return item.doubtful && !said.emplace(item.code, item.message.substr(item.message.rfind(':') + 1)).second;
  });
  for (Diagnostic& item : found.items) {
    if (item.doubtful) item.message += " (timing or the values of predicates may rule this out)";
  }
}

bool may_have_doubts(const Kernel& kernel, std::span<const std::span<const Access>> accesses) {
  if (sync::works_asynchronously(KernelAnalysis(kernel))) return true;
  const FlowGraph flow = build_flow(kernel);
  return !find_hazards(Steps(kernel, accesses, flow),
                       {.hazards_only = true, .doubts_only = true, .side_by_side = true})
              .hazards.empty();
}

void prepare_for_doubts(Arch arch) {
  const std::array<std::span<const Access>, 1> none;
  may_have_doubts({.arch = arch, .instructions = {{.mnemonic = Symbol("BAR")}}}, none);
}

CompiledDoubts::CompiledDoubts(const KernelAnalysis& compiled) {
  for (const Diagnostic& found : doubts_of(compiled).items)
    patterns_.insert(pattern_of(compiled.kernel(), found));
}

bool CompiledDoubts::vouch_for(const Kernel& edited, const Diagnostic& found) {
  return found.doubtful && !patterns_.extract(pattern_of(edited, found)).empty();
}

}  // namespace warpsmith
