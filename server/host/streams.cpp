#include "server/host/streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

namespace warpsmith {

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

PrivateStreams take_standard_streams() {
  const auto copy = [](int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); };
  const PrivateStreams streams{copy(STDIN_FILENO), copy(STDOUT_FILENO)};
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return streams;
}

}  // namespace warpsmith
