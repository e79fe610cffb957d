// A built source as text with nothing left open: what `pre` prints, and the editors' preview shows.
#pragma once

#include <string>

#include "core/pipeline/build.hpp"

namespace warpsmith {

// It assembles by itself to the same bytes. Registers keep their names, now with fixed numbers, and the
// scheduler's trace is included if the build has one.
std::string expanded_text(const Source& source, const Build& build);

}  // namespace warpsmith
