#include "core/values/sync/operation.hpp"

#include "core/analysis/flow.hpp"
#include "core/analysis/kernel_memo.hpp"
#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"
#include "core/machine/data_files.hpp"
#include "core/machine/opcode_set.hpp"
#include "core/machine/timing.hpp"
#include "core/values/data_files.hpp"
#include "core/values/memory_operation.hpp"
#include "core/values/operands.hpp"
#include "core/values/sync/event.hpp"

namespace warpsmith::sync {
namespace {

constexpr Column<Role> role_names[] = {{"none", Role::none},
                                       {"init", Role::init},
                                       {"wait", Role::wait},
                                       {"expect", Role::expect},
                                       {"complete", Role::complete},
                                       {"arrive", Role::arrive},
                                       {"arrive-and-expect", Role::arrive_and_expect},
                                       {"block-arrive", Role::block_arrive},
                                       {"block-wait", Role::block_wait},
                                       {"cluster-arrive", Role::cluster_arrive},
                                       {"cluster-wait", Role::cluster_wait},
                                       {"tile-load", Role::tile_load},
                                       {"tile-store", Role::tile_store},
                                       {"bulk-copy", Role::bulk_copy},
                                       {"bulk-commit", Role::bulk_commit},
                                       {"remote-store", Role::remote_store},
                                       {"work-request", Role::work_request},
                                       {"proxy-fence", Role::proxy_fence},
                                       {"warpgroup-mma", Role::warpgroup_mma},
                                       {"tensor-load", Role::tensor_load},
                                       {"tensor-store", Role::tensor_store},
                                       {"tensor-store-wait", Role::tensor_store_wait},
                                       {"tensor-mma", Role::tensor_mma},
                                       {"tensor-commit", Role::tensor_commit},
                                       {"tensor-allocate", Role::tensor_allocate},
                                       {"tensor-release", Role::tensor_release}};

struct RoleTable {
  explicit RoleTable(Arch arch) {
    for (std::string_view line : rows_for(arch, values_data::embedded_file("synchronisation.txt"))) {
      take_until(line, ' ');  // the origin
      const Role role = named(role_names, take_until(line, ' '));
      OpcodeSet set;
      set.add(arch, line);
      for (const Symbol mnemonic : set.mnemonics()) {
        rows.resize(std::max<size_t>(rows.size(), mnemonic.id() + 1));
        rows[mnemonic.id()].emplace_back(set, role);
      }
    }
  }
  std::vector<std::vector<std::pair<OpcodeSet, Role>>> rows;  // by the id of a mnemonic
};

// The same address, from the register that lies `distance` further on.
Address next_to(Address address, uint32_t distance) {
  (address.base.kind == Input::Kind::reg ? address.base : address.uniform).value += distance;
  return address;
}

class Decoder {
 public:
  Decoder(const KernelAnalysis& analysis, uint32_t index) : instruction_(analysis[index]) {
    for (size_t at = 0; at < instruction_.operands.size(); ++at) {
      const Operand& operand = instruction_.operands[at];
      if (operand.terms.empty() || !operand.is_address() || addresses_.full()) continue;
      Address& address = addresses_.push_back(read_address(instruction_, at, analysis.accesses()[index]));
      address.base.pair = address.uniform.pair = false;
    }
  }

  std::optional<SyncOperation> decode(Role role) const {
    SyncOperation out{role};
    if (role == Role::block_arrive || role == Role::block_wait) {
      if (!instruction_.operands.empty()) out.amount = source_of(instruction_.operands[0]).value_or(Input{});
      return out;
    }
    if (role == Role::bulk_copy && !instruction_.modifiers.empty()) {
      out.role = instruction_.modifiers[0] == "S" ? Role::tile_load : Role::tile_store;
      out.amount = last_operand();
    }
    return addresses_.empty() || read_addresses(out, role == Role::bulk_copy) ? std::optional(out)
                                                                              : std::nullopt;
  }

 private:
  Input last_operand() const {
    for (size_t at = instruction_.operands.size(); at-- > 0;) {
      const Operand& operand = instruction_.operands[at];
      if (!operand.terms.empty() && !operand.is_address()) return source_of(operand).value_or(Input{});
    }
    return {};
  }

  Symbol space_of(const Address& address) const { return instruction_.operands[address.operand].space; }

  bool read_addresses(SyncOperation& out, bool bulk) const {
    const Address& first = addresses_[0];
    const bool in_register = first.base.kind == Input::Kind::reg || first.uniform.kind == Input::Kind::reg;
    switch (out.role) {
      case Role::work_request:
        out.bytes = 16;
        [[fallthrough]];
      case Role::remote_store:
      case Role::tile_load:
        out.data.push_back({.address = first, .written = true});
        out.mbarrier = next_to(first, 1);
        out.mbarrier->offset = 0;
        if (out.role == Role::remote_store) out.bytes = 4;
        return in_register;
      case Role::tile_store:
        out.data.push_back({.address = addresses_[bulk && addresses_.size() > 1 ? 1 : 0]});
        return true;
      case Role::warpgroup_mma:
        // One operand holds the descriptors of A and B. A may be in registers instead.
        if (first.operand == 1) out.data.push_back({Pointer::Kind::descriptor, first});
        out.data.push_back({Pointer::Kind::descriptor, next_to(first, 2)});
        return in_register;
      case Role::tensor_load:
      case Role::tensor_store:
        out.data.push_back({Pointer::Kind::tensor, first, out.role == Role::tensor_store});
        for (const Symbol modifier : instruction_.modifiers) {
          if (modifier.view().starts_with('x'))
            out.bytes = column_bytes * leading_number(modifier.view().substr(1));
        }
        return true;
      case Role::tensor_mma:
        // An MMA names A, B and the sums. A copy names the place in tensor memory first.
        for (size_t at = 0; at < std::min<size_t>(addresses_.size(), 3); ++at) {
          const bool tensor = space_of(addresses_[at]) == "tmem";
          out.data.push_back({tensor ? Pointer::Kind::tensor : Pointer::Kind::descriptor, addresses_[at],
                              tensor && (at == 2 || addresses_.size() == 2)});
        }
        return true;
      default:
        out.mbarrier = first;
        if (out.role != Role::tensor_commit) out.amount = last_operand();
        return true;
    }
  }

  const Instruction& instruction_;
  SmallList<Address, 6> addresses_;
};

// From sm_100, lanes that each set up an mbarrier store its state, and then drop the cached copies of all.
bool sets_up_mbarriers(const KernelAnalysis& analysis, uint32_t index, const Operation& store) {
  static const Symbol plain_store("STS"), mbarrier_operation("SYNCS");
  if (analysis[index].mnemonic != plain_store || store.memory->bytes != 8 || store.sources.empty())
    return false;
  constexpr uint32_t reach = 200;
  const FlowGraph& flow = analysis.flow();
  for (uint32_t at = index; at < std::min(flow.blocks[flow.block_of[index]].end, index + reach); ++at) {
    if (analysis[at].mnemonic == mbarrier_operation && analysis[at].has_modifier("IVALL")) return true;
  }
  return false;
}

bool may_use_shared_memory(const Traits& kind) {
  return kind.space == MemorySpace::shared || kind.space == MemorySpace::generic ||
         kind.async == AsyncRole::copy;
}

Role opcode_role(Arch arch, const Instruction& instruction) {
  const auto& rows = per_chip<RoleTable>(arch).rows;
  if (instruction.mnemonic.id() >= rows.size()) return Role::none;
  for (const auto& [set, role] : rows[instruction.mnemonic.id()]) {
    if (set.contains(instruction)) return role;
  }
  return Role::none;
}

}  // namespace

Role role_of(Arch arch, const Instruction& instruction) {
  return instruction.form == nullptr ? Role::none : opcode_role(arch, instruction);
}

bool may_have_role(Arch arch, const Instruction& instruction) {
  const Traits& kind = traits(arch, instruction);
  return kind.flow == FlowKind::exit || may_use_shared_memory(kind) ||
         role_of(arch, instruction) != Role::none;
}

bool works_asynchronously(const KernelAnalysis& analysis) {
  const Arch arch = analysis.kernel().arch;
  const auto starts_work = [arch](const Instruction& instruction) {
    // A stand-in has no form.
    const Role role = opcode_role(arch, instruction);
    return role != Role::none && role != Role::proxy_fence &&
           (role < Role::block_arrive || role > Role::cluster_wait);
  };
  return !per_chip<RoleTable>(arch).rows.empty() && has_any(analysis, starts_work);
}

std::optional<SyncOperation> decode_sync_operation(const SomeOperations& operations, uint32_t index) {
  const KernelAnalysis& analysis = operations.analysis();
  const Arch arch = analysis.kernel().arch;
  if (const Role role = role_of(arch, analysis[index]); role != Role::none)
    return Decoder(analysis, index).decode(role);
  const Traits& kind = traits(arch, analysis[index]);
  if (kind.flow == FlowKind::exit && !has_trait(arch, analysis[index], Trait::trap))
    return SyncOperation{Role::exit};
  if (!may_use_shared_memory(kind)) return {};
  const Operation& operation = operations[index];
  const auto& memory = operation.memory;
  if (!memory) return {};
  if (sets_up_mbarriers(analysis, index, operation))
    return SyncOperation{
        .role = Role::init, .mbarrier = memory->addresses[0], .amount = operation.sources[0]};
  SyncOperation out{.role = Role::access, .bytes = memory->bytes};
  out.data.push_back({.address = memory->addresses[0],
                      .written = memory->effect != Effect::load || memory->addresses.size() == 2});
  return out;
}

}  // namespace warpsmith::sync
