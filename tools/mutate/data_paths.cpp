#include "tools/mutate/data_paths.hpp"

#include <utility>

#include "core/analysis/hazards.hpp"
#include "core/analysis/locations.hpp"
#include "core/machine/timing.hpp"

namespace warpsmith {
namespace {

bool steers(const Kernel& kernel, const Instruction& instruction, const Access& read) {
  const Traits& own = traits(kernel.arch, instruction);
  if (read.operand >= 0 && instruction.operands[read.operand].is_address()) return true;
  if (read.first.file != RegisterFile::general) return own.effect != Effect::none;
  return own.effect >= Effect::fence && own.async != AsyncRole::warpgroup_mma;
}

Kernel skeleton(const Kernel& kernel, const FlowGraph& flow) {
  const AccessTable accesses(kernel);
  std::vector<LocationSet> after(flow.blocks.size());
  LocationSet ever;
  std::vector<bool> all_reads_steer(kernel.instructions.size());
  for (bool grew = true; std::exchange(grew, false);) {
    for (size_t number = flow.blocks.size(); number-- > 0;) {
      LocationSet steering = after[number];
      for (uint32_t index = flow.blocks[number].end; index-- > flow.blocks[number].begin;) {
        const Instruction& instruction = kernel.instructions[index];
        for (const bool write : {true, false}) {
          for (const Access& access : accesses[index]) {
            for (Location at = location_of(access.first);
                 access.write == write && at < location_of(access.first) + access.count; ++at) {
              if (write && steering.contains(at)) all_reads_steer[index] = true;
              if (write && instruction.guard.always()) steering.erase(at);
              if (!write && (all_reads_steer[index] || steers(kernel, instruction, access)))
                steering.insert(at);
            }
          }
        }
        ever.insert_all(steering);
      }
      for (const Edge edge : flow.blocks[number].predecessors) grew |= after[edge.block].insert_all(steering);
    }
  }

  Kernel result = kernel;
  for (size_t index = 0; index < kernel.instructions.size(); ++index) {
    Instruction& instruction = result.instructions[index];
    for (const Access& access : accesses[index]) {
      bool kept = all_reads_steer[index] || (!access.write && steers(kernel, instruction, access));
      for (int part = 0; access.write && part < access.count; ++part)
        kept |= ever.contains(location_of(access.first) + part);
      if (kept || access.operand < 0) continue;
      instruction.operands[access.operand].terms[access.term].reg.number = Register::constant;
    }
  }
  return result;
}

}  // namespace

Skeleton::Skeleton(const Kernel& kernel, const FlowGraph& flow)
    : flow_(flow), bare_(skeleton(kernel, flow)), accesses_(bare_), unchanged_(harm()) {}

int Skeleton::harm() const {
  int total = 0;
  for (const Hazard& hazard :
       find_hazards(bare_, accesses_, flow_, {.safe_latencies = true, .hazards_only = true}).hazards) {
    const Instruction& producer = bare_.instructions[hazard.producer];
    // An access that overtakes a barrier or a fence only gets stale data.
    const bool stale = hazard.subject == HazardSubject::ordering &&
                       (producer.mnemonic == "BAR" || producer.mnemonic == "FENCE") &&
                       traits(bare_.arch, bare_.instructions[hazard.consumer]).effect < Effect::fence;
    if (hazard.kind < HazardKind::copy_not_awaited && !stale) total += 1 + hazard.needed - hazard.given;
  }
  return total;
}

bool Skeleton::is_harmed_by(const Mutant& mutant) {
  Instruction& instruction = bare_.instructions[mutant.index];
  Instruction changed = mutant.change == "count raised" ? mutant.instruction : instruction;
  changed.control = mutant.instruction.control;
  std::swap(instruction, changed);
  const bool harmful = harm() > unchanged_;
  std::swap(instruction, changed);
  return harmful;
}

void Skeleton::apply(const Mutant& mutant) {
  bare_.instructions[mutant.index].control = mutant.instruction.control;
}

}  // namespace warpsmith
