#include "core/checks/checks.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/cancellation.hpp"
#include "core/base/parallel_work.hpp"
#include "core/checks/doubts.hpp"
#include "core/checks/hazard_text.hpp"

namespace warpsmith {
namespace {

using CheckFunction = void (*)(const KernelAnalysis&, Diagnostics&);

// The first checks all wait for one analysis, so a second thread works from the other end.
Diagnostics run_all(std::span<const CheckFunction> checks, const KernelAnalysis& analysis, size_t threads) {
  std::vector<Diagnostics> found(checks.size());
  std::atomic<size_t> started = 0;
  const auto work_from = [&](size_t end) -> std::function<void()> {
    for (size_t done = 0; started++ < checks.size(); ++done) {
      throw_if_cancelled();
      const size_t at = end == 0 ? done : checks.size() - 1 - done;
      checks[at](analysis, found[at]);
    }
    return [] {};
  };
  run_in_order(threads, work_from, threads);
  Diagnostics all;
  for (Diagnostics& own : found) std::ranges::move(own.items, std::back_inserter(all.items));
  return all;
}

}  // namespace

void run_checks(const KernelAnalysis& analysis, Diagnostics& out, Severity least, Author author,
                bool has_spare_core) {
  // The hints need more than the list of hazards, and one analysis gives both.
  if (author != Author::compiler && least == Severity::hint && has_controls(analysis)) analysis.hazards();
  std::vector<CheckFunction> checks;
#define CHECK_ENTRY(name, severity) \
  if (Severity::severity <= least) checks.push_back(check_##name);
#define SOURCE_CHECK(name, severity) \
  if (author != Author::compiler) CHECK_ENTRY(name, severity)
#define COMPILED_CHECK(name, severity) \
  if (author == Author::compiler) CHECK_ENTRY(name, severity)
#include "core/checks/check_list.inc"
#undef COMPILED_CHECK
#undef SOURCE_CHECK
#undef CHECK_ENTRY
  Diagnostics found = run_all(checks, analysis, has_spare_core ? 2 : 1);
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
