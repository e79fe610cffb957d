#include "server/ide/declarations.hpp"

#include "core/program/parameters.hpp"

namespace warpsmith::ide {
namespace {

Declarations find_declarations(const QueryPiece& piece) {
  const PieceView view = piece.view();
  Declarations found;
  if (view.expansion() != nullptr) found.names = defined_names(*view.expansion());
  for (const MappedName& name : found.names) {
    const Meaning meaning = name.kind == MappedName::Kind::constant ? Meaning::constant : Meaning::reg;
    found.meanings.emplace(name.name.substr(0, name.name.find('[')), meaning);
  }
  for (const BuiltKernel* built : view.kernels()) {
    const Kernel& kernel = built->kernel;
    found.kernels.push_back({.name = kernel.name,
                             .arch = kernel.arch,
                             .labels = kernel.labels,
                             .parameters = kernel.parameters,
                             .directives = kernel.directives});
    for (const Label& label : kernel.labels) found.meanings.emplace(label.name.view(), Meaning::label);
    for (const std::string& name : constant_names(kernel)) found.meanings.emplace(name, Meaning::parameter);
  }
  return found;
}

}  // namespace

std::shared_ptr<const Declarations> declarations_of(const QueryPiece& piece) {
  return piece.lasting_memo().get(find_declarations, piece);
}

}  // namespace warpsmith::ide
