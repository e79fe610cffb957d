#include "server/cli/maxas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "server/cli/frame.hpp"
#include "server/host/binary_file.hpp"

namespace warpsmith {
namespace {

struct Mode {
  char letter = 0;
  std::string_view command;
  std::string_view options;  // their letters
  size_t inputs = 1;
  bool has_output = false;
  std::string_view usage;
};

constexpr std::array<Mode, 7> modes = {{
    {'l', "list", "", 1, false, "CUBIN"},
    {'e', "extract", "k", 1, true, "[-k KERNEL] CUBIN [OUT.sass]"},
    {'s', "pre", "", 1, true, "LISTING [OUT.sass]"},
    {'p', "pre", "Dd", 1, true, "[-Dname VALUE]... [-d] IN.sass [OUT.sass]"},
    {'i', "insert", "wknDf", 2, true,
     "[-w] [-k KERNEL] [-n] [-Dname VALUE]... [--force] IN.sass CUBIN [OUT.cubin]"},
    {'t', "test", "ra", 1, false, "[-r] [-a] CUBIN-or-LISTING"},
    {'v', "--version", "", 0, false, ""},
}};

// What follows one or two dashes; empty if the argument is no option.
std::string_view option_name(std::string_view argument) {
  return argument.starts_with('-') ? argument.substr(argument.starts_with("--") ? 2 : 1) : "";
}

// maxas looks at nothing but the first letter. `-D` with a name is a define, and any other `-d` is `--debug`.
char letter_of(std::string_view name) {
  return name.size() > 1 && name[0] == 'D' ? 'D' : static_cast<char>(std::tolower(name[0]));
}

std::string flag_for(char letter) {
  switch (letter) {
    case 'w':
      return "--no-warnings";
    case 'n':
      return "--noreuse";
    case 'f':
      return "--force";
    case 'd':
      return "--debug";
    case 'r':
      return "--reg";
    default:
      return "--all";
  }
}

std::string first_kernel(const std::string& path) {
  const BinaryFile binary(path);
  const std::vector<KernelPlace> places = binary.kernel_places(binary.cubins());
  return places.empty() ? "" : std::ranges::min(places, {}, &KernelPlace::name).name;
}

}  // namespace

std::vector<std::string> translate_maxas_arguments(std::vector<std::string> arguments) {
  const std::string_view mode_name = arguments.empty() ? "" : option_name(arguments[0]);
  const auto* mode = std::ranges::find(modes, mode_name.empty() ? 0 : letter_of(mode_name), &Mode::letter);
  if (mode == modes.end()) return arguments;
  const auto wrong = [&](std::string_view what) {
    return UsageError(
        fmt::format("{}; as in maxas, this reads: warpsmith -{} {}", what, mode->letter, mode->usage));
  };

  std::vector<std::string> ours{std::string(mode->command)};
  std::vector<std::string> files;
  for (size_t index = 1; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    const std::string_view name = option_name(argument);
    if (name.empty()) {
      files.push_back(argument);
      continue;
    }
    const char letter = letter_of(name);
    if (mode->options.find(letter) == std::string_view::npos) throw wrong("unknown option " + argument);
    if (letter != 'k' && letter != 'D') {
      ours.push_back(flag_for(letter));
    } else if (letter == 'D' && name.find('=') != std::string_view::npos) {
      ours.insert(ours.end(), {"-D", std::string(name.substr(1))});
    } else if (++index == arguments.size()) {
      throw wrong(argument + " needs a value");
    } else {
      ours.push_back({'-', letter});
      ours.push_back(letter == 'k' ? arguments[index]
                                   : fmt::format("{}={}", name.substr(1), arguments[index]));
    }
  }
  if (files.size() < mode->inputs) throw wrong("a file is missing");
  if (files.size() > mode->inputs + mode->has_output) throw wrong("there are too many files");
  if (mode->letter == 'e' && ours.size() == 1) ours.insert(ours.end(), {"-k", first_kernel(files[0])});
  if (files.size() > mode->inputs) files.insert(files.end() - 1, "-o");
  ours.insert(ours.end(), files.begin(), files.end());
  return ours;
}

}  // namespace warpsmith
