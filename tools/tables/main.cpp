// warpsmith-tables: learns the instruction tables from nvdisasm, and tests them against it.
#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/isa/form_reader.hpp"
#include "core/isa/instruction_set.hpp"
#include "server/host/files.hpp"
#include "tools/tables/corpus.hpp"
#include "tools/tables/exceptions.hpp"
#include "tools/tables/judge.hpp"
#include "tools/tables/role_judge.hpp"
#include "tools/tables/role_rules.hpp"
#include "tools/tables/roles.hpp"
#include "tools/tables/table_writer.hpp"

namespace warpsmith::learn {
namespace {

constexpr std::string_view usage = R"(usage: warpsmith-tables COMMAND [OPTION]... [ARCH]...
Works on the named architectures, or on all.

  learn FOLDER   learns the table of each architecture's family into FOLDER
  amend FOLDER   does only the last steps of learning, on the tables in FOLDER
  fuzz           compares the compiled-in tables with nvdisasm on random words
  compare        does so on a sample of each package, which is a folder of a corpus
  roles          compares the registers read and written, on compiled and on random words

  --nvdisasm12 PROGRAM   nvdisasm 12.9, for sm_50 to sm_90
  --nvdisasm13 PROGRAM   nvdisasm 13, for sm_88 and from sm_100
  --corpus FOLDER        compiled code, as files named *.sm_NN.cubin; may be repeated
  --cache FOLDER         learn: keeps nvdisasm's answers for the next run
  --count N              words for each architecture (fuzz, roles) and package (compare)
  --seed N               of the random choices
  --record FOLDER        fuzz: writes a case of each form, for the tests
)";

struct Options {
  std::map<std::string, std::string> values;
  std::vector<std::string> corpora;
  std::vector<std::string> words;
  std::vector<Arch> archs;

  std::string get(const std::string& name, const std::string& otherwise = {}) const {
    return values.contains(name) ? values.at(name) : otherwise;
  }
  uint64_t seed(Arch arch) const { return std::stoul(get("--seed", "1")) * 1000 + arch.sm; }
  Nvdisasm nvdisasm(Arch arch) const {
    return {get(arch.sm == 88 || arch.sm >= 100 ? "--nvdisasm13" : "--nvdisasm12", "nvdisasm"), arch};
  }
};

Options parse_options(const std::vector<std::string>& arguments) {
  Options options;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with("--") && i + 1 < arguments.size()) {
      if (arguments[i] == "--corpus") options.corpora.push_back(arguments[i + 1]);
      options.values[arguments[i]] = arguments[i + 1];
      ++i;
    } else if (const std::optional<Arch> arch = parse_arch(arguments[i])) {
      options.archs.push_back(*arch);
    } else {
      options.words.push_back(arguments[i]);
    }
  }
  if (options.archs.empty()) options.archs.assign(all_archs().begin(), all_archs().end());
  return options;
}

// The steps that need nothing but the forms. The next chip inherits the forms as they were before.
std::list<LearnedForm> amended_forms(Oracle& oracle, Explorer& explorer) {
  std::list<LearnedForm> forms = with_exceptions(oracle, explorer);
  for (LearnedForm& known : forms) apply_role_rules(oracle.arch(), known.form);
  return forms;
}

// `ranked` holds the lines that already have their place in the table, which the writer goes by.
std::vector<LearnedForm> read_forms(Arch arch, std::string_view table, std::set<size_t>& ranked) {
  FormReader reader(arch);
  std::vector<LearnedForm> forms;
  for (Symbol mnemonic; !table.empty();) {
    std::string_view line = take_until(table, '\n');
    if (line.starts_with('$')) reader.define(line);
    if (line.starts_with("= ")) mnemonic = Symbol(line.substr(2, line.find(' ', 2) - 2));
    if (std::optional<Form> form = reader.read(mnemonic, line)) {
      const size_t rank = table.size() + 1;
      forms.push_back({{form->fixed_bits}, std::move(*form), 0, ranked.insert(rank).second ? rank : 0});
    }
  }
  return forms;
}

void amend_family(const Options& options, std::string_view table) {
  const std::string path = fmt::format("{}/{}", options.words[1], table);
  const std::string text = read_file(path);
  TableWriter writer;
  std::set<size_t> ranked;
  for (const Arch arch : all_archs()) {
    if (table_name(arch) != table) continue;
    Nvdisasm nvdisasm = options.nvdisasm(arch);
    Oracle oracle(nvdisasm, "");
    Explorer explorer(oracle, read_forms(arch, text, ranked));
    writer.add(arch, amended_forms(oracle, explorer));
  }
  write_file(path, writer.text());
}

void learn_family(const Options& options, std::string_view table) {
  TableWriter writer;
  std::vector<LearnedForm> inherited;
  for (const Arch arch : all_archs()) {
    if (table_name(arch) != table) continue;
    Nvdisasm nvdisasm = options.nvdisasm(arch);
    const std::string cache = options.get("--cache");
    Oracle oracle(nvdisasm, cache.empty() ? "" : cache + "/" + arch.name());
    const std::vector<Word> compiled = compiled_words(options.corpora, arch);
    Explorer explorer(oracle, inherited);
    explorer.explore(compiled);
    adopt_compiler_habits(explorer, arch, compiled);
    learn_roles(nvdisasm, explorer.forms(), cache.empty() ? "" : cache + "/roles." + arch.name());
    writer.add(arch, amended_forms(oracle, explorer));
    inherited.assign(explorer.forms().begin(), explorer.forms().end());
    for (LearnedForm& form : inherited) {
      form.uses = 0;
      form.counterexamples.clear();
    }
    write_file(fmt::format("{}/{}", options.words[1], table), writer.text());
  }
}

void report(Arch arch, const Verdict& verdict) {
  const auto percent = [](size_t part, size_t whole) {
    return 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  };
  for (const auto& [kind, example] : verdict.faults)
    fmt::print(stderr, "{} {}: {}\n", arch.name(), kind, example);
  fmt::print("| {} | {} | {:.4f}% | {} | {} | {:.4f}% | {} | {} | {} |\n", arch.name(), verdict.words,
             percent(verdict.printed_alike, verdict.words), verdict.unknown, verdict.texts,
             percent(verdict.same_bits, verdict.texts), verdict.same_text, verdict.refused,
             verdict.misencoded);
  std::fflush(stdout);
}

// Each mnemonic and shape once, whether or not we agree with nvdisasm about it.
void record(const std::string& folder, Arch arch, Verdict& verdict, Random& random) {
  constexpr size_t most = 400;
  std::ranges::shuffle(verdict.cases, random);
  std::set<uint64_t> shapes;
  std::string text;
  for (const auto& [word, printed] : verdict.cases) {
    if (shapes.size() < most && shapes.insert(read_printed(printed).shape).second) {
      text += fmt::format("{:x} {:x} {}\n", word, printed.offset, printed.text);
    }
  }
  write_file(fmt::format("{}/{}.txt", folder, arch.name()), text);
}

int judge_all(const Options& options, bool compiled) {
  const size_t count = std::stoul(options.get("--count", compiled ? "1000000" : "40000"));
  fmt::print(
      "| Target | Words | Printed alike | Unknown | Texts | Same bits | Other bits, same text | Refused | "
      "Wrong |\n");
  size_t misencoded = 0;
  for (const Arch arch : options.archs) {
    Random random(options.seed(arch));
    WordCounts words =
        compiled ? library_words(options.corpora, arch, count, random) : blind_words(arch, count / 2, random);
    if (!compiled) words.merge(form_words(arch, count / 2, random));
    if (words.empty()) continue;
    Nvdisasm nvdisasm = options.nvdisasm(arch);
    Verdict verdict = judge(nvdisasm, words, compiled);
    report(arch, verdict);
    misencoded += verdict.misencoded;
    if (options.values.contains("--record")) record(options.get("--record"), arch, verdict, random);
  }
  return misencoded == 0 ? 0 : 1;
}

int judge_all_roles(const Options& options) {
  fmt::print("| Target | Kinds of compiled word | Same registers | Random words | Same registers |\n");
  for (const Arch arch : options.archs) {
    Random random(options.seed(arch));
    std::vector<Word> drawn;
    for (const auto& [word, count] : form_words(arch, std::stoul(options.get("--count", "10000")), random))
      drawn.push_back(word);
    std::string row = "| " + arch.name();
    for (const std::vector<Word>& words : {compiled_words(options.corpora, arch), drawn}) {
      const RoleVerdict verdict = judge_roles(options.nvdisasm(arch), words);
      for (const auto& [kind, example] : verdict.faults)
        fmt::print(stderr, "{} {}: {}\n", arch.name(), kind, example);
      row += fmt::format(" | {} | {}", verdict.words, verdict.alike);
    }
    fmt::print("{} |\n", row);
    std::fflush(stdout);
  }
  return 0;
}

int run(const Options& options) {
  if (options.words == std::vector<std::string>{"roles"}) return judge_all_roles(options);
  if (options.words == std::vector<std::string>{"fuzz"}) return judge_all(options, false);
  if (options.words == std::vector<std::string>{"compare"}) return judge_all(options, true);
  if (options.words.size() == 2 && (options.words[0] == "learn" || options.words[0] == "amend")) {
    const auto make = options.words[0] == "learn" ? learn_family : amend_family;
    std::set<std::string_view> tables;
    for (const Arch arch : options.archs) {
      if (tables.insert(table_name(arch)).second) make(options, table_name(arch));
    }
    return 0;
  }
  fmt::print(stderr, "{}", usage);
  return 2;
}

}  // namespace
}  // namespace warpsmith::learn

int main(int argc, char** argv) {
  try {
    return warpsmith::learn::run(warpsmith::learn::parse_options({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpsmith-tables: %s\n", error.what());
    return 1;
  }
}
