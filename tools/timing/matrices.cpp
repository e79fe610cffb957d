#include "tools/timing/matrices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/machine/chip.hpp"
#include "core/machine/traits.hpp"

namespace warpsmith {
namespace {

constexpr int enough_witnesses = 5, many_witnesses = 20;
constexpr int other_port = -1;  // the row or column "*"

constexpr std::string_view preamble =
    "# Written by `warpsmith-timing mine`. Cycles from issue to issue: a row is the earlier access, a column "
    "the later\n"
    "# one, and * any other. One number is mined. Three are the error, warning and scheduling bounds where "
    "the\n"
    "# evidence is thin; ? marks a pair that compiled code never showed.\n";

class Estimator {
 public:
  Estimator(Arch arch, RegisterFile file, const std::map<PortPair, Observation>& observations)
      : arch_(arch), file_(file), observations_(observations) {
    for (const auto& [pair, seen] : observations) {
      if (pair.file != file) continue;
      pipes_[pair.first / role_count] = seen.first_pipe;
      (pair.dependence == Dependence::write_after_read ? readers : writers).insert(pair.first);
      (pair.dependence == Dependence::read_after_write ? readers : later_writers).insert(pair.second);
      if (pair.dependence == Dependence::write_after_read) timed_readers.insert(pair.first);
      if (pair.dependence == Dependence::read_after_write && is_solid(seen))
        solid_[{pair.first, pair.second}] = seen.shortest_plain;
    }
    later_writers.insert(writers.begin(), writers.end());
  }

  std::set<int> writers{other_port}, later_writers, readers{other_port}, timed_readers{other_port};

  Latency latency(Dependence dependence, int first, int second) const {
    const auto found =
        first == other_port || second == other_port
            ? observations_.end()
            : observations_.find({file_, dependence, static_cast<Port>(first), static_cast<Port>(second)});
    const bool mined = found != observations_.end();
    const Observation seen = mined ? found->second : Observation{};
    Latency latency = estimate(dependence, first, second, seen, mined ? Origin::mined : Origin::assumed);
    if (latency.required > 2 && may_be_padded(first, second, seen)) {
      const int margin = seen.witnesses < enough_witnesses ? 2 : 1;
      latency.required = std::clamp<int>(latency.likely - margin, 2, latency.required);
    }
    return latency;
  }

 private:
  // ptxas often leaves a cycle to spare, most of all around predicates, so other code may show a shorter
  // distance than a rare pair has had so far. On Hopper, the GPU has shown that these distances are tight.
  bool may_be_padded(int first, int second, const Observation& seen) const {
    const auto moves_predicates = [&](int port) {
      return port != other_port && port_name(arch_, static_cast<Port>(port)) == "predicates";
    };
    return arch_.sm != 90 && !seen.common &&
           (seen.witnesses < many_witnesses || file_ >= RegisterFile::predicate || moves_predicates(first) ||
            moves_predicates(second));
  }

  Latency estimate(Dependence dependence, int first, int second, const Observation& seen,
                   Origin origin) const {
    const auto capped = [&](Latency guess, int safe) {
      return bounds(std::min<int>(guess.required, seen.shortest), std::min<int>(guess.likely, seen.shortest),
                    safe, origin);
    };
    // Busy units keep most overwrites apart, so their distances prove only what is safe.
    if (dependence != Dependence::read_after_write) {
      const Latency guess = dependence == Dependence::write_after_write ? guess_overwrite(first, second)
                                                                        : guess_reuse(first, second);
      return capped(guess,
                    is_solid(seen) ? seen.shortest_plain : std::min<int>(seen.shortest_plain, guess.safe));
    }
    const Latency guess = guess_read(first, second);
    if (is_solid(seen)) {
      // A few witnesses can all have idled for some other reason.
      const bool doubted = seen.witnesses < many_witnesses && guess.likely > 1;
      return bounds(doubted ? std::min<int>(seen.shortest, guess.likely) : seen.shortest, seen.shortest,
                    seen.shortest_plain, origin);
    }
    // One sighting is enough where the rest of the table predicts it.
    if (seen.witnesses > 0 && seen.shortest == guess.likely && guess.required > 1) {
      return bounds(seen.shortest, seen.shortest, seen.shortest, origin);
    }
    // A distance that the compiler left is safe. A guess is trusted only where that would waste much.
    constexpr int tolerable_waste = 3;
    return capped(guess,
                  seen.shortest_plain <= guess.safe + tolerable_waste ? seen.shortest_plain : guess.safe);
  }

  static bool is_solid(const Observation& seen) {
    return seen.shortest_plain <= 1 ||
           (seen.witnesses >= enough_witnesses && seen.shortest_plain != Observation::never);
  }

  static Latency bounds(int required, int likely, int safe, Origin origin = Origin::assumed) {
    return {static_cast<uint8_t>(required), static_cast<uint8_t>(likely), static_cast<uint8_t>(safe), origin};
  }

  // A latency is close to the time when the writer delivers less the time when the reader fetches, so each
  // three solid corners of a rectangle give an estimate of the fourth.
  Latency guess_read(int writer, int reader) const {
    std::vector<int> row, estimates;
    for (const auto& [ports, cycles] : solid_) {
      if (ports.first == writer && ports.second != reader) row.push_back(cycles);
      if (ports.first == writer || ports.second == reader) continue;
      const auto same_writer = solid_.find({writer, ports.second}),
                 same_reader = solid_.find({ports.first, reader});
      if (same_writer == solid_.end() || same_reader == solid_.end()) continue;
      if (std::min({cycles, same_writer->second, same_reader->second}) <= 1) continue;
      estimates.push_back(std::max(1, same_writer->second + same_reader->second - cycles));
    }
    const bool general = file_ == RegisterFile::general;
    if (const std::vector<int> alike = twins(writer, reader); !alike.empty()) {
      const auto [least, most] = std::ranges::minmax(alike);
      return bounds(least, least, general ? most + 1 : std::max(most, Control::max_stall));
    }
    if (estimates.empty()) {
      // Nothing says how soon an unknown writer delivers.
      if (row.empty()) return bounds(1, 1, is_matrix(writer) ? slowest_matrix : Control::max_stall);
      const auto [least, most] = std::ranges::minmax(row);
      return bounds(std::max(1, least - 2), least, std::max(most + 3, general ? 0 : Control::max_stall));
    }
    std::ranges::sort(estimates);
    const size_t last = estimates.size() - 1;
    // Only general registers follow the rule closely enough to schedule by it, or to give errors.
    if (!general)
      return bounds(std::min(estimates[0], std::ranges::min(row)), estimates[0],
                    std::max(estimates[last], Control::max_stall));
    return bounds(estimates[last / 8], estimates[last / 2],
                  std::max(estimates[last / 2] + 1, estimates[last - last / 8]));
  }

  // What this reader needs after the writers that agree with this one wherever both are solid: in two places,
  // or in one if they share a pipe.
  std::vector<int> twins(int writer, int reader) const {
    std::vector<int> found;
    for (const auto& [candidate, cycles] : solid_) {
      if (candidate.second != reader || candidate.first == writer || writer == other_port) continue;
      int agreed = group_pipe(candidate.first) == group_pipe(writer) ? 1 : 0;
      for (const auto& [own, own_cycles] : solid_) {
        const auto same = own.first == writer && own.second != reader
                              ? solid_.find({candidate.first, own.second})
                              : solid_.end();
        if (same != solid_.end()) agreed += same->second == own_cycles ? 1 : -std::ssize(solid_);
      }
      if (agreed >= 2) found.push_back(cycles);
    }
    return found;
  }

  Pipe group_pipe(int port) const { return pipes_.at(port / role_count); }

  // The second result must land after the first.
  Latency guess_overwrite(int first, int second) const {
    const Latency early = delivery(first), late = is_fixed(second) ? delivery(second) : bounds(4, 6, 6);
    const int least = !chip(arch_).dual_issue || is_fixed(second) ? 1 : 0;
    const int likely = std::max(least, early.likely - late.safe - 3);
    const int margin = file_ == RegisterFile::general ? 1 : 3;
    // ptxas even issues the two together, where that is possible.
    return bounds(
        least == 0 ? 0 : std::max(least, likely - 3), likely,
        first == second && first != other_port ? 1 : std::max(1, early.likely - late.likely + margin));
  }

  // Matrix instructions fetch their sources over many cycles; others at once.
  Latency guess_reuse(int reader, int writer) const {
    const int least = !chip(arch_).dual_issue ? 1 : 0;
    if (is_matrix(reader) && file_ == RegisterFile::general) return bounds(least, least, Control::max_stall);
    if (file_ == RegisterFile::general) return bounds(least, least, is_fixed(writer) ? 1 : 2);
    // On Hopper, DSETP reads its predicate 5 cycles late.
    const bool early = reader == guard_port || (reader != other_port && group_pipe(reader) == Pipe::alu);
    return bounds(least, least, file_ != RegisterFile::predicate ? 3 : early ? 2 : 7);
  }

  bool is_fixed(int writer) const { return writer != other_port && writers.contains(writer); }

  // When a writer's result is there: the least, the usual and the most that its readers wait.
  Latency delivery(int writer) const {
    std::vector<int> row;
    for (const auto& [ports, cycles] : solid_) {
      if (ports.first == writer) row.push_back(cycles);
    }
    if (row.empty()) return bounds(1, 6, is_matrix(writer) ? slowest_matrix : Control::max_stall);
    std::ranges::sort(row);
    return bounds(row.front(), row[(row.size() - 1) / 2], row.back());
  }

  bool is_matrix(int port) const {
    if (port == other_port) return !chip(arch_).dual_issue && file_ == RegisterFile::general;
    const std::string_view group = port == guard_port ? "" : timing_groups(arch_)[port / role_count];
    return group.size() > 3 && group.substr(1, 3) == "mma";
  }

  static constexpr int slowest_matrix = 40;
  Arch arch_;
  RegisterFile file_;
  const std::map<PortPair, Observation>& observations_;
  std::map<int, Pipe> pipes_;                 // by group
  std::map<std::pair<int, int>, int> solid_;  // read after write, by writer and reader
};

std::string cell_text(Latency latency) {
  const std::string_view mark = latency.origin == Origin::assumed ? "?" : "";
  if (latency.required == latency.safe) return fmt::format("{}{}", latency.safe, mark);
  return fmt::format("{}/{}/{}{}", latency.required, latency.likely, latency.safe, mark);
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format(" {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string latency_table_text(Arch arch, const std::map<PortPair, Observation>& observations) {
  const auto name = [&](int port) {
    return port == other_port ? "*" : port_name(arch, static_cast<Port>(port));
  };
  std::string text(preamble);
  for (const RegisterFile file : {RegisterFile::general, RegisterFile::uniform, RegisterFile::predicate,
                                  RegisterFile::uniform_predicate, RegisterFile::carry}) {
    const Estimator estimator(arch, file, observations);
    if (estimator.writers.size() == 1) continue;
    const auto write_matrix = [&](Dependence dependence, const std::set<int>& firsts,
                                  const std::set<int>& seconds) {
      std::vector<std::vector<std::string>> rows{{""}};
      for (const int second : seconds) rows[0].push_back(name(second));
      for (const int first : firsts) {
        rows.push_back({name(first)});
        for (const int second : seconds)
          rows.back().push_back(cell_text(estimator.latency(dependence, first, second)));
      }
      text += '\n' + matrix_name(file, dependence) + '\n' + aligned(rows);
    };
    write_matrix(Dependence::read_after_write, estimator.writers, estimator.readers);
    write_matrix(Dependence::write_after_write, estimator.writers, estimator.later_writers);
    write_matrix(Dependence::write_after_read, estimator.timed_readers, estimator.later_writers);
  }
  return text;
}

}  // namespace warpsmith
