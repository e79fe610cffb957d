// The part of a kernel that decides where it synchronises, and on which addresses.
#pragma once

#include "core/machine/timing.hpp"
#include "core/values/environment.hpp"
#include "core/values/sync/event.hpp"
#include "core/values/sync/operation.hpp"
#include "core/values/sync/slots.hpp"

namespace warpsmith::sync {

struct Step {
  uint32_t instruction = 0;
  Role role = Role::none;
  bool computes = false;  // something that the slice needs
  // Its predicate leads to the guard of a copy or an arrival. The code that prepares those is often guarded
  // too, so a guess must be made here, where all of it follows.
  bool decides = false;
  // Its results lead to an address, so their stand-ins matter. The others count only where they are known.
  bool estimates = false;
  bool blind = false;  // it runs as if all its registers were unknown
  ScoreboardWaits waits;
  Range inputs, outputs;  // of what it computes, in Slice::slots
  const Operation* operation = nullptr;
  const SyncOperation* sync = nullptr;  // if it has a role
};

struct Slice {
  SomeOperations operations;
  std::vector<std::unique_ptr<const SyncOperation>> sync_operations;  // by instruction
  std::vector<Step> steps;
  std::vector<uint32_t> first_step;  // at or after each instruction, and at the end
  std::vector<Slot> slots;
  // By block: the first that matters on every path from its start, which may be itself.
  std::vector<uint32_t> landing;
  std::vector<bool> branch_matters;  // by block: its sides differ in more than arithmetic

  std::span<const Slot> slots_in(Range part) const {
    return {slots.data() + part.begin, slots.data() + part.end};
  }
};

// Those that it reads, if it is a P2R.
inline SmallList<uint8_t, 7> packed_flags(const Operation& operation) {
  SmallList<uint8_t, 7> flags;
  for (uint8_t number = 0; number < 7 && operation.op == Op::pack_predicates; ++number) {
    const Input& mask = operation.sources[1];
    if (mask.kind != Input::Kind::number || (mask.value >> number & 1) != 0)
      flags.push_back(number + (operation.uniform ? 8 : 0));
  }
  return flags;
}
// Under a guard that is not known. Leaving a wait or a fence out would make faults up.
inline bool runs_if_it_may(Role role) {
  return role == Role::init || role == Role::wait || role == Role::block_wait || role == Role::cluster_wait ||
         role == Role::proxy_fence || role == Role::bulk_commit || role == Role::tensor_store_wait ||
         role == Role::access || role == Role::exit;
}
// The scoreboard that tells when the work of an instruction with that role is over, if one does.
inline uint8_t counting_scoreboard(Role role, Control control) {
  if (role == Role::tensor_load) return control.write_scoreboard;
  return role == Role::bulk_commit ? std::min(control.read_scoreboard, control.write_scoreboard)
                                   : Control::no_scoreboard;
}
// Whether it stores words at a place that all lanes agree on, as a warp does to tell others their roles.
inline bool hands_over_words(const Operation& operation) {
  return operation.memory && operation.memory->effect == Effect::store &&
         operation.memory->addresses[0].base.kind != Input::Kind::reg && !operation.sources.empty();
}
// Whether it uses a memory of which a walk keeps some words.
inline bool uses_kept_words(const Operation& operation) {
  const MemorySpace space = operation.memory ? operation.memory->addresses[0].space : MemorySpace::none;
  return space == MemorySpace::shared || space == MemorySpace::local;
}
inline Input stored_word(const Operation& store, uint32_t word) {
  Input source = store.sources[0];
  if (source.kind == Input::Kind::reg) source.value += word;
  return source;
}

Slice find_slice(const KernelAnalysis& analysis, const Environment& environment);

}  // namespace warpsmith::sync
