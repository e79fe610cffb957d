#include "server/cli/assemble.hpp"

#include <fmt/format.h>

#include "core/base/demangle.hpp"
#include "server/cli/amd.hpp"
#include "server/cli/render.hpp"
#include "server/host/files.hpp"
#include "server/host/insert_source.hpp"
#include "server/host/outputs.hpp"
#include "server/host/streams.hpp"

namespace warpsmith {
namespace {

void check_output(const std::string& output, bool json) {
  if (output == "-" && json) throw UsageError("--json needs standard output; name a file with -o");
  if (output == "-" && is_terminal(stdout))
    throw UsageError("a cubin is not written to a terminal; name a file with -o");
}

std::string describe(const std::vector<std::string>& kernels) {
  return kernels.size() == 1 ? printable(demangle(kernels[0])) : counted(kernels.size(), "kernel");
}

// Standard output may be carrying the binary.
void say(const std::string& output, const std::string& message) {
  fmt::print(output == "-" ? stderr : stdout, "{}\n", message);
}

}  // namespace

int run_assemble(const AssembleOptions& options) {
  SourceFile file = read_source_file(options.file, options.source);
  std::string output = options.output.empty() && options.file == "-" ? "-" : options.output;
  check_output(output, options.source.json);
  if (is_amd_source(file.text, options.source)) return assemble_amd(std::move(file), output, options.source);
  LoadedSource loaded = load_source(std::move(file), options.source);
  loaded.options.least = Severity::warning;
  const Assembly assembly = assemble_to_file(*loaded.source, loaded.options, output);
  if (print_findings(*loaded.source, assembly.findings, options.source.json)) return 1;
  if (options.source.json) return 0;
  say(output, fmt::format("assembled {} into {}", describe(assembly.kernels), output));
  return 0;
}

int run_insert(const InsertOptions& options) {
  if (options.file == "-" && options.binary == "-") throw UsageError("only one input can be standard input");
  LoadedSource loaded = load_source(options.file, options.source);
  const std::string path = options.binary.empty() ? loaded.cubin : options.binary;
  if (path.empty())
    throw UsageError("name the binary to insert into, here or as \"cubin\" in warpsmith.json");
  const std::string output = options.output.empty() ? path : options.output;
  check_output(output, options.source.json);
  loaded.options.least = options.no_warnings ? Severity::error : Severity::warning;
  auto [insertion, findings] = insert_source(*loaded.source, loaded.options, BinaryFile(path), options.kernel,
                                             {loaded.kernel, loaded.kernel_is_default}, output);
  std::erase_if(findings, [&](const Finding& finding) {
    const Diagnostic& item = finding.diagnostic;
    return item.severity != Severity::error && std::ranges::count(options.allowed, item.code) > 0;
  });
  if (print_findings(*loaded.source, findings, options.source.json)) return 1;
  for (const std::string& note : insertion.notes)
    fmt::print(stderr, "warpsmith: note: {}\n", printable(note));
  if (options.source.json) return 0;
  say(output, fmt::format("inserted {} into {}{}", describe(insertion.kernels), output,
                          insertion.changed ? "" : "; the code is unchanged"));
  return 0;
}

}  // namespace warpsmith
