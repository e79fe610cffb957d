// The part of a kernel that decides where it synchronises, and on which addresses.
#pragma once

#include "core/machine/timing.hpp"
#include "core/values/sync/operation.hpp"

namespace warpsmith::sync {

struct Step {
  uint32_t instruction = 0;
  Role role = Role::none;
  bool computes = false;  // something that the slice needs
  // Its predicate leads to the guard of a copy or an arrival. The code that prepares those is often guarded
  // too, so a guess must be made here, where all of it follows.
  bool decides = false;
  ScoreboardWaits waits;
  const Operation* operation = nullptr;
  const SyncOperation* sync = nullptr;  // if it has a role
};

struct Slice {
  SomeOperations operations;
  std::vector<std::unique_ptr<const SyncOperation>> sync_operations;  // by instruction
  std::vector<Step> steps;
  std::vector<uint32_t> first_step;  // at or after each instruction, and at the end
};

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
inline Input stored_word(const Operation& store, uint32_t word) {
  Input source = store.sources[0];
  if (source.kind == Input::Kind::reg) source.value += word;
  return source;
}

Slice find_slice(const KernelAnalysis& analysis);

}  // namespace warpsmith::sync
