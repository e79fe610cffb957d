#include "server/host/compile_commands.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "server/host/compiler_flags.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// An entry is an object with a list in it.
constexpr int max_depth = 8;

CompileCommand read_entry(const Json& entry, const fs::path& database_folder) {
  const fs::path folder = (database_folder / entry.value("directory", "")).lexically_normal();
  CompileCommand command{(folder / entry.at("file").get<std::string>()).lexically_normal().generic_string(),
                         folder.generic_string()};
  const std::vector<std::string> words = entry.contains("arguments")
                                             ? entry["arguments"].get<std::vector<std::string>>()
                                             : split_command(entry.at("command").get<std::string>());
  // A launcher such as ccache may stand before the compiler, and more commands after it.
  auto compiler = std::ranges::find_if(words, [](std::string_view word) {
    return name_part(word) == "nvcc" || name_part(word) == "nvcc.exe";
  });
  if (compiler != words.end()) {
    command.nvcc = folder_part(*compiler).empty() ? *compiler : (folder / *compiler).generic_string();
  } else {
    compiler = words.begin();
  }
  if (compiler != words.end()) command.flags = {compiler + 1, std::find(compiler + 1, words.end(), "&&")};
  return command;
}

}  // namespace

std::vector<CompileCommand> parse_compile_commands(std::string_view text, const std::string& folder) try {
  std::vector<CompileCommand> commands;
  // Entries are dropped as they are read, since a large project's take many times their size as JSON values.
  const auto take_entry = [&](int depth, Json::parse_event_t event, const Json& entry) {
    if (depth > max_depth) throw Error("it nests too deeply to be a list of commands");
    if (depth != 1 || event != Json::parse_event_t::object_end) return true;
    const fs::path extension = fs::path(entry.at("file").get<std::string>()).extension();
    if (extension == ".cu" || extension == ".ptx") commands.push_back(read_entry(entry, folder));
    return false;
  };
  if (!Json::parse(text, take_entry).is_array()) throw Error("it must hold a list of commands");
  return commands;
} catch (const Json::exception& error) {
  const std::string what = error.what();
  throw Error(what.substr(what.find(' ') + 1));
}

}  // namespace warpsmith
