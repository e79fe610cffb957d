#include "core/analysis/kernel_analysis.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "core/analysis/banks.hpp"
#include "core/analysis/definitions.hpp"
#include "core/analysis/flow.hpp"
#include "core/analysis/hazards.hpp"
#include "core/analysis/hazards/steps.hpp"
#include "core/analysis/liveness.hpp"
#include "core/base/cancellation.hpp"
#include "core/program/fetch_ahead.hpp"

namespace warpsmith {
namespace {

// Not std::call_once, which hangs in libstdc++ after an exception.
template <class T>
class Lazy {
 public:
  template <class Compute>
  const T& get(const Compute& compute) {
    if (ready_.load(std::memory_order_acquire)) return *value_;
    const std::lock_guard lock(mutex_);
    if (!value_) {
      throw_if_cancelled();
      value_.emplace(compute());
      ready_.store(true, std::memory_order_release);
    }
    return *value_;
  }
  const T* peek() {
    const std::lock_guard lock(mutex_);
    return value_ ? &*value_ : nullptr;
  }

 private:
  std::atomic<bool> ready_ = false;
  std::mutex mutex_;
  std::optional<T> value_;
};

}  // namespace

struct KernelAnalysis::Results {
  Lazy<std::shared_ptr<const AccessTable>> accesses;
  Lazy<std::shared_ptr<const FlowGraph>> flow;
  Lazy<Columns> columns;
  Lazy<Hazards> hazards;
  Lazy<std::vector<Hazard>> hazard_list;
  Lazy<std::vector<ScoreboardLink>> links;
  Lazy<std::vector<BankUse>> banks;
  Lazy<Liveness> liveness;
  std::mutex derived_mutex;
  std::unordered_map<std::type_index, Lazy<std::shared_ptr<void>>> derived;
};

KernelAnalysis::KernelAnalysis(const Kernel& kernel, std::string_view text, KernelMemo* memo)
    : kernel_(kernel), text_(text), memo_(memo), results_(std::make_unique<Results>()) {}

KernelAnalysis::~KernelAnalysis() = default;

const std::shared_ptr<const AccessTable>& KernelAnalysis::held_accesses() const {
  return results_->accesses.get([&] { return shared_accesses(kernel_, memo_); });
}

const std::shared_ptr<const FlowGraph>& KernelAnalysis::held_flow() const {
  return results_->flow.get([&] { return shared_flow(kernel_, memo_); });
}

const KernelAnalysis::Columns& KernelAnalysis::columns() const {
  return results_->columns.get([&] {
    const size_t count = kernel_.instructions.size();
    Columns all{std::vector<StoredControl>(count), std::vector<const Form*>(count)};
    for (size_t index = 0; const Instruction& own : kernel_.instructions) {
      fetch_ahead(kernel_.instructions, index, 2);
      all.controls[index] = {own.control, static_cast<uint8_t>(low_half(own.word >> reuse_shift) & 15)};
      all.forms[index++] = own.form;
    }
    return all;
  });
}

std::shared_ptr<const Steps> KernelAnalysis::steps() const {
  return shared_steps(kernel_, held_accesses(), held_flow(), memo_, [this](Steps& steps) {
    for (size_t index = 0; const Control control : controls()) steps.set_control(index++, control);
  });
}

const Hazards& KernelAnalysis::hazards() const {
  return results_->hazards.get([&] { return find_hazards(*steps()); });
}

const std::vector<Hazard>& KernelAnalysis::hazard_list() const {
  if (const Hazards* all = results_->hazards.peek()) return all->hazards;
  return results_->hazard_list.get([&] { return find_hazards(*steps(), {.hazards_only = true}).hazards; });
}

const std::vector<ScoreboardLink>& KernelAnalysis::scoreboard_links() const {
  return results_->links.get([&] { return find_scoreboard_links(Steps(kernel_, accesses(), flow())); });
}

const std::vector<BankUse>& KernelAnalysis::banks() const {
  return results_->banks.get([&] { return analyse_banks(*this); });
}

const Liveness& KernelAnalysis::liveness() const {
  return results_->liveness.get([&] { return Liveness(kernel_, accesses(), flow()); });
}

Definitions KernelAnalysis::definitions() const { return {kernel_, accesses(), flow()}; }

const void* KernelAnalysis::derived_slot(std::type_index type,
                                         const std::function<std::shared_ptr<void>()>& compute) const {
  std::unique_lock lock(results_->derived_mutex);
  Lazy<std::shared_ptr<void>>& slot = results_->derived[type];
  lock.unlock();
  return slot.get(compute).get();
}

}  // namespace warpsmith
