#include "server/host/streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <tuple>

namespace warpsmith {
namespace {

// After a read or write has failed. Whoever started us may have made the stream non-blocking.
bool may_try_again(pollfd wanted) {
  return errno == EINTR || (errno == EAGAIN && (poll(&wanted, 1, -1) > 0 || errno == EINTR));
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

PrivateStreams take_standard_streams() {
  const auto copy = [](int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); };
  const PrivateStreams streams{copy(STDIN_FILENO), copy(STDOUT_FILENO)};
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return streams;
}

size_t read_stream(int descriptor, std::span<char> buffer) {
  while (true) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (!may_try_again({descriptor, POLLIN, 0})) return 0;
  }
}

bool write_stream(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && !may_try_again({descriptor, POLLOUT, 0})) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace warpsmith
