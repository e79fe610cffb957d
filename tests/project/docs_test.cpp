// The manual is true: its commands run and print what it shows, and its links lead somewhere.
// docs/contributing.md has the conventions.
#include <doctest/doctest.h>

#include <filesystem>
#include <utility>

#include "core/base/strings.hpp"
#include "server/host/files.hpp"
#include "tests/project/checkout.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {

namespace {

namespace fs = std::filesystem;

struct Block {
  std::string_view language;
  std::string_view file;  // the name to save it under, if any
  std::vector<std::string_view> lines;
};

std::vector<Block> code_blocks(std::string_view page) {
  constexpr std::string_view file_mark = "<!-- file: ";
  std::vector<Block> blocks;
  std::string_view file;
  bool inside = false;
  size_t indent = 0;
  for (const std::string_view line : split(page, '\n')) {
    std::string_view text = trim(line);
    if (text.starts_with("```")) {
      inside = !inside;
      indent = line.find('`');
      if (inside) blocks.push_back({text.substr(3), std::exchange(file, {})});
    } else if (inside) {
      blocks.back().lines.push_back(line.substr(std::min(indent, line.size())));
    } else if (text.starts_with(file_mark)) {
      text.remove_prefix(file_mark.size());
      file = take_until(text, ' ');
    }
  }
  return blocks;
}

struct Command {
  std::string text;
  std::string shown;
};

std::vector<Command> commands(const Block& block) {
  std::vector<Command> result;
  for (const std::string_view line : block.lines) {
    if (line.starts_with("$ ")) {
      result.push_back({std::string(line.substr(2))});
    } else if (!result.empty() && result.back().text.ends_with('\\')) {
      result.back().text.append("\n").append(line);
    } else if (!result.empty()) {
      result.back().shown.append(line).append("\n");
    }
  }
  return result;
}

// The first piece of `shown` that does not come, in order, in `output`; empty if all do.
std::string first_missing(std::string_view shown, std::string_view output) {
  for (std::string_view line : split(shown, '\n')) {
    while (!line.empty()) {
      const size_t gap = line.find("...");
      const std::string_view piece = trim(line.substr(0, gap));
      const size_t found = output.find(piece);
      if (found == output.npos) return std::string(piece);
      output.remove_prefix(found + piece.size());
      line = gap == line.npos ? "" : line.substr(gap + 3);
    }
  }
  return {};
}

void run_command(const Command& command, const std::string& folder) {
  const ProcessResult result =
      run_process({"bash", "-c", "exec 2>&1; cd \"$0\"; PATH=$1:$PATH\n" + command.text, folder,
                   fs::path(program_path()).parent_path()},
                  {.time_limit_ms = 60'000});
  INFO("$ ", command.text, "\n", result.output);
  CHECK(result.ending == ProcessResult::Ending::exited);
  CHECK((result.status == 0 || contains(command.shown, "error")));
  CHECK(first_missing(command.shown, result.output) == "");
}

void copy_samples(const TemporaryFolder& scratch) {
  for (const std::string samples : {"docs/examples", "tests/fixtures"}) {
    fs::create_directories(scratch.path(samples));
    for (const std::string& to : {scratch.path(), scratch.path(samples)}) {
      fs::copy(source_path(samples), to, fs::copy_options::recursive | fs::copy_options::skip_existing);
    }
  }
  fs::create_directory(scratch.path("build"));
  fs::create_symlink(program_path(), scratch.path("build/warpsmith"));
}

std::vector<std::string> pages() {
  std::vector<std::string> names = source_files("docs", ".md");
  for (const auto& entry : fs::directory_iterator(source_path(""))) {
    if (entry.path().extension() == ".md") names.push_back(entry.path().filename());
  }
  return names;
}

}  // namespace

TEST_CASE("shown output must come in order, with dots for what is left out") {
  CHECK(first_missing("a ... c\n...\ne\n", "a b c\nd\ne\n") == "");
  CHECK(first_missing("b\na\n", "a\nb\n") == "a");
}

TEST_CASE("the commands in the docs print what the docs show") {
  int count = 0;
  for (const std::string& page : pages()) {
    const std::string text = read_source(page);
    if (!contains(text, "```console")) continue;
    INFO(page);
    const TemporaryFolder scratch;
    copy_samples(scratch);
    for (const Block& block : code_blocks(text)) {
      if (!block.file.empty()) {
        std::string content;
        for (const std::string_view line : block.lines) content.append(line).append("\n");
        write_file(scratch.path(block.file), content);
      } else if (block.language == "console") {
        for (const Command& command : commands(block)) {
          run_command(command, scratch.path());
          ++count;
        }
      }
    }
  }
  CHECK(count > 0);
}

TEST_CASE("the links in the docs lead to files") {
  for (const std::string& page : pages()) {
    const std::string text = read_source(page);
    for (size_t at = text.find("]("); at != text.npos; at = text.find("](", at + 1)) {
      const std::string target = text.substr(at + 2, text.find_first_of(")#", at) - at - 2);
      if (contains(target, ":") || contains(target, " ")) continue;
      CHECK_MESSAGE(fs::exists(fs::path(source_path(page)).parent_path() / target), page, " links to ",
                    target);
    }
  }
}

}  // namespace warpsmith::test
