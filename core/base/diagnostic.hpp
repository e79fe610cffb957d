// Diagnostics as values. Their ranges lie in the text that was parsed, which for a source with includes or
// macros is the expanded text; the pipeline maps them back to the author's files.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/range.hpp"

namespace warpsmith {

enum class Severity { error, warning, hint };

struct Place {
  Range range;
  std::optional<uint32_t> offset;  // of the instruction in its kernel, in bytes
};

struct Note {
  Place place;
  std::string message;
};

struct Fix {
  std::string title;
  std::vector<TextEdit> edits;
};

struct Diagnostic {
  Severity severity = Severity::error;
  std::string_view code;  // a string literal; docs/diagnostics has a page for each
  Place place;
  std::string message;
  std::vector<Note> notes;
  std::vector<Fix> fixes;
  std::string kernel;   // empty outside a kernel
  bool hazard = false;  // the code encodes, so --force or a comment can override this
  bool doubtful =
      false;  // a hazard that compiled code has too, and so an error only where an author wrote it

  Diagnostic& note(Place where, std::string text) {
    notes.emplace_back(Note{where}).message = std::move(text);
    return *this;
  }
  Diagnostic& fix(std::string title, std::vector<TextEdit> edits) {
    if (!edits.empty()) fixes.push_back({std::move(title), std::move(edits)});
    return *this;
  }
};

struct Diagnostics {
  std::vector<Diagnostic> items;

  // The reference lasts until the next one is added.
  Diagnostic& add(Severity severity, std::string_view code, Place place, std::string message) {
    return items.emplace_back(Diagnostic{severity, code, place, std::move(message)});
  }
  Diagnostic& error(std::string_view code, Place place, std::string message) {
    return add(Severity::error, code, place, std::move(message));
  }
  Diagnostic& warning(std::string_view code, Place place, std::string message) {
    return add(Severity::warning, code, place, std::move(message));
  }
  Diagnostic& hint(std::string_view code, Place place, std::string message) {
    return add(Severity::hint, code, place, std::move(message));
  }
  bool has_errors() const {
    return std::ranges::any_of(items,
                               [](const Diagnostic& item) { return item.severity == Severity::error; });
  }
};

}  // namespace warpsmith
