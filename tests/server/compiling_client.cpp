#include "tests/server/compiling_client.hpp"

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/strings.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

// The words MENDED and OOPS in a source choose the result.
constexpr std::string_view compiler = R"sh(#!/bin/sh
cd "$(dirname "$0")/.."
echo "$@" >>runs
for word; do
  case $last in
    -o) output=$word ;;
    -MF) printf 'k.o : %s \\\n    %s\n' "$PWD/strided.cu" "$PWD/macros.h" >"$word" ;;
  esac
  last=$word
done
if grep -Hn OOPS "$PWD"/strided.cu* | sed -E 's/:([0-9]+):.*/(\1): error: expected a ";"/' | grep .; then exit 1; fi
if grep -q MENDED strided.cu macros.h; then cp mended.cubin "$output"; else cp slow.cubin "$output"; fi
)sh";

}  // namespace

CompilingClient::CompilingClient(const Greeting& greeting) : client_(greeting) {
  std::filesystem::copy(source_path("tests/fixtures/strided"), client_.path("."));
  client_.write("macros.h", "");
  client_.write("runs", "");
  for (const char* name : {"bin/nvcc", "bin/ptxas"}) {
    client_.write(name, compiler);
    std::filesystem::permissions(client_.path(name), std::filesystem::perms::owner_all);
  }
  const char* path = std::getenv("PATH");
  old_path_ = path != nullptr ? path : "/usr/bin:/bin";
  setenv("PATH", (client_.path("bin:") + old_path_).c_str(), 1);
}

CompilingClient::~CompilingClient() { setenv("PATH", old_path_.c_str(), 1); }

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
