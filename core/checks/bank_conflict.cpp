// Sources in one bank are read one after the other. Only what other register numbers would avoid is reported;
// the cost model counts the rest.
#include <fmt/format.h>

#include "core/analysis/banks.hpp"
#include "core/analysis/flow.hpp"
#include "core/base/strings.hpp"
#include "core/checks/bank_fix.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"
#include "core/machine/chip.hpp"

namespace warpsmith {
namespace {

constexpr int few_conflicts = 8;

// The sources that are read from the busiest bank.
std::vector<Access> clashing_sources(const KernelAnalysis& analysis, uint32_t index, const BankUse& use) {
  std::vector<Access> found;
  const int banks = chip(analysis.kernel().arch).bank_count;
  for (const Access& access : analysis.accesses()[index]) {
    if (access.write || access.first.file != RegisterFile::general || access.operand < 0) continue;
    if ((use.cached_operands >> access.operand & 1) != 0) continue;
    const int skipped = (use.cost.bank + banks - access.first.number % banks) % banks;
    if (skipped >= access.count) continue;
    Access part = access;
    part.first.number += skipped;
    part.count = 1;
    if (std::ranges::count(found, part.first, &Access::first) == 0) found.push_back(part);
  }
  return found;
}

void report(const KernelAnalysis& analysis, uint32_t index, Severity severity, Diagnostics& out) {
  const Instruction& instruction = analysis[index];
  const BankUse& use = analysis.banks()[index];
  const std::vector<Access> sources = clashing_sources(analysis, index, use);
  std::vector<std::string> names;
  names.reserve(sources.size());
  for (const Access& source : sources) names.push_back(register_text(instruction, source));
  const Range range{place_of(instruction, sources.front()).range.begin,
                    place_of(instruction, sources.back()).range.end};
  const int extra = use.cost.avoidable();
  Diagnostic& diagnostic =
      out.add(severity, "bank-conflict", instruction.place(range),
              fmt::format("{} are {} in register bank {} (number mod {}), which costs {} extra cycle{}",
                          join_words(names, "and"), names.size() == 2 ? "both" : "all", use.cost.bank,
                          chip(analysis.kernel().arch).bank_count, extra, extra == 1 ? "" : "s"));
  if (analysis.text().empty()) return;
  if (std::optional<Fix> fix = find_bank_fix(analysis, index)) diagnostic.fix(fix->title, fix->edits);
}

}  // namespace

void check_bank_conflict(const KernelAnalysis& analysis, Diagnostics& out) {
  const std::vector<BankUse>& banks = analysis.banks();
  const auto conflicts = [](const BankUse& use) { return use.cost.avoidable() > 0; };
  const bool many = std::ranges::count_if(banks, conflicts) > few_conflicts;
  for (uint32_t index = 0; index < banks.size(); ++index) {
    if (!conflicts(banks[index])) continue;
    // Its own stall covers the reads, so only other warps lose time.
    const bool covered = analysis[index].control.stall >= banks[index].cost.cycles;
    report(analysis, index, many && covered ? Severity::hint : Severity::warning, out);
  }
}

}  // namespace warpsmith
