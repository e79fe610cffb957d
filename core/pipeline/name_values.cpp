#include "core/pipeline/name_values.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/analysis/hazards.hpp"
#include "core/base/error.hpp"
#include "core/cost/occupancy.hpp"
#include "core/expand/workspace.hpp"
#include "core/machine/ordering.hpp"
#include "core/pipeline/mapping_text.hpp"
#include "core/pipeline/register_edits.hpp"
#include "core/pipeline/trial.hpp"
#include "core/schedule/allocate.hpp"
#include "core/schedule/controls.hpp"
#include "core/schedule/counted_scoreboards.hpp"
#include "core/schedule/numbers.hpp"
#include "core/schedule/register_budget.hpp"

namespace warpsmith {
namespace {

// How often the values that found no register are given their old ones, before whole kinds are.
constexpr int gentle_rounds = 3;

class Naming {
 public:
  Naming(const KernelAnalysis& analysis, const NamingOptions& options)
      : analysis_(analysis),
        kernel_(analysis.kernel()),
        selection_(options.selection),
        webs_(find_webs(analysis, Sums::joined)),
        trial_(analysis),
        registers_(count_at_same_occupancy(kernel_, register_count(kernel_, analysis.accesses()))) {
    choose_names(options.taken);
    choose_open_lines();
  }

  NamedKernel run() {
    for (int round = 0;;) {
      Kernel kernel = changed(trial_.start());
      const std::optional<Allocation> failed = allocate(kernel);
      if (failed && (round++ < gentle_rounds ? keep_crowded(*failed) : keep_kind(failed->file))) continue;
      const Trial::Outcome outcome = failed ? Trial::Outcome{"its names would not fit into its registers"}
                                            : trial_.run(std::move(kernel));
      if (outcome.fault.empty()) return {changed(kernel_), mapping_lines(declarations_), outcome.doubted};
      if (!keep_if([](const Web&) { return true; })) throw Error(outcome.fault);
    }
  }

 private:
  bool is_selected(uint32_t index) const {
    const Range line = analysis_[index].source.whole;
    return !selection_ || (line.begin < selection_->end && selection_->begin < line.end);
  }

  void choose_names(const std::set<std::string>& taken) {
    const auto selected = [&](const Mention& mention) { return is_selected(mention.instruction); };
    std::vector<bool> chosen;
    size_t count = kernel_.variables.size();
    for (const Web& web : webs_) {
      chosen.push_back(web.can_be_named() && !has_name(kernel_, web) &&
                       std::ranges::any_of(web.mentions, selected));
      count += chosen.back() ? web.size : 0;
    }
    if (count > max_register_names)
      throw Error(fmt::format("it has {} values, and a kernel may have {} names", count, max_register_names));
    NameSupply supply(kernel_, taken);
    for (const WebName& name : name_webs(analysis_, webs_, chosen, supply)) {
      const bool moves = name.web->pin == Pin::none && std::ranges::all_of(name.web->mentions, selected);
      declarations_.push_back({name, moves ? std::nullopt : std::optional<int>(name.web->first.number)});
    }
  }

  void choose_open_lines() {
    const uint8_t commit = scoreboard_bit(commit_scoreboard(kernel_));
    const auto closes_group = [](const OrderingRule* rule) {
      return rule->kind == OrderingRule::Kind::count;
    };
    for (uint32_t index = 0; index < kernel_.instructions.size(); ++index) {
      // The scheduler would count this group on another scoreboard than its DEPBAR does.
      const bool counted_apart =
          (scoreboards_set(analysis_[index].control) & counted_ & ~commit) != 0 &&
          std::ranges::any_of(ordering_rules(kernel_.arch, analysis_[index]), closes_group);
      open_.push_back(is_selected(index) && !counted_apart);
    }
    if (!selection_) return;
    // A wait outside the selection still needs its scoreboard to be set.
    for (const ScoreboardLink& link : analysis_.scoreboard_links()) {
      if (!is_selected(link.waiter)) open_[link.setter] = false;
    }
  }

  Kernel changed(Kernel kernel) {
    owners_.assign(kernel.variables.size(), nullptr);
    for (Declaration& declaration : declarations_) {
      const WebName& name = declaration.name;
      const int first = add_variables(kernel, *name.web, declaration.number.has_value());
      owners_.resize(kernel.variables.size(), &declaration);
      for (int member = 0; member < name.web->size; ++member) {
        kernel.variables[first + member].name = Symbol(name.member(member));
        // The text does not have the old numbers, so the trial must do without them too.
        kernel.variables[first + member].former.reset();
      }
      for (const auto& [index, access] : name.web->mentions)
        register_name(kernel.instructions[index], access) = Symbol(name.word(access));
      if (!declaration.number && name.web->first.file == RegisterFile::general) kernel.registers = registers_;
    }
    if (!selection_) kernel.reuse_written = false;
    for (size_t index = 0; index < open_.size(); ++index) {
      Instruction& instruction = kernel.instructions[index];
      if (open_[index]) instruction.control_origin = ControlOrigin::missing;
      for (Operand& operand : instruction.operands) operand.reuse = operand.reuse && kernel.reuse_written;
    }
    return kernel;
  }

  // As schedule_kernel() will. Returns the allocation that failed, if any.
  static std::optional<Allocation> allocate(Kernel& kernel) {
    start_controls(kernel);
    std::vector<RegisterFile> files(small_files.begin(), small_files.end());
    files.push_back(RegisterFile::general);
    for (const RegisterFile file : files) {
      if (!needs_numbers(kernel, file)) continue;
      Allocation allocation = allocate_registers(KernelAnalysis(kernel),
                                                 {.automatic_reuse = !kernel.reuse_written, .file = file});
      if (!allocation.overlaps.empty()) return allocation;
      apply(allocation, kernel);
      write_numbers(kernel, nullptr);
    }
    return {};
  }

  // These give `auto` names their old numbers, and return whether there were any.
  template <class Test>
  bool keep_if(Test test) {
    bool any = false;
    for (Declaration& declaration : declarations_) {
      if (declaration.number || !test(*declaration.name.web)) continue;
      declaration.number = declaration.name.web->first.number;
      any = true;
    }
    return any;
  }
  bool keep_crowded(const Allocation& failed) {
    std::set<const Web*> crowded;
    for (const auto& [variable, other] : failed.overlaps) {
      if (owners_[variable] != nullptr) crowded.insert(owners_[variable]->name.web);
    }
    return keep_if([&](const Web& web) { return crowded.contains(&web); });
  }
  bool keep_kind(RegisterFile file) {
    return keep_if([&](const Web& web) { return web.first.file == file && web.size > 1; }) ||
           keep_if([&](const Web& web) { return web.first.file == file; });
  }

  const KernelAnalysis& analysis_;
  const Kernel& kernel_;
  std::optional<Range> selection_;
  std::vector<Web> webs_;
  Trial trial_;
  int registers_;
  uint8_t counted_ = counted_scoreboards(kernel_);
  std::vector<Declaration> declarations_;
  std::vector<const Declaration*> owners_;  // by variable of the last changed()
  std::vector<bool> open_;                  // by instruction
};

}  // namespace

NamedKernel name_values(const KernelAnalysis& analysis, const NamingOptions& options) {
  if (const std::string obstacle = obstacle_to_webs(analysis); !obstacle.empty()) throw Error(obstacle);
  return Naming(analysis, options).run();
}

}  // namespace warpsmith
