#include "core/cost/launch_time.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/base/cancellation.hpp"
#include "core/cost/issue_model.hpp"
#include "core/cost/model_constants.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/opcode_set.hpp"

namespace warpsmith {
namespace {

enum Part : uint8_t { issue, alu, fma, multiplier, fp64, tensor, special, l1, l2, dram, atomics, part_count };
constexpr std::array<std::string_view, part_count> part_names{"instruction issue",
                                                              "integer unit",
                                                              "FP32 unit",
                                                              "integer multiplier",
                                                              "FP64 unit",
                                                              "tensor cores",
                                                              "special function unit",
                                                              "shared memory and L1",
                                                              "L2",
                                                              "DRAM",
                                                              "atomics"};
constexpr int schedulers = 4;
constexpr int deepest_loop = 8;  // each level takes another pass over its body

using PartCycles = std::array<double, part_count>;

double blend(double a, double b, double power) {
  return std::pow(std::pow(a, power) + std::pow(b, power), 1 / power);
}

double blend(std::span<const double> times, double power) {
  double sum = 0;
  for (const double time : times) sum += time > 0 ? std::pow(time, power) : 0;
  return std::pow(sum, 1 / power);
}

double busy_cycles(const PartCycles& cycles) {
  const std::span all(cycles);
  return blend(blend(all.first(l1), model::unit_power), blend(all.subspan(l1), model::part_power),
               model::part_power);
}

class Estimator {
 public:
  explicit Estimator(const Workload& load)
      : load_(load),
        gpu_(*load.gpu),
        analysis_(*load.analysis),
        flow_(analysis_.flow()),
        arch_(analysis_.kernel().arch),
        blocks_each_(std::ceil(load.blocks / gpu_.multiprocessors)),
        waits_(load.instructions.size()) {
    find_dram_shares();
  }

  LaunchTime estimate(bool with_shares) {
    time_one_warp();
    PartCycles totals{};
    const double latency = latency_cycles(totals);
    const double dispatch = load_.blocks * model::block_cycles * load_.block_start_factor;
    // A block keeps the chip busy for its own share in any case. The other blocks fill the time that it
    // waits.
    const double busy = busy_cycles(totals),
                 own = busy / std::min<double>(load_.resident_blocks, blocks_each_);
    const double running = own + blend(busy - own, std::max(latency - own, 0.0), model::latency_power);
    LaunchTime time{model::launch_microseconds * gpu_.megahertz +
                    blend(running, dispatch, model::dispatch_power)};
    for (size_t part = 0; part < part_count; ++part)
      time.loads.push_back({part_names[part], totals[part] / time.cycles});
    time.loads.push_back({"starting blocks", dispatch / time.cycles});
    time.loads.push_back({"latency", latency / time.cycles});
    if (with_shares) time.shares = shares(totals, latency);
    return time;
  }

 private:
  // Of each region's traffic with L2, only the first touch of each byte reaches DRAM. What is written last
  // stays in L2.
  void find_dram_shares() {
    std::array<std::array<double, 2>, region_count> asked{};
    std::array<double, region_count> stored{};
    for (const InstructionWork& work : load_.instructions) {
      if (work.region < 0) continue;
      asked[work.region][work.writes ? 1 : 0] += work.dram_sectors * sector_bytes;
      stored[work.region] += work.writes ? work.bytes : 0;
    }
    double written = 0;
    for (int region = 0; region < region_count; ++region) {
      for (const int side : {0, 1}) {
        if (asked[region][side] > 0)
          dram_shares_[region][side] = std::min(1.0, load_.footprints[region][side] / asked[region][side]);
      }
      written += asked[region][1] * dram_shares_[region][1];
    }
    const double leaving =
        written > 0 ? std::max(0.0, 1 - model::l2_share_for_writes * gpu_.l2_kb * 1024 / written) : 0;
    for (int region = 0; region < region_count; ++region) {
      // A sector that is never written in full has to be read first.
      const bool has_gaps =
          asked[region][0] == 0 && stored[region] < 0.6 * asked[region][1] * dram_shares_[region][1];
      dram_shares_[region][1] *= leaving + (has_gaps ? model::gap_reads : 0);
    }
  }

  double dram_sectors(const InstructionWork& work) const {
    return work.region < 0 ? 0 : work.dram_sectors * dram_shares_[work.region][work.writes ? 1 : 0];
  }

  // For how long the instruction keeps each part busy, in the whole launch.
  PartCycles demand(const InstructionWork& work) const {
    const double own_share = blocks_each_ / load_.blocks;  // that of the busiest multiprocessor
    const double runs = work.executed * own_share / schedulers,
                 busy = runs * work.unit_cycles / model::unit_efficiency;
    PartCycles cycles{};
    cycles[issue] = runs * (1 + model::bank_cycles_lost * work.bank_cycles) / model::issue_efficiency;
    switch (work.kind->pipe) {
      case Pipe::alu:
        cycles[alu] = busy;
        break;
      case Pipe::fma:
      case Pipe::fp16:
        // Integer multiplication leaves the second of two units free.
        if (work.kind->pipe == Pipe::fma && chip(arch_).two_fma_units && work.unit_cycles > 1)
          cycles[multiplier] = busy;
        cycles[fma] = busy - cycles[multiplier] / 2;
        break;
      case Pipe::fp64:
        cycles[fp64] = busy;
        break;
      case Pipe::tensor:
        cycles[tensor] = runs * work.unit_cycles / model::tensor_efficiency;
        break;
      case Pipe::special:
        cycles[special] = busy;
        break;
      default:
        break;
    }
    cycles[l1] = work.l1_cycles * own_share / model::l1_efficiency;
    const double l2_bytes =
        work.writes ? work.l2_sectors * model::l2_written_sector_bytes +
                          work.l2_requests * model::l2_write_request_bytes
                    : work.l2_sectors * sector_bytes + work.l2_requests * model::l2_read_request_bytes;
    cycles[l2] = std::max(l2_bytes / gpu_.l2_bytes_per_cycle,
                          work.l2_sectors * sector_bytes * own_share / model::port_bytes);
    cycles[dram] = dram_sectors(work) * sector_bytes * gpu_.megahertz /
                   (gpu_.dram_gb_per_second * 1e3 * model::dram_efficiency);
    cycles[atomics] = work.atomic_cycles;
    return cycles;
  }

  // A request takes as long as its slowest sector.
  std::optional<uint32_t> memory_latency(const InstructionWork& work) const {
    if (work.executed == 0 || (work.l1_cycles == 0 && work.region < 0) || work.kind->pipe != Pipe::memory)
      return {};
    const double passes = work.l1_cycles / work.executed;
    if (work.region < 0 && work.kind->space == MemorySpace::none) return {};
    if (work.region < 0)
      return static_cast<uint32_t>(work.kind->typical_latency +
                                   model::pass_latency * std::max(passes - 1, 0.0));
    const auto chance = [&](double sectors) { return std::sqrt(std::min(1.0, sectors / work.executed)); };
    const double cycles = gpu_.l1_latency + model::pass_latency * passes +
                          chance(work.l2_sectors) * (gpu_.l2_latency - gpu_.l1_latency) +
                          chance(dram_sectors(work)) * (gpu_.dram_latency - gpu_.l2_latency);
    return static_cast<uint32_t>(cycles * model::latency_factor * work.latency_factor);
  }

  // Code that seldom runs must not take the waits of the code around it.
  bool is_usual(uint32_t index) const {
    const int loop = flow_.blocks[flow_.block_of[index]].loop;
    const uint32_t first = loop < 0 ? 0 : flow_.blocks[flow_.loops[loop].header].begin;
    return load_.instructions[index].critical >= 0.2 * load_.instructions[first].critical;
  }

  double issue_one(IssueModel& model, uint32_t index) const {
    const InstructionWork& work = load_.instructions[index];
    if (work.critical == 0) return 0;
    const uint32_t before = model.now();
    const InstructionCost cost =
        model.issue(analysis_[index], analysis_.banks()[index].cost, memory_latency(work));
    const double jump = work.taken * std::max(chip(arch_).jump_cycles - static_cast<int>(cost.cycles), 0);
    return model.now() - before + jump +
           (has_trait(arch_, analysis_[index], Trait::barrier) ? model::barrier_cycles : 0);
  }

  // Fills `waits_` with the cycles that each instruction adds to the blocks' longest warps. A loop runs a
  // second time, for all its later iterations.
  void time_one_warp() {
    IssueModel usual(arch_), seldom(arch_);
    const auto run = [&](uint32_t index) { return issue_one(is_usual(index) ? usual : seldom, index); };
    std::vector<int> loops(flow_.loops.size());
    std::iota(loops.rbegin(), loops.rend(), 0);
    std::ranges::stable_sort(loops, {}, [&](int loop) { return flow_.loops[loop].span.end; });
    auto next = loops.begin();
    for (uint32_t index = 0; index < waits_.size(); ++index) {
      waits_[index] = run(index) * load_.instructions[index].critical;
      for (; next != loops.end() && flow_.loops[*next].span.end == index + 1; ++next) {
        const Loop& loop = flow_.loops[*next];
        const double iterations = load_.instructions[flow_.blocks[loop.header].begin].executed;
        if (iterations <= load_.loop_entries[*next] || loop.depth > deepest_loop) continue;
        const double first_share = load_.loop_entries[*next] / iterations;
        for_each_in_loop(flow_, *next, [&](uint32_t own) {
          const double again = run(own) * load_.instructions[own].critical;
          if (flow_.blocks[flow_.block_of[own]].loop == *next)
            waits_[own] = first_share * waits_[own] + (1 - first_share) * again;
        });
      }
    }
  }

  // The time that the blocks would take if none had to share the chip with another. Between two barriers the
  // warps of one block do the same things at the same time, and so get in each other's way.
  double latency_cycles(PartCycles& totals) const {
    double block = 0, waited = 0;
    PartCycles phase{};
    for (uint32_t index = 0; index < waits_.size(); ++index) {
      const InstructionWork& work = load_.instructions[index];
      if (work.executed > 0) {
        const PartCycles cycles = demand(work);
        // An asynchronous copy goes on through the phases that follow.
        const bool lingers = work.kind->async == AsyncRole::copy;
        for (size_t part = 0; part < part_count; ++part)
          (lingers && part >= l2 ? totals : phase)[part] += cycles[part];
      }
      waited += waits_[index];
      if (index + 1 < waits_.size() &&
          (work.executed == 0 || !has_trait(arch_, analysis_[index], Trait::barrier)))
        continue;
      block += blend(waited / load_.blocks, std::ranges::max(phase) / blocks_each_, model::phase_power);
      for (size_t part = 0; part < part_count; ++part) totals[part] += std::exchange(phase[part], 0);
      waited = 0;
    }
    // The blocks of later waves start as others end, so only the last wave is ragged.
    const double waves = blocks_each_ / load_.resident_blocks;
    const double ragged = waves < 4 ? std::ceil(waves) : waves + 0.5;
    return std::max(ragged, load_.imbalance) * block +
           ragged * model::block_start_cycles * load_.block_start_factor;
  }

  // The parts that set the pace count most.
  std::vector<double> shares(const PartCycles& totals, double latency) const {
    const double top = std::max(std::ranges::max(totals), latency);
    const auto weight = [&](double cycles) { return std::pow(cycles / top, model::part_power); };
    const double waited = std::accumulate(waits_.begin(), waits_.end(), 0.0);
    std::vector<double> result(waits_.size());
    for (size_t index = 0; index < result.size(); ++index) {
      const PartCycles cycles = demand(load_.instructions[index]);
      if (waited > 0) result[index] = weight(latency) * waits_[index] / waited;
      for (size_t part = 0; part < part_count; ++part) {
        if (cycles[part] > 0) result[index] += weight(totals[part]) * cycles[part] / totals[part];
      }
    }
    const double sum = std::accumulate(result.begin(), result.end(), 0.0);
    for (double& share : result) share = sum > 0 ? share / sum : 0;
    return result;
  }

  const Workload& load_;
  const Gpu& gpu_;
  const KernelAnalysis& analysis_;
  const FlowGraph& flow_;
  Arch arch_;
  double blocks_each_;  // of the busiest multiprocessor
  std::array<std::array<double, 2>, region_count> dram_shares_{};
  std::vector<double> waits_;
};

}  // namespace

LaunchTime estimate_time(const Workload& load, bool with_shares) {
  throw_if_cancelled();
  return Estimator(load).estimate(with_shares);
}

}  // namespace warpsmith
