// The standard streams of this process.
#pragma once

#include <cstdio>

namespace warpsmith {

bool is_terminal(std::FILE* stream);

// Descriptors that child processes do not inherit.
struct PrivateStreams {
  int input = -1;
  int output = -1;
};
// Takes standard input and output for a protocol. Whatever else prints goes to standard error from then on,
// and writing to a closed pipe is an error rather than a signal.
PrivateStreams take_standard_streams();

}  // namespace warpsmith
