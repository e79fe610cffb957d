#include "server/ide/amd/analysis.hpp"

#include "core/base/error.hpp"
#include "server/host/llvm.hpp"
#include "server/host/project.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::ide::amd {
namespace {

Analysis analyse(const Query& query, const std::string& target, bool with_llvm) {
  const Snapshot& snapshot = query.snapshot;
  const Document& document = *query.document;
  if (snapshot.documents.at(document.uri()).lost_change)
    throw Error("a change to it was lost; close the file and open it again");
  Analysis analysis{.files = {query.document}};
  ModuleOptions options{target, snapshot.settings.amd_chip, snapshot.settings.defines};
  if (!document.path().empty()) {
    analysis.paths = project_file_places(document.path());
    try {
      const ProjectSettings project = project_settings(document.path());
      if (!project.amd_chip.empty()) options.default_target = project.amd_chip;
      for (const Define& define : project.defines) set_define(options.defines, define);
    } catch (const Error& error) {
      analysis.project_fault = error.what();
    }
  }
  if (with_llvm && snapshot.trusted) {
    allow_llvm(options, query.stop);
    options.read_include = [&](const std::string& name) -> std::optional<std::string> {
      const DocumentPtr included =
          load_document(snapshot, analysis.paths.emplace_back(resolve_path(document, name)));
      return included ? std::optional(analysis.files.emplace_back(included)->text()) : std::nullopt;
    };
  } else if (with_llvm) {
    options.expand = [&](const AssemblerInput&) -> AssemblerOutput {
      analysis.held_back = true;
      throw Error("this folder is not trusted, so LLVM's assembler does not run");
    };
  }
  analysis.module = std::make_unique<const Module>(SourceFile{document.path(), document.text()}, options);
  // What was stopped half-way must not be remembered.
  query.throw_if_cancelled();
  if (with_llvm) analysis.verdict = check(*analysis.module, target);
  return analysis;
}

Analysis analyse_fully(const Query& query) { return analyse(query, "", true); }
Analysis analyse_as_written(const Query& query) { return analyse(query, "", false); }
Memo& memo_of(const Query& query) { return *query.snapshot.documents.at(query.document->uri()).memo; }

}  // namespace

Analysis analyse(const Query& query, const std::string& target) { return analyse(query, target, true); }

std::shared_ptr<const Analysis> analysis_of(const Query& query) {
  return memo_of(query).get(analyse_fully, query);
}

std::shared_ptr<const Analysis> quick_analysis_of(const Query& query) {
  if (auto ready = memo_of(query).peek(analyse_fully)) return ready;
  return memo_of(query).get(analyse_as_written, query);
}

std::optional<Cursor> cursor_at(const Module& module, uint32_t offset) {
  const std::optional<uint32_t> index = module.instruction_at(offset);
  if (!index) return std::nullopt;
  Cursor cursor{*index};
  const Instruction& own = module.code().instructions[*index];
  const Range statement = module.origin(*index).statement.range;
  const Range mnemonic = word_at(module.written(), statement.begin);
  if (mnemonic.contains(offset)) cursor.range = mnemonic;
  // An expansion has the same operands in the same order, whatever their text.
  const std::vector<Instruction>& all = module.written().instructions;
  const auto written = std::ranges::lower_bound(all, statement.begin, {},
                                                [](const Instruction& one) { return one.range.begin; });
  if (written == all.end() || written->range != statement) return cursor;
  for (size_t i = 0; i < std::min(written->accesses.size(), own.accesses.size()); ++i) {
    const Access& access = written->accesses[i];
    if (access.range.contains(offset) && access.operand == own.accesses[i].operand &&
        own.accesses[i].registers.file != File::unknown)
      return Cursor{*index, &own.accesses[i], access.range};
  }
  return cursor;
}

Range word_at(const Listing& listing, uint32_t offset) {
  const std::string& code = *listing.code;
  Range word{offset, offset};
  while (word.begin > 0 && is_word_character(code[word.begin - 1])) --word.begin;
  while (word.end < code.size() && is_word_character(code[word.end])) ++word.end;
  return word;
}

}  // namespace warpsmith::ide::amd
