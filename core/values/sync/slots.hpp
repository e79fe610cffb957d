// One numbering of all that a step can read or write.
#pragma once

#include "core/values/operation.hpp"

namespace warpsmith::sync {

// The registers by their Location, the flags, and the index of the warp.
using Slot = uint16_t;
constexpr Slot first_flag_slot = first_predicate_location, warp_slot = first_flag_slot + flag_count,
               slot_count = warp_slot + 1;

constexpr Slot flag_slot(uint8_t flag) { return first_flag_slot + flag; }
inline Slot result_slot(const Operation& operation, Location word) {
  return std::min<Location>(operation.result + word, first_flag_slot - 1);
}

template <class Visit>
void for_each_slot(const Input& source, Visit visit) {
  if (source.kind == Input::Kind::special) visit(warp_slot);
  if (source.kind != Input::Kind::reg || source.value + 1 >= first_flag_slot) return;
  visit(static_cast<Slot>(source.value));
  if (source.pair) visit(static_cast<Slot>(source.value + 1));
}

template <class Visit>
void for_each_slot(const Address& address, Visit visit) {
  for_each_slot(address.base, visit);
  for_each_slot(address.uniform, visit);
}

}  // namespace warpsmith::sync
