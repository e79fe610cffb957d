// The structure of a text as the author wrote it: outline, workspace symbols and folding.
#pragma once

#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

enum class SymbolKind { kernel, label, parameter, constant, reg };

struct OutlineItem {
  std::string name;
  SymbolKind kind = SymbolKind::kernel;
  Range range;
  Range name_range;
  std::vector<OutlineItem> children;
};
std::vector<OutlineItem> outline(const Query& query);

constexpr size_t max_workspace_symbols = 1000;

struct WorkspaceSymbol {
  std::string name;
  SymbolKind kind = SymbolKind::kernel;
  std::string container;
  Site site;
};
std::vector<WorkspaceSymbol> flat_outline(const Query& query);
// Those whose name holds the letters of `pattern` in order, in any case.
std::vector<WorkspaceSymbol> workspace_symbols(const Query& query, std::string_view pattern);

struct Fold {
  uint32_t first_line = 0;
  uint32_t last_line = 0;
  bool comment = false;
};
std::vector<Fold> folds(const Query& query);

}  // namespace warpsmith::ide
