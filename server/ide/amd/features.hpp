// The members of Language for AMD GPU assembly, and Show Assembly.
#pragma once

#include "server/ide/language.hpp"

namespace warpsmith::ide::amd {

CheckResult check_document(const Query& query, const std::function<void(std::vector<Problem>)>& on_progress);
std::vector<CodeAction> quick_fixes(const Query& query, Range range, const ActionWish& wish);
std::optional<CodeAction> fix_all(const Query& query);
CommandResult assemble_document(const Query& query, const CommandArguments& arguments);
// A saved .cl or .hip file. An empty `target` means that of its project.
CommandResult compile_file(const Query& query, const std::string& path, const std::string& target);

std::optional<Hover> hover(const Query& query, uint32_t offset);
Completions complete(const Query& query, uint32_t offset);

std::vector<Site> definitions(const Query& query, uint32_t offset);
std::vector<Site> references(const Query& query, uint32_t offset, bool with_definitions);
std::vector<Highlight> highlights(const Query& query, uint32_t offset);
std::vector<OutlineItem> outline(const Query& query);
std::vector<Fold> folds(const Query& query);
std::vector<CodeLens> code_lenses(const Query& query, bool with_verdicts);

}  // namespace warpsmith::ide::amd
