// The names that a piece declares. They outlast an edit of its instructions, so what needs only them does not
// wait for a build.
#pragma once

#include "server/ide/query_piece.hpp"
#include "server/ide/semantic_tokens.hpp"

namespace warpsmith::ide {

struct Declarations {
  std::vector<MappedName> names;  // without their uses; their places may be out of date
  std::vector<Kernel> kernels;    // without instructions; their ranges may be out of date
  std::map<std::string, Meaning, std::less<>> meanings;
};

std::shared_ptr<const Declarations> declarations_of(const QueryPiece& piece);

}  // namespace warpsmith::ide
