#include "core/pipeline/renumber.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/analysis/banks.hpp"
#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/cost/occupancy.hpp"
#include "core/machine/timing.hpp"
#include "core/pipeline/mapping_text.hpp"
#include "core/program/print.hpp"
#include "core/schedule/insert_lines.hpp"
#include "core/schedule/pins.hpp"
#include "core/schedule/register_budget.hpp"

namespace warpsmith {
namespace {

constexpr size_t most_moves = 12;  // in one exchange
constexpr size_t most_trials = 8;  // for one conflict
constexpr size_t plans_of_a_kind = 2;

int alignment_of(const Web& web) { return std::min<int>(std::bit_ceil(web.size), 8); }

Register shifted(Register reg, int shift) { return {reg.file, static_cast<uint8_t>(reg.number + shift)}; }

bool covers(const Access& access, Register reg) {
  return reg.number >= access.first.number && reg.number < access.first.number + access.count;
}

std::string registers_text(Register first, int size) {
  return size == 1 ? first.name() : fmt::format("{} to {}", first.name(), shifted(first, size - 1).name());
}

const KernelAnalysis* without_obstacle(const KernelAnalysis& analysis) {
  if (const std::string obstacle = obstacle_to_webs(analysis); !obstacle.empty())
    throw Error("the values of this kernel cannot be followed, because " + obstacle);
  return &analysis;
}

// Next to a wide access, between the vector and the register that its member has otherwise. Its control code
// is left open, so that it waits for a load.
Instruction copy_for(Arch arch, const Instruction& wide, bool write, Register in_vector, Register apart) {
  Instruction copy = make_line(arch, "MOV");
  copy.operands = {Operand::of(Term::of(write ? apart : in_vector)),
                   Operand::of(Term::of(write ? in_vector : apart))};
  copy.control_origin = ControlOrigin::missing;
  if (write) {
    copy.guard = wide.guard;
    copy.guard_name = wide.guard_name;
  }
  return copy;
}

TextEdit added_line(std::string_view text, const Instruction& beside, bool after, const Instruction& added) {
  const Range line = line_around(text, beside.source.whole.begin);
  const std::string statement = std::string(beside.source.opcode.begin - line.begin, ' ') +
                                to_string(added, {.register_names = true}) + ';';
  const std::string line_end(line_end_at(text, line.begin));
  return after ? TextEdit{{line.end, line.end}, line_end + statement}
               : TextEdit{{line.begin, line.begin}, statement + line_end};
}

}  // namespace

Renumbering::Renumbering(const KernelAnalysis& analysis, std::span<const Variable> declared,
                         std::set<std::string> taken)
    : analysis_(*without_obstacle(analysis)),
      declared_(declared),
      supply_(analysis.kernel(), std::move(taken)),
      webs_(find_webs(analysis, sums_)),
      trial_(analysis) {}

void Renumbering::use_webs(Sums sums) {
  if (std::exchange(sums_, sums) == sums) return;
  webs_ = find_webs(analysis_, sums);
  file_.reset();
}

uint32_t Renumbering::web_at(uint32_t index, const Access& access) const {
  const auto is_it = [&](const Mention& own) {
    return own.instruction == index && own.access.operand == access.operand &&
           own.access.first == access.first && own.access.write == access.write;
  };
  const auto found =
      std::ranges::find_if(webs_, [&](const Web& web) { return std::ranges::any_of(web.mentions, is_it); });
  if (found == webs_.end()) throw Error("this register cannot be renamed");
  return static_cast<uint32_t>(found - webs_.begin());
}

bool Renumbering::can_move(const Web& web) const {
  return web.pin == Pin::none && std::ranges::none_of(web.mentions, [&](const Mention& own) {
           const int32_t variable = own.access.variable;
           return variable >= 0 && (variable >= std::ssize(declared_) || !declared_[variable].number);
         });
}

void Renumbering::build_graph(RegisterFile file) {
  if (std::exchange(file_, file) == file) return;
  const Kernel& original = analysis_.kernel();
  Kernel kernel = trial_.start();
  // An `auto` name counts as the register that it has now.
  for (Variable& variable : kernel.variables) variable.number = variable.number.value_or(0);
  first_variable_.assign(webs_.size(), -1);
  web_of_.assign(kernel.variables.size(), 0);
  for (uint32_t web = 0; web < webs_.size(); ++web) {
    if (webs_[web].first.file != file || !can_move(webs_[web])) continue;
    first_variable_[web] = add_variables(kernel, webs_[web], false);
    web_of_.resize(kernel.variables.size(), web);
  }
  graph_ =
      interference_graph(KernelAnalysis(kernel), {.automatic_reuse = !kernel.reuse_written, .file = file});
  end_ = resized_budgets(original, analysis_.flow()).empty()
             ? count_at_same_occupancy(original, register_count(original, analysis_.accesses())) -
                   chip(original.arch).reserved_registers
             : allocatable_registers(file);
}

// Where a neighbour in the graph is now.
Location Renumbering::register_of(Location location) const {
  if (!is_variable(location)) return location;
  const auto variable = static_cast<int>(location - first_variable_location);
  const uint32_t web = web_of_[variable];
  return location_of(webs_[web].first) + variable - first_variable_[web];
}

bool Renumbering::fits(const Plan& plan, int end) const {
  return std::ranges::all_of(plan.moves, [&](const Move& move) {
    const Web& web = webs_[move.web];
    for (int member = 0; member < web.size; ++member) {
      const int number = web.first.number + member + move.shift;
      if ((plan.member < 0 || member == plan.member) &&
          (number < 0 || number >= std::min(end, graph_[first_variable_[move.web] + member].end)))
        return false;
    }
    return plan.member >= 0 || move.shift % alignment_of(web) == 0;
  });
}

// What is in the way of that member, or with -1 of any.
std::vector<Location> Renumbering::holders(const Move& move, int member) const {
  const Web& web = webs_[move.web];
  std::vector<Location> found;
  for (int own = std::max(member, 0); own < (member < 0 ? web.size : member + 1); ++own) {
    for (const InterferenceEdge& edge : graph_[first_variable_[move.web] + own].registers) {
      const bool goes_along =
          member < 0 && is_variable(edge.other) && web_of_[edge.other - first_variable_location] == move.web;
      if (edge.weight >= weight::unawaited && !goes_along &&
          register_of(edge.other) == location_of(shifted(web.first, own + move.shift)))
        found.push_back(edge.other);
    }
  }
  return found;
}

// Whatever holds the wanted registers takes the old ones, and so on: a Kempe chain.
bool Renumbering::add_displaced(Plan& plan) const {
  for (size_t next = 0; next < plan.moves.size(); ++next) {
    const Move move = plan.moves[next];
    for (const Location holder : holders(move, -1)) {
      if (!is_variable(holder)) return false;
      const uint32_t web = web_of_[holder - first_variable_location];
      const auto known = std::ranges::find(plan.moves, web, &Move::web);
      if (known == plan.moves.end()) {
        plan.moves.push_back({web, -move.shift});
      } else if (known->shift != -move.shift) {
        return false;
      }
    }
    if (plan.moves.size() > most_moves) return false;
  }
  // Wide ones may reach beyond the two places that were exchanged, and meet there.
  const Web& first = webs_[plan.moves[0].web];
  return std::ranges::all_of(plan.moves, [&](const Move& move) {
    const int window = first.first.number + (move.shift == plan.moves[0].shift ? 0 : plan.moves[0].shift);
    const Web& web = webs_[move.web];
    return web.first.number >= window && web.first.number + web.size <= window + first.size;
  });
}

// Whether the member is part of a wide operand only outside the loop, on lines that another can stand beside.
bool Renumbering::can_copy(uint32_t web, int member, int loop) const {
  if (loop < 0 || has_name(analysis_.kernel(), webs_[web])) return false;
  return std::ranges::all_of(webs_[web].mentions, [&](const Mention& own) {
    if (own.access.count == 1 || !covers(own.access, shifted(webs_[web].first, member))) return true;
    const Instruction& instruction = analysis_[own.instruction];
    const uint32_t begin = instruction.source.whole.begin;
    const bool changes_guard = std::ranges::any_of(
        analysis_.accesses()[own.instruction],
        [&](const Access& access) { return access.write && access.first == instruction.guard.reg; });
    return !loop_holds(analysis_.flow(), loop, analysis_.flow().block_of[own.instruction]) &&
           !changes_guard && traits(analysis_.kernel().arch, instruction).flow == FlowKind::next &&
           instruction.source.hex.empty() &&
           trim(slice(analysis_.text(), {line_around(analysis_.text(), begin).begin, begin})).empty();
  });
}

// By the graph's weights, which only rank the plans. The trial has the last word.
int64_t Renumbering::gain_of(const Plan& plan) const {
  const Arch arch = analysis_.kernel().arch;
  const auto shift_of = [&](Location location) {
    if (!is_variable(location)) return 0;
    const auto variable = static_cast<int>(location - first_variable_location);
    const auto move = std::ranges::find(plan.moves, web_of_[variable], &Move::web);
    const bool moves =
        move != plan.moves.end() && (plan.member < 0 || variable == first_variable_[move->web] + plan.member);
    return moves ? move->shift : 0;
  };
  const auto bank = [&](Location location, bool after) {
    return bank_of(arch, static_cast<int>(register_of(location)) + (after ? shift_of(location) : 0));
  };
  int64_t gain = 0;
  for (const Move& move : plan.moves) {
    for (int member = 0; member < webs_[move.web].size; ++member) {
      const Location own = first_variable_location + first_variable_[move.web] + member;
      for (const InterferenceEdge& edge : graph_[own - first_variable_location].banks) {
        if (bank(own, false) == bank(edge.other, false)) gain += edge.weight;
        if (bank(own, true) == bank(edge.other, true)) gain -= edge.weight;
      }
    }
  }
  return gain;
}

// The best few plain moves, exchanges and copies that take the source to another bank.
std::vector<Renumbering::Plan> Renumbering::plans_for(uint32_t index, const Access& source) const {
  const uint32_t web = web_at(index, source);
  if (first_variable_[web] < 0) return {};
  const Arch arch = analysis_.kernel().arch;
  const int member = source.first.number - webs_[web].first.number;
  const bool copies = webs_[web].size > 1 && source.count == 1 &&
                      can_copy(web, member, analysis_.flow().blocks[analysis_.flow().block_of[index]].loop);
  std::array<std::vector<Plan>, 3> kinds;
  for (int number = 0; number < end_; ++number) {
    if (bank_of(arch, number) == bank_of(arch, source.first.number)) continue;
    const Move move{web, number - source.first.number};
    if (Plan plan{{move}}; fits(plan, end_) && add_displaced(plan) && fits(plan, end_))
      kinds[plan.moves.size() == 1 ? 0 : 1].push_back(std::move(plan));
    const bool inside =
        number >= webs_[web].first.number && number < webs_[web].first.number + webs_[web].size;
    if (Plan plan{{move}, member}; copies && !inside && fits(plan, end_) && holders(move, member).empty())
      kinds[2].push_back(std::move(plan));
  }
  std::vector<Plan> best;
  for (std::vector<Plan>& plans : kinds) {
    for (Plan& plan : plans) plan.gain = gain_of(plan);
    std::ranges::stable_sort(plans, {},
                             [](const Plan& plan) { return std::pair(-plan.gain, plan.moves.size()); });
    plans.resize(std::min(plans.size(), plans_of_a_kind));
    best.insert(best.end(), plans.begin(), plans.end());
  }
  return best;
}

Kernel Renumbering::carried_out(const Plan& plan) const {
  Kernel kernel = trial_.start();
  NewLines before_reads, after_writes;
  for (const auto [web, shift] : plan.moves) {
    const Register member = shifted(webs_[web].first, plan.member);
    for (const auto& [index, access] : webs_[web].mentions) {
      Instruction& instruction = kernel.instructions[index];
      if (plan.member >= 0 && !covers(access, member)) continue;
      if (plan.member >= 0 && access.count > 1) {
        (access.write ? after_writes[index + 1] : before_reads[index])
            .push_back(copy_for(kernel.arch, instruction, access.write, member, shifted(member, shift)));
      } else {
        (access.operand == Access::guard ? instruction.guard.reg
                                         : instruction.operands[access.operand].terms[access.term].reg) =
            shifted(access.first, shift);
      }
    }
  }
  if (!before_reads.empty() || !after_writes.empty())
    insert_lines(kernel, std::move(before_reads), std::move(after_writes));
  return kernel;
}

RegisterEdits Renumbering::edits_for(const Plan& plan) const {
  RegisterEdits result;
  NameSupply supply = supply_;
  std::vector<Declaration> declarations;
  for (const auto [number, shift] : plan.moves) {
    const Web& web = webs_[number];
    // Its name may serve other values too, so it gets one of its own.
    std::optional<WebName> name;
    for (const auto& [index, access] : web.mentions) {
      const Symbol old = register_name(analysis_[index], access);
      if (!old.empty() && !name) name = {&web, supply.fresh(std::string(old.view()), web.size)};
    }
    if (name) declarations.push_back({*name, web.first.number + shift});
    const Register member = shifted(web.first, plan.member);
    for (const Mention& mention : web.mentions) {
      const auto& [index, access] = mention;
      if (plan.member >= 0 && !covers(access, member)) continue;
      if (plan.member >= 0 && access.count > 1) {
        const Instruction copy =
            copy_for(analysis_.kernel().arch, analysis_[index], access.write, member, shifted(member, shift));
        result.edits.push_back(added_line(analysis_.text(), analysis_[index], access.write, copy));
      } else {
        result.respell(analysis_, mention, name ? name->word(access) : shifted(access.first, shift).name());
      }
    }
  }
  result.mapping = mapping_lines(declarations);
  return result;
}

std::string Renumbering::title_of(const Plan& plan) const {
  const Web& web = webs_[plan.moves[0].web];
  const Register first = shifted(web.first, std::max(plan.member, 0));
  const int size = plan.member < 0 ? web.size : 1;
  const std::string from = registers_text(first, size),
                    to = registers_text(shifted(first, plan.moves[0].shift), size);
  if (plan.member >= 0) return fmt::format("Renumber {} as {}, with a copy outside the loop", from, to);
  if (plan.moves.size() == 1) return fmt::format("Renumber {} as {} for the life of this value", from, to);
  return fmt::format("Renumber {} as {}, and what is there as {}", from, to, from);
}

std::optional<RegisterFix> Renumbering::mend_conflict(uint32_t index) {
  // Moving a whole sum may mend many lines. Failing that, one of its steps can go alone.
  for (const Sums sums : {Sums::joined, Sums::split}) {
    use_webs(sums);
    if (std::optional<RegisterFix> fix = try_plans(index)) return fix;
  }
  return std::nullopt;
}

std::optional<RegisterFix> Renumbering::try_plans(uint32_t index) {
  build_graph(RegisterFile::general);
  std::vector<Plan> plans;
  for (const Access& access : analysis_.accesses()[index]) {
    if (access.write || access.first.file != RegisterFile::general) continue;
    std::ranges::move(plans_for(index, access), std::back_inserter(plans));
  }
  std::ranges::stable_sort(plans, {}, [](const Plan& plan) {
    return std::tuple(-plan.gain, plan.member >= 0, plan.moves.size());
  });
  const Trial::Outcome& before = trial_.unchanged();
  for (const Plan& plan : std::span(plans).first(std::min(plans.size(), most_trials))) {
    const Trial::Outcome after = trial_.run(carried_out(plan));
    if (after.fault.empty() && after.conflicts[index] < before.conflicts[index] &&
        after.weighed_conflicts < before.weighed_conflicts)
      return RegisterFix{title_of(plan), edits_for(plan)};
  }
  return std::nullopt;
}

RegisterEdits Renumbering::renumber(uint32_t index, const Access& access, Register wanted) {
  use_webs(Sums::joined);
  const Plan plan{{{web_at(index, access), wanted.number - access.first.number}}};
  const Web& web = webs_[plan.moves[0].web];
  const auto refusal = [&](std::string_view reason) {
    return Error(
        fmt::format("{} cannot become {} here, because {}", access.first.name(), wanted.name(), reason));
  };
  if (wanted.file != web.first.file || wanted.is_constant())
    throw refusal("that is another kind of register");
  if (web.pin != Pin::none) throw refusal(pin_reason(web.pin));
  if (!can_move(web)) throw refusal("an `auto` name holds the same value");
  build_graph(web.first.file);
  if (plan.moves[0].shift % alignment_of(web) != 0) {
    throw refusal(fmt::format("it is part of the vector {}, which must start at a multiple of {}",
                              registers_text(web.first, web.size), alignment_of(web)));
  }
  if (!fits(plan, allocatable_registers(web.first.file)))
    throw refusal("a thread does not have that register");
  for (const Location holder : holders(plan.moves[0], -1)) {
    const std::string name = register_at(register_of(holder)).name();
    if (!is_variable(holder)) throw refusal(name + " is in use or set aside while this value lives");
    const uint32_t first = webs_[web_of_[holder - first_variable_location]].mentions[0].instruction;
    throw refusal(fmt::format("{} still holds the value from {}", name, position_text(analysis_[first])));
  }
  if (const std::string fault = trial_.run(carried_out(plan)).fault; !fault.empty()) throw refusal(fault);
  return edits_for(plan);
}

RegisterEdits Renumbering::name(uint32_t index, const Access& access, const std::string& name) {
  use_webs(Sums::joined);
  const Web& web = webs_[web_at(index, access)];
  if (!supply_.is_free(name, web.size))
    throw Error(fmt::format("'{}' already means something else in this kernel", name));
  const Declaration declaration{{&web, name}, web.first.number};
  RegisterEdits result{.mapping = mapping_lines({&declaration, 1})};
  for (const Mention& mention : web.mentions) {
    // What the text does not show keeps its number, as the name does.
    const bool shown =
        mention.access.operand == Access::guard ||
        (mention.access.operand >= 0 && is_spelt_out(analysis_[mention.instruction], mention.access));
    if (shown) result.respell(analysis_, mention, declaration.name.word(mention.access));
  }
  return result;
}

}  // namespace warpsmith
