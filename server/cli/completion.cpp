#include "server/cli/completion.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/isa/arch.hpp"
#include "core/machine/gpu.hpp"

namespace warpsmith {
namespace {

std::string arch_words() {
  std::string words;
  for (const Arch arch : all_archs()) words += (words.empty() ? "" : " ") + arch.name();
  return words;
}

std::string gpu_words() {
  std::string words;
  for (const Gpu& gpu : all_gpus()) words.append(words.empty() ? "" : " ").append(gpu.name);
  return words;
}

std::string command_words(const std::vector<CommandWords>& commands) {
  std::string words = "--help --version";
  for (const CommandWords& command : commands) words += ' ' + command.name;
  return words;
}

// bash and zsh share the syntax of `case`.
std::string option_cases(const std::vector<CommandWords>& commands) {
  std::string cases;
  for (const CommandWords& command : commands) {
    cases += fmt::format("      {}) offers='{}' ;;\n", command.name, fmt::join(command.options, " "));
  }
  return cases;
}

constexpr std::string_view bash_script = R"sh(_warpsmith() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} offers=
  if [ "$COMP_CWORD" -eq 1 ]; then
    offers='{}'
  elif [ "${{COMP_WORDS[COMP_CWORD - 1]}}" = --arch ]; then
    offers='{}'
  elif [ "${{COMP_WORDS[COMP_CWORD - 1]}}" = --gpu ]; then
    offers='{}'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$word")
}}
complete -o default -F _warpsmith warpsmith
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef warpsmith
_warpsmith() {{
  local offers=
  if (( CURRENT == 2 )); then
    offers='{}'
  elif [[ $words[CURRENT-1] == --arch ]]; then
    offers='{}'
  elif [[ $words[CURRENT-1] == --gpu ]]; then
    offers='{}'
  elif [[ $PREFIX == -* ]]; then
    case $words[2] in
{}    esac
  fi
  if [[ -n $offers ]]; then compadd -- ${{=offers}}; else _files; fi
}}
if [[ $funcstack[1] == _warpsmith ]]; then _warpsmith; else compdef _warpsmith warpsmith; fi
)sh";

std::string fish_script(const std::vector<CommandWords>& commands) {
  std::string script;
  for (const CommandWords& command : commands) {
    script += fmt::format("complete -c warpsmith -f -n __fish_use_subcommand -a {} -d \"{}\"\n", command.name,
                          command.summary);
    for (const std::string& option : command.options) {
      const std::string values = option == "--arch" ? arch_words() : option == "--gpu" ? gpu_words() : "";
      const bool is_long = option.starts_with("--");
      script += fmt::format("complete -c warpsmith -n '__fish_seen_subcommand_from {}' -{} {}{}\n",
                            command.name, is_long ? 'l' : 's', option.substr(is_long ? 2 : 1),
                            values.empty() ? "" : fmt::format(" -x -a '{}'", values));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<CommandWords>& commands) {
  if (shell == "fish") return fish_script(commands);
  return fmt::format(fmt::runtime(shell == "zsh" ? zsh_script : bash_script), command_words(commands),
                     arch_words(), gpu_words(), option_cases(commands));
}

}  // namespace warpsmith
