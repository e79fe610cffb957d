#include "core/checks/checks.hpp"

#include <algorithm>

#include "core/base/cancellation.hpp"
#include "core/checks/doubts.hpp"
#include "core/checks/hazard_text.hpp"

namespace warpsmith {

void run_checks(const KernelAnalysis& analysis, Diagnostics& out, Severity least, Author author) {
  // The hints need more than the list of hazards, and one analysis gives both.
  if (author != Author::compiler && least == Severity::hint && has_controls(analysis)) analysis.hazards();
  Diagnostics found;
  const auto run = [&](auto check) {
    throw_if_cancelled();
    check(analysis, found);
  };
#define CHECK_ENTRY(name, severity) \
  if (Severity::severity <= least) run(check_##name);
#define SOURCE_CHECK(name, severity) \
  if (author != Author::compiler) CHECK_ENTRY(name, severity)
#define COMPILED_CHECK(name, severity) \
  if (author == Author::compiler) CHECK_ENTRY(name, severity)
#include "core/checks/check_list.inc"
#undef COMPILED_CHECK
#undef SOURCE_CHECK
#undef CHECK_ENTRY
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
