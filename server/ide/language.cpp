#include "server/ide/language.hpp"

namespace warpsmith::ide {

bool is_amd_document(const Document& /*document*/, std::string_view language_id) {
  return language_id == "amdgpu";
}

bool is_amd(const Query& query) {
  if (!query.document) return false;
  const auto open = query.snapshot.documents.find(query.document->uri());
  return open != query.snapshot.documents.end() && open->second.is_amd;
}

const Language& language_of(const Query& /*query*/) {
  static constexpr Language sass{check_document, hover,       definitions, references,
                                 highlights,     complete,    outline,     folds,
                                 code_lenses,    quick_fixes, fix_all,     assemble_document};
  return sass;
}

}  // namespace warpsmith::ide
