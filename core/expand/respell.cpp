#include "core/expand/respell.hpp"

namespace warpsmith {

void respell(Kernel&, Diagnostics&) {}

}  // namespace warpsmith
