#include "server/host/listed_symbols.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "core/codec/codec.hpp"
#include "core/cubin/record.hpp"

namespace warpsmith {
namespace {

struct SymbolUse {
  const Kernel* kernel;
  const Instruction* instruction;
  std::string_view text;  // of the operand
  size_t finding;
};

// Whether the text has the pointer's symbol as a whole word, and no other addend.
bool names(std::string_view text, const Pointer& pointer) {
  const size_t at = text.find('(' + pointer.symbol);
  if (at == std::string_view::npos) return false;
  const std::string_view rest = text.substr(at + 1 + pointer.symbol.size());
  if (rest.starts_with(" + 0x") || rest.starts_with(" + -0x"))
    return !pointer.addend || rest.starts_with(fmt::format(" + {:#x})", *pointer.addend));
  return rest.starts_with(')') || rest.starts_with('@') ||
         (rest.starts_with(" + ") && rest.find("@srel") != std::string_view::npos);
}

std::multimap<std::string_view, SymbolUse> refused_uses(const Source& source, const Build& build) {
  std::multimap<std::string_view, SymbolUse> uses;
  for (size_t at = 0; at < build.findings.size(); ++at) {
    const Diagnostic& item = build.findings[at].diagnostic;
    if (item.code != "unfollowed-address") continue;
    const Range range = item.place.range;
    const auto built = std::ranges::find_if(
        build.kernels, [&](const auto& own) { return own->kernel.range.contains(range.begin); });
    if (built == build.kernels.end()) continue;
    const Kernel& kernel = (*built)->kernel;
    const auto next = std::ranges::upper_bound(kernel.instructions, range.begin, {},
                                               [](const Instruction& own) { return own.source.whole.begin; });
    if (next != kernel.instructions.begin() && range != next[-1].source.whole)
      uses.emplace(kernel.name, SymbolUse{&kernel, &next[-1], slice(source.text(), range), at});
  }
  return uses;
}

}  // namespace

void accept_listed_symbols(const Source& source, Build& build, const BinaryFile& binary) {
  if (source.expansion() != nullptr) return;
  const std::multimap<std::string_view, SymbolUse> uses = refused_uses(source, build);
  if (uses.empty()) return;
  std::set<size_t> accepted;
  const auto compare = [&](const Cubin& cubin, size_t at) {
    const auto [first, end] = uses.equal_range(cubin.kernels()[at].name);
    if (first == end) return;
    const std::vector<Pointer> pointers = read_record(cubin.index(), at, false).pointers;
    const std::vector<Word> words = unpack_words(cubin.arch(), cubin.kernels()[at].code);
    for (auto entry = first; entry != end; ++entry) {
      const SymbolUse& use = entry->second;
      const size_t index = instruction_index(cubin.arch(), use.instruction->offset);
      const auto matches = [&](const Pointer& pointer) {
        return instruction_index(cubin.arch(), pointer.offset) == index && names(use.text, pointer);
      };
      if (use.kernel->arch.sm == cubin.arch().sm && index < words.size() &&
          ((words[index] ^ use.instruction->word) & ~control_mask) == 0 &&
          std::ranges::any_of(pointers, matches))
        accepted.insert(use.finding);
    }
  };
  binary.for_each_cubin(binary.cubins(), [&](size_t, const Cubin& cubin) -> std::function<void()> {
    return [&] {
      for (size_t at = 0; at < cubin.kernels().size(); ++at) compare(cubin, at);
    };
  });
  std::vector<Finding> kept;
  for (size_t at = 0; at < build.findings.size(); ++at) {
    if (!accepted.contains(at)) kept.push_back(std::move(build.findings[at]));
  }
  build.findings = std::move(kept);
}

}  // namespace warpsmith
