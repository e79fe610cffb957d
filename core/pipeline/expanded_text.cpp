#include "core/pipeline/expanded_text.hpp"

#include <fmt/format.h>

#include "core/base/cancellation.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/pipeline/mapping_text.hpp"
#include "core/program/copy.hpp"
#include "core/program/source_text.hpp"

namespace warpsmith {
namespace {

// Gives each use the variable's own name in place of a vector's stem. Says which variables are used.
std::vector<bool> settle_names(Kernel& kernel) {
  std::vector<bool> used(kernel.variables.size());
  for (Instruction& instruction : kernel.instructions) {
    throw_if_cancelled();
    if (const int guard = instruction.guard_variable; guard >= 0)
      used[first_of_vector(kernel.variables, guard)] = true;
    for (Operand& operand : instruction.operands) {
      for (Term& term : operand.terms) {
        if (term.variable < 0) continue;
        const Variable& variable = kernel.variables[term.variable];
        term.name = variable.name;
        used[first_of_vector(kernel.variables, term.variable)] = true;
      }
    }
  }
  return used;
}

std::string register_mapping(const Kernel& kernel, const std::vector<bool>& used) {
  std::string lines;
  for (size_t index = 0; index < used.size(); ++index) {
    const Variable& first = kernel.variables[index];
    if (!used[index] || !first.number) continue;
    lines += fmt::format("{:>11} : {}", mapping_head(first.file, *first.number, first.vector_size),
                         first.name.view());
    for (size_t member = 1; member < first.vector_size; ++member) {
      lines.append(", ").append(kernel.variables[index + member].name.view());
    }
    lines += '\n';
  }
  return mapping_block(lines);
}

// A comment that silences a diagnostic must stay with its instruction.
std::string allowance(std::string_view text, const Instruction& instruction) {
  const uint32_t end = instruction.source.whole.end;
  const std::string_view comment = slice(text, {end, std::max(end, line_around(text, end).end)});
  const size_t at = comment.find("allow(");
  return at == std::string_view::npos ? "" : std::string(trim(comment.substr(at)));
}

}  // namespace

std::string expanded_text(const Source& source, const Build& build) {
  std::string out;
  std::optional<Arch> arch;
  for (const auto& built : build.kernels) {
    if (!built->has_kernel) continue;
    Kernel kernel = copy_of(built->kernel);
    if (arch != kernel.arch) {
      const size_t header = out.size();
      print_source_header(out, kernel.arch, arch ? std::vector<Directive>() : build.directives);
      arch = kernel.arch;
      // `.arch` would bind the text to a chip that its source left open.
      const bool inferred = built->arch_origin == ArchOrigin::inferred;
      if (inferred || (built->arch_origin == ArchOrigin::file && !source.pieces().back().context.arch)) {
        out.replace(out.find(".arch", header), 5, inferred ? "// Scheduled for" : "# Arch:");
      }
    }
    const size_t begin = out.size();
    const std::string mapping = register_mapping(kernel, settle_names(kernel));
    print_kernel(out, kernel, {.register_names = true, .comment_after = [&](const Kernel& own, size_t index) {
                                 return allowance(source.text(), own.instructions[index]);
                               }});
    const size_t title = out.find(".kernel", begin);
    out.insert(title == std::string::npos ? begin : next_line_start(out, title), mapping + built->trace);
  }
  return out;
}

}  // namespace warpsmith
