#include "core/schedule/allocate.hpp"

#include <array>
#include <bitset>
#include <deque>
#include <numeric>
#include <queue>
#include <ranges>
#include <utility>

#include "core/analysis/banks.hpp"
#include "core/base/cancellation.hpp"
#include "core/cubin/resources.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/register_count.hpp"
#include "core/schedule/register_budget.hpp"

namespace warpsmith {
namespace {

constexpr int register_total = Register::constant;
constexpr int max_alignment = 8;
constexpr int max_passes = 12;
// Keeps the time linear: how many units each is tried in exchange with.
constexpr size_t max_partners = 128;
// Bounds the search where there are too few registers: it may take as long as placing all units this often.
constexpr int64_t eviction_rounds = 6;
constexpr int64_t least_eviction_work = 500'000;
constexpr size_t chains_per_unit = 24, longest_chain = 16, longest_kempe_chain = 128, most_chains = 20'000;
// In neighbours that chains may tell of a move. Compiled kernels take up to half of that for each line.
constexpr int64_t chain_work_per_line = 16'000, most_chain_work = 100'000'000;

using Numbers = std::vector<std::optional<uint8_t>>;

// Where a unit goes that another has pushed aside.
enum class Chain : uint8_t {
  free,   // wherever it costs least
  kempe,  // to the register that the other left
};

// Variables that move together, because instructions use them as one wide operand.
struct Unit {
  uint32_t first = 0;
  uint32_t size = 1;
  uint8_t residues = 0xff;  // bit n: its first number may be n modulo max_alignment
  int pool = -1;
  int number = -1;
  int end = register_total;  // outside a pool, it must lie below this
};

// Members of a declared vector that are only ever used alone need not be neighbours.
std::vector<Unit> find_units(const Kernel& kernel, const AccessTable& accesses,
                             const std::vector<InterferenceNode>& graph, RegisterFile file) {
  std::vector<uint8_t> widths(graph.size(), 1);
  for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
    for (const Access& access : accesses[index]) {
      if (access.count == 1 || access.first.file != file || !is_variable(location_of(kernel, access)))
        continue;
      // An operand may name registers before those that it reads.
      const int named = kernel.instructions[index].operands[access.operand].terms[access.term].variable;
      widths[named] = std::max<uint8_t>(widths[named], access.variable + access.count - named);
    }
  }
  std::vector<Unit> units;
  for (uint32_t variable = 0; variable < graph.size(); ++variable) {
    if (!graph[variable].used && widths[variable] == 1) continue;
    if (units.empty() || units.back().first + units.back().size <= variable) {
      units.push_back({.first = variable, .pool = kernel.variables[variable].pool});
    }
    Unit& unit = units.back();
    const uint32_t offset = variable - unit.first;
    unit.size = std::max(unit.size, offset + widths[variable]);
    unit.end = std::min(unit.end, graph[variable].end);
    const uint32_t alignment = std::min<uint32_t>(std::bit_ceil(widths[variable]), max_alignment);
    uint8_t aligned = 0;
    for (uint32_t residue = 0; residue < max_alignment; ++residue) {
      if ((residue + offset) % alignment == 0) aligned |= 1U << residue;
    }
    // Uses that contradict each other are reported as misaligned later.
    if ((unit.residues & aligned) != 0) unit.residues &= aligned;
  }
  return units;
}

// Above every number that a variable can get.
int numbers_in_reach(const Kernel& kernel, RegisterFile file, int limit) {
  for (const Variable& own : kernel.variables) {
    if (own.file == file && !own.number) limit = std::max(limit, own.former.value_or(0) + 1);
  }
  return kernel.pools.empty() ? limit : register_total;
}

// Places the units one by one where each costs least, then moves and exchanges them while that pays.
class Allocator {
 public:
  Allocator(const Kernel& kernel, const AccessTable& accesses, const std::vector<InterferenceNode>& graph,
            RegisterFile file, int limit)
      : kernel_(kernel),
        file_(file),
        graph_(graph),
        units_(find_units(kernel, accesses, graph, file)),
        banks_(chip(kernel.arch).bank_count),
        rows_(graph.size(), -1),
        holders_(kernel.pools.size()),
        any_register_(limit),
        beyond_(numbers_in_reach(kernel, file, limit)) {
    std::iota(any_register_.begin(), any_register_.end(), 0);
    for (const Unit& unit : units_) row_count_ += unit.size;
    table_.reserve(row_count_);
    costs_.resize(row_count_ * (beyond_ + 1));
    for (auto& holders : holders_) holders.fill(0);
    for (uint32_t index = 0; index < kernel.instructions.size(); ++index) {
      for (const Access& access : accesses[index]) {
        const Location first = location_of(kernel, access);
        if (first < first_uniform_location) top_ = std::max<int>(top_, first + access.count);
      }
    }
    for (uint32_t unit = 0; unit < units_.size(); ++unit) {
      for (uint32_t offset = 0; offset < units_[unit].size; ++offset)
        add_row(unit, units_[unit].first + offset);
    }
  }

  void place_greedily() {
    for (const uint32_t unit : placing_order()) {
      place(units_[unit], cheapest(units_[unit]));
      // Taking the small files in turn leaves a schedule block more freedom.
      if (file_ != RegisterFile::general) std::ranges::rotate(any_register_, any_register_.begin() + 1);
    }
  }

  // For graphs without wishes. What lives long or is wide goes first, and the rest fills the gaps in the
  // order of the code, which wastes none within a basic block.
  void place_tightly() {
    std::vector<std::tuple<int64_t, int64_t, uint32_t>> order;
    for (uint32_t index = 0; index < units_.size(); ++index) {
      const Unit& unit = units_[index];
      const int64_t each = neighbours(unit) / unit.size;
      order.emplace_back(each > 3 * std::ssize(any_register_)
                             ? -static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(each)))
                             : 0,
                         -int64_t{unit.size}, index);
    }
    std::ranges::sort(order);
    for (const auto& [length, width, index] : order) place(units_[index], cheapest(units_[index]));
  }

  void place_at(const Numbers& numbers) {
    for (Unit& unit : units_) place(unit, numbers[unit.first].value_or(0));
  }

  // Each unit that overlaps another moves to where it overlaps least, and those that it lands on move next. A
  // place costs more each time that a unit takes it, so that the search does not go in circles.
  void untangle() {
    std::deque<uint32_t> due;
    for (uint32_t unit = 0; unit < units_.size(); ++unit) {
      if (units_[unit].pool < 0 && overlaps(units_[unit])) due.push_back(unit);
    }
    if (due.empty()) return;
    tries_.assign(costs_.size(), 0);
    const std::vector<Unit> before = units_;
    const int top = top_;
    int64_t budget = least_eviction_work;
    for (const Unit& unit : units_) budget += eviction_rounds * work_to_place(unit);
    for (; !due.empty() && budget > 0; due.pop_front()) {
      Unit& unit = units_[due.front()];
      if (!overlaps(unit)) continue;
      budget -= work_to_place(unit);
      announce(unit, -1);
      place(unit, cheapest(unit, true));
      if (!overlaps(unit)) continue;
      ++tries_[cell_of(unit.first, unit.number)];
      const size_t waiting = due.size();
      add_evicted(unit, due);
      if (due.size() == waiting) due.push_back(due.front());
    }
    if (std::ranges::none_of(units_, [&](const Unit& unit) { return unit.pool < 0 && overlaps(unit); }))
      return;
    // The first placement shows an author better where the registers run out.
    for (size_t unit = 0; unit < units_.size(); ++unit) {
      announce(units_[unit], -1);
      place(units_[unit], before[unit].number);
    }
    top_ = top;
  }

  // Comparable between placements on one graph.
  double total_cost() const {
    double sum = 2.0 * weight::added_register * top_;
    for (const Unit& unit : units_) sum += static_cast<double>(own_cost(unit, unit.number));
    return sum;
  }

  void improve_all() {
    for (int pass = 0; pass < max_passes; ++pass) {
      bool improved = false;
      for (Unit& unit : units_) improved |= improve(unit);
      if (!improved) break;
    }
  }

  // Where no free register is left in the better bank, a unit may push others aside.
  void improve_by_chains() {
    size_t budget = most_chains;
    chain_work_ = std::min<int64_t>(chain_work_per_line * std::ssize(kernel_.instructions), most_chain_work);
    for (bool improved = true; std::exchange(improved, false);) {
      for (uint32_t index = 0; index < units_.size() && budget > 0 && chain_work_ > 0; ++index) {
        for (const int number : better_banks(units_[index])) {
          budget -= budget > 0 ? 1 : 0;
          if (!try_chain(index, number, Chain::free) && !try_chain(index, number, Chain::kempe)) continue;
          improved = true;
          break;
        }
      }
    }
  }

  void fill(Allocation& result) {
    for (const Variable& variable : kernel_.variables) result.numbers.push_back(variable.number);
    for (const Unit& unit : units_) {
      for (uint32_t offset = 0; offset < unit.size; ++offset) {
        result.numbers[unit.first + offset] = std::min<int>(unit.number + offset, register_total - 1);
      }
    }
    for (uint32_t variable = 0; variable < graph_.size(); ++variable) {
      for (const InterferenceEdge& edge : graph_[variable].registers) {
        const uint8_t number = is_variable(edge.other) ? *result.numbers[edge.other - first_variable_location]
                                                       : register_at(edge.other).number;
        if (edge.weight >= weight::overlap && number == *result.numbers[variable]) {
          result.overlaps.emplace_back(variable, edge.other);
        }
      }
      const int pool = kernel_.variables[variable].pool;
      if (result.numbers[variable] || pool < 0 || kernel_.variables[variable].file != file_) continue;
      const std::vector<uint8_t>& members = kernel_.pools[pool];
      const auto spare =
          std::ranges::find(members, 0, [&](uint8_t number) { return holders_[pool][number]; });
      if (spare == members.end()) continue;
      result.numbers[variable] = *spare;
      ++holders_[pool][*spare];
    }
  }

 private:
  // What one variable would pay for each number, given where the others are now. Part of that is in costs_.
  struct Row {
    std::array<int64_t, 4> by_bank{};       // the number modulo 4
    std::bitset<register_total + 1> taken;  // by a numbered register, which will not make way
    uint32_t unit = 0;
  };

  void add_row(uint32_t unit, uint32_t variable) {
    rows_[variable] = static_cast<int32_t>(table_.size());
    Row& row = table_.emplace_back();
    row.unit = unit;
    for (const InterferenceEdge& edge : graph_[variable].registers) {
      if (is_variable(edge.other)) continue;
      const uint8_t number = register_at(edge.other).number;
      if (number >= beyond_) continue;
      costs_[cell_of(variable, number)] += edge.weight;
      if (edge.weight >= weight::overlap) row.taken.set(number);
    }
    for (const InterferenceEdge& edge : graph_[variable].banks) {
      if (!is_variable(edge.other)) charge_bank(row, static_cast<int>(edge.other), edge.weight);
    }
    if (const std::optional<uint8_t> bank = kernel_.variables[variable].bank) {
      for (int other = 0; other < 4; ++other) row.by_bank[other] += other == *bank ? 0 : weight::wrong_bank;
    }
  }

  void charge_bank(Row& row, int number, int64_t weight) const {
    for (int bank = number % banks_; bank < 4; bank += banks_) row.by_bank[bank] += weight;
  }
  // The cells of one number lie together, since a move changes those of hundreds of neighbours.
  size_t cell_of(uint32_t variable, int number) const { return number * row_count_ + rows_[variable]; }
  Row& row_of(Location variable) { return table_[rows_[variable - first_variable_location]]; }

  // Tells the neighbours of a unit that it has come (1) or gone (-1).
  void announce(const Unit& unit, int sign) {
    for (uint32_t offset = 0; offset < unit.size; ++offset) {
      const int number = std::min<int>(unit.number + offset, beyond_);
      const InterferenceNode& node = graph_[unit.first + offset];
      // Not through cell_of(), so that the sizes are read once for all edges.
      int64_t* const column = &costs_[number * row_count_];
      const int32_t* const rows = rows_.data();
      for (const InterferenceEdge& edge : node.registers) {
        if (is_variable(edge.other)) column[rows[edge.other - first_variable_location]] += sign * edge.weight;
      }
      for (const InterferenceEdge& edge : node.banks) {
        if (is_variable(edge.other)) charge_bank(row_of(edge.other), number, sign * edge.weight);
      }
      if (unit.pool >= 0) holders_[unit.pool][number] += sign;
    }
  }
  void place(Unit& unit, int number) {
    unit.number = number;
    top_ = std::max<int>(top_, number + unit.size);
    announce(unit, 1);
  }

  int64_t own_cost(const Unit& unit, int number) const {
    int64_t sum = 0;
    for (uint32_t offset = 0; offset < unit.size; ++offset) {
      sum += costs_[cell_of(unit.first + offset, std::min<int>(number + offset, beyond_))] +
             table_[rows_[unit.first + offset]].by_bank[(number + offset) % 4];
    }
    return sum;
  }

  int64_t neighbours(const Unit& unit) const {
    int64_t count = 0;
    for (const InterferenceNode& node : std::span(graph_).subspan(unit.first, unit.size))
      count += std::ssize(node.registers);
    return count;
  }
  int64_t work_to_place(const Unit& unit) const { return neighbours(unit) + std::ssize(any_register_); }

  bool overlaps(const Unit& unit) const { return own_cost(unit, unit.number) >= weight::overlap; }

  void add_evicted(const Unit& unit, std::deque<uint32_t>& due, int64_t least = weight::overlap) {
    for (uint32_t offset = 0; offset < unit.size; ++offset) {
      for (const InterferenceEdge& edge : graph_[unit.first + offset].registers) {
        if (edge.weight < least || !is_variable(edge.other)) continue;
        const uint32_t index = row_of(edge.other).unit;
        const Unit& other = units_[index];
        const uint32_t number = other.number + edge.other - first_variable_location - other.first;
        if (number == unit.number + offset && other.pool < 0 && &other != &unit && due.back() != index)
          due.push_back(index);
      }
    }
  }

  int64_t eviction_cost(const Unit& unit, int number) const {
    for (uint32_t offset = 0; offset < unit.size; ++offset) {
      if (table_[rows_[unit.first + offset]].taken[number + offset]) return weight::same_pool;
    }
    return tries_[cell_of(unit.first, number)] * (weight::overlap / 2);
  }

  // Of a unit that is not placed. Among equals the first in its pool wins.
  int cheapest(const Unit& unit, bool evicts = false) const {
    throw_if_cancelled();
    const std::vector<uint8_t>& members = unit.pool < 0 ? any_register_ : kernel_.pools[unit.pool];
    const int end = unit.pool < 0 ? std::min<int>(members.size(), unit.end) : register_total;
    int best = 0;
    int64_t least = INT64_MAX;
    for (const int number : members) {
      const int after = number + static_cast<int>(unit.size);
      if (((unit.residues >> number % max_alignment) & 1) == 0 || after > end) continue;
      int64_t cost = own_cost(unit, number);
      if (evicts && cost >= weight::overlap) cost += eviction_cost(unit, number);
      if (file_ == RegisterFile::general) cost += weight::added_register * std::max(0, after - top_);
      for (int member = number; unit.pool >= 0 && member < after; ++member) {
        const bool outside = member > number && std::ranges::find(members, member) == members.end();
        if (outside || holders_[unit.pool][member] > 0) cost += weight::same_pool;
      }
      if (cost < least) {
        least = cost;
        best = number;
      }
      if (least == 0) break;
    }
    return best;
  }

  // Wide units and bank requests first. Then always the one most tied to those placed, so that a choice of
  // bank spreads consistently through a whole matrix of products.
  std::vector<uint32_t> placing_order() {
    std::vector<int64_t> pull(units_.size());
    std::priority_queue<std::pair<int64_t, int64_t>> queue;
    for (uint32_t unit = 0; unit < units_.size(); ++unit) {
      const uint32_t first = units_[unit].first;
      pull[unit] =
          (units_[unit].size - 1) * weight::overlap + (kernel_.variables[first].bank ? weight::unawaited : 0);
      for (const InterferenceEdge& edge : graph_[first].banks)
        pull[unit] += is_variable(edge.other) ? 0 : edge.weight;
      queue.emplace(pull[unit], -int64_t{unit});
    }
    std::vector<uint32_t> order;
    while (!queue.empty()) {
      const auto unit = static_cast<uint32_t>(-queue.top().second);
      queue.pop();
      if (pull[unit] < 0) continue;
      pull[unit] = -1;
      order.push_back(unit);
      for (uint32_t offset = 0; offset < units_[unit].size; ++offset) {
        for (const InterferenceEdge& edge : graph_[units_[unit].first + offset].banks) {
          if (!is_variable(edge.other)) continue;
          const uint32_t other = row_of(edge.other).unit;
          if (pull[other] >= 0) queue.emplace(pull[other] += edge.weight, -int64_t{other});
        }
      }
    }
    return order;
  }

  bool improve(Unit& unit) {
    const int64_t cost = own_cost(unit, unit.number);
    if (cost == 0) return false;
    const int before = unit.number;
    announce(unit, -1);
    const int64_t staying = own_cost(unit, before);
    const int number = cheapest(unit);
    const bool moves = own_cost(unit, number) < staying;
    place(unit, moves ? number : before);
    return moves || (unit.size == 1 && exchange(unit));
  }

  // The numbers in banks that cost it less, those with the least in the way first.
  std::vector<int> better_banks(const Unit& unit) const {
    if (unit.size > 1 || unit.pool >= 0) return {};
    std::vector<int> numbers;
    const Row& row = table_[rows_[unit.first]];
    for (int number = 0; number < std::min<int>(any_register_.size(), unit.end); ++number) {
      if (row.by_bank[number % 4] < row.by_bank[unit.number % 4] && !row.taken[number])
        numbers.push_back(number);
    }
    std::ranges::stable_sort(numbers, {}, [&](int number) { return own_cost(unit, number); });
    numbers.resize(std::min(numbers.size(), chains_per_unit));
    return numbers;
  }

  // Whatever the unit lands on moves on, each at most once. All is taken back unless the whole pays.
  bool try_chain(uint32_t first, int wanted, Chain kind) {
    const int left = units_[first].number;
    std::vector<std::pair<uint32_t, int>> moved;
    std::deque<uint32_t> due{first};
    const int top = top_;
    int64_t change = 0;
    for (; !due.empty() && moved.size() < (kind == Chain::kempe ? longest_kempe_chain : longest_chain);
         due.pop_front()) {
      const uint32_t index = due.front();
      Unit& unit = units_[index];
      if (!moved.empty() && (!clashes(unit) || std::ranges::count(moved | std::views::keys, index) != 0))
        continue;
      if (kind == Chain::kempe && unit.size > 1) break;
      announce(unit, -1);
      int64_t& here = costs_[cell_of(unit.first, unit.number)];
      here += weight::same_pool;
      const int number = moved.empty()         ? wanted
                         : kind == Chain::free ? cheapest(unit)
                         : unit.number == left ? wanted
                                               : left;
      here -= weight::same_pool;
      change +=
          own_cost(unit, number) - own_cost(unit, unit.number) + (number < unit.end ? 0 : weight::overlap);
      moved.emplace_back(index, unit.number);
      chain_work_ -= neighbours(unit);
      place(unit, number);
      add_evicted(unit, due, weight::unawaited);
    }
    if (change + weight::added_register * (top_ - top) < 0) return true;
    for (const auto& [index, number] : moved) {
      announce(units_[index], -1);
      place(units_[index], number);
    }
    top_ = top;
    return false;
  }

  bool clashes(const Unit& unit) const { return own_cost(unit, unit.number) >= weight::unawaited; }

  // Takes from the front of the edges, which are sorted, those up to the unit's.
  static int64_t take_weight(std::span<const InterferenceEdge>& edges, const Unit& other) {
    const Location location = first_variable_location + other.first;
    while (!edges.empty() && edges.front().other < location) edges = edges.subspan(1);
    return !edges.empty() && edges.front().other == location ? edges.front().weight : 0;
  }

  bool exchange(Unit& unit) {
    std::span<const InterferenceEdge> rivals = graph_[unit.first].registers,
                                      bank_rivals = graph_[unit.first].banks;
    const auto at = static_cast<size_t>(&unit - units_.data());
    const size_t first = at - std::min(at, max_partners);
    Unit* best = nullptr;
    int64_t least = 0;
    for (Unit& other : std::span(units_).subspan(first, std::min(units_.size() - first, 2 * max_partners))) {
      if (other.pool != unit.pool || other.size != 1 || other.number == unit.number) continue;
      if (other.number >= unit.end || unit.number >= other.end) continue;
      int64_t change = own_cost(unit, other.number) + own_cost(other, unit.number) -
                       own_cost(unit, unit.number) - own_cost(other, other.number);
      // Each row still counts the other unit at its old number.
      change -= 2 * take_weight(rivals, other);
      if ((other.number - unit.number) % banks_ != 0) change -= 2 * take_weight(bank_rivals, other);
      if (change < least) {
        least = change;
        best = &other;
      }
    }
    if (!best) return false;
    announce(unit, -1);
    announce(*best, -1);
    const int number = unit.number;
    place(unit, best->number);
    place(*best, number);
    return true;
  }

  const Kernel& kernel_;
  RegisterFile file_;
  const std::vector<InterferenceNode>& graph_;
  std::vector<Unit> units_;
  int banks_;
  std::vector<int32_t> rows_;  // by variable
  std::vector<Row> table_;
  size_t row_count_ = 0;
  std::vector<std::array<int, register_total + 1>> holders_;  // by pool and number
  std::vector<uint8_t> any_register_;
  int beyond_;                   // the last column, which stands for all higher numbers
  std::vector<int64_t> costs_;   // by number and row
  std::vector<uint16_t> tries_;  // likewise
  int64_t chain_work_ = 0;       // what is left
  int top_ = 0;                  // above every register in use
};

// Empty unless every variable that needs a number had one.
Numbers former_numbers(const Kernel& kernel, const std::vector<InterferenceNode>& graph) {
  Numbers numbers;
  for (size_t variable = 0; variable < graph.size(); ++variable) {
    numbers.push_back(kernel.variables[variable].former);
    if (graph[variable].used && !numbers.back()) return {};
  }
  return numbers;
}

// With no numbers yet.
Allocation limits_of(const Kernel& kernel, const AccessTable& accesses, const FlowGraph& flow,
                     RegisterFile file, bool renumbers) {
  if (file != RegisterFile::general) return {.limit = allocatable_registers(file), .file = file};
  RegisterBudget budget = launch_budget(kernel);
  if (const std::vector<int> resized = resized_budgets(kernel, flow); !resized.empty()) {
    budget = {std::ranges::max(resized), "USETMAXREG leaves at most"};
  } else if (renumbers && !kernel.registers) {
    // The former numbers stand in for the variables.
    const uint64_t needed = registers_needed(kernel.arch, registers_reached(accesses.all()));
    const uint64_t count = std::max(needed, stated_resources(kernel).least_registers.value);
    budget = {count_at_same_occupancy(kernel, static_cast<int>(std::min<uint64_t>(count, register_total))),
              "its occupancy leaves"};
  }
  return {.limit = std::clamp(budget.count - chip(kernel.arch).reserved_registers, 1, register_total),
          .limit_cause = budget.cause};
}

// Where registers are short, wishes scatter the values.
std::vector<InterferenceNode> without_wishes(std::vector<InterferenceNode> graph) {
  for (InterferenceNode& node : graph) {
    node.banks.clear();
    std::erase_if(node.registers,
                  [](const InterferenceEdge& edge) { return edge.weight < weight::unawaited; });
  }
  return graph;
}

// Every name keeps its stand-in. The first value that is one too many takes the blame.
Allocation give_up(const KernelAnalysis& analysis, RegisterFile file, LocationSet values) {
  const Kernel& kernel = analysis.kernel();
  Allocation result = limits_of(kernel, analysis.accesses(), analysis.flow(), file, false);
  for (int index = 0; const Variable& own : kernel.variables) {
    result.numbers.push_back(own.number);
    if (!own.number && own.file == file) result.numbers.back() = register_for(kernel.variables, index).number;
    ++index;
  }
  int room = result.limit;
  for (uint32_t index = 0; index < kernel.instructions.size() && room >= 0; ++index) {
    for (const Access& access : analysis.accesses()[index]) {
      const Location location = location_of(kernel, access);
      if (!access.write || !values.contains(location)) continue;
      values.erase(location);
      room -= access.count;
      result.hopeless_at = index;
      result.overlaps.assign(1, {location - first_variable_location, location});
    }
  }
  return result;
}

}  // namespace

Allocation allocate_registers(const KernelAnalysis& analysis, AllocationOptions options) try {
  const Kernel& kernel = analysis.kernel();
  const AccessTable& accesses = analysis.accesses();
  const std::vector<InterferenceNode> wishes = interference_graph(analysis, options);
  const Numbers former = former_numbers(kernel, wishes);
  const Allocation limits = limits_of(kernel, accesses, analysis.flow(), options.file, !former.empty());
  const auto allocate = [&](const std::vector<InterferenceNode>& graph, const Numbers& start) {
    Allocator allocator(kernel, accesses, graph, options.file, limits.limit);
    if (!start.empty()) {
      allocator.place_at(start);
    } else if (&graph == &wishes) {
      allocator.place_greedily();
    } else {
      allocator.place_tightly();
    }
    allocator.improve_all();
    allocator.untangle();
    if (!former.empty() && options.banks) allocator.improve_by_chains();
    std::pair result{limits, allocator.total_cost()};
    allocator.fill(result.first);
    return result;
  };

  auto [result, cost] = allocate(wishes, {});
  if (!former.empty()) {
    auto [improved, improved_cost] = allocate(wishes, former);
    return improved_cost <= cost ? improved : result;
  }
  if (result.overlaps.empty()) return result;
  Allocation packed = allocate(without_wishes(wishes), {}).first;
  if (packed.overlaps.empty()) return allocate(wishes, packed.numbers).first;
  return packed.overlaps.size() < result.overlaps.size() ? packed : result;
} catch (const TooManyValues& refusal) {
  return give_up(analysis, options.file, refusal.values);
}

bool needs_numbers(const Kernel& kernel, RegisterFile file) {
  return std::ranges::any_of(kernel.variables,
                             [&](const Variable& own) { return own.file == file && !own.number; });
}

void apply(const Allocation& allocation, Kernel& kernel) {
  for (size_t index = 0; index < kernel.variables.size(); ++index) {
    if (kernel.variables[index].file == allocation.file)
      kernel.variables[index].number = allocation.numbers[index];
  }
}

}  // namespace warpsmith
