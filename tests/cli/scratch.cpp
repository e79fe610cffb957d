#include "tests/cli/scratch.hpp"

#include <filesystem>

namespace warpsmith::test {

std::map<std::string, std::string> Scratch::files() const {
  std::map<std::string, std::string> all;
  for (const auto& entry : std::filesystem::directory_iterator(path()))
    all[entry.path().filename().string()] = entry.is_regular_file() ? read_file(entry.path().string()) : "";
  return all;
}

ProcessResult Scratch::run(Words arguments) const {
  const auto [program, library] = program_with_mock_gpu();
  arguments.insert(arguments.begin(), program);
  Words environment = {library, "PATH=/usr/bin:/bin"};
  if (const char* trust = std::getenv("WARPSMITH_TRUST_PERL"))
    environment.push_back(std::string("WARPSMITH_TRUST_PERL=") + trust);
  ProcessOptions options;
  options.time_limit_ms = 60'000;
  options.environment = environment;
  options.folder = path();
  return run_process(arguments, options);
}

std::string Scratch::succeeds(const Words& arguments) const {
  ProcessResult result = run(arguments);
  INFO(arguments[0], " ", arguments[1], ": ", result.errors);
  REQUIRE(result.succeeded());
  return std::move(result.output);
}

void Scratch::refuses(const Words& arguments, std::string_view message) const {
  const auto before = files();
  const ProcessResult result = run(arguments);
  INFO(arguments[0], " ", arguments[1], " should say '", std::string(message), "': ", result.errors);
  CHECK(result.status == 1);
  CHECK(contains(result.errors, message));
  CHECK(bool(files() == before));
}

std::string fatbin_of(const std::vector<std::string>& cubins) {
  std::string entries;
  for (std::string cubin : cubins) {
    const Arch arch = *cubin_arch(cubin);
    cubin.resize(align_up(cubin.size(), 8));
    std::string header(64, '\0');
    store_number(header, 0, 2, 2);  // the kind
    store_number(header, 4, 4, header.size());
    store_number(header, 8, 8, cubin.size());
    store_number(header, 28, 4, arch.sm);
    store_number(header, 40, 8, arch.variant == 'a' ? 0x100000 : 0);
    entries += header + cubin;
  }
  std::string fatbin(fatbin_magic);
  append_number(fatbin, 8, entries.size());
  return fatbin + entries;
}

}  // namespace warpsmith::test
