#include "server/cli/extract.hpp"

#include <fmt/format.h>

#include "server/cli/amd.hpp"
#include "server/cli/render.hpp"
#include "server/host/binary_extract.hpp"
#include "server/host/compiler.hpp"
#include "server/host/llvm.hpp"
#include "server/host/outputs.hpp"
#include "server/host/system.hpp"

namespace warpsmith {

int run_extract(const ExtractArguments& arguments) {
  const std::string& path = arguments.file;
  const std::string output = arguments.output.empty() ? "-" : arguments.output;
  refuse_to_replace(path, output);
  if (is_amd_compiler_input(path)) {
    if (!arguments.kernel.empty() || arguments.image != 0 || arguments.plain || arguments.names ||
        arguments.source)
      throw UsageError("-k, --image, --plain, --names and --source do not apply to OpenCL or HIP");
    write_file(output, compile_amd_input(path, {.arch = arguments.arch}, arguments.compiler).text);
    return 0;
  }
  ExtractOptions options{.kernel = arguments.kernel,
                         .arch = arch_argument(arguments.arch),
                         .plain = arguments.plain,
                         .names = arguments.names,
                         .source_lines = arguments.source,
                         .progress = terminal_progress("extracting")};
  options.on_quote = [&](const std::string& quoted) { refuse_to_replace(quoted, output); };
  options.on_unnamed = [](const std::string& message) {
    fmt::print(stderr, "warpsmith: note: {}\n", printable(message));
  };
  if (arguments.image != 0) options.image = arguments.image;
  std::string compiled;
  if (is_compiler_input(path)) {
    compiled = compile_input(path, {.arch = arguments.arch}, arguments.compiler, arguments.source);
    if (path.ends_with(".ptx")) options.ptx_path = path;
  }
  const BinaryFile binary = is_compiler_input(path) ? BinaryFile(path, compiled) : BinaryFile(path);
  if (constexpr size_t short_run = 1 << 20; binary.bytes().size() < short_run) share_malloc_arena();
  OutputFile file(output);
  extract_source(binary, options, [&](std::string_view text) { file.write(text); });
  file.commit();
  return 0;
}

}  // namespace warpsmith
