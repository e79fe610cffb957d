// An instruction's part in asynchronous work. data/synchronisation.txt is the table.
#pragma once

#include "core/values/operation.hpp"

namespace warpsmith::sync {

enum class Role : uint8_t {
  none,
  init,  // of an mbarrier
  wait,
  expect,    // announces bytes
  complete,  // counts bytes as having come
  arrive,
  arrive_and_expect,
  block_arrive,
  block_wait,  // arrives too
  cluster_arrive,
  cluster_wait,
  tile_load,  // fills shared memory, and counts the bytes on an mbarrier
  tile_store,
  bulk_copy,  // becomes a tile_load or a tile_store that knows its size
  bulk_commit,
  remote_store,  // a tile_load from each lane's registers
  work_request,  // a tile_load of 16 bytes
  proxy_fence,
  warpgroup_mma,
  tensor_load,
  tensor_store,
  tensor_store_wait,
  tensor_mma,
  tensor_commit,  // arrives once the MMAs so far have ended
  tensor_allocate,
  tensor_release,
  access,  // an ordinary one, which may be to shared memory
  exit,
};

struct Pointer {
  enum class Kind : uint8_t { shared, descriptor, tensor };

  Kind kind = Kind::shared;
  Address address;
  bool written = false;
};

struct SyncOperation {
  Role role = Role::none;
  SmallList<Pointer, 3> data;
  std::optional<Address> mbarrier;
  Input amount;  // the first state, the parity, the bytes expected, a copy's size in units of 16, or the
                 // number of a BAR
  uint32_t bytes = 0;  // of each piece of data, where the instruction itself tells
};

Role role_of(Arch arch, const Instruction& instruction);
// Quick, and false for most of those to which decode_sync_operation() gives none.
bool may_have_role(Arch arch, const Instruction& instruction);
// Whether the kernel has anything for these checks to look at.
bool works_asynchronously(const KernelAnalysis& analysis);
// Nothing for an instruction that has no role, or whose operands are not as expected.
std::optional<SyncOperation> decode_sync_operation(const SomeOperations& operations, uint32_t index);

}  // namespace warpsmith::sync
