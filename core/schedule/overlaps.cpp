#include "core/schedule/overlaps.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <utility>

#include "core/analysis/definitions.hpp"
#include "core/analysis/liveness.hpp"
#include "core/machine/calling_convention.hpp"
#include "core/program/linkage.hpp"
#include "core/schedule/divergence.hpp"
#include "core/schedule/kernel_digests.hpp"

namespace warpsmith {
namespace {

constexpr size_t max_reports = 20;
constexpr size_t crowd_of_names = 900;
// By RegisterFile.
constexpr std::array file_nouns{"register", "uniform register", "predicate", "uniform predicate"};

using Numbers = std::vector<std::optional<uint8_t>>;

// An instruction writes one location while another, in the same register, is live.
struct Overlap {
  uint32_t index = 0;
  int operand = -1;
  Location written = 0;
  Location live = 0;
  bool both_live = false;
};

class OverlapFinder {
 public:
  // `numbers` has the numbers of the variables that have none in the kernel.
  OverlapFinder(const KernelAnalysis& analysis, const Numbers& numbers)
      : analysis_(analysis),
        kernel_(analysis.kernel()),
        numbers_(numbers),
        accesses_(analysis.accesses()),
        flow_(analysis.flow()) {}

  // The first for each pair, in order.
  std::vector<Overlap> find() const {
    std::vector<LocationSet> sharing(first_variable_location);
    for (Location number = 0; number < sharing.size(); ++number) sharing[number].insert(number);
    for (Location variable = 0; variable < numbers_.size(); ++variable) {
      if (!numbers_[variable] || kernel_.variables[variable].number) continue;
      const Location location = first_variable_location + variable;
      sharing[location_of(register_of(location))].insert(location);
    }
    std::map<std::pair<Location, Location>, Overlap> found;
    LocationSet rivals;
    // Pairs grow with the square of the names in one register, and only the first few are reported.
    const size_t most_rivals = numbers_.size() > crowd_of_names ? 2 : SIZE_MAX;
    // Names with no number overlap nothing. They are mostly the majority, and only predicates bear on others.
    const AccessTable accesses = accesses_.without([&](const Access& own) {
      const Location first = location_of(kernel_, own);
      return own.first.file == RegisterFile::general && is_variable(first) &&
             std::ranges::none_of(std::span(numbers_).subspan(first - first_variable_location, own.count),
                                  [](std::optional<uint8_t> number) { return number.has_value(); });
    });
    Liveness(kernel_, accesses, flow_).walk([&](uint32_t index, const LocationSet& live) {
      for (const Access& access : accesses[index]) {
        if (!access.write || access.first.file == RegisterFile::carry) continue;
        const Location first = location_of(kernel_, access);
        for (Location written = first; written < first + access.count; ++written) {
          if (is_variable(written) && !numbers_[written - first_variable_location]) continue;
          rivals = live;
          rivals.keep_only(sharing[location_of(register_of(written))]);
          rivals.erase(written);
          size_t count = 0;
          rivals.for_each([&](Location other) {
            if (++count > most_rivals) return;
            found[std::minmax(written, other)] = {index, access.operand, written, other,
                                                  live.contains(written)};
          });
        }
      }
    });
    std::vector<Overlap> overlaps;
    overlaps.reserve(found.size());
    for (const auto& [pair, overlap] : found) overlaps.push_back(overlap);
    std::ranges::stable_sort(overlaps, {}, &Overlap::index);
    return overlaps;
  }

  // Under a guard a write may or may not end a life, and what a loop reads before writing may not matter. An
  // overlap is then only likely.
  bool is_certain(const Overlap& overlap) const {
    const Definitions definitions(kernel_, accesses_, flow_);
    const auto is_plain = [&](uint32_t index) { return kernel_.instructions[index].guard.always(); };
    const std::vector<uint32_t> readers = definitions.readers(overlap.index, overlap.live);
    const std::vector<uint32_t> writers = definitions.writers(overlap.index, overlap.live);
    return is_plain(overlap.index) && std::ranges::all_of(readers, is_plain) &&
           std::ranges::all_of(writers, is_plain) && !writers.empty() && writers.front() < overlap.index &&
           !readers.empty() && readers.back() > overlap.index;
  }

  // A value that only guarded lines write seems live from the start of its loop, though its readers nearly
  // always have the same guard.
  bool is_likely(const Overlap& overlap) const {
    const std::vector<uint32_t> writers =
        Definitions(kernel_, accesses_, flow_).writers(overlap.index, overlap.live);
    return std::ranges::any_of(writers, [&](uint32_t index) {
      return kernel_.instructions[index].guard.always() ||
             (index < overlap.index && flow_.block_of[index] == flow_.block_of[overlap.index]);
    });
  }

  // Whether only guarded lines read the value, and a line renews it before each. Their guards may differ: a
  // loop often loads under one predicate and stores under the next.
  bool is_renewed(const Overlap& overlap) const {
    const Definitions definitions(kernel_, accesses_, flow_);
    return std::ranges::all_of(definitions.readers(overlap.index, overlap.live), [&](uint32_t reader) {
      return !kernel_.instructions[reader].guard.always() &&
             std::ranges::any_of(definitions.writers(reader, overlap.live),
                                 [&](uint32_t writer) { return overlap.index < writer && writer < reader; });
    });
  }

  Diagnostic& report(const Overlap& overlap, Severity severity, std::string_view advice,
                     Diagnostics& out) const {
    const std::string live = location_name(kernel_, overlap.live);
    Diagnostic& diagnostic =
        out.add(severity, "register-overlap", place(overlap),
                fmt::format("writing '{}' overwrites '{}', which is still needed: both are {}{}",
                            location_name(kernel_, overlap.written), live,
                            register_of(overlap.written).name(), advice));
    const std::vector<uint32_t> readers =
        Definitions(kernel_, accesses_, flow_).readers(overlap.index, overlap.live);
    if (readers.empty()) return diagnostic;
    const auto next = std::ranges::upper_bound(readers, overlap.index);
    return diagnostic.note(kernel_.instructions[next == readers.end() ? readers.front() : *next].place(),
                           fmt::format("'{}' is read here", live));
  }

  // Names that are needed after a call, in a register that the call does not keep. Returns whether there are
  // any.
  bool report_lost_in_calls(RegisterFile file, Diagnostics& out) const {
    if (std::ranges::none_of(flow_.blocks, &Block::calls_outside)) return false;
    std::map<Location, uint32_t> lost;
    analysis_.liveness().walk([&](uint32_t index, const LocationSet& live) {
      if (!is_outside_call(flow_, index)) return;
      live.for_each([&](Location location) {
        if (is_variable(location) && file_of(kernel_, location) == file &&
            (file != RegisterFile::general ||
             call_role(kernel_.arch, register_of(location).number) != CallRole::kept))
          lost[location] = index;
      });
    });
    for (const auto& [location, index] : lost) {
      if (file != RegisterFile::general) {
        out.error("out-of-registers", kernel_.instructions[index].place(),
                  fmt::format("'{}' is needed after this call, but a call keeps only general registers",
                              location_name(kernel_, location)));
        continue;
      }
      out.error("out-of-registers", kernel_.instructions[index].place(),
                fmt::format(
                    "'{}' is needed after this call, and no register that a call keeps is free for it; those "
                    "are R16 to R31, R36 to R39, R44 to R47 and so on{}",
                    location_name(kernel_, location),
                    is_function(kernel_) ? ", and a function must save and restore one to use it" : ""));
    }
    return !lost.empty();
  }

  Place place(const Overlap& overlap) const {
    const Instruction& instruction = kernel_.instructions[overlap.index];
    return instruction.place(overlap.operand < 0 ? Range() : instruction.operands[overlap.operand].range);
  }

 private:
  Register register_of(Location location) const {
    if (!is_variable(location)) return register_at(location);
    return {file_of(kernel_, location),
            numbers_[location - first_variable_location].value_or(Register::constant)};
  }

  const KernelAnalysis& analysis_;
  const Kernel& kernel_;
  const Numbers& numbers_;
  const AccessTable& accesses_;
  const FlowGraph& flow_;
};

// While this lasts no name has a number, so each has a life of its own.
class WithoutNumbers {
 public:
  explicit WithoutNumbers(Kernel& kernel) : variables_(kernel.variables) {
    for (Variable& variable : variables_) numbers.push_back(std::exchange(variable.number, std::nullopt));
  }
  WithoutNumbers(const WithoutNumbers&) = delete;
  WithoutNumbers& operator=(const WithoutNumbers&) = delete;
  ~WithoutNumbers() {
    for (size_t index = 0; index < numbers.size(); ++index) variables_[index].number = numbers[index];
  }

  Numbers numbers;

 private:
  std::vector<Variable>& variables_;
};

bool shares_fixed_numbers(const Kernel& kernel) {
  std::array<bool, first_variable_location> taken{};
  return std::ranges::any_of(kernel.variables, [&](const Variable& variable) {
    return variable.number && std::exchange(taken[location_of({variable.file, *variable.number})], true);
  });
}

}  // namespace

void report_allocated_overlaps(const KernelAnalysis& analysis, const Allocation& allocation,
                               Diagnostics& out) {
  if (allocation.overlaps.empty()) return;
  const Kernel& kernel = analysis.kernel();
  const OverlapFinder finder(analysis, allocation.numbers);
  const auto is_unpooled = [&](Location location) {
    return is_variable(location) && kernel.variables[location - first_variable_location].pool < 0;
  };
  const auto report_shortage = [&](Place place, Location location) {
    out.error(
        "out-of-registers", place,
        fmt::format("no {} is free for '{}': the values that are live with it fill all {}{}{}",
                    file_nouns[static_cast<size_t>(allocation.file)], location_name(kernel, location),
                    allocation.limit, allocation.limit_cause.empty() ? "" : " that " + allocation.limit_cause,
                    is_shared_by_warp(allocation.file)
                        ? "; after a branch that may divide the warp, each needs its own"
                        : ""));
  };
  if (allocation.hopeless_at) {
    return report_shortage(finder.place({*allocation.hopeless_at}),
                           first_variable_location + allocation.overlaps[0].first);
  }
  if (finder.report_lost_in_calls(allocation.file, out)) return;
  const std::vector<Overlap> overlaps = finder.find();
  for (const Overlap& overlap : overlaps) {
    if (is_unpooled(overlap.written) || is_unpooled(overlap.live)) {
      return report_shortage(finder.place(overlap),
                             is_unpooled(overlap.written) ? overlap.written : overlap.live);
    }
  }
  // Operands of one instruction may collide too, with neither live after it.
  for (const auto& [variable, other] : allocation.overlaps) {
    const Location location = first_variable_location + variable;
    if (is_unpooled(location)) return report_shortage({kernel.variables[variable].range}, location);
  }
  for (const Overlap& overlap : std::span(overlaps).first(std::min(overlaps.size(), max_reports))) {
    if (!finder.is_likely(overlap)) continue;
    const Severity severity = finder.is_certain(overlap) ? Severity::error : Severity::warning;
    finder.report(overlap, severity, ", and the pool has no free register", out).hazard = true;
  }
}

void report_fixed_overlaps(Kernel& kernel, KernelMemo* memo, Diagnostics& out) {
  if (!shares_fixed_numbers(kernel)) return;
  const WithoutNumbers former(kernel);
  const KernelAnalysis analysis(kernel);
  const auto key = [&](KernelMemo& own) { return use_digest(kernel, own); };
  const std::vector<Overlap> overlaps = recalled(memo, key, [&] {
    const OverlapFinder finder(analysis, former.numbers);
    std::vector<Overlap> found = finder.find();
    // To write under one name and read only under another is a way to alias on purpose.
    std::erase_if(found, [](const Overlap& own) { return !own.both_live; });
    found.resize(std::min(found.size(), max_reports));
    std::erase_if(found,
                  [&](const Overlap& own) { return !finder.is_likely(own) || finder.is_renewed(own); });
    return found;
  });
  for (const Overlap& overlap : overlaps)
    OverlapFinder(analysis, former.numbers).report(overlap, Severity::warning, "", out);
}

}  // namespace warpsmith
