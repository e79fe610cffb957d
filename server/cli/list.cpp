#include "server/cli/list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/demangle.hpp"
#include "server/cli/frame.hpp"
#include "server/host/binary_file.hpp"

namespace warpsmith {
namespace {

// Names come from the file, and must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, '?');
  return text;
}

std::string heading(const BinaryFile& binary, size_t at, Arch arch) {
  static constexpr auto kinds = std::to_array<std::string_view>({"cubin", "PTX", "intermediate code"});
  static constexpr auto methods = std::to_array<std::string_view>({"", ", lz4", ", zstd", ", compressed"});
  const Image& image = binary.images()[at];
  const bool alone = image.stored.size() == binary.bytes().size();
  return fmt::format(
      "{}: {} {}, {} bytes{}{}\n", alone ? binary.path() : fmt::format("image {}", at + 1), arch.name(),
      image.leftover ? "input of the device linker (not run)" : kinds[static_cast<int>(image.kind)],
      image.size, methods[static_cast<int>(image.compression)],
      image.member.empty() ? "" : ", in " + printable(image.member));
}

std::string table(const Cubin& cubin) {
  constexpr std::string_view row = "  {:>12}  {:>9}  {:>6}  {:>5}  {:>8}  {:>10}  {}\n";
  if (cubin.kernels().empty()) return {};
  std::string text =
      fmt::format(row, "instructions", "registers", "shared", "stack", "barriers", "parameters", "kernel");
  for (const KernelInfo& kernel : cubin.kernels()) {
    text += fmt::format(row, instruction_index(cubin.arch(), kernel.code.size()), kernel.registers,
                        kernel.shared_bytes, kernel.stack_bytes, kernel.barriers, kernel.parameters.size(),
                        printable(demangle(kernel.name)) + (kernel.entry ? "" : " (device function)"));
  }
  return text;
}

// Each object follows a comma.
std::string objects(const Image& image, size_t at, Arch arch, const Cubin& cubin) {
  using Json = nlohmann::ordered_json;
  std::string text;
  for (const KernelInfo& kernel : cubin.kernels()) {
    Json parameters = Json::array();
    for (const Parameter& parameter : kernel.parameters) {
      parameters.push_back(
          {{"name", parameter.name}, {"offset", parameter.offset}, {"size", parameter.size}});
    }
    const Json object = {{"name", kernel.name},
                         {"demangled", demangle(kernel.name)},
                         {"kind", kernel.entry ? "kernel" : "function"},
                         {"arch", arch.name()},
                         {"image", at + 1},
                         {"member", image.member.empty() ? Json() : Json(image.member)},
                         {"bytes", kernel.code.size()},
                         {"instructions", instruction_index(arch, kernel.code.size())},
                         {"registers", kernel.registers},
                         {"shared", kernel.shared_bytes},
                         {"stack", kernel.stack_bytes},
                         {"barriers", kernel.barriers},
                         {"parameters", parameters}};
    text += ",\n" + object.dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  return text;
}

}  // namespace

int run_list(const ListOptions& options) {
  const std::optional<Arch> arch = arch_argument(options.arch);
  const BinaryFile binary(options.file);
  const std::vector<size_t> cubins = binary.cubins(arch);
  OutputFile out("-");
  size_t listed = 0;
  const auto list_others_before = [&](size_t end) {
    for (; listed < end; ++listed) {
      if (!arch && !options.json) out.write(heading(binary, listed, binary.images()[listed].arch));
    }
  };
  bool opened = false;
  const auto describe = [&](size_t at, const Cubin& cubin) -> std::function<void()> {
    const Image& image = binary.images()[at];
    const Arch own = image_arch(image, cubin);
    std::string text =
        options.json ? objects(image, at, own, cubin) : heading(binary, at, own) + table(cubin);
    return [&, at, text = std::move(text)]() mutable {
      list_others_before(at);
      ++listed;
      if (options.json && !text.empty() && !std::exchange(opened, true)) text[0] = '[';
      out.write(text);
    };
  };
  binary.for_each_cubin(cubins, describe, terminal_progress("listing"));
  list_others_before(binary.images().size());
  if (options.json) out.write(opened ? "\n]\n" : "[]\n");
  return 0;
}

}  // namespace warpsmith
