// Everything that is known about one kernel, shared by the checks and the editor features. Each analysis is
// computed when first asked for, once. Any thread may ask.
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <typeindex>
#include <vector>

#include "core/program/kernel.hpp"

namespace warpsmith {

// Include the header of each one that you use, from core/analysis.
class AccessTable;
class Definitions;
struct FlowGraph;
class Liveness;
struct BankUse;
struct ScoreboardLink;
struct Hazard;
struct Hazards;
class KernelMemo;
class Steps;

struct StoredControl : Control {
  uint8_t reuse_flags = 0;  // as in the instruction's word
};

class KernelAnalysis {
 public:
  // The kernel has been decoded, or has been through encode_kernel(). `text` is what its ranges lie in, and
  // is empty for a binary. Both must outlive this object, unchanged.
  // While it has a memo, only one thread may ask, or those of side_by_side().
  explicit KernelAnalysis(const Kernel& kernel, std::string_view text = {}, KernelMemo* memo = nullptr);
  KernelAnalysis(const KernelAnalysis&) = delete;
  KernelAnalysis& operator=(const KernelAnalysis&) = delete;
  ~KernelAnalysis();

  const Kernel& kernel() const { return kernel_; }
  std::string_view text() const { return text_; }
  KernelMemo* memo() const { return memo_; }
  void drop_memo() { memo_ = nullptr; }
  const Instruction& operator[](size_t index) const { return kernel_.instructions[index]; }

  const AccessTable& accesses() const { return *held_accesses(); }
  const FlowGraph& flow() const { return *held_flow(); }
  // A long kernel does not fit the cache, so a pass over these is many times quicker than one over its lines.
  const std::vector<StoredControl>& controls() const { return columns().controls; }
  const std::vector<const Form*>& forms() const { return columns().forms; }
  const Hazards& hazards() const;
  // The same as hazards().hazards, and quicker unless that is there already.
  const std::vector<Hazard>& hazard_list() const;
  const std::vector<ScoreboardLink>& scoreboard_links() const;
  const std::vector<BankUse>& banks() const;
  const Liveness& liveness() const;
  Definitions definitions() const;
  // The result of a later layer, which `compute` returns. Each type is computed once, like those above.
  template <class Compute, class Result = std::invoke_result_t<Compute>>
  const Result& derived(Compute compute) const {
    return *static_cast<const Result*>(
        derived_slot(typeid(Result), [&] { return std::make_shared<Result>(compute()); }));
  }

 private:
  struct Columns {
    std::vector<StoredControl> controls;
    std::vector<const Form*> forms;
  };
  const Columns& columns() const;
  const std::shared_ptr<const AccessTable>& held_accesses() const;
  const std::shared_ptr<const FlowGraph>& held_flow() const;
  std::shared_ptr<const Steps> steps() const;
  const void* derived_slot(std::type_index type, const std::function<std::shared_ptr<void>()>& compute) const;

  struct Results;
  const Kernel& kernel_;
  std::string_view text_;
  KernelMemo* memo_;
  std::unique_ptr<Results> results_;
};

}  // namespace warpsmith
