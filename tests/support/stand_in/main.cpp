// The programs that tests have warpsmith run, since Windows has no shell: stand_in ROLE PARAMETER ARGUMENT...
// A copy of it takes its role and parameter from the lines of a file beside it, PROGRAM.role.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>
#include <vector>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string read(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write(const fs::path& path, const std::string& text) { std::ofstream(path, std::ios::binary) << text; }

std::string line_of(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + word;
  return line + '\n';
}

std::string value_of(const Words& words, const std::string& option) {
  const auto found = std::ranges::find(words, option);
  return words.end() - found < 2 ? "" : found[1];
}

// For tests/fixtures/strided. The words MENDED and OOPS in a source choose the result.
int compile_strided(const std::string& folder, const Words& arguments) {
  fs::current_path(folder);
  std::ofstream("runs", std::ios::binary | std::ios::app) << line_of(arguments);
  if (const std::string rule = value_of(arguments, "-MF"); !rule.empty())
    write(rule, "k.o : " + folder + "/strided.cu \\\n    " + folder + "/macros.h\n");
  int status = 0;
  for (const char* name : {"strided.cu", "strided.cuh"}) {
    std::istringstream text(read(name));
    int number = 1;
    for (std::string line; std::getline(text, line); ++number) {
      if (line.find("OOPS") == std::string::npos) continue;
      std::cout << folder << '/' << name << '(' << number << "): error: expected a \";\"\n";
      status = 1;
    }
  }
  const bool mended = (read("strided.cu") + read("macros.h")).find("MENDED") != std::string::npos;
  if (status == 0) write(value_of(arguments, "-o"), read(mended ? "mended.cubin" : "slow.cubin"));
  return status;
}

// These leave their arguments in the file `arguments`.
int play_tool(const std::string& role, const std::string& parameter, const Words& arguments) {
  write("arguments", line_of(arguments));
  if (role == "make") {
    write(value_of(arguments, "-o"), read(parameter));
    return 0;
  }
  std::cout << (role == "show" ? read(parameter) : parameter + '\n');
  return role == "show" ? 0 : 1;
}

int play(const std::string& role, const std::string& parameter, const Words& arguments) {
  if (role == "strided") return compile_strided(parameter, arguments);
  if (role == "make" || role == "show" || role == "refuse") return play_tool(role, parameter, arguments);
  if (role == "exit") return std::stoi(parameter);
  if (role == "print") {
    for (const std::string& word : arguments) std::cout << word << parameter;
  } else if (role == "copy") {
    std::cout << std::cin.rdbuf();
  } else if (role == "repeat") {
    while (std::cout << parameter) {
    }
  } else if (role == "sleep") {
    std::this_thread::sleep_for(std::chrono::seconds(std::stoi(parameter)));
  } else {
    return 127;
  }
  return 0;
}

}  // namespace

int main(int count, char** given) try {
#ifdef _WIN32
  for (const int stream : {0, 1, 2}) _setmode(stream, _O_BINARY);
#endif
  std::ios::sync_with_stdio(false);
  Words words;
  std::ifstream role(given[0] + std::string(".role"), std::ios::binary);
  for (std::string line; std::getline(role, line);) words.push_back(line);
  words.insert(words.end(), given + 1, given + count);
  return words.size() < 2 ? 127 : play(words[0], words[1], {words.begin() + 2, words.end()});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 127;
}
