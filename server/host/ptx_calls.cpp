#include "server/host/ptx_calls.hpp"

#include <map>

#include "core/base/strings.hpp"
#include "core/isa/chip_range.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view call_mark = " @[ ";

// From "b.py:2:9 @[ a.py:7:4 ]", innermost first. Empty if the comment has another form.
std::vector<Directive> calls_in(std::string_view line) {
  std::vector<Directive> calls;
  for (size_t at = line.find(call_mark); at != std::string_view::npos; at = line.find(call_mark)) {
    line.remove_prefix(at + call_mark.size());
    std::string_view place = line.substr(0, line.find(call_mark));
    place = place.substr(0, place.rfind(':'));
    const size_t colon = place.rfind(':');
    if (colon == std::string_view::npos || leading_number(place.substr(colon + 1)) <= 0) return {};
    calls.push_back(
        {Symbol("inlined_at"), {std::string(place.substr(0, colon)), std::string(place.substr(colon + 1))}});
  }
  return calls;
}

}  // namespace

void add_commented_calls(Kernel& kernel, std::string_view ptx) {
  if (ptx.find(call_mark) == std::string_view::npos) return;
  std::map<uint64_t, std::string_view> locs{{0, ""}};  // by line of the PTX
  for (uint64_t number = 1; !ptx.empty(); ++number) {
    const std::string_view line = trim(take_until(ptx, '\n'));
    if (line.starts_with(".loc\t") || line.starts_with(".loc ")) locs.emplace(number, line);
  }
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.annotation("inlined_at") != nullptr) return;  // the line table knows them itself
  }
  // Each annotation holds until the next of its kind.
  std::optional<Directive> loc;
  std::vector<Directive> calls;
  for (Instruction& instruction : kernel.instructions) {
    if (const Directive* line = instruction.annotation("ptx_line"))
      calls = calls_in(std::prev(locs.upper_bound(leading_number(line->arguments.at(0))))->second);
    if (const Directive* own = instruction.annotation("loc")) {
      loc = *own;
    } else if (loc) {
      instruction.annotations.push_back(*loc);
    }
    instruction.annotations.insert(instruction.annotations.end(), calls.begin(), calls.end());
  }
}

}  // namespace warpsmith
