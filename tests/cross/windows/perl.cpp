// A perl.exe for Wine, since no package offers a real one: it has the host's Perl do the work. Wine starts a
// program of the host, but gives it no pipes and cannot wait for it, so all goes through files.
#include <fcntl.h>
#include <io.h>
#include <process.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <thread>

namespace fs = std::filesystem;

int main(int count, char** arguments) {
  if (count != 3) return 2;
  for (const int stream : {0, 1, 2}) _setmode(stream, _O_BINARY);
  const std::string on_host = HOST_FOLDER "/" + std::to_string(_getpid());
  const fs::path folder = "Z:" + on_host;
  fs::remove_all(folder);
  fs::create_directories(folder);
  std::ofstream(folder / "script", std::ios::binary) << arguments[2];
  std::ofstream(folder / "in", std::ios::binary) << std::cin.rdbuf();
  std::ofstream(folder / "run", std::ios::binary)
      << "cd \"${0%/*}\"; ulimit -t 10; /usr/bin/env -i PERL_HASH_SEED=0 /usr/bin/perl script <in >out "
         "2>errors; : >done\n";
  _spawnl(_P_NOWAIT, "Z:\\bin\\sh.", "sh", ('"' + on_host + "/run\"").c_str(), nullptr);
  while (!fs::exists(folder / "done")) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  const auto read = [&](const char* name) {
    std::ifstream file(folder / name, std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  std::cout << read("out");
  std::cerr << read("errors");
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}
