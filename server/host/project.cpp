#include "server/host/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/base/error.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t max_project_size = 1 << 20;

class ProjectReader {
 public:
  ProjectReader(const fs::path& file, fs::path source)
      : folder_(file.parent_path()), source_(std::move(source)) {
    settings_.file = file.string();
  }

  ProjectSettings read() {
    Json project;
    try {
      project = Json::parse(read_file(settings_.file, max_project_size), nullptr, true, true);
    } catch (const Json::exception& error) {
      const std::string_view what = error.what();
      fail(what.substr(what.find(' ') + 1));
    }
    read_settings(project, "the file", settings_, true);
    const auto files = project.find("files");
    if (files == project.end()) return settings_;
    expect(files->is_object(), "\"files\" must be an object whose keys are paths");
    for (const auto& [path, own] : files->items()) {
      ProjectSettings other;
      read_settings(own, fmt::format("\"{}\"", path), resolve(path) == source_ ? settings_ : other, false);
    }
    return settings_;
  }

 private:
  [[noreturn]] void fail(std::string_view message) const {
    throw Error(fmt::format("{}: {}", settings_.file, message));
  }
  void expect(bool holds, std::string_view message) const {
    if (!holds) fail(message);
  }
  fs::path resolve(const std::string& path) const { return (folder_ / path).lexically_normal(); }

  std::string text_of(const std::string& key, const Json& value) const {
    expect(value.is_string(), fmt::format("\"{}\" must be a string", key));
    return value.get<std::string>();
  }

  void read_settings(const Json& object, std::string_view name, ProjectSettings& settings, bool top) const {
    expect(object.is_object(), fmt::format("{} must hold an object", name));
    for (const auto& [key, value] : object.items()) {
      if (key == "arch") {
        settings.arch = parse_arch(text_of(key, value));
        expect(settings.arch.has_value(), "\"arch\" must be an architecture from sm_50 to sm_121");
      } else if (key == "cubin") {
        settings.cubin = resolve(text_of(key, value)).string();
      } else if (key == "kernel") {
        settings.kernel = text_of(key, value);
        settings.kernel_is_default = top;
      } else if (key == "defines") {
        read_defines(value, settings.defines);
      } else if (!top || (key != "files" && key != "$schema")) {
        fail(fmt::format("\"{}\" is no setting; there are arch, defines, cubin, kernel and files", key));
      }
    }
  }

  void read_defines(const Json& object, std::vector<Define>& defines) const {
    expect(object.is_object(), "\"defines\" must be an object of names and values");
    for (const auto& [name, value] : object.items()) {
      expect(value.is_string() || value.is_number() || value.is_boolean(),
             fmt::format("the define \"{}\" must be a string, a number or a Boolean", name));
      const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      // To Perl, the text "false" is true.
      set_define(defines, {name, value.is_boolean() ? (value.get<bool>() ? "1" : "0") : text});
    }
  }

  fs::path folder_;
  fs::path source_;
  ProjectSettings settings_;
};

fs::path absolute_path(const std::string& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored).lexically_normal();
}

}  // namespace

std::string find_project_file(const std::string& source_path) {
  for (fs::path folder = absolute_path(source_path); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (std::string file = folder / project_file_name; file_exists(file)) return file;
  }
  return {};
}

ProjectSettings project_settings(const std::string& source_path) {
  const std::string file = find_project_file(source_path);
  return file.empty() ? ProjectSettings() : ProjectReader(file, absolute_path(source_path)).read();
}

void set_define(std::vector<Define>& defines, Define define) {
  const auto found = std::ranges::find(defines, define.name, &Define::name);
  (found == defines.end() ? defines.emplace_back() : *found) = std::move(define);
}

}  // namespace warpsmith
