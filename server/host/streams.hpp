// The standard streams of this process.
#pragma once

#include <cstdio>
#include <span>
#include <string_view>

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

// Waits for some bytes, and returns their count: 0 at the end and after an error.
size_t read_stream(int descriptor, std::span<char> buffer);
// Waits until all is written. False if the reader has gone.
bool write_stream(int descriptor, std::string_view bytes);

}  // namespace warpsmith
