#include "core/schedule/order_and_allocate.hpp"

#include <numeric>
#include <ranges>

#include "core/schedule/allocate.hpp"
#include "core/schedule/kernel_digests.hpp"
#include "core/schedule/numbers.hpp"
#include "core/schedule/order.hpp"
#include "core/schedule/overlaps.hpp"

namespace warpsmith {
namespace {

// Whether some block has more general names live at once than any chip has registers. Finding that out by
// allocating them would take quadratic time.
bool is_overcrowded(const Kernel& kernel) {
  if (kernel.blocks.empty() || kernel.variables.size() <= Register::constant) return false;
  const AccessTable accesses(kernel);
  std::vector<int> changes(kernel.instructions.size());
  std::vector<int64_t> counted_to(kernel.variables.size(), -1);
  for (const ScheduleBlock& block : kernel.blocks) {
    for (uint32_t index = block.span.begin; index < block.span.end; ++index) {
      for (const Access& access : accesses[index]) {
        const Location location = location_of(kernel, access);
        if (!is_variable(location) || access.first.file != RegisterFile::general) continue;
        int64_t& from = counted_to[location - first_variable_location];
        if (!access.write && from >= block.span.begin) {
          ++changes[from];
          --changes[index];
        }
        if (access.write || from >= block.span.begin) from = index;
      }
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes) > Register::constant;
}

// Names are scheduled before they get numbers, so that sharing a register holds nothing back. If the new
// order has too many live at once, the written order decides the numbers instead.
class Arranger {
 public:
  Arranger(Kernel& kernel, const ScheduleOptions& options, Undo& undo, Diagnostics* out)
      : kernel_(kernel), options_(options), undo_(undo), out_(out) {
    // With a memo, the instructions may still have the numbers of the last version.
    terms_lag_ = ids_lag_ =
        options.memo != nullptr &&
        !std::ranges::all_of(kernel.variables, [](const Variable& own) { return own.number.has_value(); });
  }

  void run() {
    allocate(small_files, true);
    order();
    const std::array general{RegisterFile::general};
    if (!allocate(general, kernel_.blocks.empty())) {
      undo_.restore_order(kernel_, options_.memo);
      allocate(general, true);
      order();
    }
    update_ids();
    if (options_.trace != nullptr) *options_.trace += trace_;
  }

 private:
  void update_terms() {
    if (std::exchange(terms_lag_, false)) write_numbers(kernel_, nullptr);
  }
  void update_ids() {
    if (std::exchange(ids_lag_, false)) write_numbers(kernel_, options_.memo);
    terms_lag_ = false;
  }

  void order() {
    if (kernel_.blocks.empty()) return;
    trace_.clear();
    update_ids();
    undo_.note_order(schedule_blocks(kernel_, options_.trace != nullptr ? &trace_ : nullptr, options_.memo));
  }

  // Unless it `must`, it leaves the kernel alone if names would overlap.
  bool allocate(std::span<const RegisterFile> files, bool must) {
    const auto needed = [&](RegisterFile file) { return needs_numbers(kernel_, file); };
    if (std::ranges::none_of(files, needed)) return true;
    std::optional<KernelAnalysis> analysis;
    const auto analyse = [&]() -> const KernelAnalysis& {
      update_terms();
      return analysis ? *analysis : analysis.emplace(kernel_);
    };
    const auto key = [&](KernelMemo& memo) {
      return digest(use_digest(kernel_, memo), 2 * static_cast<uint64_t>(files[0]) + (must ? 1 : 0));
    };
    const std::vector<Allocation> allocations = recalled(options_.memo, key, [&] {
      std::vector<Allocation> made;
      if (!must && is_overcrowded(kernel_)) return made;
      for (const RegisterFile file : files | std::views::filter(needed)) {
        made.push_back(allocate_registers(
            analyse(), {options_.bank_aware, options_.automatic_reuse && !kernel_.reuse_written, file}));
      }
      if (!must && !made[0].overlaps.empty()) made.clear();
      return made;
    });
    for (const Allocation& own : allocations) {
      if (out_ != nullptr && !own.overlaps.empty()) report_allocated_overlaps(analyse(), own, *out_);
    }
    for (const Allocation& own : allocations) apply(own, kernel_);
    terms_lag_ = ids_lag_ = true;
    return !allocations.empty();
  }

  Kernel& kernel_;
  const ScheduleOptions& options_;
  Undo& undo_;
  Diagnostics* out_;
  std::string trace_;
  // Behind the variables' numbers. To catch up takes a pass over all operands, so it waits until it is
  // needed.
  bool terms_lag_ = false;
  bool ids_lag_ = false;
};

}  // namespace

void order_and_allocate(Kernel& kernel, const ScheduleOptions& options, Undo& undo, Diagnostics* out) {
  Arranger(kernel, options, undo, out).run();
}

}  // namespace warpsmith
