// The registers that a function uses and declares, and the waves that follow.
#pragma once

#include "core/amd/listing.hpp"

namespace warpsmith::amd {

// How many of a file a function has, and the setting that says so.
struct Allowance {
  int declared = 0;
  int allocated = 0;  // the hardware rounds up
  std::string_view setting;
};

// Empty where the function declares nothing.
std::optional<Allowance> allowance(const Listing& listing, const Function& function, File file,
                                   const Chip& chip, bool wave64);
// One past the highest that it names.
int used_registers(const Listing& listing, const Function& function, File file);
// As in "5 VGPRs · 10 SGPRs · 10 of 10 waves per SIMD".
std::string usage_text(const Listing& listing, const Function& function, const Chip& chip, bool wave64);

}  // namespace warpsmith::amd
