#include "core/views/stall_causes.hpp"

#include "core/analysis/hazards.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

using Indexes = std::vector<uint32_t>;

// Nsight Compute calls a scoreboard long if it waits for the L1 and texture unit.
bool is_long(const Traits& kind) {
  return kind.space == MemorySpace::global || kind.space == MemorySpace::local ||
         kind.space == MemorySpace::generic || kind.queue == Queue::texture ||
         kind.async == AsyncRole::copy_commit;
}

class StallTracer {
 public:
  StallTracer(const KernelAnalysis& analysis, std::vector<InstructionProfile>& instructions)
      : analysis_(analysis), instructions_(instructions), links_(analysis.scoreboard_links()) {
    std::ranges::stable_sort(links_, {}, &ScoreboardLink::waiter);
  }

  void trace(uint32_t waiter) {
    InstructionProfile& own = instructions_[waiter];
    // In a damaged table the reasons may add up to more than the samples.
    uint64_t left = own.samples.count;
    for (const StallCount& stall : own.samples.stalls) {
      const Indexes found = causes(waiter, stall.reason);
      if (found.empty()) continue;
      const uint64_t samples = std::min(stall.samples, left);
      left -= samples;
      blame(waiter, found, stall.reason, samples);
    }
    std::ranges::stable_sort(own.traced, std::greater(), &TracedStall::samples);
  }

 private:
  const Traits& traits_of(uint32_t index) const { return traits(analysis_.kernel().arch, analysis_[index]); }

  Indexes causes(uint32_t waiter, std::string_view reason) const {
    if (reason == "long_scoreboard" || reason == "short_scoreboard") return setters(waiter, reason[0] == 'l');
    if (reason == "barrier") return just_before(waiter, "BAR");
    if (reason == "membar") return just_before(waiter, "MEMBAR");
    return {};
  }

  // A warp that waits at one of these is sampled on the next instruction.
  Indexes just_before(uint32_t waiter, std::string_view mnemonic) const {
    return waiter > 0 && analysis_[waiter - 1].mnemonic == mnemonic ? Indexes{waiter - 1} : Indexes{};
  }

  // Of those that ran, the likeliest: the right unit counts first, and then a result, which comes later than
  // the read of a source.
  Indexes setters(uint32_t waiter, bool long_wait) const {
    Indexes best;
    int best_rank = 0;
    for (const ScoreboardLink& link : std::ranges::equal_range(links_, waiter, {}, &ScoreboardLink::waiter)) {
      if (instructions_[link.setter].executed == 0U) continue;
      const int rank = (is_long(traits_of(link.setter)) == long_wait ? 2 : 0) +
                       (analysis_[link.setter].control.write_scoreboard == link.scoreboard ? 1 : 0);
      if (rank > best_rank) best.clear();
      best_rank = std::max(best_rank, rank);
      if (rank == best_rank && std::ranges::count(best, link.setter) == 0) best.push_back(link.setter);
    }
    return best;
  }

  // Several causes share the samples by how often each ran.
  void blame(uint32_t waiter, const Indexes& causes, const std::string& reason, uint64_t samples) {
    const auto weight = [&](uint32_t index) {
      return static_cast<double>(std::max<uint64_t>(instructions_[index].executed.value_or(1), 1));
    };
    double total = 0;
    for (const uint32_t cause : causes) total += weight(cause);
    for (const uint32_t cause : causes) {
      const uint64_t part = cause == causes.back()
                                ? samples
                                : std::min(samples, static_cast<uint64_t>(static_cast<double>(samples) *
                                                                          weight(cause) / total));
      total = std::max(total - weight(cause), 1.0);
      samples -= part;
      if (part == 0) continue;
      instructions_[waiter].traced.push_back({waiter, cause, reason, part});
      instructions_[waiter].samples.caused -= part;
      instructions_[cause].samples.caused += part;
    }
  }

  const KernelAnalysis& analysis_;
  std::vector<InstructionProfile>& instructions_;
  std::vector<ScoreboardLink> links_;  // by waiter
};

}  // namespace

void trace_stalls(const KernelAnalysis& analysis, std::vector<InstructionProfile>& instructions) {
  StallTracer tracer(analysis, instructions);
  for (uint32_t index = 0; index < instructions.size(); ++index) tracer.trace(index);
}

}  // namespace warpsmith
