// Any text can be checked as AMD GPU assembly, and as the assembler's answer to it. Findings and fixes lie in
// the text.
#include "core/amd/check.hpp"
#include "core/amd/usage.hpp"
#include "core/amd/writers.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  const size_t choice = take_byte(input);
  const std::vector<amd::Chip>& chips = amd::all_chips();
  amd::ModuleOptions options{.target = std::string(choice % 4 == 0 ? "" : chips[choice % chips.size()].name)};
  if (choice % 3 != 0) {
    options.expand = [&](const amd::AssemblerInput& marked) {
      return amd::AssemblerOutput{choice % 3 == 1, marked.files[0].text, std::string(input)};
    };
  }
  amd::looks_like_assembly(input);
  const amd::Module module({"fuzz.s", std::string(input)}, options);
  amd::Verdict verdict = amd::check(module);
  const auto is_inside = [&](Range range) { return range.begin <= range.end && range.end <= input.size(); };
  for (const Finding& finding : verdict.findings)
    require(is_inside(finding.diagnostic.place.range), "a finding lies in the text");
  std::ranges::sort(verdict.repairs, {},
                    [](const TextEdit& edit) { return std::pair(edit.range.begin, edit.range.end); });
  uint32_t done = 0;
  for (const TextEdit& edit : verdict.repairs) {
    require(is_inside(edit.range) && edit.range.begin >= done,
            "the edits of a fix lie in the text, and apart");
    done = edit.range.end;
  }
  const amd::Listing& code = module.code();
  for (const amd::Function& function : code.functions) {
    amd::usage_text(code, function, module.chip(), module.is_wave64(function));
    for (const amd::Access& access : code.instructions[function.end - 1].accesses)
      amd::find_writers(code, module.flow(), function.end - 1, access.registers);
  }
}

}  // namespace warpsmith::test
