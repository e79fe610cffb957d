#include "core/checks/checks.hpp"

#include <algorithm>

namespace warpsmith {

void run_checks(const KernelAnalysis& analysis, Diagnostics& out, Severity least) {
  Diagnostics found;
#define CHECK_ENTRY(name, severity) \
  if (Severity::severity <= least) check_##name(analysis, found);
#include "core/checks/check_list.inc"
#undef CHECK_ENTRY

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

}  // namespace warpsmith
