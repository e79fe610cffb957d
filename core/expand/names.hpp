// Where the author's files define and use constants and register names. For editors; built on request.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/expand/expand.hpp"
#include "core/isa/register.hpp"

namespace warpsmith {

struct MappedName {
  enum class Kind { constant, reg, vector };

  Kind kind = Kind::constant;
  std::string name;
  std::string value;            // a constant's text; "R4"; "R4 to R7"; empty for a register yet to be placed
  FileRange definition;         // of `acc3`, all of `acc<0-7>`
  std::vector<FileRange> uses;  // those that spell the name out, in Perl's strings too
  bool computed = false;        // somewhere the line that uses or defines it does not spell it out
  bool computed_definition = false;
  RegisterFile file = RegisterFile::general;  // unless it is a constant
};

std::vector<MappedName> index_names(const Expansion& expansion);
// The same without their uses.
std::vector<MappedName> defined_names(const Expansion& expansion);
// What name_at() would find in the index, but without its uses. It reads only the lines that come from there.
std::optional<MappedName> look_up_name(const Expansion& expansion, uint32_t file, uint32_t offset);

// The name that is used or defined at this place, or null. In `acc<0-7>`, the first of the family.
const MappedName* name_at(const std::vector<MappedName>& names, uint32_t file, uint32_t offset);

struct FileEdit {
  uint32_t file = 0;
  TextEdit edit;
};

// Where a new name replaces an old one in Perl: in what looks like an instruction, or wherever it is a word.
enum class PerlReach { instructions, words };

// The places in a piece of Perl where `word` stands whole, and is neither a variable nor in a comment.
std::vector<FileRange> spellings(const Expansion& expansion, FileRange perl, std::string_view word,
                                 PerlReach reach);

// Renames `name`, and with it its family: `acc3` to `sum3` or `sum` makes `acc<0-7>` `sum<0-7>`, and `dst[0]`
// takes `dst[1]` along. Throws Error if the new name is malformed or taken, or if Perl computes the old one.
std::vector<FileEdit> rename_name(const Expansion& expansion, const std::vector<MappedName>& names,
                                  const MappedName& name, std::string_view new_name,
                                  PerlReach reach = PerlReach::instructions);
// What `name` is called once its definition reads like this: `acc3` and `sum<0-7>` give `sum3`.
std::string name_under(const Expansion& expansion, const MappedName& name, std::string_view definition);

}  // namespace warpsmith
