// The layers hold: each includes only those before it, and each library has its place.
#include <doctest/doctest.h>

#include <map>

#include <algorithm>

#include "core/base/strings.hpp"
#include "tests/project/checkout.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {

namespace {

// In the order of CMakeLists.txt.
std::vector<std::string> layers() {
  std::vector<std::string> folders;
  const std::string build = read_source("CMakeLists.txt");
  for (std::string_view line : split(build, '\n')) {
    if (take_until(line, '(') == "add_layer")
      folders.push_back(std::string(line.substr(0, line.find_first_of(" )"))) + '/');
  }
  return folders;
}

// Headers of libraries and of the system, and the folders that alone may include them.
struct Confined {
  std::vector<std::string_view> headers;
  std::vector<std::string_view> folders;
};
const std::vector<Confined>& confined() {
  static const std::vector<Confined> rules = {
      {{"tree_sitter/"}, {"core/syntax/"}},
      {{"zstd", "lz4"}, {"core/container/"}},
      {{"boost/asio"}, {"server/lsp/", "server/host/windows/"}},
      {{"boost/process", "windows.h"}, {"server/host/windows/"}},
      {{"CLI/"}, {"server/cli/"}},
      {{"nlohmann/"}, {"server/host/", "server/lsp/", "server/cli/"}},
      {{"filesystem", "fstream", "iostream", "cstdio", "chrono", "ctime"}, {"server/"}},
      {{"unistd.h", "fcntl.h", "spawn.h", "dlfcn.h", "csignal", "sys/"}, {"server/host/"}},
  };
  return rules;
}

// Layers that do not use an earlier one.
struct Independent {
  std::vector<std::string_view> folders;
  std::vector<std::string_view> of;
};
const std::vector<Independent>& independent() {
  static const std::vector<Independent> rules = {
      {{"core/container/"}, {"core/program/", "core/codec/", "core/machine/"}},
      {{"core/syntax/", "core/expand/"}, {"core/container/", "core/cubin/"}},
      {{"core/schedule/"}, {"core/checks/", "core/syntax/"}},
      {{"server/cli/"}, {"server/ide/"}},
  };
  return rules;
}

bool starts_with_any(std::string_view text, const std::vector<std::string_view>& starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
}

size_t rank(std::string_view file) {
  static const std::vector<std::string> order = layers();
  return std::ranges::find_if(order, [&](const std::string& layer) { return file.starts_with(layer); }) -
         order.begin();
}

// `header` is written as after #include.
bool may_include(std::string_view file, std::string_view header) {
  const bool ours = header.starts_with('"');
  header.remove_prefix(1);
  if (!ours) {
    return std::ranges::none_of(confined(), [&](const Confined& rule) {
      return starts_with_any(header, rule.headers) && !starts_with_any(file, rule.folders);
    });
  }
  if (!starts_with_any(header, {"core/", "server/"}) || header.find("..") != header.npos) return false;
  const auto forbids = [&](const Independent& rule) {
    return starts_with_any(file, rule.folders) && starts_with_any(header, rule.of);
  };
  return rank(header) <= rank(file) && std::ranges::none_of(independent(), forbids);
}

}  // namespace

TEST_CASE("the rules refuse an include that goes the wrong way") {
  CHECK(may_include("core/codec/a.cpp", "\"core/isa/arch.hpp\""));
  CHECK_FALSE(may_include("core/isa/a.cpp", "\"core/codec/codec.hpp\""));
  CHECK_FALSE(may_include("core/isa/a.cpp", "\"core/isa/../codec/codec.hpp\""));
  CHECK_FALSE(may_include("core/pipeline/a.cpp", "\"server/host/files.hpp\""));
  CHECK_FALSE(may_include("server/cli/a.cpp", "\"server/ide/document.hpp\""));
  CHECK_FALSE(may_include("server/cli/a.cpp", "\"tests/support/paths.hpp\""));
  CHECK_FALSE(may_include("core/base/a.cpp", "<filesystem>"));
  CHECK_FALSE(may_include("server/ide/a.cpp", "<nlohmann/json.hpp>"));
  CHECK_FALSE(may_include("server/ide/a.cpp", "<tree_sitter/api.h>"));
}

TEST_CASE("every file keeps to its layer") {
  for (const std::string top : {"core", "server"}) {
    for (const std::string& file : source_files(top, "pp")) {
      INFO(file);
      CHECK((rank(file) < rank("") || file == "server/main.cpp"));
      const std::string text = read_source(file);
      for (std::string_view line : split(text, '\n')) {
        if (take_until(line, ' ') == "#include") CHECK_MESSAGE(may_include(file, line), std::string(line));
      }
    }
  }
}

// The linker merges the members of two such types without a word.
TEST_CASE("no two headers define a type of the same name") {
  std::map<std::string, std::string> homes;
  for (const std::string top : {"core", "server"}) {
    for (const std::string& file : source_files(top, ".hpp")) {
      const std::string text = read_source(file);
      std::string scope;
      for (std::string_view line : split(text, '\n')) {
        if (!line.ends_with('{') && !line.ends_with("};")) continue;
        const std::string_view keyword = take_until(line, ' ');
        if (keyword == "namespace") scope = take_until(line, ' ');
        if (keyword == "enum" && line.starts_with("class ")) take_until(line, ' ');
        if (line.starts_with(':') || line.starts_with('{')) continue;
        if (keyword != "struct" && keyword != "class" && keyword != "enum") continue;
        const std::string name = scope + "::" + std::string(take_until(line, ' '));
        CHECK_MESSAGE(homes.emplace(name, file).first->second == file, name);
      }
    }
  }
  CHECK(homes.size() > 100);
}

}  // namespace warpsmith::test
