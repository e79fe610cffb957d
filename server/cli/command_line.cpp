// The only file that includes CLI11, which is slow to compile.
#include "server/cli/command_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cerrno>
#include <cstring>
// A macro of Windows's headers, which those include.
#undef pascal

#include "core/base/strings.hpp"
#include "server/cli/assemble.hpp"
#include "server/cli/check.hpp"
#include "server/cli/completion.hpp"
#include "server/cli/diff.hpp"
#include "server/cli/extract.hpp"
#include "server/cli/forms.hpp"
#include "server/cli/list.hpp"
#include "server/cli/maxas.hpp"
#include "server/cli/optimize.hpp"
#include "server/cli/pre.hpp"
#include "server/cli/render.hpp"
#include "server/cli/report.hpp"
#include "server/cli/rewrite.hpp"
#include "server/cli/run.hpp"
#include "server/cli/test.hpp"
#include "server/lsp/serve.hpp"

namespace warpsmith {
namespace {

using Words = std::vector<std::string>;

// One subcommand, described line by line. With no `app`, the description is dropped.
class Command {
 public:
  explicit Command(CLI::App* app) : app_(app) {}

  template <class Value>
  Command& input(const char* name, Value& value, const char* help, bool required = true) {
    if (app_ != nullptr) app_->add_option(name, value, help)->required(required)->type_name("");
    return *this;
  }
  // It takes one value each time that it is given.
  template <class Value>
  Command& option(const char* names, const char* placeholder, Value& value, const char* help) {
    if (app_ != nullptr)
      app_->add_option(names, value, help)->type_name(placeholder)->allow_extra_args(false);
    return *this;
  }
  Command& choice(const char* names, std::string& value, const Words& words, const char* help) {
    if (app_ == nullptr) return *this;
    CLI::Option* added =
        app_->add_option(names, value, help)->type_name(fmt::format("{}", fmt::join(words, "|")));
    added->required(added->get_positional())->check([words](const std::string& word) {
      return std::ranges::find(words, word) != words.end() ? "" : "must be " + join_words(words, "or");
    });
    return *this;
  }
  Command& flag(const char* names, bool& value, const char* help) {
    if (app_ != nullptr) app_->add_flag(names, value, help);
    return *this;
  }

  Command& output(std::string& path, const char* help) { return option("-o,--output", "FILE", path, help); }
  Command& needed_output(std::string& path) {
    if (app_ != nullptr)
      app_->add_option("-o,--output", path, "The file to write")->type_name("FILE")->required();
    return *this;
  }
  Command& kernel(std::string& name) {
    return option("-k,--kernel", "KERNEL", name,
                  "The kernel: its name, demangled or not, or a unique part of it");
  }
  Command& arch(std::string& name) {
    return option("--arch", "ARCH", name, "The architecture, sm_50 to sm_121, or AMD's gfx900 to gfx1201");
  }
  Command& source(SourceArguments& arguments) {
    return arch(arguments.arch)
        .option("-D,--define", "NAME=VALUE", arguments.defines,
                "Set a variable for the source's Perl, or a macro for nvcc")
        .flag("--noreuse", arguments.noreuse, "Keep the written reuse flags, and add none")
        .flag("--no-bank-allocation", arguments.no_bank_allocation,
              "Place named registers without regard to banks");
  }
  Command& compiler(CompilerArguments& arguments) {
    return option("--compiler", "PROGRAM", arguments.program, "The nvcc or ptxas to run (default: from PATH)")
        .option("-X,--compiler-option", "ARGUMENT", arguments.options, "Pass one argument to the compiler")
        .flag("--trust", arguments.trust, "Let the project's compiler flags name programs");
  }
  // For the subcommands that read any kind of file, and forecast its launch.
  Command& any_input(InputOptions& input) {
    return kernel(input.kernel)
        .option("--gpu", "NAME", input.launch.gpu,
                "The GPU, such as h100 (default: the usual one for the code)")
        .option("--grid", "X[,Y[,Z]]", input.launch.grid, "Blocks (default: the project file's, or assumed)")
        .option("--block", "X[,Y[,Z]]", input.launch.block, "Threads in a block (default: likewise)")
        .option("--shared", "BYTES", input.launch.shared, "Dynamic shared memory")
        .source(input.source)
        .compiler(input.compiler);
  }
  Command& launch(LaunchOptions& options) {
    return option("--grid", "X[,Y[,Z]]", options.grid, "Blocks (default: 1, or one cluster)")
        .option("--block", "X[,Y[,Z]]", options.block,
                "Threads in a block (default: what the kernel requires, or 32)")
        .option("--cluster", "X[,Y[,Z]]", options.cluster,
                "Blocks in a cluster (default: what the kernel requires)")
        .flag("--cooperative", options.cooperative, "Let the whole grid synchronise")
        .option("--shared", "BYTES", options.shared, "Dynamic shared memory")
        .option("--seed", "N", options.seed, "Of the random buffers (default: 1)")
        .option("--tolerance", "X", options.tolerance,
                "The relative difference allowed between floats (default: 0)")
        .option("--timeout", "SECONDS", options.timeout, "For one launch (default: 10)")
        .option("--device", "N", options.device, "The GPU (default: 0)");
  }
  Command& force(SourceArguments& arguments) {
    return flag("--force", arguments.force, "Go on despite hazard errors");
  }

 private:
  CLI::App* app_;
};

// From version 2.5, CLI11's own layout has no "Usage:", and takes the indentation from our examples.
class HelpLayout : public CLI::Formatter {
 public:
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    const std::string usage = make_usage(app, name);
    return fmt::format("{}\nUsage: {}\n{}{}{}\n{}\n", app->get_description(),
                       trim(usage.substr(usage.find(name))), make_positionals(app), make_groups(app, mode),
                       make_subcommands(app, mode), app->get_footer());
  }
};

class CommandLine {
 public:
  CommandLine() {
    app_.formatter(std::make_shared<HelpLayout>());
    app_.set_version_flag("--version", "warpsmith " WARPSMITH_VERSION, "Print the version and exit");
    app_.allow_windows_style_options(false);
    app_.require_subcommand(0, 1);
    app_.footer(
        "`warpsmith SUBCOMMAND --help` gives options and examples. The file `-` is standard input or "
        "output.\n"
        "maxas's command lines work too, as in `warpsmith -i kernel.sass kernel.cubin`.\n"
        "Exit status: 0 done, 1 the input has errors or is refused, 2 wrong usage.");
  }

  int run(Words arguments) {
    // Setting up all subcommands would take a quarter of a short run.
    if (!arguments.empty() && arguments[0] != "completion") add_commands(arguments[0]);
    if (actions_.empty()) add_commands({});
    if (arguments.empty()) {
      std::fputs(app_.help().c_str(), stderr);
      return 2;
    }
    check_name(arguments[0]);
    std::ranges::reverse(arguments);
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what());
    }
    if (app_.get_subcommands().empty()) throw UsageError("a subcommand is required");
    return actions_.at(app_.get_subcommands()[0]->get_name())();
  }

  std::string help_command() const {
    const auto chosen = app_.get_subcommands();
    return fmt::format("warpsmith {}--help", chosen.empty() ? "" : chosen[0]->get_name() + ' ');
  }

 private:
  // The one of that name, or all.
  void add_commands(std::optional<std::string> only) {
    only_ = std::move(only);
    add_binary_commands();
    add_source_commands();
    add_study_commands();
    add_tool_commands();
  }

  Command add(const char* name, const char* summary, std::initializer_list<const char*> examples,
              std::function<int()> action) {
    if (only_ && *only_ != name) return Command(nullptr);
    CLI::App* command = app_.add_subcommand(name, summary);
    command->footer(fmt::format("Examples:\n  warpsmith {}",
                                fmt::join(examples.begin(), examples.end(), "\n  warpsmith ")));
    actions_.emplace(name, std::move(action));
    return Command(command);
  }

  void check_name(const std::string& name) const {
    if (name.starts_with('-') || actions_.contains(name)) return;
    std::vector<std::string_view> names;
    names.reserve(actions_.size());
    for (const auto& [known, action] : actions_) names.push_back(known);
    const std::string_view likely = closest_word(name, names);
    throw UsageError(fmt::format("there is no subcommand '{}'{}", name,
                                 likely.empty() ? "" : fmt::format("; did you mean '{}'?", likely)));
  }

  void add_binary_commands() {
    add("list", "List the images and kernels of a binary",
        {"list kernels.cubin", "list libkernels.so --arch sm_90 --json"}, [this] { return run_list(list_); })
        .input("BINARY", list_.file, "A cubin, a fatbin, or a host object, library or executable")
        .arch(list_.arch)
        .flag("--json", list_.json, "Print JSON");
    add("extract", "Write a binary's kernels as source",
        {"extract kernels.cubin -o kernels.sass", "extract app -k saxpy --arch sm_90 --names",
         "extract saxpy.cu --arch sm_90 --source --compiler-option=-O3"},
        [this] { return run_extract(extract_); })
        .input("FILE", extract_.file, "A binary, or a .cu, .ptx, .cl or .hip file to compile first")
        .output(extract_.output, "The source (default: standard output)")
        .kernel(extract_.kernel)
        .arch(extract_.arch)
        .option("--image", "N", extract_.image, "The image, as `list` numbers them")
        .flag("--plain", extract_.plain, "Spell operands as nvdisasm does, with no names for parameters")
        .flag("--names", extract_.names, "Name each value, and leave registers and control codes open")
        .flag("--source", extract_.source, "Quote the source lines above their instructions")
        .compiler(extract_.compiler);
  }

  void add_source_commands() {
    add("check", "Report hazards, encoding errors and lost cycles",
        {"check kernel.sass", "check libkernels.so --arch sm_90 --level error", "check dump.sass --json",
         "check kernel.s --arch gfx900", "check src/*.cu --arch sm_90 --fail-on-warning"},
        [this] { return run_check(check_); })
        .input("FILE", check_.words,
               "Sources, listings, binaries, or .cu and .ptx files with the arguments of a launch")
        .choice("--level", check_.level, {"error", "warning", "hint"}, "The least severe findings to show")
        .flag("--fail-on-warning", check_.fail_on_warning, "Exit with 1 after a warning too")
        .flag("--json", check_.json, "Print one JSON array")
        .any_input(check_.input);
    add("assemble", "Make a cubin from a source alone",
        {"assemble kernel.sass", "assemble gemm.sass --arch sm_90 -D tile=128 -o gemm128.cubin"},
        [this] { return run_assemble(assemble_); })
        .input("SOURCE", assemble_.file, "A source or a listing")
        .output(assemble_.output, "The cubin (default: the source's name with .cubin)")
        .source(assemble_.source)
        .force(assemble_.source)
        .flag("--json", assemble_.source.json, "Print the diagnostics as JSON too");
    add("insert", "Put a source's kernels into a binary",
        {"insert kernel.sass kernel.cubin", "insert kernel.sass app -k saxpy -o app.edited"},
        [this] { return run_insert(insert_); })
        .input("SOURCE", insert_.file, "A source or a listing")
        .input("BINARY", insert_.binary, "A cubin, fatbin or host file (default: that of warpsmith.json)",
               false)
        .output(insert_.output, "The edited binary (default: BINARY itself)")
        .kernel(insert_.kernel)
        .source(insert_.source)
        .force(insert_.source)
        .flag("--json", insert_.source.json, "Print the diagnostics as JSON too")
        .option("--allow", "CODE", insert_.allowed, "Do not report warnings with this code")
        .flag("--no-warnings", insert_.no_warnings, "Report errors only");
    add("pre", "Print a source with its macros expanded and its code scheduled",
        {"pre gemm.sass -D tile=128", "pre gemm.sass --debug -o expanded.sass"},
        [this] { return run_pre(pre_); })
        .input("SOURCE", pre_.input, "A source or a listing")
        .output(pre_.output, "The expanded source (default: standard output)")
        .source(pre_.source)
        .flag("--debug", pre_.debug, "Explain the scheduler's choices in comments");
    add("fix", "Repair hazards by changing control codes, or by adding AMD's waits",
        {"fix kernel.sass", "fix kernel.sass -o fixed.sass"}, [this] { return run_fix(fix_); })
        .input("SOURCE", fix_.file, "A source or a listing")
        .output(fix_.output, "The repaired source (default: SOURCE itself)")
        .source(fix_.source);
    add("fmt", "Format sources; the assembled bytes stay the same", {"fmt kernel.sass", "fmt --check *.sass"},
        [this] { return run_fmt(format_); })
        .input("SOURCE", format_.files, "Sources")
        .output(format_.output, "The formatted source (default: SOURCE itself)")
        .flag("--check", format_.check, "Write nothing, and fail if a file would change");
  }

  void add_study_commands() {
    add("test", "Encode every instruction from its text, and compare the bits",
        {"test kernel.cubin", "test dump.sass --reg"}, [this] { return run_test(test_); })
        .input("FILE", test_.input, "A binary, or a listing with hex words")
        .arch(test_.arch)
        .flag("--reg", test_.reg, "Also list register bank conflicts")
        .flag("--all", test_.all, "Also list the instructions that pass");
    add("diff", "Compare two builds of a kernel, ignoring addresses",
        {"diff old.cubin new.cubin", "diff kernel.cubin kernel.sass --ignore-registers",
         "diff old/libkernels.so libkernels.so --summary --fail-on-regression"},
        [this] { return run_diff(diff_); })
        .input("BEFORE", diff_.before, "A binary, a source, a listing, or a .cu or .ptx file")
        .input("AFTER", diff_.after, "Another")
        .input("ARGUMENT", diff_.arguments, "The kernel's arguments as for `run`, to compare times", false)
        .flag("--ignore-registers", diff_.ignore_registers, "Ignore register numbers")
        .flag("--ignore-control", diff_.ignore_control, "Ignore control codes")
        .flag("--summary", diff_.summary, "Print the figures that changed, not the code")
        .flag("--json", diff_.json, "Print JSON")
        .flag("--exit-code", diff_.exit_code, "Fail if they differ")
        .flag("--fail-on-regression", diff_.fail_on_regression, "Fail only if a kernel got worse")
        .option("--tolerance", "PERCENT", diff_.tolerance,
                "By how much an estimate may get worse (default: 5)")
        .option("-U,--context", "N", diff_.context, "Lines of context (default: 3)")
        .any_input(diff_.input);
    add("report", "Say what limits a kernel and what to change, as text, JSON or HTML",
        {"report transpose.cu --gpu h100 --text",
         "report kernels.cubin -k gemm --profile gemm.ncu-rep -o gemm.html",
         "report add.cubin --json --grid 4096 --block 256 f32x1048576 f32x1048576 u32=1048576"},
        [this] { return run_report(report_); })
        .input("FILE", report_.words,
               "Binaries, sources, listings, .cu or .ptx files, and then the kernel's arguments as for `run`")
        .output(report_.output, "The report (default: standard output)")
        .flag("--text", report_.text, "Print text, not a page (the default on a terminal)")
        .flag("--json", report_.json, "Print JSON")
        .flag("--embed", report_.embed, "Put the text and the page into the JSON")
        .option("--profile", "FILE", report_.profile,
                "Add Nsight Compute's samples, from its CSV or .ncu-rep")
        .option("--ptx", "FILE", report_.input.ptx, "The PTX that the cubin was compiled from, for its lines")
        .any_input(report_.input);
    LaunchOptions& launch = run_.launch;
    add("run", "Launch a kernel on the GPU and time it",
        {"run vector_add.sass --grid 4 --block 256 f32x1024=random f32x1024=seq f32x1024 u32=1024",
         "run edited.sass --against kernel.cubin --block 128 f32x128=random"},
        [this] { return run_run(run_); })
        .input("FILE", run_.file, "A source or a binary")
        .input("ARGUMENT", launch.arguments,
               "For each parameter a scalar, as u32=1024, a buffer, as "
               "f32x1024[=zero|seq|random|VALUE|@FILE], or a tensor map, as f16x1024x512:box128x64[=...]",
               false)
        .kernel(run_.kernel)
        .option("--against", "FILE", run_.against, "Compare outputs and time with this source or binary")
        .launch(launch)
        .option("--repeat", "N", launch.repeat, "Timed launches (default: 20)")
        .option("--print", "N", launch.print, "Values to show of each changed buffer (default: 8)")
        .option("--save", "PARAMETER=FILE", launch.saves, "Write a buffer to a file")
        .source(run_.source)
        .force(run_.source);
    add("optimize", "Rewrite a binary's kernels to run faster, with the same results",
        {"optimize kernels.cubin -o faster.cubin",
         "optimize kernels.cubin -k scale -o faster.cubin --grid 4096 --block 256 f32x1048576=random"},
        [this] { return run_optimize(optimize_); })
        .input("BINARY", optimize_.file, "A cubin, fatbin, library or program")
        .input("ARGUMENT", optimize_.launch.arguments,
               "As for run. With a launch, candidates are timed on the GPU", false)
        .needed_output(optimize_.output)
        .kernel(optimize_.kernel)
        .arch(optimize_.arch)
        .launch(optimize_.launch)
        .option("--seconds", "SECONDS", optimize_.seconds, "The most time to spend on timing (default: 30)")
        .flag("--verbose", optimize_.verbose, "List every candidate that was timed");
  }

  void add_tool_commands() {
    add("forms", "List an instruction's forms, with what its operands and modifiers mean",
        {"forms HGMMA", "forms SYNCS.ARRIVE", "forms LDG.E.128 --arch sm_80", "forms --arch sm_100"},
        [this] { return run_forms(forms_); })
        .input("OPCODE", forms_.opcode,
               "A mnemonic, perhaps with some modifiers (default: list the mnemonics)", false)
        .arch(forms_.arch);
    add("lsp", "Serve an editor on standard input and output", {"lsp", "lsp --trust"},
        [this] { return serve_lsp(trust_, client_process_); })
        .flag("--trust", trust_, "Run Perl and compilers whatever the editor says")
        .option("--clientProcessId", "PID", client_process_, "Exit once this process has ended")
        .flag("--stdio", stdio_, "Accepted for editors that pass it");
    add("completion", "Print a completion script for a shell",
        {"completion bash > ~/.local/share/bash-completion/completions/warpsmith",
         "completion fish > ~/.config/fish/completions/warpsmith.fish"},
        [this] { return print_completion(); })
        .choice("SHELL", shell_, {"bash", "zsh", "fish"}, "The shell");
  }

  int print_completion() const {
    std::vector<CommandWords> commands;
    for (const CLI::App* command : app_.get_subcommands([](const CLI::App*) { return true; })) {
      CommandWords& words =
          commands.emplace_back(CommandWords{command->get_name(), command->get_description()});
      for (const CLI::Option* option : command->get_options()) {
        for (const std::string& name : option->get_snames()) words.options.push_back("-" + name);
        for (const std::string& name : option->get_lnames()) words.options.push_back("--" + name);
      }
    }
    std::fputs(completion_script(shell_, commands).c_str(), stdout);
    return 0;
  }

  CLI::App app_{"warpsmith: a checker, assembler and language server for NVIDIA SASS", "warpsmith"};
  std::optional<std::string> only_;
  std::map<std::string, std::function<int()>> actions_;
  ListOptions list_;
  ExtractArguments extract_;
  CheckOptions check_;
  AssembleOptions assemble_;
  InsertOptions insert_;
  PreOptions pre_;
  FixOptions fix_;
  FormatOptions format_;
  TestOptions test_;
  DiffOptions diff_;
  ReportOptions report_;
  RunOptions run_;
  OptimizeOptions optimize_;
  FormsOptions forms_;
  bool trust_ = false;
  bool stdio_ = false;
  int client_process_ = 0;
  std::string shell_;
};

int fail(std::string_view message, int status) {
  std::string text;
  render_refusal(text, {}, message, message_style());
  std::fputs(text.c_str(), stderr);
  return status;
}

}  // namespace

int run_command_line(std::vector<std::string> arguments) {
  CommandLine command_line;
  try {
    const int status = command_line.run(translate_maxas_arguments(std::move(arguments)));
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    return fail(fmt::format("cannot write to standard output: {}", std::strerror(errno)), 1);
  } catch (const UsageError& error) {
    return fail(fmt::format("{}\nSee `{}`.", error.what(), command_line.help_command()), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace warpsmith
