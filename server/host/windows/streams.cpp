#include "server/host/streams.hpp"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>

namespace warpsmith {
namespace {

int private_copy(int descriptor) {
  HANDLE copy = INVALID_HANDLE_VALUE;
  DuplicateHandle(GetCurrentProcess(), reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)),
                  GetCurrentProcess(), &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return _open_osfhandle(reinterpret_cast<intptr_t>(copy), _O_BINARY | _O_NOINHERIT);
}

}  // namespace

// _isatty() would also say so of NUL.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))), &mode) != 0;
}

PrivateStreams take_standard_streams() {
  const PrivateStreams streams{private_copy(0), private_copy(1)};
  // While a thread waits for input, anything else that touches the pipe waits too, as a DLL does when it
  // loads.
  const int nothing = _open("NUL", _O_RDONLY);
  _dup2(nothing, 0);
  _close(nothing);
  _dup2(2, 1);
  return streams;
}

size_t read_stream(int descriptor, std::span<char> buffer) {
  return std::max(0, _read(descriptor, buffer.data(), buffer.size()));
}

bool write_stream(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const int count = _write(descriptor, bytes.data(), std::min<size_t>(bytes.size(), INT_MAX));
    if (count <= 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

}  // namespace warpsmith
