// The one exception for input that is refused as a whole. Faults that have a place are Diagnostics.
#pragma once

#include <stdexcept>

namespace warpsmith {

// Its message is shown to the user as it is, so it names the cause and, where there is one, the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpsmith
