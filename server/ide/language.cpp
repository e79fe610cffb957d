#include "server/ide/language.hpp"

#include "core/amd/listing.hpp"
#include "server/ide/amd/features.hpp"

namespace warpsmith::ide {

bool is_amd_document(const Document& document, std::string_view language_id) {
  return language_id == "amdgpu" || warpsmith::amd::looks_like_assembly(document.stored_pieces()[0].text());
}

bool is_amd(const Query& query) {
  if (!query.document) return false;
  const auto open = query.snapshot.documents.find(query.document->uri());
  return open != query.snapshot.documents.end() && open->second.is_amd;
}

const Language& language_of(const Query& query) {
  static constexpr Language sass{check_document, hover,       definitions, references,
                                 highlights,     complete,    outline,     folds,
                                 code_lenses,    quick_fixes, fix_all,     assemble_document};
  static constexpr Language amdgpu{amd::check_document, amd::hover,      amd::definitions,
                                   amd::references,     amd::highlights, amd::complete,
                                   amd::outline,        amd::folds,      amd::code_lenses,
                                   amd::quick_fixes,    amd::fix_all,    amd::assemble_document};
  return is_amd(query) ? amdgpu : sass;
}

}  // namespace warpsmith::ide
