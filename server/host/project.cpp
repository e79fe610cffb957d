#include "server/host/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/amd/chip.hpp"
#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "server/host/compile_commands.hpp"
#include "server/host/compiler_flags.hpp"
#include "server/host/cuda_arguments.hpp"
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
    settings_.file = file.generic_string();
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

  // Names the project file in what `read` throws.
  template <class Read>
  std::invoke_result_t<Read> checked(const Read& read) const {
    try {
      return read();
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  // A list of them, or one string as a shell would take it.
  std::vector<std::string> words_of(const std::string& key, const Json& value) const {
    if (value.is_string()) return checked([&] { return split_command(value.get<std::string>()); });
    const auto is_text = [](const Json& item) { return item.is_string(); };
    expect(value.is_array() && std::all_of(value.begin(), value.end(), is_text),
           fmt::format("\"{}\" must be a list of strings", key));
    return value.get<std::vector<std::string>>();
  }

  void read_settings(const Json& object, std::string_view name, ProjectSettings& settings, bool top) const {
    expect(object.is_object(), fmt::format("{} must hold an object", name));
    for (const auto& [key, value] : object.items()) {
      if (key == "arch") {
        settings.arch = parse_arch(text_of(key, value));
        settings.amd_chip = amd::find_chip(text_of(key, value)) != nullptr ? text_of(key, value) : "";
        expect(settings.arch || !settings.amd_chip.empty(),
               "\"arch\" must be an architecture from sm_50 to sm_121, or from gfx900 to gfx1201");
      } else if (key == "cubin") {
        settings.cubin = resolve(text_of(key, value)).generic_string();
      } else if (key == "kernel") {
        settings.kernel = text_of(key, value);
        settings.kernel_is_default = top;
      } else if (key == "defines") {
        read_defines(value, settings.defines);
      } else if (key == "flags") {
        std::ranges::move(words_of(key, value), std::back_inserter(settings.flags));
      } else if (key == "compileCommands") {
        const fs::path path = resolve(text_of(key, value));
        settings.compile_commands =
            (path.extension() == ".json" ? path : path / compile_commands_name).generic_string();
      } else if (key == "gpu") {
        settings.gpu = checked([name = text_of(key, value)] { return &gpu_named(name); });
      } else if (key == "launches") {
        read_launches(value, settings.launches);
      } else if (!top || (key != "files" && key != "$schema")) {
        fail(
            fmt::format("\"{}\" is no setting; there are arch, defines, cubin, kernel, flags, "
                        "compileCommands, gpu, launches and files",
                        key));
      }
    }
  }

  void read_launches(const Json& object, std::vector<ProjectLaunch>& launches) const {
    expect(object.is_object(), "\"launches\" must be an object whose keys are the names of kernels");
    for (const auto& [kernel, given] : object.items()) {
      expect(given.is_object(), fmt::format("the launch of \"{}\" must be an object", kernel));
      std::erase_if(launches, [name = kernel](const ProjectLaunch& old) { return old.kernel == name; });
      ProjectLaunch& launch = launches.emplace_back(ProjectLaunch{.kernel = kernel});
      for (const auto& [key, value] : given.items()) {
        const std::string name = fmt::format("\"{}\" of \"{}\"", key, kernel);
        if (key == "grid" || key == "block") {
          (key == "grid" ? launch.grid : launch.block) = sizes_of(name, value);
        } else if (key == "shared") {
          expect(value.is_number_unsigned() && value <= UINT32_MAX, name + " must be a number of bytes");
          launch.shared_bytes = value.get<uint32_t>();
        } else if (key == "arguments") {
          launch.arguments = words_of(key, value);
          for (std::string& argument : launch.arguments) resolve_files(argument);
        } else {
          fail(name + " is no part of a launch; there are grid, block, shared and arguments");
        }
      }
    }
  }

  // 256, [16, 16] or "16,16".
  std::string sizes_of(const std::string& name, const Json& value) const {
    const auto is_number = [](const Json& item) { return item.is_number(); };
    expect(value.is_string() || std::all_of(value.begin(), value.end(), is_number),
           name + " must be a number, or a list of up to three");
    std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    if (value.is_array()) text = text.substr(1, text.size() - 2);
    checked([&] { return parse_dimensions(text, name); });
    return text;
  }

  // A buffer may be filled from a file: "f32x=@input.bin".
  void resolve_files(std::string& argument) const {
    const std::string start = "=@" + folder_.generic_string() + '/';
    for (size_t at = 0; (at = argument.find("=@", at)) != std::string::npos;) {
      const bool is_relative = !is_absolute_path(std::string_view(argument).substr(at + 2));
      if (is_relative) argument.replace(at, 2, start);
      at += is_relative ? start.size() : 2;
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

std::vector<std::string> project_file_places(const std::string& source_path) {
  std::vector<std::string> places;
  for (fs::path folder = absolute_path(source_path); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (file_exists(places.emplace_back((folder / project_file_name).generic_string()))) break;
  }
  return places;
}

std::string find_project_file(const std::string& source_path) {
  const std::vector<std::string> places = project_file_places(source_path);
  return !places.empty() && file_exists(places.back()) ? places.back() : "";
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
