#include "server/host/llvm.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "server/host/files.hpp"
#include "server/host/outputs.hpp"
#include "server/host/process.hpp"
#include "server/host/system.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view signature = "assembled by warpsmith";

// The first of the tools in the best place that has one. An older LLVM refuses what a newer one wrote, so of
// Debian's numbered ones the newest goes first.
std::string find_llvm_tool(const std::vector<std::string>& tools) {
  const auto folder_in = [](const char* variable) {
    const char* value = std::getenv(variable);
    return std::string(value != nullptr && is_absolute_path(value) ? value : "");
  };
  std::vector<std::pair<std::string, std::string>> places;  // what stands before and after the name
  if (const std::string rocm = folder_in("ROCM_PATH"); !rocm.empty())
    places.emplace_back(rocm + "/llvm/bin/", "");
  if (!on_windows) places.emplace_back("/opt/rocm/llvm/bin/", "");
  constexpr int newest = 30, oldest = 15;
  for (int version = newest; version >= oldest; --version)
    places.emplace_back("", fmt::format("-{}", version));
  places.emplace_back();
  if (const std::string chosen = folder_in("WARPSMITH_LLVM"); !chosen.empty()) places = {{chosen + '/', ""}};
  for (const auto& [before, after] : places) {
    for (const std::string& tool : tools) {
      if (std::optional<std::string> found = find_program(fmt::format("{}{}{}", before, tool, after)))
        return *found;
    }
  }
  throw Error(fmt::format("LLVM's {} was not found; put it on PATH, or name its folder in WARPSMITH_LLVM",
                          join_words(tools, "or")));
}

std::vector<std::string> features_of(const amd::AssemblerInput& input) {
  std::vector<std::string> features;
  std::string_view target = input.target;
  for (take_until(target, ':'); !target.empty();) {
    const std::string_view feature = take_until(target, ':');
    if (!feature.empty())
      features.push_back(feature.back() + std::string(feature.substr(0, feature.size() - 1)));
  }
  if (amd::chip_named(input.target).is_rdna() && input.wave64) features.emplace_back("+wavefrontsize64");
  return features;
}

// clang's own assembler takes the options of llvm-mc, but for two.
std::vector<std::string> assembler_command(const amd::AssemblerInput& input) {
  const std::string chip(amd::chip_named(input.target).name);
  std::vector<std::string> command{find_llvm_tool({"llvm-mc", "clang"})};
  const bool mc = name_part(command[0]).starts_with("llvm-mc");
  if (!mc) command.emplace_back("-cc1as");
  command.insert(command.end(), {mc ? "-mcpu" : "-target-cpu", chip});
  for (const std::string& feature : features_of(input))
    command.insert(command.end(), {mc ? "-mattr" : "-target-feature", feature});
  for (const Define& define : input.defines) {
    // The others are for Perl.
    if (amd::evaluate(define.value, {}))
      command.insert(command.end(), {"-defsym", define.name + '=' + define.value});
  }
  command.insert(command.end(),
                 {"-triple", "amdgcn-amd-amdhsa", "-I", fs::absolute(input.folder + '.').generic_string()});
  return command;
}

ProcessResult run_tool(const std::vector<std::string>& command, const TemporaryFolder& folder,
                       const std::stop_token& stop) {
  constexpr int time_limit_ms = 60'000;
  constexpr size_t memory_limit = size_t{8} << 30;
  ProcessResult result = run_process(command, {.time_limit_ms = time_limit_ms,
                                               .output_limit = amd::max_listing_size,
                                               .memory_limit = memory_limit,
                                               .folder = folder.path(),
                                               .stop = stop});
  using enum ProcessResult::Ending;
  if (result.ending == exited) return result;
  throw Error(fmt::format("{} {}", name_part(command[0]),
                          result.ending == cancelled     ? "was stopped"
                          : result.ending == out_of_time ? "took more than a minute"
                          : result.ending == signalled   ? "crashed"
                                                         : "made too much text"));
}

ProcessResult run_assembler(const amd::AssemblerInput& input, const std::vector<std::string>& arguments,
                            const TemporaryFolder& folder, const std::stop_token& stop) {
  std::vector<std::string> command = assembler_command(input);
  for (const SourceFile& file : input.files) write_file(folder.path(file.path), file.text);
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.push_back(input.files[0].path);
  return run_tool(command, folder, stop);
}

}  // namespace

bool is_amd_compiler_input(std::string_view path) { return path.ends_with(".cl") || path.ends_with(".hip"); }

void allow_llvm(amd::ModuleOptions& options, const std::stop_token& stop) {
  options.read_include = [](const std::string& path) {
    return file_exists(path) ? std::optional(read_file(path, amd::max_listing_size)) : std::nullopt;
  };
  options.expand = [stop](const amd::AssemblerInput& input) {
    const DeferredSignals until_the_folder_is_removed;
    const TemporaryFolder folder;
    ProcessResult result =
        run_assembler(input, {"-filetype", "asm", "-show-encoding", "-o", "-"}, folder, stop);
    return amd::AssemblerOutput{result.succeeded(), std::move(result.output), std::move(result.errors)};
  };
}

std::vector<Finding> assemble_code_object(const amd::Module& module, std::string& output,
                                          const std::stop_token& stop) {
  if (module.chip_origin() == amd::ChipOrigin::inferred)
    throw Error(
        "nothing names the chip to assemble for; use .amdgcn_target, --arch or \"arch\" in warpsmith.json");
  if (module.written().is_disassembly)
    throw Error(
        "a disassembly cannot be assembled: it lacks the kernel descriptors, and its branches go to numbers");
  if (output.empty()) {
    output = fs::path(module.files()[0].path).replace_extension(".hsaco").generic_string();
    if (file_exists(output) && MappedFile(output).bytes().find(signature) == nowhere)
      throw OutputInTheWay(
          fmt::format("{} was not assembled by warpsmith, so it is not replaced; name the output", output));
  }
  for (const SourceFile& file : module.files()) refuse_to_replace(file.path, output);
  amd::AssemblerInput input = module.assembler_input(false);
  input.files[0].text.insert(0, fmt::format(".ident \"{}\"", signature));
  const std::string linker = find_llvm_tool({"ld.lld"});
  const DeferredSignals until_the_folder_is_removed;
  const TemporaryFolder folder;
  const ProcessResult assembled = run_assembler(input, {"-filetype", "obj", "-o", "out.o"}, folder, stop);
  if (!assembled.succeeded()) return amd::findings_of(module.errors_in(assembled.errors));
  const ProcessResult linked =
      run_tool({linker, "-shared", "--no-undefined", "out.o", "-o", "out.hsaco"}, folder, stop);
  if (!linked.succeeded()) throw Error(fmt::format("the linker failed:\n{}", trim(linked.errors)));
  write_file(output, read_file(folder.path("out.hsaco")));
  return {};
}

std::string compile_to_amd_assembly(const std::string& path, const ClangOptions& options) {
  std::vector<std::string> command{options.compiler.empty() ? find_llvm_tool({"clang"}) : options.compiler,
                                   "-O3", "-S", "-o", "-"};
  if (path.ends_with(".hip")) {
    command.insert(command.end(), {"-x", "hip", "--cuda-device-only", "--offload-arch=" + options.target});
  } else {
    command.insert(command.end(), {"--target=amdgcn-amd-amdhsa", "-mcpu=" + options.target});
  }
  command.insert(command.end(), options.arguments.begin(), options.arguments.end());
  command.push_back(path.starts_with('-') ? "./" + path : path);
  const auto run = [&] {
    return run_process(command, {.output_limit = amd::max_listing_size, .stop = options.stop});
  };
  ProcessResult result = run();
  // Without ROCm, a kernel that needs none of it still compiles, and another shows calls of its functions.
  const bool lacks_library = result.errors.find("-nogpulib") != nowhere,
             lacks_headers = result.errors.find("-nogpuinc") != nowhere;
  if (!result.succeeded() && (lacks_library || lacks_headers)) {
    if (lacks_library) command.emplace_back("-nogpulib");
    if (lacks_headers) command.emplace_back("-nogpuinc");
    result = run();
    if (result.succeeded())
      result.output.insert(0, "; Compiled without ROCm's device library, which clang did not find.\n");
  }
  if (!result.succeeded())
    throw Error(fmt::format("{} failed on {}:\n{}", name_part(command[0]), path, trim(result.errors)));
  return std::move(result.output);
}

}  // namespace warpsmith
