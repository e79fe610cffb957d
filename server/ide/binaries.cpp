#include "server/ide/binaries.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "core/cubin/lift.hpp"
#include "server/host/binary_extract.hpp"
#include "server/ide/compilation.hpp"
#include "server/ide/memory.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::ide {
namespace {

constexpr std::string_view extracted_from = "// Extracted from: ";
constexpr std::string_view compiled_from = "// Compiled from: ";
constexpr std::string_view source_file = "// Source file: ";
constexpr size_t max_extracted_bytes = size_t{256} << 20;
constexpr size_t max_file_stem = 60;

std::string compile(const Query& query, const std::string& path, std::optional<Arch> arch, bool reuse_last) {
  // A copy is for the same chip as the view.
  const auto followed = query.snapshot.compilations.find(path);
  if (!arch && followed != query.snapshot.compilations.end()) arch = followed->second->arch;
  CompileOptions options = settings_for(query.snapshot, path, arch).options;
  options.stop = query.stop;
  Memory& memory = *query.snapshot.memory;
  const std::string key =
      fmt::format("{} {} {}", path, file_stamp(path), options.arch ? options.arch->name() : "");
  {
    // Used only once, since the headers that the file includes may change too.
    const std::lock_guard lock(memory.compiled_mutex);
    if (reuse_last && memory.compiled.key == key) return std::exchange(memory.compiled, {}).cubin;
  }
  std::string cubin = compile_to_cubin(path, options);
  const std::lock_guard lock(memory.compiled_mutex);
  if (!reuse_last) memory.compiled = {key, cubin};
  return cubin;
}

// `compiled` takes the bytes of a file that has to be compiled.
BinaryFile open_binary(const Query& query, const std::string& path, std::optional<Arch> arch, bool reuse_last,
                       std::string& compiled) {
  if (!is_absolute_path(path) || !file_exists(path)) throw Error("'" + path + "' is no file on disk");
  if (!is_compiler_input(path)) return BinaryFile(path);
  compiled = compile(query, path, arch, reuse_last);
  return {path, compiled};
}

std::string suggested_name(const std::string& path, const std::string& symbol) {
  std::string stem = symbol.empty() ? path.substr(path.rfind('/') + 1) : demangle(symbol);
  if (stem.starts_with("void ")) stem.erase(0, 5);
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  if (const size_t at = stem.find(anonymous); at != std::string::npos) stem.erase(at, anonymous.size());
  stem =
      stem.substr(0, std::min(symbol.empty() ? stem.rfind('.') : stem.find_first_of("<(", 1), max_file_stem));
  for (size_t at = 0; (at = stem.find("::")) != std::string::npos;) stem.erase(at, 1);
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return stem + ".sass";
}

// Empty for a path with characters that could end the comment, or start a macro.
std::string heading_line(std::string_view heading, const std::string& path) {
  const bool is_safe =
      !path.empty() && path.find_first_of("\r\n") == std::string::npos && !needs_expansion(path);
  return is_safe ? fmt::format("{}{}\n", heading, path) : "";
}

// `.loc` gives only the last component of a path.
std::string source_file_headings(const BinaryFile& binary, const ExtractOptions& options) {
  std::set<std::string> lines;
  for (const size_t image : options.image ? std::vector{*options.image - 1} : binary.cubins(options.arch)) {
    const LoadedCubin loaded(binary.images()[image]);
    const Cubin& cubin = loaded.cubin();
    for (size_t index = 0; index < cubin.kernels().size(); ++index) {
      if (!options.kernel.empty() && cubin.kernels()[index].name != options.kernel) continue;
      for (const Instruction& instruction : lift_kernel(cubin, index, Lift::source).instructions) {
        for (const Directive& place : instruction.annotations) {
          if (place.name != "loc" && place.name != "inlined_at") continue;
          lines.insert(heading_line(source_file, source_file_path(cubin, index, place.arguments[0])));
        }
      }
    }
  }
  return std::accumulate(lines.begin(), lines.end(), std::string());
}

}  // namespace

std::vector<BinaryKernel> list_kernels(const Query& query, const std::string& path,
                                       std::optional<Arch> arch) {
  std::string compiled;
  const BinaryFile binary = open_binary(query, path, arch, false, compiled);
  std::vector<BinaryKernel> kernels;
  binary.for_each_cubin(binary.cubins(arch), [&](size_t image, const Cubin& cubin) -> std::function<void()> {
    std::vector<BinaryKernel> own;
    for (const KernelInfo& info : cubin.kernels()) {
      if (query.stop.stop_requested()) break;
      own.push_back({fmt::format("{}:{}", image + 1, info.name), std::string(info.name), demangle(info.name),
                     cubin.arch(), info.code.size(), info.registers});
    }
    return [&kernels, own = std::move(own)] { kernels.insert(kernels.end(), own.begin(), own.end()); };
  });
  query.throw_if_cancelled();
  return kernels;
}

Extraction extract_kernel(const Query& query, const std::string& path, const std::string& id,
                          std::optional<Arch> arch) {
  std::string compiled;
  const BinaryFile binary = open_binary(query, path, arch, true, compiled);
  // An untrusted binary must not make us quote whatever file its line table names.
  ExtractOptions options{.arch = arch, .source_lines = query.snapshot.trusted};
  if (path.ends_with(".ptx")) options.ptx_path = path;
  if (!id.empty()) {
    size_t image = 0;
    const auto [end, error] = std::from_chars(id.data(), id.data() + id.size(), image);
    if (error != std::errc{} || *end != ':') throw Error("'" + id + "' is no kernel's id");
    options.image = image;
    options.kernel = end + 1;
  }
  Extraction result{.file_name = suggested_name(path, options.kernel)};
  extract_source(binary, options, [&](std::string_view piece) {
    result.text += piece;
    if (result.text.size() > max_extracted_bytes)
      throw Error("that is too much text for an editor: choose one kernel");
  });
  const bool has_lines = result.text.find(" .loc ") != std::string::npos;
  result.text.insert(0, heading_line(is_compiler_input(path) ? compiled_from : extracted_from, path) +
                            (has_lines ? source_file_headings(binary, options) : ""));
  return result;
}

Provenance provenance(const Document& document) {
  Provenance found;
  for (std::string_view text = document.stored_pieces()[0].text(); text.starts_with("// ");) {
    const std::string_view line = trim(take_until(text, '\n'));
    const auto path_after = [&](std::string_view heading) {
      const std::string path(trim(line.substr(heading.size())));
      return is_absolute_path(path) || !document.path().empty() ? resolve_path(document, path) : "";
    };
    if (line.starts_with(extracted_from)) found.binary = path_after(extracted_from);
    if (line.starts_with(compiled_from)) found.compiled = path_after(compiled_from);
    if (line.starts_with(source_file)) found.sources.push_back(path_after(source_file));
  }
  return found;
}

std::string full_path(const Document& document, const Provenance& origin, const std::string& name) {
  for (const std::string& path : origin.sources) {
    if (path.ends_with('/' + name)) return path;
  }
  return document.path().empty() ? name : resolve_path(document, name);
}

}  // namespace warpsmith::ide
