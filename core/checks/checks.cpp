#include "core/checks/checks.hpp"

#include <algorithm>

#include "core/analysis/kernel_memo.hpp"
#include "core/base/cancellation.hpp"
#include "core/base/parallel_work.hpp"
#include "core/checks/doubts.hpp"
#include "core/checks/hazard_text.hpp"

namespace warpsmith {
namespace {

using CheckFunction = void (*)(const KernelAnalysis&, Diagnostics&);

struct Check {
  CheckFunction function;
  size_t group;
};

Diagnostics run_all(std::span<const Check> checks, const KernelAnalysis& analysis, size_t threads,
                    bool with_hints) {
  std::vector<Diagnostics> found(checks.size());
  const auto run_group = [&](size_t group) {
    // The hints need more than the list of hazards, and one analysis gives both.
    if (group == 0 && with_hints && has_controls(analysis)) analysis.hazards();
    for (size_t at = 0; at < checks.size(); ++at) {
      throw_if_cancelled();
      if (checks[at].group == group) checks[at].function(analysis, found[at]);
    }
  };
  const size_t groups = checks.back().group + 1;
  if (analysis.memo() != nullptr) {
    // Here, since only the first job would find what the scheduler has left of these two.
    analysis.accesses();
    analysis.flow();
    side_by_side(analysis.kernel().instructions.size(), groups, run_group);
  } else {
    // With a core to spare, the longest starts at once.
    const auto run = [&](size_t item) -> std::function<void()> {
      run_group(threads == 1 ? item : (item + groups - 1) % groups);
      return [] {};
    };
    run_in_order(groups, run, threads, groups);
  }
  Diagnostics all;
  for (Diagnostics& own : found) std::ranges::move(own.items, std::back_inserter(all.items));
  return all;
}

}  // namespace

void run_checks(const KernelAnalysis& analysis, Diagnostics& out, Severity least, Author author,
                bool has_spare_core) {
  std::vector<Check> checks;
  size_t group = 0;
#define NEXT_GROUP ++group;
#define CHECK_ENTRY(name, severity) \
  if (Severity::severity <= least) checks.push_back({check_##name, group});
#define SOURCE_CHECK(name, severity) \
  if (author != Author::compiler) CHECK_ENTRY(name, severity)
#define COMPILED_CHECK(name, severity) \
  if (author == Author::compiler) CHECK_ENTRY(name, severity)
#include "core/checks/check_list.inc"
#undef COMPILED_CHECK
#undef SOURCE_CHECK
#undef CHECK_ENTRY
#undef NEXT_GROUP
  Diagnostics found = run_all(checks, analysis, has_spare_core ? 2 : 1,
                              author != Author::compiler && least == Severity::hint);
  if (author == Author::person)
    make_doubts_errors(found);
  else
    thin_out_doubts(found);

  std::vector<Diagnostic*> order;
  for (Diagnostic& item : found.items) {
    if (item.severity <= least) order.push_back(&item);
  }
  std::ranges::stable_sort(order, {}, [](const Diagnostic* item) { return item->place.offset; });
  for (Diagnostic* item : order) {
    item->kernel = analysis.kernel().name;
    out.items.push_back(std::move(*item));
  }
}

Diagnostics doubts_of(const KernelAnalysis& analysis) {
  Diagnostics found;
  for (const auto check : {check_copy_not_awaited, check_missing_wait, check_stall_too_short,
                           check_synchronisation, check_wait_too_soon, check_warpgroup_hazard}) {
    check(analysis, found);
  }
  std::erase_if(found.items, [](const Diagnostic& item) { return !item.doubtful; });
  return found;
}

}  // namespace warpsmith
