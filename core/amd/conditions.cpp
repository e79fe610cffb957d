#include "core/amd/conditions.hpp"

#include <algorithm>

#include "core/amd/table.hpp"
#include "core/analysis/loops.hpp"

namespace warpsmith::amd {
namespace {

// What branches depend on: a register that is compared with constants, or else the result of one comparison.
struct Subject {
  const Instruction* comparison = nullptr;
  uint32_t last_block = 0;  // that tests it
  // One from each range that the constants tell apart, with a sign or without.
  std::vector<uint32_t> values{0, 1, INT32_MAX, uint32_t{INT32_MAX} + 1, UINT32_MAX};
};

struct Test {
  uint32_t subject = 0;
  std::string_view relation = "lg_u32";  // as a mnemonic ends
  uint32_t constant = 0;
  bool jumps_if = false;

  // A bit for each of the subject's values.
  uint64_t jumping(const Subject& own) const {
    uint64_t bits = 0;
    for (size_t i = 0; i < own.values.size(); ++i) {
      const uint32_t sign = relation.ends_with("i32") ? 1U << 31 : 0, a = own.values[i] ^ sign,
                     b = constant ^ sign;
      const bool holds = matches_any(a == b ? "eq* le* ge*" : a < b ? "l*" : "lg* g*", relation);
      bits |= uint64_t{holds == jumps_if} << i;
    }
    return bits;
  }
};

// For some subjects, a bit for each value that is still possible.
using Facts = std::map<uint32_t, uint64_t>;

bool overwrites(const Instruction& own, const Instruction& comparison) {
  return own.is(Trait::opaque, Trait::call) || !own.is_exact ||
         std::ranges::any_of(own.accesses, [&](const Access& written) {
           return written.writes && std::ranges::any_of(comparison.accesses, [&](const Access& read) {
                    return read.registers.overlaps(written.registers);
                  });
         });
}

class Splitter {
 public:
  Splitter(const Listing& listing, const FlowGraph& graph)
      : listing_(listing), graph_(graph), copies_(graph.blocks.size()) {
    for (uint32_t block = 0; block < graph.blocks.size(); ++block) tests_.push_back(find_test(block));
  }

  Flow split() {
    std::vector<uint32_t> roots;
    for (uint32_t block = 0, done = 0; block < graph_.blocks.size(); ++block) {
      if (copies_[block].empty()) roots.push_back(copy_of(block, {}));
      for (; done < origins_.size(); ++done) link(done);
    }
    order_and_find_loops(result_.graph, roots);
    return std::move(result_);
  }

 private:
  std::optional<Test> find_test(uint32_t number) {
    const Block& block = graph_.blocks[number];
    const auto first = listing_.instructions.begin() + block.begin,
               branch = listing_.instructions.begin() + block.end - 1;
    if (!branch->opcode.name.starts_with("s_cbranch_scc")) return std::nullopt;
    auto at = branch;
    const auto keeps_scc = [](const Instruction& own) {
      return !own.is(Trait::opaque) && (!own.is(Trait::salu) || own.is(Trait::wait, Trait::nop) ||
                                        own.opcode.name.starts_with("s_mov"));
    };
    while (at != first && keeps_scc(at[-1])) --at;
    if (at == first || !matches_any("s_cmp* s_bitcmp*", at[-1].opcode.name) || !at[-1].is_exact)
      return std::nullopt;
    const Instruction& comparison = at[-1];
    if (std::any_of(at, branch, [&](const Instruction& own) { return overwrites(own, comparison); }))
      return std::nullopt;

    return test_of(comparison, branch->opcode.name.ends_with('1'), number);
  }

  Test test_of(const Instruction& comparison, bool jumps_if, uint32_t block) {
    const std::string_view name = comparison.opcode.name, text = listing_.text(comparison.range);
    const std::optional<int64_t> constant = evaluate(text.substr(text.find(',') + 1), {});
    const bool is_of_register = constant && comparison.accesses.size() == 1 &&
                                matches_any("s_cmp*_??_i32 s_cmp*_??_u32", name) &&
                                (!name.starts_with("s_cmpk") || (*constant >= 0 && *constant <= INT16_MAX));
    std::string key(is_of_register ? "" : text);
    std::erase_if(key, is_blank);
    for (const Access& access : comparison.accesses) key += to_string(access.registers);
    const auto [found, is_new] = numbers_.try_emplace(std::move(key), subjects_.size());
    if (is_new) subjects_.push_back({&comparison});
    Subject& subject = subjects_[found->second];
    subject.last_block = block;
    if (!is_of_register) return {.subject = found->second, .jumps_if = jumps_if};
    const auto value = static_cast<uint32_t>(*constant);
    for (const uint32_t near : {value - 1, value, value + 1}) {
      if (std::ranges::count(subject.values, near) == 0) subject.values.push_back(near);
    }
    const Test test{found->second, name.substr(name.size() - 6), value, jumps_if};
    // Before its bits run out, the register starts again as another subject.
    if (subject.values.size() > 60) numbers_.erase(found);
    return test;
  }

  uint32_t copy_of(uint32_t block, Facts facts) {
    // Keeps the graph within a fixed multiple of its size.
    constexpr size_t most_copies = 16, most_facts = 8;
    std::erase_if(facts, [&](const auto& fact) { return subjects_[fact.first].last_block < block; });
    if (facts.size() > most_facts) facts.erase(facts.begin());
    if (copies_[block].size() >= most_copies && !copies_[block].contains(facts)) facts.clear();
    const auto [found, is_new] = copies_[block].try_emplace(facts, origins_.size());
    if (is_new) {
      origins_.emplace_back(block, std::move(facts));
      result_.graph.blocks.push_back({graph_.blocks[block].begin, graph_.blocks[block].end});
    }
    return found->second;
  }

  void link(uint32_t copy) {
    const uint32_t number = origins_[copy].first;
    Facts facts = origins_[copy].second;
    const Block& block = graph_.blocks[number];
    std::erase_if(facts, [&](const auto& fact) {
      return std::any_of(
          listing_.instructions.begin() + block.begin, listing_.instructions.begin() + block.end,
          [&](const Instruction& own) { return overwrites(own, *subjects_[fact.first].comparison); });
    });
    for (const Edge edge : block.successors) {
      Facts after = facts;
      if (const std::optional<Test> test = tests_[number]) {
        const Subject& subject = subjects_[test->subject];
        uint64_t& possible =
            after.try_emplace(test->subject, (uint64_t{1} << subject.values.size()) - 1).first->second;
        possible &= edge.kind == EdgeKind::jump ? test->jumping(subject) : ~test->jumping(subject);
        if (possible == 0) continue;
      }
      const uint32_t next = copy_of(edge.block, std::move(after));
      result_.graph.blocks[copy].successors.push_back({next, edge.kind});
      result_.graph.blocks[next].predecessors.push_back({copy, edge.kind});
    }
  }

  const Listing& listing_;
  const FlowGraph& graph_;
  std::vector<Subject> subjects_;
  std::map<std::string, uint32_t> numbers_;          // of the subjects
  std::vector<std::optional<Test>> tests_;           // by block
  std::vector<std::map<Facts, uint32_t>> copies_;    // by block
  std::vector<std::pair<uint32_t, Facts>> origins_;  // by copy
  Flow result_;
};

}  // namespace

Flow split_by_conditions(const Listing& listing, const Flow& flow) {
  return Splitter(listing, flow.graph).split();
}

}  // namespace warpsmith::amd
