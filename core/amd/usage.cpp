#include "core/amd/usage.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpsmith::amd {
namespace {

int round_up(int count, int step) { return (count + step - 1) / step * step; }

// Before gfx10, VCC, the XNACK mask and the scratch base lie at the top of a wave's SGPRs.
int reserved_sgprs(const Function& function, const Chip& chip) {
  if (chip.family >= Family::cdna3 || function.declared("reserve_flat_scratch") != 0) return 6;
  if (function.declared("reserve_xnack_mask") != 0) return 4;
  return function.declared("reserve_vcc") != 0 ? 2 : 0;
}

}  // namespace

std::optional<Allowance> allowance(const Listing& listing, const Function& function, File file,
                                   const Chip& chip, bool wave64) {
  const std::string_view setting = file == File::scalar ? "next_free_sgpr" : "next_free_vgpr";
  const std::optional<int> count = function.declared(setting);
  const std::optional<int> offset = function.declared("accum_offset");
  // The VGPRs from there on are the AGPRs under other names, which does no harm if only one kind is used.
  if (file == File::vector && offset && used_registers(listing, function, File::accumulator) > 0)
    return {{*offset, *offset, "accum_offset"}};
  if (!count) return std::nullopt;
  if (file == File::scalar) {
    constexpr int sgpr_step = 8;
    const int reserved = reserved_sgprs(function, chip);
    return {
        {*count, chip.is_rdna() ? chip.sgprs() : round_up(*count + reserved, sgpr_step) - reserved, setting}};
  }
  const int base = file == File::accumulator ? offset.value_or(0) : 0;
  const int allocated = allocated_vgprs(chip, *count, wave64) - base;
  return {{std::max(*count - base, 0), allocated, setting}};
}

int used_registers(const Listing& listing, const Function& function, File file) {
  int count = 0;
  for (uint32_t index = function.begin; index < function.end; ++index) {
    for (const Access& access : listing.instructions[index].accesses) {
      if (access.registers.file == file && access.registers.first() < first_named_sgpr)
        count = std::max(count, access.registers.last() + 1);
    }
  }
  return count;
}

std::string usage_text(const Listing& listing, const Function& function, const Chip& chip, bool wave64) {
  const int vgprs = used_registers(listing, function, File::vector);
  const int agprs = used_registers(listing, function, File::accumulator);
  const int sgprs = used_registers(listing, function, File::scalar);
  const int total = chip.agprs == AgprFile::unified ? round_up(vgprs, 4) + agprs : std::max(vgprs, agprs);
  const Resources resources{
      function.declared("next_free_vgpr").value_or(total),
      function.declared("next_free_sgpr").value_or(sgprs) + reserved_sgprs(function, chip),
      function.declared("group_segment_fixed_size").value_or(0),
      function.declared("max_flat_workgroup_size").value_or(0), wave64};
  std::string text = fmt::format("{} VGPRs", vgprs);
  if (agprs > 0) text += fmt::format(" · {} AGPRs", agprs);
  if (resources.vgprs > round_up(total, 4)) text += fmt::format(" ({} declared)", resources.vgprs);
  text += fmt::format(" · {} SGPRs", sgprs);
  if (resources.lds_bytes > 0) text += fmt::format(" · {} bytes of LDS", resources.lds_bytes);
  if (function.is_callable) return text;
  const auto [waves, limit] = occupancy(chip, resources);
  return text + fmt::format(" · {} of {} waves per SIMD on {}{}{}", waves, chip.waves, chip.name,
                            limit.empty() ? "" : ", limited by ", limit);
}

}  // namespace warpsmith::amd
