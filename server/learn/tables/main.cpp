// warpsmith-tables: learns the instruction tables from nvdisasm, and tests them against it.
#include <fmt/format.h>

#include "core/isa/instruction_set.hpp"
#include "core/text/error.hpp"
#include "server/host/files.hpp"
#include "server/learn/tables/corpus.hpp"
#include "server/learn/tables/roles.hpp"
#include "server/learn/tables/table_writer.hpp"

namespace warpsmith::learn {
namespace {

constexpr std::string_view usage = R"(usage: warpsmith-tables learn [OPTION]... FOLDER [ARCH]...
Learns the table of each named architecture's family (by default all) into FOLDER.

  --nvdisasm12 PROGRAM   nvdisasm 12.9, for sm_50 to sm_90
  --nvdisasm13 PROGRAM   nvdisasm 13, for sm_88 and from sm_100
  --corpus FOLDER        compiled code, as files named *.sm_NN.cubin; may be repeated
  --cache FOLDER         keeps nvdisasm's answers for the next run
)";

struct Options {
  std::map<std::string, std::string> values;
  std::vector<std::string> corpora;
  std::vector<std::string> words;
  std::vector<Arch> archs;

  std::string get(const std::string& name, const std::string& otherwise = {}) const {
    return values.contains(name) ? values.at(name) : otherwise;
  }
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
    if (!options.values.contains("--noroles"))
      learn_roles(nvdisasm, explorer.forms(), cache.empty() ? "" : cache + "/roles." + arch.name());
    writer.add(arch, explorer.forms());
    inherited.assign(explorer.forms().begin(), explorer.forms().end());
    for (LearnedForm& form : inherited) {
      form.uses = 0;
      form.counterexamples.clear();
    }
    write_file(fmt::format("{}/{}", options.words[1], table), writer.text());
  }
}

int run(const Options& options) {
  if (options.words.size() == 2 && options.words[0] == "learn") {
    std::set<std::string_view> tables;
    for (const Arch arch : options.archs) {
      if (tables.insert(table_name(arch)).second) learn_family(options, table_name(arch));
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
