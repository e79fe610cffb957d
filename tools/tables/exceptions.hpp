// A value of a field may be illegal under only one setting of a modifier: `[RZ.64+UR4]` is, and
// `[RZ.U32+UR4]` is not. One form cannot say that, and takes the value for legal or illegal under both.
#pragma once

#include "tools/tables/explorer.hpp"

namespace warpsmith::learn {

// The explorer's forms with such values ruled out, followed by copies that fix the deciding bit and allow
// them. It tries the values that are ruled out already, and RZ in every address.
std::list<LearnedForm> with_exceptions(Oracle& oracle, Explorer& explorer);

}  // namespace warpsmith::learn
