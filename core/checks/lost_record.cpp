// A comment runs to the end of its line, so one that is typed before an annotation takes that out of the
// cubin.
#include <fmt/format.h>

#include "core/analysis/kernel_memo.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/checks/checks.hpp"
#include "core/program/directives.hpp"

namespace warpsmith {
namespace {

constexpr size_t nowhere = std::string_view::npos;

// Whether `text`, which follows a dot, reads as an annotation rather than as prose that names one.
bool is_annotation(std::string_view text, const Instruction& instruction) {
  const std::string_view name = take_until(text, ' ');
  const std::string_view rest = trim(text);
  const std::string_view first = rest.substr(0, rest.find_first_of(" ,"));
  if (name == "desc") return first.starts_with("UR");
  if (name == "bits") return first.starts_with("0x");
  const DirectiveKind* kind = find_directive(name);
  if (kind == nullptr || kind->place != DirectivePlace::instruction ||
      instruction.annotation(name) != nullptr)
    return false;
  const auto ends = [](std::string_view after) {
    return after.empty() || after[0] == '.' || after[0] == '/';
  };
  if (ends(rest)) return kind->usage.empty() || kind->usage.starts_with('[');
  const std::string_view after = trim(rest.substr(first.size()));
  const bool is_number = !first.empty() && first[0] >= '0' && first[0] <= '9';
  const bool takes_one_label = kind->usage.starts_with("LABEL");
  return !kind->usage.empty() && (is_number || after.starts_with(',') || (takes_one_label && ends(after)));
}

// The rest of its line.
std::string_view tail_of(std::string_view text, const Instruction& instruction) {
  const uint32_t end = instruction.source.whole.end;
  const uint32_t begin =
      instruction.annotations.empty() ? end : std::max(end, instruction.annotations.back().range.end);
  return text.substr(begin, text.find('\n', begin) - begin);
}

}  // namespace

void check_lost_record(const KernelAnalysis& analysis, Diagnostics& out) {
  const std::string_view text = analysis.text();
  if (text.empty()) return;
  const auto may_have_lost = [&](const Instruction& own) {
    return !own.source.whole.empty() && tail_of(text, own).find('.') != nowhere;
  };
  for (const uint32_t index : select(analysis, may_have_lost)) {
    const Instruction& instruction = analysis[index];
    const std::string_view tail = tail_of(text, instruction);
    const auto begin = static_cast<uint32_t>(tail.data() - text.data());
    // Words after the `;` are a comment too, as in maxas.
    const std::string_view words = trim(tail);
    size_t comment = words.starts_with('.') || words.starts_with("/*")
                         ? std::min(tail.find("//"), tail.find('#'))
                         : words.data() - tail.data();
    for (size_t dot = tail.find('.', comment); dot != nowhere; dot = tail.find('.', dot + 1)) {
      const std::string_view lost = trim(tail.substr(dot));
      if (dot == 0 || std::string_view(" \t/#").find(tail[dot - 1]) == nowhere ||
          !is_annotation(lost.substr(1), instruction))
        continue;
      const Range range{static_cast<uint32_t>(begin + dot), static_cast<uint32_t>(begin + dot + lost.size())};
      Diagnostic& diagnostic = out.error("lost-record", instruction.place(range),
                                         fmt::format("'{}' is part of the comment, so the cubin would lose "
                                                     "it; put the comment last, or delete the annotation",
                                                     lost.substr(0, lost.find(' '))));
      diagnostic.hazard = true;
      const std::string_view prose = trim(tail.substr(comment, dot - comment));
      diagnostic.fix("Put the comment last",
                     {{{static_cast<uint32_t>(begin + comment), range.end},
                       fmt::format("{}  {}{}", lost, prose.find_first_of("/#") == 0 ? "" : "// ", prose)}});
      break;
    }
  }
}

}  // namespace warpsmith
