#include "core/cubin/caller_needs.hpp"

#include <algorithm>

#include "core/container/call_graph.hpp"

namespace warpsmith {
namespace {

class CallWalk {
 public:
  CallWalk(const CubinIndex& original, const CubinIndex& edited)
      : original_(original),
        edited_(edited),
        calls_(read_calls(edited.elf.sections[edited.elf.find_section(call_graph_type)].data)) {}

  std::optional<CallerNeeds> needs_of(size_t kernel) {
    CallerNeeds needs{kernel};
    bool changed = false;
    // Of each function that has been entered; it holds that of its callees once it has been left.
    std::map<uint32_t, uint64_t> depths;
    std::vector<std::pair<uint32_t, bool>> steps = {{edited_.parts[kernel].symbol, false}};
    while (!steps.empty()) {
      const auto [symbol, leaving] = steps.back();
      steps.pop_back();
      const auto [first, end] = calls_.equal_range(symbol);
      const int at = edited_.kernel_of_symbol(symbol);
      if (leaving) {
        uint64_t deepest = 0;
        for (auto call = first; call != end; ++call) deepest = std::max(deepest, depths[call->second]);
        depths[symbol] = deepest + (at < 0 ? 0 : edited_.kernels[at].stack_bytes);
        continue;
      }
      // A kernel whose address is taken is launched, not called.
      if (!depths.emplace(symbol, 0).second ||
          (at >= 0 && at != static_cast<int>(kernel) && edited_.kernels[at].entry))
        continue;
      steps.emplace_back(symbol, true);
      for (auto call = first; call != end; ++call) steps.emplace_back(call->second, false);
      if (at < 0) continue;
      changed |= counts(original_, at) != counts(edited_, at);
      needs.registers = std::max(needs.registers, edited_.kernels[at].registers);
      needs.barriers = std::max(needs.barriers, edited_.kernels[at].barriers);
    }
    needs.stack_bytes = std::min<uint64_t>(depths[edited_.parts[kernel].symbol], UINT32_MAX - 1);
    return changed ? std::optional(needs) : std::nullopt;
  }

 private:
  static std::tuple<int, int, uint32_t, uint32_t> counts(const CubinIndex& index, size_t at) {
    const KernelInfo& info = index.kernels[at];
    return {info.registers, info.barriers, info.stack_bytes,
            attribute_word(index.attributes_of_function(index.parts[at].symbol), min_stack_size)};
  }

  const CubinIndex& original_;
  const CubinIndex& edited_;
  std::multimap<uint32_t, uint32_t> calls_;
};

}  // namespace

std::vector<CallerNeeds> caller_needs(const CubinIndex& original, const CubinIndex& edited) {
  CallWalk walk(original, edited);
  std::vector<CallerNeeds> all;
  for (size_t kernel = 0; kernel < edited.kernels.size(); ++kernel) {
    if (const auto needs = edited.kernels[kernel].entry ? walk.needs_of(kernel) : std::nullopt)
      all.push_back(*needs);
  }
  return all;
}

}  // namespace warpsmith
