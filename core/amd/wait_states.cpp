#include "core/amd/wait_states.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/amd/table.hpp"
#include "core/base/strings.hpp"

namespace warpsmith::amd {
namespace {

// One instruction of a rule.
class Side {
 public:
  explicit Side(std::string_view cell)
      : kinds_(take_until(cell, ':')), role_(take_until(cell, '.')), file_(cell) {}

  bool holds(const Instruction& own) const { return kinds_.hold(own.opcode.traits); }
  bool names_registers() const { return !role_.empty(); }
  bool is_exec() const { return file_ == "exec"; }
  bool is_result() const { return role_ == "w"; }

  bool has(const Access& access) const { return has_role(access) && is_in_file(access.registers); }

  bool meets(Registers own, Registers first) const {
    return own.overlaps(first) && (role_ != "c=" || own == first) && (role_ != "c~" || own != first);
  }

 private:
  bool has_role(const Access& access) const {
    if (role_ == "w") return access.writes;
    if (role_ == "r") return access.reads;
    if (role_ == "ab") return access.operand == 1 || access.operand == 2;
    // A sparse MFMA adds to its result, and its last operand is an index.
    if (role_[0] == 'c') return access.writes ? access.reads : access.operand == 3;
    if (role_ == "mask" || role_ == "value") return access.reads && access.is_mask == (role_ == "mask");
    if (role_ == "shuffled") return access.is_shuffled;
    if (role_ == "lane") return access.operand == 2;
    if (role_ == "data") return access.reads && access.registers.last() - access.registers.first() >= 2;
    return true;
  }

  bool is_in_file(Registers registers) const {
    if (file_.empty()) return true;
    if (file_ == "v") return registers.file == File::vector;
    if (file_ == "s") return registers.file == File::scalar;
    if (file_ == "hw") return registers.file == File::hardware;
    return registers.overlaps(file_ == "vcc" ? vcc : file_ == "exec" ? exec : m0);
  }

  Kinds kinds_;
  std::string_view role_, file_;
};

struct Rule {
  Side first, second;
  std::string_view what;
  std::array<int, 17> states{};  // by the first's passes
  bool is_disputed = false;
  std::string_view cure;
  std::optional<Kinds> until;
};

std::vector<Rule> rules_for(const Chip& chip) {
  static const std::vector<Row> rows = read_table("wait_states.txt");
  std::vector<Rule> rules;
  for (const Row& row : rows) {
    if (!chip.is_in(row[0])) continue;
    Rule& rule = rules.emplace_back(Rule{Side(row[1]), Side(row[2]), row[5]});
    rule.is_disputed = row[4] == "disputed";
    if (row.size() > 6) rule.cure = row[6];
    if (row.size() > 7) rule.until.emplace(row[7]);
    for (std::string_view word : words_of(row[3])) {
      const int number = number_in(take_until(word, ':'));
      if (word.empty()) {
        rule.states.fill(number);
      } else {
        rule.states.at(number) = number_in(word);
      }
    }
  }
  return rules;
}

class Search {
 public:
  Search(const Listing& listing, const Flow& flow, const Chip& chip, const std::vector<uint32_t>& removed)
      : listing_(listing),
        code_(listing.instructions),
        graph_(flow.graph),
        chip_(chip),
        rules_(rules_for(chip)),
        added_(code_.size()),
        cured_(code_.size()) {
    for (const uint32_t index : removed) added_[index] = -code_[index].wait_states;
    std::unordered_map<uint64_t, Roles> known;
    for (const Instruction& own : code_) {
      const auto [found, is_new] = known.try_emplace(own.opcode.traits.bits);
      for (size_t rule = 0; is_new && rule < rules_.size(); ++rule) {
        found->second.first |= uint64_t{rules_[rule].first.holds(own)} << rule;
        found->second.second |= uint64_t{rules_[rule].second.holds(own)} << rule;
        found->second.ends |= uint64_t{rules_[rule].until && rules_[rule].until->hold(own.opcode.traits)}
                              << rule;
      }
      roles_.push_back(found->second);
      used_rules_ |= found->second.first;
    }
  }

  std::vector<Shortfall> run(bool with_xnack) {
    std::vector<Shortfall> found;
    for (uint32_t index = 0; index < code_.size(); ++index) {
      worst_ = {.index = index};
      search_back(index);
      if (with_xnack && worst_.needed == 0) check_clause(index);
      if (worst_.needed == 0) continue;
      for (size_t rule = 0; !worst_.cure.empty() && rule < rules_.size(); ++rule)
        cured_[index] |= uint64_t{rules_[rule].cure == worst_.cure} << rule;
      if (!worst_.is_disputed && worst_.cure.empty()) added_[index] += worst_.needed - worst_.present;
      found.push_back(worst_);
    }
    return found;
  }

 private:
  // A bit for each rule.
  struct Roles {
    uint64_t first = 0, second = 0, ends = 0;
  };
  // The instructions before `end` are still to be looked at.
  struct Path {
    uint32_t end = 0;
    int distance = 0;
    int valu_distance = 0;
    uint64_t hidden = 0;  // the accesses that a later MFMA has written

    bool exec_is_hidden = false;  // a later scalar instruction has written it
    uint64_t ended = 0;           // the rules that a later instruction has satisfied
    bool has_trans = false;
    size_t parent = 0;  // the path that it continues

    auto key() const {
      return std::tuple(end, distance, valu_distance, hidden, exec_is_hidden, ended, has_trans);
    }
  };

  void search_back(uint32_t index) {
    const uint64_t rules = roles_[index].second & used_rules_;
    int reach = 0;
    bool counts_valu = false;
    for (uint64_t left = rules; left != 0; left &= left - 1) {
      const Rule& rule = rules_[std::countr_zero(left)];
      reach = std::max({reach, rule.states[4], rule.states[16], rule.states[2]});
      counts_valu |= !rule.cure.empty();
    }
    if (reach == 0) return;
    walk_back(index, rules, reach, counts_valu);
    if (worst_.needed != 0 && worst_path_ != 0 && listing_.is_compiled)
      worst_.is_doubtful = may_be_overlooked(index);
  }

  // LLVM enters each block once, even if that is by the longer way, and counts an s_branch after a branch
  // that is taken.
  bool may_be_overlooked(uint32_t index) {
    std::vector<Path> taken;
    for (size_t at = worst_path_; at != 0; at = paths_[at].parent) taken.push_back(paths_[at]);
    constexpr int matrix_reach = 20;
    const auto is_matrix = [&](uint32_t own) {
      return code_[own].is(Trait::mfma, Trait::acc_read, Trait::acc_write, Trait::dot);
    };
    walk_back(index, 0, is_matrix(index) || is_matrix(worst_.first) ? matrix_reach : worst_.needed, false);
    const auto is_other_way = [&](const Path& own, const Path& other) {
      if (other.end != own.end || other.distance <= own.distance) return false;
      size_t at = other.parent;
      while (at != 0 && paths_[at].end != own.end) at = paths_[at].parent;
      return at == 0;
    };
    return std::ranges::any_of(taken, [&](const Path& own) {
      const bool skips_jump =
          own.end < code_.size() && code_[own.end - 1].is(Trait::branch) && code_[own.end].is(Trait::jump);
      return (skips_jump && worst_.needed - worst_.present <= std::ssize(taken)) ||
             std::any_of(paths_.begin() + 1, paths_.end(),
                         [&](const Path& other) { return is_other_way(own, other); });
    });
  }

  void walk_back(uint32_t index, uint64_t rules, int reach, bool counts_valu) {
    constexpr size_t most_paths = 256;
    constexpr int most_scalar_instructions = 32;
    paths_.assign({{index}});
    for (size_t next = 0; next < std::min(paths_.size(), most_paths); ++next) {
      Path path = paths_[next];
      path.parent = next;
      const Block& block = graph_.blocks[graph_.block_of[next == 0 ? index : path.end - 1]];
      const auto is_near = [&] {
        return counts_valu ? path.valu_distance < reach && path.distance < most_scalar_instructions &&
                                 (rules & ~path.ended) != 0
                           : path.distance < reach;
      };
      while (path.end > block.begin && is_near()) pass(--path.end, rules, path);
      if (!is_near()) continue;
      for (const Edge edge : block.predecessors) {
        path.end = graph_.blocks[edge.block].end;
        if (std::ranges::find(paths_.begin() + 1, paths_.end(), path.key(), &Path::key) == paths_.end())
          paths_.push_back(path);
        if (paths_.size() >= most_paths) break;
      }
    }
  }

  void pass(uint32_t earlier, uint64_t rules, Path& path) {
    const Instruction& first = code_[earlier];
    if (first.is(Trait::opaque, Trait::call)) {
      path.distance = path.valu_distance = INT16_MAX;
      return;
    }
    for (uint64_t left = rules & roles_[earlier].first & ~path.ended; left != 0; left &= left - 1)
      apply(rules_[std::countr_zero(left)], earlier, path);
    // The matrix unit finishes in order, so only the last MFMA that writes a register counts.
    const std::vector<Access>& accesses = code_[worst_.index].accesses;
    for (size_t i = 0; first.is(Trait::mfma) && i < accesses.size(); ++i)
      path.hidden |= uint64_t{accesses[i].registers.overlaps(first.result())} << i;
    path.exec_is_hidden |= first.is(Trait::salu) && first.result().holds(exec);
    // It takes two transcendental instructions to push a third out of their unit.
    if (!first.is(Trait::trans) || std::exchange(path.has_trans, true)) path.ended |= roles_[earlier].ends;
    path.ended |= cured_[earlier];
    path.distance += first.wait_states + added_[earlier];
    path.valu_distance += static_cast<int>(first.is(Trait::valu));
  }

  void apply(const Rule& rule, uint32_t earlier, const Path& path) {
    const Instruction& first = code_[earlier];
    const int needed = rule.states[first.opcode.passes];
    const int present = rule.cure.empty() ? path.distance : path.valu_distance;
    if (needed <= present || (rule.first.is_exec() && path.exec_is_hidden)) return;
    const bool is_disputed = rule.is_disputed && !listing_.is_compiled;
    if (worst_.needed != 0 && std::pair(!is_disputed, needed - present) <=
                                  std::pair(!worst_.is_disputed, worst_.needed - worst_.present))
      return;
    const auto note = [&](const Access* access) {
      worst_ = {worst_.index, earlier, needed,    present, rule.cure,
                false,        false,   rule.what, access,  is_disputed};
      worst_path_ = path.parent;
    };
    if (!rule.first.names_registers()) return note(nullptr);
    const std::vector<Access>& accesses = code_[worst_.index].accesses;
    const uint64_t hidden = first.is(Trait::mfma) && rule.first.is_result() ? path.hidden : 0;
    for (const Access& cause : first.accesses) {
      if (!rule.first.has(cause)) continue;
      if (!rule.second.names_registers()) return note(nullptr);
      for (size_t i = 0; i < accesses.size(); ++i) {
        if (((hidden >> i) & 1) == 0 && rule.second.meets(accesses[i].registers, cause.registers) &&
            rule.second.has(accesses[i]))
          return note(&accesses[i]);
      }
    }
  }

  void check_clause(uint32_t index) {
    const Instruction& own = code_[index];
    if (!own.is(Trait::smem) && !(own.is(Trait::vmem) && !chip_.is_rdna())) return;
    constexpr uint32_t longest_clause = 64;
    uint32_t begin = index;
    const uint32_t limit =
        std::max(listing_.function_of(index).begin, index - std::min(index, longest_clause));
    while (begin > limit && added_[begin] == 0 &&
           code_[begin - 1].is(own.is(Trait::smem) ? Trait::smem : Trait::vmem))
      --begin;
    const auto has_result = [](const Instruction& member) { return member.is(Trait::result); };
    const auto first_load = std::find_if(code_.begin() + begin, code_.begin() + index, has_result);
    if (first_load == code_.begin() + index) return;
    constexpr uint32_t llvm_window = 5;
    const auto note = [&](uint32_t first, std::string_view what) {
      worst_ = {index, first, 1, 0, {}, true, index - first > llvm_window, what};
    };
    if (own.is(Trait::store, Trait::atomic) && !own.accesses.empty())
      return note(index - 1, "a store may be replayed together with the load before it");
    const auto overwrites = [](const Instruction& writer, const Instruction& reader) {
      return std::ranges::any_of(reader.accesses, [&](const Access& access) {
        return access.reads && access.registers.overlaps(writer.result());
      });
    };
    // Pairs of the earlier members were looked at before, but for those of the first load.
    for (uint32_t member = index + 1; member-- > begin;) {
      if (overwrites(own, code_[member]) || overwrites(code_[member], own) ||
          overwrites(*first_load, code_[member]))
        return note(std::min(member, index - 1),
                    "a load overwrites a register that a replay of these accesses would need");
    }
  }

  const Listing& listing_;
  const std::vector<Instruction>& code_;
  const FlowGraph& graph_;
  const Chip& chip_;
  std::vector<Rule> rules_;
  std::vector<Roles> roles_;
  uint64_t used_rules_ = 0;
  std::vector<int> added_;       // the wait states that a fix puts before each instruction
  std::vector<uint64_t> cured_;  // likewise, the rules whose cure it puts there
  std::vector<Path> paths_;
  Shortfall worst_;
  size_t worst_path_ = 0;
};

}  // namespace

std::vector<Shortfall> find_shortfalls(const Listing& listing, const Flow& flow, const Chip& chip,
                                       bool with_xnack, const std::vector<uint32_t>& removed) {
  return Search(listing, flow, chip, removed).run(with_xnack && chip.has_xnack);
}

}  // namespace warpsmith::amd
