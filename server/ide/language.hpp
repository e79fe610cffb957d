// What the server asks of every language. The features that are not here are for SASS alone.
#pragma once

#include "server/ide/code_actions.hpp"
#include "server/ide/code_lenses.hpp"
#include "server/ide/commands.hpp"
#include "server/ide/completion.hpp"
#include "server/ide/hover.hpp"
#include "server/ide/navigation.hpp"
#include "server/ide/outline.hpp"

namespace warpsmith::ide {

// Each member means what the function for SASS that gives it its type does.
struct Language {
  decltype(&ide::check_document) check;
  decltype(&ide::hover) hover;
  decltype(&ide::definitions) definitions;
  decltype(&ide::references) references;
  decltype(&ide::highlights) highlights;
  decltype(&ide::complete) complete;
  decltype(&ide::outline) outline;
  decltype(&ide::folds) folds;
  decltype(&ide::code_lenses) code_lenses;
  decltype(&ide::quick_fixes) quick_fixes;
  decltype(&ide::fix_all) fix_all;
  decltype(&ide::assemble_document) assemble;
};

// `language_id` is what the editor calls it.
bool is_amd_document(const Document& document, std::string_view language_id);
// False if the query is about no open document.
bool is_amd(const Query& query);
const Language& language_of(const Query& query);

}  // namespace warpsmith::ide
