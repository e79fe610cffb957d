// Gives one value of finished code another register: on request, or to remove a bank conflict. Control codes
// stay as they are, and each result has passed the checks.
#pragma once

#include <optional>

#include "core/pipeline/register_edits.hpp"
#include "core/pipeline/trial.hpp"
#include "core/schedule/interference.hpp"
#include "core/schedule/value_names.hpp"

namespace warpsmith {

struct RegisterFix {
  std::string title;
  RegisterEdits change;
};

// It analyses the whole kernel several times, so make one only when a user asks. Keeps a reference to the
// analysis, which must have a text.
class Renumbering {
 public:
  // `declared` are the kernel's variables as the source has them, so that an `auto` one has no number.
  // `taken` are the source's other names. Throws Error if the kernel's values cannot be followed.
  Renumbering(const KernelAnalysis& analysis, std::span<const Variable> declared,
              std::set<std::string> taken);

  // These act on the value of that access, with the rest of its vector. They throw Error with the reason if
  // they cannot.
  RegisterEdits renumber(uint32_t index, const Access& access, Register wanted);
  RegisterEdits name(uint32_t index, const Access& access, const std::string& name);

  // Moves a source of the instruction to a free register, exchanges it with other values, or copies it out of
  // its vector. Empty unless that saves cycles in the whole kernel, at the same occupancy.
  std::optional<RegisterFix> mend_conflict(uint32_t index);

 private:
  struct Move {
    uint32_t web = 0;
    int shift = 0;
  };
  struct Plan {
    std::vector<Move> moves;
    int member =
        -1;  // if only this one of the first move's vector goes, with copies where the vector is used
    int64_t gain = 0;
  };

  void use_webs(Sums sums);
  std::optional<RegisterFix> try_plans(uint32_t index);
  uint32_t web_at(uint32_t index, const Access& access) const;
  bool can_move(const Web& web) const;
  void build_graph(RegisterFile file);
  Location register_of(Location location) const;
  bool fits(const Plan& plan, int end) const;
  std::vector<Location> holders(const Move& move, int member) const;
  bool add_displaced(Plan& plan) const;
  bool can_copy(uint32_t web, int member, int loop) const;
  int64_t gain_of(const Plan& plan) const;
  std::vector<Plan> plans_for(uint32_t index, const Access& source) const;
  Kernel carried_out(const Plan& plan) const;
  RegisterEdits edits_for(const Plan& plan) const;
  std::string title_of(const Plan& plan) const;

  const KernelAnalysis& analysis_;
  std::span<const Variable> declared_;
  NameSupply supply_;
  Sums sums_ = Sums::joined;
  std::vector<Web> webs_;
  Trial trial_;
  // The webs of one file that can move, as variables.
  std::optional<RegisterFile> file_;
  std::vector<InterferenceNode> graph_;
  std::vector<int> first_variable_;  // by web, or -1
  std::vector<uint32_t> web_of_;     // by variable
  int end_ = 0;                      // numbers below this keep the occupancy
};

}  // namespace warpsmith
