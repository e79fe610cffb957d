// In which order variable-latency instructions use their registers.
#pragma once

#include "core/isa/register.hpp"
#include "core/machine/traits.hpp"

namespace warpsmith {

// Whether a variable-latency instruction reads registers of that file some time after it issues.
inline bool reads_late(const Traits& traits, RegisterFile file) {
  return file == RegisterFile::general || (file == RegisterFile::uniform && traits.late_uniforms);
}
// Whether an access of `first` is over before one of `second`, issued later, begins.
bool is_ordered(const Traits& first, bool first_writes, const Traits& second, bool second_writes);
// Whether `first` has read its sources before anything that follows `second` issues.
bool drains_reads(const Traits& first, const Traits& second);

}  // namespace warpsmith
