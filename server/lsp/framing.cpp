#include "server/lsp/framing.hpp"

#include <charconv>
#include <optional>

#include "core/base/strings.hpp"

namespace warpsmith::lsp {
namespace {

// The name may stand anywhere in a line, since the rest of a body with a wrong length can come before it.
std::optional<size_t> content_length(std::string_view header) {
  constexpr std::string_view name = "CONTENT-LENGTH:";
  const size_t found = to_upper(header).rfind(name);
  if (found == std::string::npos) return std::nullopt;
  header.remove_prefix(found + name.size());
  const std::string_view digits = trim(take_until(header, '\n'));
  size_t length = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), length);
  if (error != std::errc{} || end != digits.data() + digits.size()) return std::nullopt;
  return length;
}

}  // namespace

std::vector<Frame> FrameReader::feed(std::string_view bytes) {
  std::vector<Frame> frames;
  while (!bytes.empty()) {
    if (missing_ == 0) {
      read_header(bytes, frames);
      continue;
    }
    const std::string_view piece = bytes.substr(0, missing_);
    bytes.remove_prefix(piece.size());
    missing_ -= piece.size();
    if (skipping_) continue;
    body_ += piece;
    if (missing_ == 0) frames.emplace_back().body.swap(body_);
  }
  return frames;
}

void FrameReader::read_header(std::string_view& bytes, std::vector<Frame>& out) {
  while (!bytes.empty()) {
    const char next = bytes.front();
    bytes.remove_prefix(1);
    if (header_.empty() && (next == '\r' || next == '\n')) continue;
    if (header_.size() == 2 * max_header_bytes) header_.erase(0, max_header_bytes);
    header_ += next;
    if (header_.ends_with("\n\r\n") || header_.ends_with("\n\n")) return end_header(out);
  }
}

void FrameReader::end_header(std::vector<Frame>& out) {
  const std::optional<size_t> length = content_length(header_);
  header_.clear();
  missing_ = length.value_or(0);
  skipping_ = missing_ > max_body_bytes_;
  if (!length) {
    out.push_back({.fault = "a message has no valid Content-Length header"});
  } else if (skipping_) {
    out.push_back({.fault = "a message of " + std::to_string(missing_) + " bytes is past the limit of " +
                            std::to_string(max_body_bytes_)});
  } else if (missing_ == 0) {
    out.emplace_back();
  } else {
    body_.reserve(missing_);
  }
}

std::string framed(std::string_view body) {
  return ("Content-Length: " + std::to_string(body.size()) + "\r\n\r\n").append(body);
}

}  // namespace warpsmith::lsp
