// The base protocol: headers, a blank line, a body. A pure function of the bytes, however they are cut up.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::lsp {

constexpr size_t max_message_bytes = size_t{512} << 20;
constexpr size_t max_header_bytes = 4096;

struct Frame {
  std::string body;
  std::string fault;  // why there is no body
  friend bool operator==(const Frame&, const Frame&) = default;
};

// After a fault it carries on at the next `Content-Length`. A body past the limit is skipped, never held.
class FrameReader {
 public:
  explicit FrameReader(size_t max_body_bytes = max_message_bytes) : max_body_bytes_(max_body_bytes) {}

  // The frames that these bytes complete.
  std::vector<Frame> feed(std::string_view bytes);

 private:
  void read_header(std::string_view& bytes, std::vector<Frame>& out);
  void end_header(std::vector<Frame>& out);

  size_t max_body_bytes_;
  std::string header_;
  std::string body_;
  size_t missing_ = 0;  // of the body; 0 while a header is being read
  bool skipping_ = false;
};

std::string framed(std::string_view body);

}  // namespace warpsmith::lsp
