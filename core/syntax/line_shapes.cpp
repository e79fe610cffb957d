#include "core/syntax/line_shapes.hpp"

#include <algorithm>
#include <deque>
#include <span>
#include <unordered_map>

#include "core/base/line_index.hpp"

namespace warpsmith {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_hex_digit(char letter) { return is_digit(letter) || ((letter | 32) >= 'a' && (letter | 32) <= 'f'); }

// A control code as `extract` writes it, which is one token whatever it says.
void blur_control(char* line, size_t size) {
  constexpr std::string_view blank = "--:-:-:-:- ";
  const auto fits = [](char wanted, char letter) {
    return letter == wanted || (wanted == '-' && (is_hex_digit(letter) || letter == 'Y'));
  };
  if (size >= blank.size() && std::equal(blank.begin(), blank.end(), line, fits))
    std::ranges::copy(blank, line);
}

// No token tells one digit from another, but for the 0 of `0x`. The line ends with a line end.
void blur_numbers(char* line) {
  for (char* at = line; *at != '\n';) {
    if ((at[0] == '0' && (at[1] | 32) == 'x') || (at[0] == '/' && at[1] == '*')) {
      at += 2;
      while (is_hex_digit(*at) && (at[1] | 32) != 'x') *at++ = '1';
    } else {
      if (is_digit(*at)) *at = '1';
      ++at;
    }
  }
}

void append_moved(std::vector<Node>& out, std::span<const Node> nodes, uint32_t from, uint32_t to) {
  for (Node node : nodes) {
    node.range = {node.range.begin - from + to, node.range.end - from + to};
    out.push_back(node);
  }
}

class ShapeMemory {
 public:
  void parse(std::string_view shapes, Lines& out) {
    if (bytes_ > most_bytes) *this = {};
    std::vector<std::pair<uint32_t, Shape*>> lines;
    std::string fresh;
    for (Range line; line.end < shapes.size();) {
      line = {line.end, next_line_start(shapes, line.end)};
      lines.emplace_back(line.begin, &find(slice(shapes, line)));
      Shape& shape = *lines.back().second;
      if (shape.batch != nullptr || shape.wanted_in == round_) continue;
      shape.wanted_in = round_;
      shape.start = static_cast<uint32_t>(fresh.size());
      fresh += shape.text;
    }
    ++round_;
    const Lines* batch = fresh.empty() ? nullptr : &parse_batch(fresh);
    for (const auto& [start, shape] : lines) {
      if (shape->batch == nullptr) settle(*shape, *batch);
      append_moved(out.nodes, shape->nodes, shape->start, start);
      append_moved(out.extras, shape->extras, shape->start, start);
    }
  }

 private:
  static constexpr size_t most_bytes = size_t{32} << 20;

  struct Shape {
    std::string text;
    size_t wanted_in = 0;
    const Lines* batch = nullptr;  // the shapes that were parsed together
    uint32_t start = 0;            // in the batch's text
    std::span<const Node> nodes;
    std::span<const Node> extras;
  };

  Shape& find(std::string_view text) {
    if (const auto found = by_text_.find(text); found != by_text_.end()) return *found->second;
    Shape& shape = shapes_.emplace_back(Shape{std::string(text)});
    bytes_ += sizeof(Shape) + text.size();
    return *(by_text_[shape.text] = &shape);
  }

  const Lines& parse_batch(const std::string& text) {
    Lines& batch = batches_.emplace_back();
    parse_text(text, batch);
    bytes_ += (batch.nodes.capacity() + batch.extras.capacity()) * sizeof(Node);
    return batch;
  }

  static void settle(Shape& shape, const Lines& batch) {
    const auto own = [&](const std::vector<Node>& nodes) {
      const auto from = [&](size_t position) {
        return std::ranges::lower_bound(nodes, position, {},
                                        [](const Node& node) { return node.range.begin; });
      };
      return std::span(from(shape.start), from(shape.start + shape.text.size()));
    };
    shape.batch = &batch;
    shape.nodes = own(batch.nodes);
    shape.extras = own(batch.extras);
  }

  std::deque<Shape> shapes_;
  std::deque<Lines> batches_;
  std::unordered_map<std::string_view, Shape*> by_text_;
  size_t bytes_ = 0;
  size_t round_ = 1;
};

}  // namespace

void parse_by_shapes(std::string text, Lines& out) {
  for (size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
    blur_control(&text[start], text.size() - start);
    blur_numbers(&text[start]);
  }
  thread_local ShapeMemory memory;
  memory.parse(text, out);
}

}  // namespace warpsmith
