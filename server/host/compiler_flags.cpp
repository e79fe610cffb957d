#include "server/host/compiler_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "server/host/system.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_options_files = 64;

enum class Kind {
  unused,        // a switch that does not change the device code
  unused_value,  // the same, with a value
  plain,         // a harmless switch
  word,          // its value is a number or a keyword
  ptxas_word,    // the same, and ptxas knows it too
  macro,
  folder,
  header,
  chips,
  options_file,
  host_flags,
  ptxas_flags,
  program,
};

struct Option {
  Kind kind;
  std::string_view names;
};

// A flag that is in none of these tables may do anything.
constexpr std::array nvcc_options{
    Option{Kind::unused,
           "-c --compile -cubin --cubin -ptx --ptx -fatbin --fatbin -dw --device-w -M -MM -MD -MMD -MP "
           "--generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile -g --debug "
           "-lineinfo --generate-line-info -keep --keep -save-temps --save-temps -objtemp -v --verbose "
           "-res-usage --resource-usage -shared --shared -dlto --dlink-time-opt -src-in-ptx --source-in-ptx "
           "-forward-unknown-to-host-linker --forward-unknown-to-host-linker -no-compress --no-compress"},
    Option{Kind::unused_value,
           "-o --output-file -odir --output-directory -MF --dependency-output -MT --dependency-target-name "
           "-x --x -t --threads -l --library -L --library-path -Xlinker --linker-options -Xnvlink "
           "--nvlink-options -Xarchive --archive-options -Xfatbin -keep-dir --keep-dir -cudart --cudart "
           "-Werror --Werror -diag-error --diag-error -diag-warn --diag-warn -diag-suppress --diag-suppress "
           "-compress-mode --compress-mode"},
    Option{Kind::plain,
           "-G --device-debug -dc --device-c -use_fast_math --use_fast_math -expt-relaxed-constexpr "
           "--expt-relaxed-constexpr -extended-lambda --extended-lambda -expt-extended-lambda "
           "--expt-extended-lambda -extra-device-vectorization --extra-device-vectorization -restrict "
           "--restrict -w --disable-warnings -m64 --m64 -noeh --no-exceptions -ewp "
           "--extensible-whole-program -allow-unsupported-compiler --allow-unsupported-compiler "
           "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler -forward-unknown-opts "
           "--forward-unknown-opts -keep-device-functions --keep-device-functions"},
    Option{Kind::word,
           "-std --std -O --optimize -Ofc --Ofast-compile -dopt --dopt -rdc --relocatable-device-code -ftz "
           "--ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -default-stream --default-stream "
           "-ftemplate-depth --ftemplate-depth -ftemplate-backtrace-limit --ftemplate-backtrace-limit "
           "-split-compile --split-compile -static-global-template-stub --static-global-template-stub "
           "-device-entity-has-hidden-visibility --device-entity-has-hidden-visibility"},
    Option{Kind::ptxas_word, "-maxrregcount --maxrregcount -fmad --fmad"},
    Option{Kind::macro, "-D --define-macro -U --undefine-macro"},
    Option{Kind::folder, "-I --include-path -isystem --system-include"},
    Option{Kind::header, "-include --pre-include"},
    Option{Kind::chips,
           "-arch --gpu-architecture -code --gpu-code -gencode --generate-code --cuda-gpu-arch "
           "--offload-arch"},
    Option{Kind::options_file, "-optf --options-file"},
    Option{Kind::host_flags, "-Xcompiler --compiler-options"},
    Option{Kind::ptxas_flags, "-Xptxas --ptxas-options"},
    Option{Kind::program, "-ccbin --compiler-bindir"},
};
constexpr std::string_view harmless_for_ptxas =
    "-O0 -O1 -O2 -O3 --opt-level -dlcm --def-load-cache -dscm --def-store-cache -flcm --force-load-cache "
    "-fscm --force-store-cache -maxrregcount --maxrregcount -minnctapersm --minnctapersm -maxntid --maxntid "
    "-fmad --fmad -regUsageLevel --register-usage-level -allow-expensive-optimizations "
    "--allow-expensive-optimizations -disable-optimizer-consts --disable-optimizer-constants -w "
    "--disable-warnings -v --verbose -warn-spills --warn-on-spills -warn-lmem-usage "
    "--warn-on-local-memory-usage -warn-double-usage --warn-on-double-precision-use";
// The host compiler only preprocesses, so its flags count through the macros that they define.
constexpr std::string_view harmless_for_host =
    "-fPIC -fpic -fPIE -fpie -fopenmp -pthread -fexceptions -fno-exceptions -frtti -fno-rtti -ffast-math "
    "-fno-math-errno -fno-trapping-math -fvisibility -fvisibility-inlines-hidden -fno-strict-aliasing "
    "-fno-omit-frame-pointer -ffunction-sections -fdata-sections -funroll-loops -fstack-protector "
    "-fstack-protector-strong -fdiagnostics-color -fpermissive -pedantic -pipe -rdynamic";
constexpr std::array harmless_starts_for_host{"-m", "-O", "-g", "-D", "-U", "-I"};
constexpr std::string_view input_extensions = ".cu .ptx .c .cc .cpp .cxx .o .obj .a .so";

bool is_listed(std::string_view list, std::string_view name) {
  return !name.empty() && std::ranges::count(split(list, ' '), name) != 0;
}

std::string_view name_of(std::string_view flag) { return flag.substr(0, flag.find('=')); }

// nvcc hands some values to a shell as they are.
bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_+-=.,:/").find(c) != std::string_view::npos;
  });
}

// It puts macros and paths in double quotes. The host compiler reads "@FILE" as more flags.
bool is_safe_in_quotes(std::string_view text) {
  return text.find_first_of(shell_specials) == std::string_view::npos &&
         text.find('\n') == std::string_view::npos && !text.starts_with('@') &&
         text.find(",@") == std::string_view::npos;
}

// -Wp, -Wa and -Wl hand flags on to other programs.
bool is_warning(std::string_view flag) { return flag.starts_with("-W") && flag.find(',') == flag.npos; }

bool is_harmless_for_host(std::string_view flag) {
  const auto starts = [&](const char* start) { return flag.starts_with(start) && flag != start; };
  return is_plain(flag) && (is_listed(harmless_for_host, name_of(flag)) || flag == "-g" ||
                            std::ranges::any_of(harmless_starts_for_host, starts));
}

// Of -Xcompiler and -Xptxas, where commas and blanks both separate.
std::vector<std::string> nested_flags(std::string value) {
  std::ranges::replace(value, ',', ' ');
  return split_command(value);
}

class FlagReader {
 public:
  FlagReader(std::vector<std::string> words, const std::string& folder,
             const std::function<std::string(const std::string&)>& read_options)
      : pending_(std::move(words)), folder_(folder), read_options_(read_options) {
    std::ranges::reverse(pending_);
  }

  CompilerFlags read() {
    while (!pending_.empty()) read_flag(take());
    return std::move(result_);
  }

 private:
  std::string take() {
    std::string word = std::move(pending_.back());
    pending_.pop_back();
    return word;
  }

  std::string take_value(const std::string& flag) {
    if (pending_.empty()) throw Error(flag + " lacks its value");
    return take();
  }

  std::string absolute(std::string_view path) const {
    return (folder_ / path).lexically_normal().generic_string();
  }
  void add(std::vector<std::string> words, bool harmless, std::vector<std::string> ptxas = {}) {
    result_.flags.push_back({std::move(words), harmless, std::move(ptxas)});
  }

  static const Option* find_option(std::string_view name) {
    const auto* const found =
        std::ranges::find_if(nvcc_options, [&](const Option& own) { return is_listed(own.names, name); });
    return found == nvcc_options.end() ? nullptr : found;
  }

  void read_flag(const std::string& word) {
    if (word.starts_with('@')) return read_options_file(word.substr(1));
    const std::string name(name_of(word));
    if (const Option* option = find_option(name)) {
      if (option->kind == Kind::unused) return;
      if (option->kind == Kind::plain) return add({name}, true);
      return read_value(option->kind, name, name == word ? take_value(word) : word.substr(name.size() + 1));
    }
    for (const std::string joined : {"-D", "-U", "-I", "-O", "-L", "-l", "-isystem"}) {
      if (word.starts_with(joined))
        return read_value(find_option(joined)->kind, joined, word.substr(joined.size()));
    }
    const bool is_input =
        !word.starts_with('-') && is_listed(input_extensions, fs::path(word).extension().string());
    if (is_input || word.empty() || is_warning(word)) return;
    if (is_harmless_for_host(word)) return add({"-Xcompiler", word}, true);
    if (word == "-Xcudafe") {
      std::string value = take_value(word);
      const bool only_warns = value.starts_with("--diag_") || value == "--display_error_number";
      if (!only_warns) add({word, std::move(value)}, false);
      return;
    }
    add({word}, false);
  }

  void read_value(Kind kind, const std::string& name, const std::string& value) {
    switch (kind) {
      case Kind::word:
      case Kind::ptxas_word: {
        // The host compiler's -Os and -Og mean nothing to nvcc, and CMake writes gnu++17 for clang.
        if (name == "-O" && value.find_first_not_of("0123456789") != std::string::npos) return;
        const bool is_gnu = name == "-std" && value.starts_with("gnu");
        const std::string flag = name + '=' + (is_gnu ? 'c' + value.substr(3) : value);
        return add({flag}, is_plain(value),
                   kind == Kind::ptxas_word ? std::vector{flag} : std::vector<std::string>());
      }
      case Kind::macro:
        return add({name, value}, is_safe_in_quotes(value));
      case Kind::folder:
      case Kind::header:
        for (const std::string_view written : split(value, ',')) add_path(kind, name, written);
        return;
      case Kind::chips:
        return read_chips(value);
      case Kind::options_file: {
        // The last is read first, since each goes before what is pending.
        const std::vector<std::string_view> files = split(value, ',');
        std::for_each(files.rbegin(), files.rend(), [&](std::string_view file) { read_options_file(file); });
        return;
      }
      case Kind::host_flags:
        return read_host_flags(nested_flags(value));
      case Kind::ptxas_flags:
        return read_ptxas_flags(nested_flags(value));
      case Kind::program:
        return add({name, folder_part(value).empty() ? value : absolute(value)}, false);
      default:
        return;
    }
  }

  void add_path(Kind kind, const std::string& name, std::string_view written) {
    std::error_code missing;
    std::string path = absolute(written);
    // A header that is not in the folder is sought on the include path.
    if (kind == Kind::header && !fs::exists(path, missing)) path = written;
    add({name, path}, is_safe_in_quotes(path) && path.find_first_of("\",") == std::string::npos);
  }

  // "sm_90", or "arch=compute_80,code=[sm_80,sm_86,compute_80]". Real chips count before virtual ones.
  void read_chips(std::string value) {
    std::ranges::replace_if(value, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
    for (const std::string_view prefix : {"sm_", "compute_"}) {
      const size_t before = result_.archs.size();
      for (const std::string_view word : split(value, ' ')) {
        if (!word.starts_with(prefix)) continue;
        if (const auto arch = parse_arch(word.substr(prefix.size()))) result_.archs.push_back(*arch);
      }
      if (result_.archs.size() != before) return;
    }
  }

  void read_options_file(std::string_view path) {
    if (++options_files_ > max_options_files)
      throw Error(
          fmt::format("there are more than {} options files; does one name itself?", max_options_files));
    const std::vector<std::string> words = split_command(read_options_(absolute(path)));
    pending_.insert(pending_.end(), words.rbegin(), words.rend());
  }

  void read_host_flags(const std::vector<std::string>& flags) {
    for (const std::string& flag : flags) {
      if (flag.starts_with("-I") && flag != "-I") {
        add_path(Kind::folder, "-I", std::string_view(flag).substr(2));
      } else if (!is_warning(flag) && !flag.empty()) {
        add({"-Xcompiler", flag}, is_harmless_for_host(flag));
      }
    }
  }

  void read_ptxas_flags(const std::vector<std::string>& flags) {
    for (size_t at = 0; at < flags.size(); ++at) {
      std::string flag = flags[at];
      if (at + 1 < flags.size() && !flags[at + 1].starts_with('-')) flag += '=' + flags[++at];
      if (flag == "-Werror" || flag == "--warning-as-error") continue;
      add({"-Xptxas", flag}, is_plain(flag) && is_listed(harmless_for_ptxas, name_of(flag)), {flag});
    }
  }

  std::vector<std::string> pending_;  // the next is last
  fs::path folder_;
  const std::function<std::string(const std::string&)>& read_options_;
  size_t options_files_ = 0;
  CompilerFlags result_;
};

}  // namespace

std::vector<std::string> split_command(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    // On Windows a backslash is mostly part of a path, and so is a ' within a word.
    const bool escapes =
        c == '\\' && at + 1 < text.size() &&
        (on_windows ? text[at + 1] == '"'
                    : quote == 0 || (quote == '"' && text.substr(at + 1, 1).find_first_of("\"\\$`") == 0));
    const bool is_apostrophe = on_windows && !words.back().empty() && !words.back().ends_with('=');
    if (escapes) {
      words.back() += text[++at];
    } else if (quote == 0 ? c == '"' || (c == '\'' && !is_apostrophe) : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw Error(fmt::format("a {} is not closed", quote));
  return words;
}

CompilerFlags read_compiler_flags(std::vector<std::string> words, const std::string& folder,
                                  const std::function<std::string(const std::string&)>& read_options) {
  return FlagReader(std::move(words), folder, read_options).read();
}

}  // namespace warpsmith
