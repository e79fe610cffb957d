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

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }

constexpr std::string_view blank_control = "--:-:-:-:-";

// A control code as `extract` writes it, which is one token whatever it says.
bool starts_with_control(std::string_view text) {
  const auto fits = [](char wanted, char letter) {
    return letter == wanted || (wanted == '-' && (is_hex_digit(letter) || letter == 'Y'));
  };
  return text.size() > blank_control.size() && is_blank(text[blank_control.size()]) &&
         std::equal(blank_control.begin(), blank_control.end(), text.begin(), fits);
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

// A shape with each name, number, gap and comment cut to the least that is still the same token. Where
// registers have names, few lines share a shape, but most share this.
class Skeleton {
 public:
  // The shape is one line, with its line end.
  explicit Skeleton(std::string_view shape) : rest_(shape) {
    text_.reserve(shape.size());
    places_.reserve(shape.size() + 1);
    shorten_blanks();
    shorten_comment();
    if (is_plain_statement()) {
      shorten_statement();
      shorten_comment();
    }
    keep(rest_.size());
    places_.push_back(place_);
  }

  const std::string& text() const { return text_; }
  // In the shape.
  Range place_of(Range range) const { return {places_[range.begin], places_[range.end]}; }

 private:
  static bool is_in_word(char letter) {
    return is_digit(letter) || is_upper(letter) || is_lower(letter) || letter == '_' || letter == '.';
  }
  size_t count(auto fits) const { return std::ranges::find_if_not(rest_, fits) - rest_.begin(); }

  void replace(size_t size, char letter) {
    if (size == 0) return;
    text_ += letter;
    places_.push_back(place_);
    place_ += size;
    rest_.remove_prefix(size);
  }
  void keep(size_t size) {
    while (size-- > 0) replace(1, rest_[0]);
  }
  void shorten_blanks() { replace(count(is_blank), ' '); }

  // Whether words and signs lead up to a `;`, so that no token looks at the spelling of a name. Passes what
  // stands before the opcode.
  bool is_plain_statement() {
    const bool has_control = starts_with_control(rest_);
    if (has_control) {
      keep(blank_control.size());
      shorten_blanks();
    }
    if (rest_[0] == '@') {
      keep(rest_[1] == '!' ? 2 : 1);
      keep(count(is_in_word));
      if (!is_in_word(text_.back()) || !is_blank(rest_[0])) return false;
    } else if (!has_control && (!is_upper(rest_[0]) || is_lower(rest_[1]))) {
      return false;
    }
    constexpr std::string_view signs = ",+-|!~[]";
    return rest_[count([&](char letter) {
             return is_in_word(letter) || is_blank(letter) || std::ranges::count(signs, letter) != 0;
           })] == ';';
  }

  void shorten_statement() {
    while (rest_[0] != ';') {
      const std::string_view word = rest_.substr(0, count(is_in_word));
      if (word.empty()) {
        keep(is_blank(rest_[0]) ? 0 : 1);
      } else if (is_name(word)) {
        replace(word.size(), 'A');
      } else {
        for (const uint32_t end = place_ + word.size(); place_ < end;)
          replace(rest_[0] == '1' ? count([](char letter) { return letter == '1'; }) : 1, rest_[0]);
      }
      shorten_blanks();
    }
    keep(1);
    shorten_blanks();
  }

  // And neither a register, a predicate nor the `c` of a constant, whatever its suffixes.
  static bool is_name(std::string_view word) {
    if (!is_upper(word[0]) && !is_lower(word[0])) return false;
    word = word.substr(0, word.find('.'));
    if (word == "c") return false;
    if ((word[0] | 32) == 'u') word.remove_prefix(1);
    if (word.size() < 2) return true;
    const int file = word[0] | 32, last = word.size() == 2 ? word[1] | 32 : 0;
    if (file == 'p') return last != 't' && last != '1';
    return file != 'r' || (last != 'z' && word.find_first_not_of('1', 1) != std::string_view::npos);
  }

  // After a fault the comment is part of that, and a fault pauses at these characters.
  void shorten_comment() {
    if (!rest_.starts_with('#') && !rest_.starts_with("//")) return;
    keep(rest_[0] == '#' ? 1 : 2);
    replace(count([](char letter) { return letter != '[' && letter != '\r' && letter != '\n'; }), 'A');
  }

  std::string_view rest_;
  uint32_t place_ = 0;  // of `rest_` in the shape
  std::string text_;
  std::vector<uint32_t> places_;  // for each character of the text, and its end
};

Range moved(Range range, uint32_t from, uint32_t to) {
  return {range.begin - from + to, range.end - from + to};
}

void append_moved(std::vector<Node>& out, std::span<const Node> nodes, uint32_t from, uint32_t to) {
  for (auto node = out.insert(out.end(), nodes.begin(), nodes.end()); node != out.end(); ++node)
    node->range = moved(node->range, from, to);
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

  // Parses the skeletons that are new, and stretches their nodes.
  void learn(const std::vector<Line>& lines) {
    std::unordered_set<std::string_view> seen;
    std::vector<std::string_view> shapes;
    std::vector<Skeleton> skeletons;
    for (const Line& line : lines) {
      if (line.shape != nullptr || !seen.insert(line.text).second) continue;
      shapes.push_back(line.text);
      skeletons.emplace_back(line.text);
    }
    std::vector<Line> short_lines;
    short_lines.reserve(skeletons.size());
    for (const Skeleton& skeleton : skeletons) short_lines.push_back({skeleton.text()});
    if (!look_up(short_lines)) {
      Batch parsed;
      seen.clear();
      for (const Line& line : short_lines) {
        if (line.shape == nullptr && seen.insert(line.text).second) parsed.text += line.text;
      }
      parse_text(parsed.text, parsed.lines);
      remember(std::move(parsed));
      look_up(short_lines);
    }
    Batch stretched;
    for (size_t index = 0; index < shapes.size(); ++index) {
      if (shapes[index] == short_lines[index].text) continue;
      const Shape& shape = *short_lines[index].shape;
      const auto start = static_cast<uint32_t>(stretched.text.size());
      const auto stretch = [&](std::span<const Node> nodes, std::vector<Node>& out) {
        for (Node node : nodes) {
          const Range own = skeletons[index].place_of(moved(node.range, shape.start, 0));
          node.range = moved(own, 0, start);
          out.push_back(node);
        }
      };
      stretch(shape.nodes, stretched.lines.nodes);
      stretch(shape.extras, stretched.lines.extras);
      stretched.text += shapes[index];
    }
    remember(std::move(stretched));
  }

  void remember(Batch fresh) {
    const std::lock_guard lock(mutex_);
    const Batch& batch = batches_.emplace_back(std::move(fresh));
    bytes_ += sizeof(Batch) + batch.text.capacity() +
              (batch.lines.nodes.capacity() + batch.lines.extras.capacity()) * sizeof(Node);
    std::span<const Node> nodes = batch.lines.nodes, extras = batch.lines.extras;
    for (Range line; line.end < batch.text.size();) {
      line = {line.end, next_line_start(batch.text, line.end)};
      const auto take = [&](std::span<const Node>& rest) {
        const std::span own(rest.begin(), std::ranges::find_if(rest, [&](const Node& node) {
                              return node.range.begin >= line.end;
                            }));
        rest = rest.subspan(own.size());
        return own;
      };
      shapes_.emplace(slice(batch.text, line), Shape{line.begin, take(nodes), take(extras)});
      bytes_ += 2 * sizeof(Shape);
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
  for (size_t start = 0; start < text.size(); start = text.find('\n', start) + 1) {
    if (starts_with_control(std::string_view(text).substr(start)))
      std::ranges::copy(blank_control, &text[start]);
  }
  blur_numbers(text);
  shared_memory(false)->parse(text, out);
}

void forget_line_shapes() { shared_memory(true); }

}  // namespace warpsmith
