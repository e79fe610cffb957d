// Which general registers a call to another function uses, and which survive it.
#pragma once

#include "core/machine/chip.hpp"

namespace warpsmith {

enum class CallRole : uint8_t {
  scratch,         // the function may overwrite it
  argument,        // the same, and it may carry an argument or a result
  return_address,  // the caller writes it
  stack,
  kept,  // the function leaves it as it found it
};

inline CallRole call_role(Arch arch, int number) {
  const Chip& own = chip(arch);
  if (number == own.stack_register) return CallRole::stack;
  if (own.return_address != 0 && number / 2 == own.return_address / 2) return CallRole::return_address;
  if (number >= own.end_kept) return number % 8 < 4 ? CallRole::scratch : CallRole::kept;
  if (number >= own.first_kept || number == own.stack_register + 1) return CallRole::kept;
  return number >= own.first_argument ? CallRole::argument : CallRole::scratch;
}

}  // namespace warpsmith
