#include "server/cli/render.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <map>

#include "core/base/demangle.hpp"
#include "core/base/line_index.hpp"
#include "core/program/print.hpp"
#include "server/cli/json.hpp"
#include "server/host/streams.hpp"

namespace warpsmith {
namespace {

// Of a longer line, this much is shown on either side of the caret.
constexpr uint32_t shown_before = 100;
constexpr uint32_t shown_after = 120;

struct Heading {
  std::string_view word;
  std::string_view colour;
};
constexpr Heading note_heading{"note", "1;36"};

Heading heading_of(Severity severity) {
  if (severity == Severity::error) return {"error", "1;31"};
  return severity == Severity::warning ? Heading{"warning", "1;35"} : Heading{"hint", "1;34"};
}

std::string paint(std::string_view text, std::string_view colour, Style style) {
  return style == Style::coloured ? fmt::format("\x1b[{}m{}\x1b[0m", colour, text) : std::string(text);
}

void render_message(std::string& out, std::string_view place, Heading heading, std::string_view message,
                    std::string_view code, Style style) {
  out += fmt::format("{} {} {}", paint(printable(place) + ':', "1", style),
                     paint(std::string(heading.word) + ':', heading.colour, style), printable(message));
  out += code.empty() ? "\n" : fmt::format(" [{}]\n", code);
}

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

struct Position {
  uint32_t line = 0;
  uint32_t column = 0;  // 0 if it is not known
};

void render_json(std::string& out, const std::string& file, std::optional<Position> position,
                 const Diagnostic& item, std::optional<double> speedup = {}) {
  using Json = OrderedJson;
  Json object{{"file", file},
              {"kernel", item.kernel.empty() ? Json() : Json(item.kernel)},
              {"line", position ? Json(position->line) : Json()},
              {"column", position && position->column != 0 ? Json(position->column) : Json()},
              {"offset", or_null(item.place.offset)},
              {"severity", heading_of(item.severity).word},
              {"code", item.code},
              {"message", item.message}};
  if (speedup) object["speedup"] = rounded(speedup);
  out += ",\n" + json_line(object);
}

class SourceRenderer {
 public:
  SourceRenderer(std::string& out, const std::vector<SourceFile>& files, Style style)
      : out_(out), files_(files), style_(style) {}

  void render(const Finding& finding) {
    const Diagnostic& item = finding.diagnostic;
    if (style_ == Style::json) {
      return render_json(out_, files_[finding.file].path, position(finding.file, item.place.range), item);
    }
    render_place({finding.file, item.place.range}, heading_of(item.severity), item.message, item.code);
    if (!finding.generated.empty())
      out_ += fmt::format("  generated: {}\n", printable(finding.generated.substr(0, 400)));
    if (finding.repeats > 0) out_ += fmt::format("  and {} more from this line\n", finding.repeats);
    for (size_t i = 0; i < item.notes.size(); ++i) {
      render_place({finding.note_files[i], item.notes[i].place.range}, note_heading, item.notes[i].message,
                   {});
    }
    for (const Fix& fix : item.fixes)
      out_ += fmt::format("  {} {}\n", paint("fix:", "1;32", style_), printable(fix.title));
  }

 private:
  // Without a byte-order mark, which editors do not count.
  Range line_at(uint32_t file, uint32_t offset) const {
    const std::string& text = files_[file].text;
    Range line = line_around(text, offset);
    if (line.begin == 0 && text.starts_with("\xef\xbb\xbf")) line.begin = 3;
    return line;
  }

  Position position(uint32_t file, Range range) {
    const std::string& text = files_[file].text;
    const LineIndex& lines = lines_.try_emplace(file, text).first->second;
    const uint32_t start = std::min(line_at(file, range.begin).begin, range.begin);
    const auto column = std::ranges::count_if(slice(text, {start, range.begin}), starts_character);
    return {lines.line_of(range.begin) + 1, static_cast<uint32_t>(column) + 1};
  }

  void render_place(FileRange where, Heading heading, std::string_view message, std::string_view code) {
    const SourceFile& file = files_[where.file];
    const auto [line, column] = position(where.file, where.range);
    render_message(out_, fmt::format("{}:{}:{}", file.path, line, column), heading, message, code, style_);
    if (where.range == Range{}) return;

    Range shown = line_at(where.file, where.range.begin);
    const uint32_t caret = std::clamp(where.range.begin, shown.begin, std::max(shown.begin, shown.end));
    shown = {std::max(shown.begin, caret - std::min(caret, shown_before)),
             std::clamp(shown.end, caret, caret + shown_after)};
    std::string marks;
    for (const char byte : printable(slice(file.text, {shown.begin, caret}))) {
      if (starts_character(byte)) marks += byte == '\t' ? '\t' : ' ';
    }
    const Range marked{caret, std::clamp(where.range.end, caret, shown.end)};
    const auto width = std::ranges::count_if(slice(file.text, marked), starts_character);
    marks += paint('^' + std::string(std::max<std::ptrdiff_t>(width - 1, 0), '~'), "1;32", style_);
    out_ += fmt::format("{:>5} | {}\n{:>{}} | {}\n", line, printable(slice(file.text, shown)), "",
                        std::max<size_t>(5, fmt::formatted_size("{}", line)), marks);
  }

  std::string& out_;
  const std::vector<SourceFile>& files_;
  Style style_;
  std::map<uint32_t, LineIndex> lines_;
};

// The length of the UTF-8 sequence that starts the text, or 0 if it is malformed or a control character.
size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return (first >= ' ' && first != 0x7f) || first == '\t' || first == '\n' ? 1 : 0;
  const size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc2 || first > 0xf4 || text.size() < length) return 0;
  if (std::ranges::any_of(text.substr(1, length - 1), starts_character)) return 0;
  return first == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0 ? 0 : length;
}

}  // namespace

Style message_style() {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  const bool refused = (no_colour != nullptr && *no_colour != 0) ||
                       (terminal != nullptr && std::string_view(terminal) == "dumb");
  return is_terminal(stderr) && !refused ? Style::coloured : Style::plain;
}

void render_findings(std::string& out, const std::vector<SourceFile>& files,
                     const std::vector<Finding>& findings, Style style) {
  SourceRenderer renderer(out, files, style);
  for (const Finding& finding : findings) renderer.render(finding);
}

void render_diagnostics(std::string& out, const std::string& path, const std::string& place,
                        const Kernel& kernel, const Diagnostics& diagnostics, Style style) {
  if (diagnostics.items.empty()) return;
  const std::string name = style == Style::json ? "" : demangle(kernel.name);
  const auto render_at = [&](std::optional<uint32_t> offset, Heading heading, std::string_view message,
                             std::string_view code) {
    render_message(out, fmt::format("{}:{}{}", place, name, offset ? fmt::format("+{:#x}", *offset) : ""),
                   heading, message, code, style);
    const size_t index = offset ? instruction_index(kernel.arch, *offset) : SIZE_MAX;
    if (index >= kernel.instructions.size()) return;
    const Instruction& instruction = kernel.instructions[index];
    out +=
        fmt::format("      | {}  {};\n", to_string(instruction.control), printable(to_string(instruction)));
  };
  for (const Diagnostic& item : diagnostics.items) {
    if (style == Style::json) {
      render_json(out, path, {}, item);
      continue;
    }
    render_at(item.place.offset, heading_of(item.severity), item.message, item.code);
    for (const Note& note : item.notes) render_at(note.place.offset, note_heading, note.message, {});
  }
}

void render_at_line(std::string& out, const CompiledLine& at, std::string_view title, const Diagnostic& item,
                    Style style) {
  if (style == Style::json)
    return render_json(out, at.path, at.line == 0 ? std::nullopt : std::optional(Position{at.line}), item,
                       at.speedup);
  render_message(out, at.line == 0 ? at.path : fmt::format("{}:{}", at.path, at.line),
                 heading_of(item.severity), item.message, item.code, style);
  if (!at.text.empty()) out += fmt::format("{:>5} | {}\n", at.line, printable(at.text));
  out += fmt::format("      = in {}, at offset {:#x}\n", printable(title), item.place.offset.value_or(0));
}

void render_warning(std::string& out, std::string_view message, Style style) {
  render_message(out, "warpsmith", heading_of(Severity::warning), message, {}, style);
}

void render_refusal(std::string& out, const std::string& path, std::string_view message, Style style) {
  if (style == Style::json)
    return render_json(out, path, {}, {Severity::error, "unreadable-input", {}, std::string(message)});
  render_message(out, "warpsmith", heading_of(Severity::error), message, {}, style);
}

std::string printable(std::string_view text) {
  std::string result(text);
  for (size_t at = 0; at < text.size();) {
    const size_t length = printable_length(text.substr(at));
    if (length == 0) result[at] = '?';
    at += std::max<size_t>(length, 1);
  }
  return result;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace warpsmith
