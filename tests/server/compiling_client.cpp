#include "tests/server/compiling_client.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/strings.hpp"
#include "server/host/system.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {
namespace {

void set_path(const std::string& folders) {
#ifdef _WIN32
  _putenv_s("PATH", folders.c_str());
#else
  setenv("PATH", folders.c_str(), 1);
#endif
}

}  // namespace

CompilingClient::CompilingClient(const Greeting& greeting) : client_(greeting) {
  std::filesystem::copy(source_path("tests/fixtures/strided"), client_.path("."));
  client_.write("macros.h", "");
  client_.write("runs", "");
  const std::string folder = std::filesystem::path(client_.path("runs")).parent_path().generic_string();
  for (const char* name : {"bin/nvcc", "bin/ptxas"}) put_stand_in(client_.path(name), "strided", folder);
  const char* path = std::getenv("PATH");
  old_path_ = path != nullptr ? path : "/usr/bin:/bin";
  set_path(client_.path(on_windows ? "bin;" : "bin:") + old_path_);
}

CompilingClient::~CompilingClient() { set_path(old_path_); }

void CompilingClient::show_sass(const std::string& name) {
  client_.open(name, read_file(client_.path(name)));
  const Value result = client_.command("compile", name);
  REQUIRE_MESSAGE(result["ok"].text() == "true", result.json());
  client_.open("view", compilation()["text"].text());
}

void CompilingClient::save(const std::string& name) {
  client_.write(name, client_.text(name));
  client_.notify("textDocument/didSave", client_.document_params(name));
}

Value CompilingClient::compilation() {
  client_.settle();
  return client_.notifications("warpsmith/compilation").back();
}

std::vector<std::string> CompilingClient::runs() const {
  const std::string text = read_file(client_.path("runs"));
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  return {lines.begin(), lines.end()};
}

std::string CompilingClient::findings(const std::string& name) {
  std::string text;
  for (const Value& item : client_.diagnostics(name).items()) {
    if (item["code"].text() == "narrow-access") continue;
    text += text.empty() ? "" : ",";
    text += std::to_string(item["range"]["start"]["line"].number() + 1) + ' ' + item["code"].text();
  }
  return text;
}

}  // namespace warpsmith::test
