// Diagnostics as people and programs read them.
#pragma once

#include <string>
#include <vector>

#include "core/pipeline/source.hpp"

namespace warpsmith {

enum class Style { plain, coloured, json };

// Coloured if standard error is a terminal and NO_COLOR is not set.
Style message_style();

// Each of these appends whole lines, or for JSON one object for each diagnostic, with ",\n" before it.
void render_findings(std::string& out, const std::vector<SourceFile>& files,
                     const std::vector<Finding>& findings, Style style);
// `place` names the cubin for people, and `path` is the file that holds it.
void render_diagnostics(std::string& out, const std::string& path, const std::string& place,
                        const Kernel& kernel, const Diagnostics& diagnostics, Style style);
// The line of CUDA or PTX that an instruction was compiled from.
struct CompiledLine {
  std::string path;
  uint32_t line = 0;  // 0 if it is not known
  std::string text;
  std::optional<double> speedup;  // what mending the finding there gains
};
// `title` names the kernel for people.
void render_at_line(std::string& out, const CompiledLine& at, std::string_view title, const Diagnostic& item,
                    Style style);
// A warning about the command as a whole. Never JSON.
void render_warning(std::string& out, std::string_view message, Style style);
// A refusal of the file as a whole; with no path, of the command.
void render_refusal(std::string& out, const std::string& path, std::string_view message, Style style);

// Text from a file, without the control characters that a terminal would obey.
std::string printable(std::string_view text);
// "1 kernel", "2 kernels".
std::string counted(size_t count, std::string_view noun);

}  // namespace warpsmith
