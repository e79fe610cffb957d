// Which row or column of the latency tables a register access belongs to.
#pragma once

#include "core/codec/accesses.hpp"
#include "core/machine/latency_table.hpp"
#include "core/machine/queues.hpp"

namespace warpsmith {

// The port of the access's register number `part`, counted from its first.
inline Port port_of(const Traits& traits, const Access& access, int part) {
  if (access.operand == Access::guard) return guard_port;
  Role role = Role::plain;
  const bool general = access.first.file == RegisterFile::general;
  if (access.in_address) {
    role = Role::address;
  } else if (traits.halves && general && (access.write || access.count == 2)) {
    role = access.count == 2 && part == 0 ? Role::low : Role::high;
  } else if (traits.accumulates && general && !access.write && access.operand == 3) {
    role = Role::accumulator;
  }
  return make_port(traits.group_id, role);
}

// See needs_scoreboard().
inline bool is_late(const Traits& traits, const Access& access) {
  return traits.variable_latency && (access.write || reads_late(traits, access.first.file));
}

// Whether only WARPGROUP.DEPBAR can tell that this access is over. WARPGROUP.ARRIVE begins it.
inline bool is_warpgroup_access(const Traits& traits, const Access& access) {
  return (traits.async == AsyncRole::warpgroup_mma || traits.async == AsyncRole::warpgroup_arrive) &&
         access.first.file == RegisterFile::general;
}

constexpr int slowest_full_unit = 32;

// Whether the latency tables apply to this access. Where a chip has the full unit for doubles, halves or
// matrices, these need their stalls, and their scoreboards serve the chips that run the same code without it.
inline bool is_timed(const Traits& traits, const Access& access) {
  if (!is_late(traits, access)) return !is_warpgroup_access(traits, access);
  return traits.typical_latency <= slowest_full_unit &&
         (traits.pipe == Pipe::fp64 || traits.pipe == Pipe::fp16 || traits.pipe == Pipe::tensor);
}

// Whether the whole warp has one such register, so that a guard which differs between threads separates
// nothing.
inline bool is_warp_wide(RegisterFile file) {
  return file == RegisterFile::uniform || file == RegisterFile::uniform_predicate;
}

inline Dependence dependence_of(bool first_writes, bool second_writes) {
  if (!first_writes) return Dependence::write_after_read;
  return second_writes ? Dependence::write_after_write : Dependence::read_after_write;
}

}  // namespace warpsmith
