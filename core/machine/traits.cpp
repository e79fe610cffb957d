#include "core/machine/traits.hpp"

#include <algorithm>
#include <cassert>
#include <vector>

#include "core/base/strings.hpp"
#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/data_files.hpp"

namespace warpsmith {
namespace {

// Each list is in the order of its enumeration.
constexpr std::string_view pipes[] = {"none",    "alu",     "fma",    "fp16",    "fp64",   "tensor",
                                      "special", "uniform", "memory", "texture", "control"};
constexpr std::string_view queues[] = {"none", "shared",  "global", "constant", "special",
                                       "fp64", "texture", "tensor", "uniform"};
constexpr std::string_view spaces[] = {"none", "global", "shared", "local", "generic", "constant", "tensor"};
constexpr std::string_view effects[] = {"none", "load", "store", "atomic", "fence", "pinned"};
constexpr std::string_view flows[] = {"next", "branch", "indirect", "call",    "return",
                                      "exit", "push",   "pop",      "converge"};
constexpr std::string_view async_roles[] = {"none", "copy",   "commit",  "count-wait",
                                            "mma",  "arrive", "mma-wait"};

template <class Enum>
void choose(Enum& field, std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  assert(found != names.end());
  field = static_cast<Enum>(found - names.begin());
}

void set_attributes(Traits& traits, std::string_view attributes) {
  while (!attributes.empty()) {
    std::string_view value = take_until(attributes, ' ');
    const std::string_view key = take_until(value, '=');
    if (key == "pipe")
      choose(traits.pipe, pipes, value);
    else if (key == "queue")
      choose(traits.queue, queues, value);
    else if (key == "space")
      choose(traits.space, spaces, value);
    else if (key == "effect")
      choose(traits.effect, effects, value);
    else if (key == "flow")
      choose(traits.flow, flows, value);
    else if (key == "async")
      choose(traits.async, async_roles, value);
    else if (key == "interval")
      traits.issue_interval = leading_number(value);
    else if (key == "latency")
      traits.typical_latency = leading_number(value);
    else if (key == "read")
      traits.typical_read_latency = leading_number(value);
    else if (key == "variable")
      traits.variable_latency = true;
    else if (key == "in-order")
      traits.writes_in_order = true;
    else if (key == "no-write-barrier")
      traits.allows_write_scoreboard = false;
    else if (key == "late-uniforms")
      traits.late_uniforms = true;
    else if (key == "halves")
      traits.halves = true;
    else if (key == "accumulates")
      traits.accumulates = true;
    else {
      assert(key == "fixed");
      traits.variable_latency = traits.writes_in_order = false;
      traits.queue = Queue::none;
      traits.typical_read_latency = 0;
    }
  }
}

class TraitsTable {
 public:
  explicit TraitsTable(Arch arch) {
    struct Members {
      uint8_t group;
      std::string_view attributes, opcodes;
    };
    std::vector<Members> members;
    std::vector<Traits> groups{unknown_};
    for (std::string_view line : rows_for(arch, machine_data::embedded_file("traits.txt"))) {
      const std::string_view name = take_until(line, ' ');
      const auto id = static_cast<uint8_t>(std::ranges::find(group_names_, name) - group_names_.begin());
      if (id == groups.size()) {
        group_names_.push_back(name);
        groups.push_back({.group = name, .group_id = id, .known = true, .effect = Effect::none});
      }
      const std::string_view attributes = trim(take_until(line, ':'));
      if (line.empty())
        set_attributes(groups[id], attributes);
      else
        members.push_back({id, attributes, trim(line)});
    }
    for (Members& line : members) {
      Traits traits = groups[line.group];
      set_attributes(traits, line.attributes);
      while (!line.opcodes.empty()) add(take_until(line.opcodes, ' '), traits);
    }
    for (const int first : first_)
      only_.push_back(first >= 0 && entries_[first].modifiers.empty() ? &entries_[first].traits : nullptr);
  }

  std::span<const uint8_t> may_transfer() const { return may_transfer_; }
  std::span<const Traits* const> plain() const { return only_; }
  const Traits& find(Symbol mnemonic, std::span<const Symbol> modifiers) const {
    if (mnemonic.id() >= first_.size()) return unknown_;
    uint64_t present = 0;
    for (const Symbol modifier : modifiers) present |= filter_bit(modifier);
    const auto written = [&](Symbol one) { return std::ranges::find(modifiers, one) != modifiers.end(); };
    for (int i = first_[mnemonic.id()]; i >= 0; i = entries_[i].next) {
      const Entry& entry = entries_[i];
      if (entry.filter == 0 ||
          ((entry.filter & ~present) == 0 && std::ranges::all_of(entry.modifiers, written)))
        return entry.traits;
    }
    return unknown_;
  }
  std::span<const std::string_view> group_names() const { return group_names_; }

 private:
  struct Entry {
    Traits traits;
    std::vector<Symbol> modifiers;
    uint64_t filter = 0;  // the filter_bit() of each of those
    int next = -1;        // of the same mnemonic: those with modifiers first, then later lines first
  };

  static uint64_t filter_bit(Symbol modifier) { return uint64_t{1} << modifier.id() % 64; }

  void add(std::string_view opcode, const Traits& traits) {
    const Symbol mnemonic(take_until(opcode, '.'));
    Entry& entry = entries_.emplace_back(Entry{traits});
    while (!opcode.empty()) entry.filter |= filter_bit(entry.modifiers.emplace_back(take_until(opcode, '.')));
    if (mnemonic.id() >= first_.size()) first_.resize(mnemonic.id() + 1, -1);
    may_transfer_.resize(first_.size());
    if (traits.flow != FlowKind::next) may_transfer_[mnemonic.id()] = 1;
    int* link = &first_[mnemonic.id()];
    while (entry.modifiers.empty() && *link >= 0 && !entries_[*link].modifiers.empty()) {
      link = &entries_[*link].next;
    }
    entry.next = *link;
    *link = static_cast<int>(entries_.size()) - 1;
  }

  Traits unknown_{.group = "unknown"};
  std::vector<std::string_view> group_names_{"unknown"};
  std::vector<Entry> entries_;
  std::vector<int> first_;             // by the mnemonic's id
  std::vector<uint8_t> may_transfer_;  // likewise
  std::vector<const Traits*> only_;    // likewise, where no modifier matters
};

}  // namespace

const Traits& opcode_traits(Arch arch, Symbol mnemonic, std::span<const Symbol> modifiers) {
  return per_chip<TraitsTable>(arch).find(mnemonic, modifiers);
}

PlainTraits::PlainTraits(Arch arch)
    : by_mnemonic(per_chip<TraitsTable>(arch).plain()),
      may_transfer(per_chip<TraitsTable>(arch).may_transfer()) {}

std::span<const std::string_view> timing_groups(Arch arch) {
  return per_chip<TraitsTable>(arch).group_names();
}

Pipe pipe_named(std::string_view name) {
  Pipe pipe{};
  choose(pipe, pipes, name);
  return pipe;
}

std::string_view pipe_name(Pipe pipe) { return pipes[static_cast<int>(pipe)]; }

}  // namespace warpsmith
