#include "server/host/profile_file.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/compiler.hpp"
#include "server/host/files.hpp"
#include "server/host/process.hpp"

namespace warpsmith {
namespace {

std::string export_csv(const std::string& path, const std::stop_token& stop) {
  const std::optional<std::string> ncu = find_in_toolkit("ncu");
  if (!ncu) {
    throw Error(
        "reading a report needs Nsight Compute's ncu, which was not found; put it on PATH, or give the "
        "output of "
        "`ncu -i REPORT --page source --print-source sass --csv`");
  }
  if (!file_exists(path)) throw Error("ncu cannot read a report from a pipe; name its file");
  const DeferredSignals until_it_has_ended;
  ProcessResult result = run_process({*ncu, "-i", std::filesystem::absolute(path).generic_string(), "--page",
                                      "source", "--print-source", "sass", "--csv"},
                                     {.stop = stop});
  if (result.ending == ProcessResult::Ending::cancelled) throw Error("ncu was stopped");
  constexpr size_t longest_message = 2000;
  if (!result.succeeded())
    throw Error(
        fmt::format("ncu failed:\n{}", trim(result.errors + result.output).substr(0, longest_message)));
  return std::move(result.output);
}

}  // namespace

bool is_ncu_report(std::string_view path, std::string_view bytes) {
  return bytes.starts_with(std::string_view("NVR\0", 4)) || path.ends_with(".ncu-repz");
}

std::vector<ProfileTable> read_profile(const std::string& path, const std::stop_token& stop) {
  const MappedFile file(path);
  try {
    return is_ncu_report(path, file.bytes()) ? read_profile_csv(export_csv(path, stop))
                                             : read_profile_csv(file.bytes());
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace warpsmith
