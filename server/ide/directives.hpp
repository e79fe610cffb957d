// Every directive and annotation, for hover and completion.
#pragma once

#include <vector>

#include "core/cubin/directives.hpp"

namespace warpsmith::ide {

// Those that people write by hand come first.
const std::vector<DirectiveKind>& all_directives();

}  // namespace warpsmith::ide
