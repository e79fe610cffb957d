#include "core/amd/chip.hpp"

#include <algorithm>

#include "core/amd/table.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"

namespace warpsmith::amd {
namespace {

constexpr std::array<std::string_view, 9> family_words{"vega",  "cdna1", "cdna2", "cdna3", "cdna4",
                                                       "rdna1", "rdna2", "rdna3", "rdna4"};

Family family_of(std::string_view word) {
  return static_cast<Family>(std::ranges::find(family_words, word) - family_words.begin());
}

std::vector<Chip> read_chips() {
  std::vector<Chip> chips;
  for (const Row& row : read_table("chips.txt")) {
    const AgprFile agprs = row[6] == "none"       ? AgprFile::none
                           : row[6] == "separate" ? AgprFile::separate
                                                  : AgprFile::unified;
    for (const std::string_view name : words_of(row[0])) {
      chips.push_back({name, family_of(row[1]), row[2][0], number_in(row[3]), number_in(words_of(row[3])[1]),
                       number_in(row[4]), 1024 * number_in(row[5]), agprs, row[7] == "yes"});
    }
  }
  return chips;
}

// A wave of 64 lanes takes two of RDNA's registers for each of its own.
int width(const Chip& chip, bool wave64) { return chip.is_rdna() && wave64 ? 2 : 1; }

}  // namespace

bool Chip::is_in(std::string_view families) const {
  if (const size_t slash = families.find('/'); slash != std::string_view::npos)
    return families[slash + 1] == instruction_set;
  const Family first = family_of(take_until(families, '-'));
  return first <= family && family <= (families.empty() ? first : family_of(families));
}

std::string_view Chip::counter_name(Counter counter) const {
  constexpr std::array<std::string_view, counter_count> joined{"vmcnt", "vscnt", "lgkmcnt", "expcnt"};
  constexpr std::array<std::string_view, counter_count> apart{"loadcnt", "storecnt",  "dscnt", "expcnt",
                                                              "kmcnt",   "samplecnt", "bvhcnt"};
  return (family == Family::rdna4 ? apart : joined)[static_cast<size_t>(counter)];
}

int Chip::counter_limit(Counter counter) const {
  if (counter == Counter::exports || counter == Counter::bvh) return 7;
  if (counter == Counter::scalar) return 31;
  return counter == Counter::ds && !is_rdna() ? 15 : 63;
}

const std::vector<Chip>& all_chips() {
  static const std::vector<Chip> chips = read_chips();
  return chips;
}

const Chip* find_chip(std::string_view name) {
  if (!is_chip_like(name)) return nullptr;
  name = name.substr(0, name.find_first_of(":+"));
  // Code object 2 names Vega's chips with XNACK by the next odd number.
  if (matches_any("gfx901 gfx903 gfx905 gfx907", name))
    return find_chip("gfx90" + std::string(1, name[5] - 1));
  const auto found = std::ranges::find(all_chips(), name, &Chip::name);
  return found == all_chips().end() ? nullptr : &*found;
}

const Chip& chip_named(std::string_view name) {
  if (const Chip* chip = find_chip(name)) return *chip;
  throw Error("'" + std::string(name) +
              "' is no AMD chip that warpsmith knows; those are gfx900 to gfx950 and gfx1010 to gfx1201");
}

std::string_view family_name(Family family) {
  constexpr std::array names{"AMD Vega",   "AMD CDNA 1", "AMD CDNA 2", "AMD CDNA 3", "AMD CDNA 4",
                             "AMD RDNA 1", "AMD RDNA 2", "AMD RDNA 3", "AMD RDNA 4"};
  return names[static_cast<size_t>(family)];
}

int allocated_vgprs(const Chip& chip, int declared, bool wave64) {
  const int step = chip.vgpr_step / width(chip, wave64);
  return (std::max(declared, 1) + step - 1) / step * step;
}

Occupancy occupancy(const Chip& chip, const Resources& resources) {
  Occupancy result{chip.waves};
  const auto limit = [&](int waves, std::string_view cause) {
    if (waves < result.waves) result = {waves, cause};
  };
  limit(chip.vgprs / width(chip, resources.wave64) / allocated_vgprs(chip, resources.vgprs, resources.wave64),
        "VGPRs");
  constexpr int sgprs_of_simd = 800, simds = 4;
  if (!chip.is_rdna()) limit(sgprs_of_simd / std::max(resources.sgprs, 1), "SGPRs");
  if (resources.lds_bytes > 0 && resources.group_size > 0) {
    const int lanes = resources.wave64 ? 64 : 32;
    const int waves = chip.lds_bytes / resources.lds_bytes * ((resources.group_size + lanes - 1) / lanes);
    limit((waves + simds - 1) / simds, "LDS");
  }
  return result;
}

}  // namespace warpsmith::amd
