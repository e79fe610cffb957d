// Any stream gives the same messages however it is cut into reads.
#include "server/lsp/framing.hpp"

#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  constexpr size_t body_limit = 64;
  const size_t read_size = take_byte(input) + 1;
  lsp::FrameReader reader(body_limit);
  std::vector<lsp::Frame> frames;
  for (size_t start = 0; start < input.size(); start += read_size) {
    for (lsp::Frame& frame : reader.feed(input.substr(start, read_size))) {
      require(frame.body.size() <= body_limit, "no body is past the limit");
      frames.push_back(std::move(frame));
    }
  }
  require(frames == lsp::FrameReader(body_limit).feed(input), "the reads' sizes do not matter");
}

}  // namespace warpsmith::test
