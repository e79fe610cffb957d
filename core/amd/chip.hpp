// AMD's chips, their counters, and how many waves they hold.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::amd {

enum class Family : uint8_t { vega, cdna1, cdna2, cdna3, cdna4, rdna1, rdna2, rdna3, rdna4 };
enum class AgprFile : uint8_t { none, separate, unified };

// Before gfx12, `load` is vmcnt, `store` vscnt and `ds` lgkmcnt, and the last three do not exist.
enum class Counter : uint8_t { load, store, ds, exports, scalar, sample, bvh };
constexpr size_t counter_count = 7;

// The columns of data/chips.txt.
struct Chip {
  std::string_view name;
  Family family = Family::vega;
  char instruction_set = 0;
  int vgprs = 0;
  int vgpr_step = 0;
  int waves = 0;
  int lds_bytes = 0;
  AgprFile agprs = AgprFile::none;
  bool has_xnack = false;

  bool is_rdna() const { return family >= Family::rdna1; }
  int sgprs() const { return is_rdna() ? 106 : 102; }
  // `families` is one name, two with a `-` between, or one with the letter of an instruction set after a `/`.
  bool is_in(std::string_view families) const;
  std::string_view counter_name(Counter counter) const;
  // The highest value that the counter can take.
  int counter_limit(Counter counter) const;
};

const std::vector<Chip>& all_chips();
// Null if there is none. Features, as in gfx90a:xnack- or the older gfx906+xnack, are ignored.
const Chip* find_chip(std::string_view name);
// The same, but throws Error.
const Chip& chip_named(std::string_view name);
inline bool is_chip_like(std::string_view name) { return name.starts_with("gfx"); }
std::string_view family_name(Family family);

struct Resources {
  int vgprs = 0;  // AGPRs included
  int sgprs = 0;  // those that the hardware adds included
  int lds_bytes = 0;
  int group_size = 0;  // 0 if it is not known
  bool wave64 = true;
};

struct Occupancy {
  int waves = 0;
  std::string_view limit;  // empty at the chip's maximum
};
int allocated_vgprs(const Chip& chip, int declared, bool wave64);
Occupancy occupancy(const Chip& chip, const Resources& resources);

}  // namespace warpsmith::amd
