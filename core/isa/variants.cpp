#include "core/isa/variants.hpp"

#include <algorithm>
#include <vector>

#include "core/isa/chip_range.hpp"
#include "core/isa/per_chip.hpp"

namespace warpsmith {
namespace isa_data {
std::string_view embedded_file(std::string_view name);
}
namespace {

struct VariantMnemonics {
  explicit VariantMnemonics(Arch arch) {
    for (std::string_view row : rows_for(arch, isa_data::embedded_file("variants.txt"))) {
      while (!row.empty()) all.emplace_back(take_until(row, ' '));
    }
  }
  std::vector<Symbol> all;
};

}  // namespace

bool is_variant_only(Arch arch, Symbol mnemonic) {
  return std::ranges::count(per_chip<VariantMnemonics>(arch).all, mnemonic) != 0;
}

}  // namespace warpsmith
