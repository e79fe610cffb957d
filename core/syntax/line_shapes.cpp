#include "core/syntax/line_shapes.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>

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

// No token tells one digit from another, but for the 0 of `0x`. The text ends with a line end.
void blur_numbers(std::string& text) {
  // This loop has no branch, and the letters of hex numbers are few.
  char* const letters = text.data();
  for (size_t at = 0, end = text.size() - 1; at < end; ++at) {
    const int opens_hex =
        static_cast<int>(letters[at] == '0') & static_cast<int>((letters[at + 1] | 32) == 'x');
    letters[at] =
        static_cast<uint8_t>(letters[at] - '0') < 10 ? static_cast<char>('1' - opens_hex) : letters[at];
  }
  for (const std::string_view opening : {"0x", "0X", "/*"}) {
    for (size_t at = text.find(opening[1], 1); at != std::string::npos; at = text.find(opening[1], at + 1)) {
      if (letters[at - 1] != opening[0]) continue;
      while (is_hex_digit(letters[at + 1]) && (letters[at + 2] | 32) != 'x') letters[++at] = '1';
    }
  }
}

void append_moved(std::vector<Node>& out, std::span<const Node> nodes, uint32_t from, uint32_t to) {
  for (auto node = out.insert(out.end(), nodes.begin(), nodes.end()); node != out.end(); ++node)
    node->range = {node->range.begin - from + to, node->range.end - from + to};
}

// Thread-safe. What it has learned never changes or moves.
class ShapeMemory {
 public:
  void parse(std::string_view shapes, Lines& out) {
    std::vector<Line> lines;
    for (Range line; line.end < shapes.size();) {
      line = {line.end, next_line_start(shapes, line.end)};
      lines.push_back({slice(shapes, line)});
    }
    if (!look_up(lines)) {
      learn(lines);
      look_up(lines);
    }
    for (const auto& [text, shape] : lines) {
      const auto start = static_cast<uint32_t>(text.data() - shapes.data());
      append_moved(out.nodes, shape->nodes, shape->start, start);
      if (!shape->extras.empty()) append_moved(out.extras, shape->extras, shape->start, start);
    }
  }

  bool full() const { return bytes_ > most_bytes; }

 private:
  static constexpr size_t most_bytes = size_t{32} << 20;

  struct Shape {
    uint32_t start = 0;  // in the text of the shapes that it was parsed with
    std::span<const Node> nodes;
    std::span<const Node> extras;
  };
  struct Line {
    std::string_view text;
    const Shape* shape = nullptr;
  };
  struct Batch {
    std::string text;
    Lines lines;
  };

  // Returns whether all are known.
  bool look_up(std::vector<Line>& lines) {
    const std::lock_guard lock(mutex_);
    bool all = true;
    for (Line& line : lines) {
      if (line.shape != nullptr) continue;
      const auto found = shapes_.find(line.text);
      if (found != shapes_.end()) line.shape = &found->second;
      all &= line.shape != nullptr;
    }
    return all;
  }

  void learn(const std::vector<Line>& lines) {
    Batch fresh;
    std::unordered_set<std::string_view> seen;
    for (const Line& line : lines) {
      if (line.shape == nullptr && seen.insert(line.text).second) fresh.text += line.text;
    }
    parse_text(fresh.text, fresh.lines);

    const std::lock_guard lock(mutex_);
    const Batch& batch = batches_.emplace_back(std::move(fresh));
    bytes_ += batch.text.size() + seen.size() * 2 * sizeof(Shape) +
              (batch.lines.nodes.capacity() + batch.lines.extras.capacity()) * sizeof(Node);
    for (Range line; line.end < batch.text.size();) {
      line = {line.end, next_line_start(batch.text, line.end)};
      const auto own = [&](const std::vector<Node>& nodes) {
        const auto from = [&](uint32_t position) {
          return std::ranges::lower_bound(nodes, position, {},
                                          [](const Node& node) { return node.range.begin; });
        };
        return std::span(from(line.begin), from(line.end));
      };
      shapes_.emplace(slice(batch.text, line),
                      Shape{line.begin, own(batch.lines.nodes), own(batch.lines.extras)});
    }
  }

  std::mutex mutex_;
  std::deque<Batch> batches_;
  std::unordered_map<std::string_view, Shape> shapes_;
  std::atomic<size_t> bytes_ = 0;
};

// A thread that is parsing keeps the old one.
std::shared_ptr<ShapeMemory> shared_memory(bool anew) {
  struct Current {
    std::mutex mutex;
    std::shared_ptr<ShapeMemory> memory;
  };
  static Current& current = *new Current;  // never destroyed: workers may outlive main
  const std::lock_guard lock(current.mutex);
  if (anew || !current.memory || current.memory->full()) current.memory = std::make_shared<ShapeMemory>();
  return current.memory;
}

}  // namespace

void parse_by_shapes(std::string text, Lines& out) {
  for (size_t start = 0; start < text.size(); start = text.find('\n', start) + 1)
    blur_control(&text[start], text.size() - start);
  blur_numbers(text);
  shared_memory(false)->parse(text, out);
}

void forget_line_shapes() { shared_memory(true); }

}  // namespace warpsmith
