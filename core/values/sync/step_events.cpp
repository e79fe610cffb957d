#include "core/values/sync/step_events.hpp"

#include <utility>

#include "core/isa/form.hpp"
#include "core/machine/chip.hpp"
#include "core/values/warp_memory.hpp"

namespace warpsmith::sync {
namespace {

// TMA's tiles are aligned to this. Their size is in the tensor map, which the code does not show.
constexpr uint32_t least_tile = 128;

uint32_t address_in_range(Pointer::Kind kind, uint64_t value) {
  if (kind == Pointer::Kind::descriptor) return (value & 0x3fff) << 4;
  if (kind == Pointer::Kind::shared) return value & window_mask;
  // The upper half names a lane. Two sums of 64 rows may share their columns, 16 lanes apart.
  return first_tensor_address + ((value & 0x3ff) + (value >> 20 & 1) * 0x800) * column_bytes;
}

// From the least address to the greatest.
Span bounds(Pointer::Kind kind, const LaneAddresses& addresses, LaneMask lanes) {
  lanes = addresses.distinct(lanes);
  if (kind == Pointer::Kind::shared && (lanes & (lanes - 1)) != 0) {
    const auto [least, most] = addresses.bounds(lanes);
    return {least, most};
  }
  Span span{UINT32_MAX, 0};
  for_each_lane(lanes, [&](int lane) {
    const uint32_t address = address_in_range(kind, addresses[lane]);
    span = {std::min(span.begin, address), std::max(span.end, address)};
  });
  return span;
}

class Drafter {
 public:
  Drafter(const KernelAnalysis& analysis, const Step& step, const Warp& warp, LaneMask lanes,
          std::vector<Draft>& drafts)
      : analysis_(analysis), step_(step), sync_(*step.sync), warp_(warp), lanes_(lanes), drafts_(drafts) {}

  void draft() {
    const Role role = step_.role;
    switch (role) {
      case Role::init:
        return signal(Action::init);
      case Role::wait:
        return signal(Action::wait);
      case Role::expect:
        return signal(Action::expect);
      case Role::complete:
        return signal(Action::fill);
      case Role::arrive:
      case Role::arrive_and_expect:
        return signal(Action::arrive);
      case Role::tensor_commit:
        return signal(Action::arrive, Background::tensor_mma);
      case Role::block_arrive:
      case Role::block_wait:
        add(Action::arrive, first_block_barrier + amount().value_or(0) % 16);
        if (role == Role::block_wait) add(Action::wait, drafts_.back().event.channel);
        return;
      case Role::cluster_arrive:
      case Role::cluster_wait:
        add(role == Role::cluster_wait ? Action::wait : Action::arrive, cluster_barrier);
        return;
      case Role::tile_load:
      case Role::remote_store:
      case Role::work_request:
        return fill();
      case Role::tile_store:
        return touch(Background::bulk_store);
      case Role::tensor_load:
        touch(Background::tensor_load);
        [[fallthrough]];
      case Role::bulk_commit:
        if (const uint8_t own = counting_scoreboard(role, analysis_[step_.instruction].control);
            own != Control::no_scoreboard) {
          commit(role == Role::bulk_commit ? Background::bulk_store : Background::tensor_load,
                 first_scoreboard + own);
        }
        return;
      case Role::warpgroup_mma:
        touch(Background::warpgroup_mma);
        if (ends_mma_group(analysis_[step_.instruction]))
          commit(Background::warpgroup_mma, warpgroup_counter);
        return;
      case Role::tensor_store:
        return touch(Background::tensor_store);
      case Role::tensor_store_wait:
        commit(Background::tensor_store, tensor_store_counter);
        add(Action::drain, tensor_store_counter);
        return;
      case Role::tensor_mma:
        return touch(Background::tensor_mma);
      case Role::proxy_fence:
      case Role::tensor_release:
        add(role == Role::proxy_fence ? Action::proxy_fence : Action::release);
        return;
      case Role::access:
        return touch(step_.operation->memory->addresses.size() == 2 ? Background::copy : Background::none);
      default:
        return;
    }
  }

 private:
  Draft& add(Action action, Channel channel = no_channel) {
    Draft& draft = drafts_.emplace_back();
    draft.event.instruction = step_.instruction;
    draft.event.action = action;
    draft.event.channel = channel;
    return draft;
  }
  void commit(Background background, Channel counter) {
    add(Action::commit, counter).event.background = background;
  }

  std::optional<uint32_t> amount() const {
    Lanes scratch;
    const Lanes& value = warp_.read(sync_.amount, 0, scratch);
    const int lane = std::countr_zero(lanes_);
    return (value.known >> lane & 1) != 0 ? std::optional(value.words[lane]) : std::nullopt;
  }

  // Each lane may name another mbarrier.
  void signal(Action action, Background background = Background::none) {
    if (!sync_.mbarrier) return;
    const LaneAddresses addresses(*sync_.mbarrier, warp_);
    std::optional<uint32_t> last;
    for_each_lane(addresses.distinct(lanes_), [&](int lane) {
      const uint32_t address = addresses[lane] & window_mask;
      if (std::exchange(last, address) == address) return;
      const auto add_at = [&](Action own) -> Event& {
        Draft& draft = add(own);
        draft.mbarrier = address;
        draft.event.background = background;
        // Such an address comes from a register that nothing has written.
        if (address >= beyond_shared_memory) draft.stray = Draft::Stray::always;
        if (address == 0) draft.stray = Draft::Stray::if_guessed;
        return draft.event;
      };
      if (background != Background::none) add_at(Action::commit);
      Event& event = add_at(action);
      event.exact = (addresses.known() & lanes_) == lanes_;
      if (action == Action::wait) {
        const std::optional<uint32_t> state = amount();
        event.amount = state ? *state >> 31 : unknown_parity;
      } else if (action == Action::init || step_.role == Role::arrive_and_expect ||
                 step_.role == Role::expect) {
        event.amount = amount().value_or(0);
      }
    });
  }

  void touch(Background background) {
    const Operation& operation = *step_.operation;
    const Role role = step_.role;
    LaneMask lanes = lanes_;
    if (operation.memory && operation.memory->matrices != 0)
      lanes &= low_ones(8 * operation.memory->matrices);
    if (lanes == 0) return;
    const uint32_t size = sync_.bytes != 0                                      ? sync_.bytes
                          : role == Role::tile_store || role == Role::tile_load ? 16 * amount().value_or(1)
                                                                                : 16;
    for (const Pointer& pointer : sync_.data) {
      const LaneAddresses addresses(pointer.address, warp_);
      const bool exact = (addresses.known() & lanes) == lanes;
      // The stand-ins of an address make sense only in the lanes where those of its guard hold.
      if (!exact && role == Role::access) lanes &= warp_.flag(operation.guard).set;
      if (lanes == 0) return;
      if (pointer.address.space == MemorySpace::generic &&
          (!exact || space_at(addresses.first_of(lanes)) != MemorySpace::shared))
        continue;
      Span span = bounds(pointer.kind, addresses, lanes);
      span.end += size == 0 ? least_tile : size;
      Draft& draft = add(pointer.written ? Action::write : Action::read);
      if (pointer.kind == Pointer::Kind::shared && exact &&
          (span.begin >= beyond_shared_memory ||
           (role != Role::access &&
            std::cmp_less(span.begin, chip(analysis_.kernel().arch).first_shared_address))))
        draft.stray = Draft::Stray::if_guessed;
      draft.event.background = background;
      draft.event.exact = exact;
      draft.event.span = span;
      draft.event.occasion = 8 * (&pointer - sync_.data.begin());
    }
  }

  void fill() {
    if (!sync_.mbarrier) return;
    const size_t before = drafts_.size();
    touch(step_.role == Role::remote_store ? Background::copy : Background::none);
    if (drafts_.size() == before) return;
    const LaneAddresses addresses(*sync_.mbarrier, warp_);
    const uint32_t address = addresses.first_of(lanes_) & window_mask;
    drafts_.back().mbarrier = address;
    Event& event = drafts_.back().event;
    event.action = Action::fill;
    event.exact &= (addresses.known() & lanes_) == lanes_ && address < beyond_shared_memory;
    event.amount = sync_.bytes != 0 || amount().value_or(0) != 0 ? 1 : 0;
  }

  const KernelAnalysis& analysis_;
  const Step& step_;
  const SyncOperation& sync_;
  const Warp& warp_;
  LaneMask lanes_;
  std::vector<Draft>& drafts_;
};

}  // namespace

void draft_events(const KernelAnalysis& analysis, const Step& step, const Warp& warp, LaneMask lanes,
                  std::vector<Draft>& drafts) {
  Drafter(analysis, step, warp, lanes, drafts).draft();
}

}  // namespace warpsmith::sync
