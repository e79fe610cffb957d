// double-precision and slow-division: one operator in the source that takes many or slow instructions.
#include <set>

#include "core/analysis/flow.hpp"
#include "core/cost/findings.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

using Indexes = std::vector<uint32_t>;

bool converts_double(const Instruction& instruction) {
  return instruction.mnemonic == "F2F" && instruction.has_modifier("F64") && instruction.has_modifier("F32");
}

double executions(const TracedLaunch& evidence, const Indexes& indexes) {
  double total = 0;
  for (const uint32_t index : indexes) total += evidence.trace.instructions[index].executed;
  return total;
}

uint32_t hottest(const TracedLaunch& evidence, const Indexes& indexes) {
  return *std::ranges::max_element(
      indexes, {}, [&](uint32_t index) { return evidence.trace.instructions[index].executed; });
}

// Doubles are taken to be an accident on a line that converts them from or to floats.
void find_doubles(const TracedLaunch& evidence, Suspects& out) {
  ByLine<uint32_t> conversions, arithmetic;
  for (uint32_t index = 0; index < evidence.operations.size(); ++index) {
    const InstructionWork& work = evidence.load.instructions[index];
    if (work.executed > 0 && converts_double(evidence.analysis[index]))
      conversions[evidence.group_of(index)].push_back(index);
    if (work.executed > 0 && work.kind->pipe == Pipe::fp64)
      arithmetic[evidence.group_of(index)].push_back(index);
  }
  const Traits& single = opcode_traits(evidence.analysis.kernel().arch, Symbol("FFMA"));
  for (const auto& [line, converting] : conversions) {
    Indexes computing = arithmetic[line];
    // A line between the conversions may compute without converting.
    if (line == std::ranges::max_element(conversions, {}, [&](const auto& own) {
                  return executions(evidence, own.second) + executions(evidence, arithmetic[own.first]);
                })->first) {
      for (const auto& [other, indexes] : arithmetic) {
        if (!conversions.contains(other)) computing.insert(computing.end(), indexes.begin(), indexes.end());
      }
    }
    if (computing.empty()) continue;
    // A double constant takes moves of its own, and the float twin of a library function is a third as long.
    Indexes routine;
    const auto fused = std::ranges::count_if(
        computing, [&](uint32_t index) { return evidence.analysis[index].mnemonic == "DFMA"; });
    for (uint32_t index = 0; index < evidence.operations.size(); ++index) {
      const Operation& operation = evidence.operations[index];
      const bool sets_constant =
          operation.op == Op::move && operation.uniform && operation.sources[0].kind == Input::Kind::number;
      if (evidence.group_of(index) == line && !operation.memory &&
          (sets_constant || fused >= 3 * std::ssize(converting)))
        routine.push_back(index);
    }
    out.push_back(
        {"double-precision", hottest(evidence, converting),
         "Floats are converted to double and computed in double precision",
         "write constants as 0.5f and call the float functions, such as expf, unless the precision is needed",
         executions(evidence, computing), [converting, computing, routine, &single](Workload& load) {
           for (const uint32_t index : routine) scale_work(load.instructions[index], 1.0 / 3);
           for (const uint32_t index : converting) scale_work(load.instructions[index], 0);
           for (const uint32_t index : computing) {
             load.instructions[index].kind = &single;
             load.instructions[index].unit_cycles = single.issue_interval;
           }
         }});
  }
}

std::string_view callee(const Instruction& call) {
  return call.operands.empty() ? "" : call.operands.back().terms[0].name.view();
}

enum class Division : uint8_t { integer, single, wide };

struct Quotient {
  Division kind = Division::integer;
  Indexes instructions;
};

// A 64-bit division first tries the 32-bit way, and the compiler gives that code no line: it seems to belong
// to whatever came before. This is the call that it has for the other way, if the instruction is part of such
// code.
std::optional<uint32_t> wide_call(const TracedLaunch& evidence, uint32_t index) {
  constexpr uint32_t reach = 32;
  for (uint32_t at = index + 1; at-- > index - std::min(index, reach);) {
    const std::string_view name = callee(evidence.analysis[at]);
    if (name.find("__cuda_") != std::string_view::npos && (name.ends_with("_u64") || name.ends_with("_s64")))
      return at;
    if (evidence.analysis[at].annotation("loc") != nullptr) break;
  }
  return {};
}

// So those of one loop are one finding.
std::pair<SourceLine, int> division_group(const TracedLaunch& evidence, uint32_t index) {
  const FlowGraph& flow = evidence.analysis.flow();
  return wide_call(evidence, index) ? std::pair(SourceLine{}, flow.blocks[flow.block_of[index]].loop)
                                    : evidence.group_of(index);
}

// It is shown at the line that most often comes just before or just after them.
uint32_t shown_at(const TracedLaunch& evidence, const Indexes& sequence) {
  const uint32_t main = hottest(evidence, sequence);
  if (!wide_call(evidence, main)) return main;
  std::map<SourceLine, std::pair<int, uint32_t>> users;
  for (uint32_t index : sequence) {
    const auto vote = [&] { ++users.try_emplace(evidence.lines[index], 0, index).first->second.first; };
    vote();
    while (index + 1 < evidence.lines.size() && evidence.analysis[index].annotation("loc") == nullptr)
      ++index;
    vote();
  }
  // Of equals, the later line is in the loop's body and not in its head.
  return std::ranges::max_element(users.rbegin(), users.rend(), {},
                                  [](const auto& line) { return line.second.first; })
      ->second.second;
}

// The instructions that the compiler writes for a division read its reciprocal, or the results of those, for
// a few steps. They lie on one source line, though the reciprocal of a constant divisor may have left the
// loop.
class SequenceFinder {
 public:
  explicit SequenceFinder(const TracedLaunch& evidence)
      : evidence_(evidence), marks_(first_variable_location) {}

  std::map<std::pair<SourceLine, int>, Quotient> find() {
    for (uint32_t index = 0; index < evidence_.operations.size(); ++index) {
      if (evidence_.trace.instructions[index].executed == 0) continue;
      const Mark mark = step(index);
      for (const Access& access : evidence_.analysis.accesses()[index]) {
        if (!access.write || (mark.left == 0 && !evidence_.operations[index].guard.is_constant())) continue;
        std::fill_n(marks_.begin() + location_of(access.first), std::min<size_t>(access.count, 2), mark);
      }
    }
    return std::move(found_);
  }

 private:
  struct Mark {
    Division kind = Division::integer;
    int left = 0;  // steps of the sequence that may follow
  };

  bool is_checked(uint32_t index) const {
    const FlowGraph& flow = evidence_.analysis.flow();
    const Block& block = flow.blocks[flow.block_of[index]];
    for (uint32_t at = block.begin; at < block.end; ++at) {
      if (evidence_.analysis[at].mnemonic == "FCHK") return true;
    }
    return false;
  }

  static bool fits(Division kind, const Operation& operation, const Traits& traits) {
    if (kind == Division::wide) return traits.pipe == Pipe::fp64;
    if (kind == Division::single)
      return operation.op == Op::float_multiply_add || operation.op == Op::float_multiply;
    return operation.op != Op::opaque &&
           (!is_float(operation.op) || operation.op == Op::reciprocal || operation.op == Op::to_integer) &&
           operation.op != Op::scaled_add && !operation.has(mode_wide);
  }

  Mark step(uint32_t index) {
    const Instruction& instruction = evidence_.analysis[index];
    const Operation& operation = evidence_.operations[index];
    Mark mark;
    for (const Access& access : evidence_.analysis.accesses()[index]) {
      const Mark& read = marks_[location_of(access.first)];
      if (!access.write && read.left > mark.left &&
          fits(read.kind, operation, *evidence_.load.instructions[index].kind))
        mark = read;
    }
    if (operation.op == Op::to_float && operation.variant == upward) mark = {Division::integer, 14};
    if (operation.op == Op::reciprocal && mark.left == 0 && is_checked(index)) mark = {Division::single, 6};
    if (instruction.mnemonic == "FCHK") mark = {Division::single, 1};
    if (instruction.mnemonic == "MUFU" && instruction.has_modifier("RCP64H")) mark = {Division::wide, 9};
    if (mark.left == 0) return {};
    Quotient& quotient = found_[division_group(evidence_, index)];
    quotient.kind = std::min(mark.kind, quotient.instructions.empty() ? mark.kind : quotient.kind);
    quotient.instructions.push_back(index);
    return {mark.kind, mark.left - 1};
  }

  const TracedLaunch& evidence_;
  std::vector<Mark> marks_;
  std::map<std::pair<SourceLine, int>, Quotient> found_;
};

// The blocks of the routine that a call leads to, if it is one of the compiler's divisions.
Indexes division_routine(const TracedLaunch& evidence, uint32_t call) {
  const FlowGraph& flow = evidence.analysis.flow();
  const Block& caller = flow.blocks[flow.block_of[call]];
  const std::string_view name = callee(evidence.analysis[call]);
  const auto named = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (!named("__cuda_") || (!named("_div") && !named("_rem"))) return {};
  Indexes body;
  std::set<uint32_t> seen;
  std::vector<Edge> due(caller.successors.begin(), caller.successors.end());
  std::erase_if(due, [](Edge edge) { return edge.kind != EdgeKind::call; });
  while (!due.empty()) {
    const Edge edge = due.back();
    due.pop_back();
    if (edge.kind == EdgeKind::ret || !seen.insert(edge.block).second) continue;
    const Block& block = flow.blocks[edge.block];
    for (uint32_t index = block.begin; index < block.end; ++index) body.push_back(index);
    due.insert(due.end(), block.successors.begin(), block.successors.end());
  }
  return body;
}

void find_divisions(const TracedLaunch& evidence, Suspects& out) {
  auto quotients = SequenceFinder(evidence).find();
  std::map<std::pair<SourceLine, int>, std::vector<std::pair<Indexes, double>>> routines;
  std::set<uint32_t> in_routines;
  for (uint32_t index = 0; index < evidence.operations.size(); ++index) {
    const InstructionWork& work = evidence.load.instructions[index];
    if (work.executed == 0 || work.kind->flow != FlowKind::call) continue;
    Indexes body = division_routine(evidence, index);
    if (body.empty() || evidence.trace.instructions[body[0]].executed == 0) continue;
    in_routines.insert(body.begin(), body.end());
    const auto line = division_group(evidence, index);
    quotients[line].instructions.push_back(index);
    const double share =
        std::min(1.0, work.executed * work.taken / evidence.trace.instructions[body[0]].executed);
    routines[line].emplace_back(std::move(body), share);
  }
  for (auto& [line, quotient] : quotients) {
    std::erase_if(quotient.instructions, [&](uint32_t index) { return in_routines.contains(index); });
    if (quotient.instructions.empty()) continue;
    const bool integer = quotient.kind == Division::integer;
    out.push_back({"slow-division", shown_at(evidence, quotient.instructions),
                   integer ? "The GPU has no integer division, so each / or % by a variable takes a long "
                             "sequence of instructions"
                           : "Each exact floating-point division takes a long sequence of instructions",
                   integer ? "make the divisor a compile-time constant or use a shift, step the indices "
                             "instead of dividing, or use 32-bit unsigned numbers"
                   : quotient.kind == Division::single
                       ? "multiply by a reciprocal that is computed once, or use __fdividef"
                       : "multiply by a reciprocal that is computed once",
                   executions(evidence, quotient.instructions),
                   [own = quotient.instructions, called = routines[line]](Workload& load) {
                     // One instruction in eight stays, for whatever replaces it.
                     for (const uint32_t index : own)
                       scale_work(load.instructions[index],
                                  load.instructions[index].kind->pipe == Pipe::special ? 0 : 0.125);
                     std::map<uint32_t, double> gone;
                     for (const auto& [body, share] : called) {
                       for (const uint32_t index : body) gone[index] += share;
                     }
                     for (const auto& [index, share] : gone)
                       scale_work(load.instructions[index], std::max(0.0, 1 - share));
                   }});
  }
}

}  // namespace

void find_slow_arithmetic(const TracedLaunch& evidence, Suspects& out) {
  find_doubles(evidence, out);
  find_divisions(evidence, out);
}

}  // namespace warpsmith
