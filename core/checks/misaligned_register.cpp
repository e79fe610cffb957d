// The hardware addresses pairs and quads by their aligned number, so another start names other registers.
#include <fmt/format.h>

#include "core/analysis/locations.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"

namespace warpsmith {

void check_misaligned_register(const KernelAnalysis& analysis, Diagnostics& out) {
  const AccessTable& accesses = analysis.accesses();
  std::pair<uint32_t, uint32_t> reported;  // an instruction, and a bit for each of its operands
  for (const Access& access : accesses.all()) {
    // An operand may name registers before those that it reads.
    const int number = access.first.number - access.skipped, count = access.count + access.skipped;
    const int alignment = count == 2 ? 2 : 4;
    // One test passes nearly all, where two would often be mispredicted.
    if ((number & (alignment - 1)) * (access.count >> 1) == 0) continue;
    if (access.operand < 0 || access.first.file > RegisterFile::uniform) continue;
    const uint32_t index = accesses.owner_of(access);
    if (index != reported.first) reported = {index, 0};
    // An operand that is read and written has two accesses.
    if ((reported.second >> access.operand & 1) != 0) continue;
    reported.second |= 1U << access.operand;
    Access whole = access;
    whole.first.number = number;
    whole.count = count;
    const std::string_view prefix = register_prefix(access.first.file);
    const int below = number - number % alignment;
    out.error("misaligned-register", place_of(analysis[index], access),
              fmt::format("this operand takes {} registers, {}, so it must start at {}, such as {}{} or {}{}",
                          count, register_text(analysis[index], whole),
                          alignment == 2 ? "an even number" : "a multiple of 4", prefix, below, prefix,
                          below + alignment))
        .hazard = true;
  }
}

}  // namespace warpsmith
