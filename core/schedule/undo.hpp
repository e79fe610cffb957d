// The way back from a scheduled kernel to the one that was written, for another try or for the next edit.
#pragma once

#include <vector>

#include "core/analysis/kernel_memo.hpp"

namespace warpsmith {

// What blocks and names let the scheduler change, as it was before. It is right wherever the work is
// cancelled.
class Undo : public KernelMemo::Table {
 public:
  Undo() = default;
  explicit Undo(const Kernel& kernel);

  // Takes what schedule_blocks() returns.
  void note_order(std::vector<uint32_t> order) { order_ = std::move(order); }
  // With the control codes. No line may have been added.
  void restore_order(Kernel& kernel, KernelMemo* memo);

 private:
  friend void unschedule(Kernel& kernel, KernelMemo& memo);

  std::vector<ScheduleBlock> blocks_;
  std::vector<std::pair<Control, ControlOrigin>> controls_;  // only with blocks
  std::vector<uint32_t> order_;
  std::vector<uint32_t> unnumbered_;  // variables
};

// Takes back all that schedule_kernel() does not replace by itself when it is called again with that memo.
void unschedule(Kernel& kernel, KernelMemo& memo);

}  // namespace warpsmith
