// The hardware addresses pairs and quads by their aligned number, so another start names other registers.
#include <fmt/format.h>

#include "core/analysis/kernel_memo.hpp"
#include "core/analysis/locations.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/register_text.hpp"

namespace warpsmith {

void check_misaligned_register(const KernelAnalysis& analysis, Diagnostics& out) {
  const AccessTable& accesses = analysis.accesses();
  const auto has_odd_start = [&](const Instruction& own) {
    return std::ranges::any_of(
        accesses[&own - analysis.kernel().instructions.data()], [&](const Access& access) {
          if (access.count < 2 || access.operand < 0) return false;
          const int number = own.operands[access.operand].terms[access.term].reg.number;
          return number % (access.count == 2 && number == access.first.number ? 2 : 4) != 0;
        });
  };
  for (const uint32_t index : select(analysis, has_odd_start)) {
    uint32_t reported = 0;  // an operand that is read and written has two accesses
    for (const Access& access : accesses[index]) {
      if (access.count < 2 || access.operand < 0 || access.first.file > RegisterFile::uniform) continue;
      // An operand may name registers before those that it reads.
      const int number = analysis[index].operands[access.operand].terms[access.term].reg.number;
      const int count = access.first.number + access.count - number;
      Access whole = access;
      whole.first.number = number;
      whole.count = count;
      const int alignment = count == 2 ? 2 : 4;
      if (number % alignment == 0 || (reported >> access.operand & 1) != 0) continue;
      reported |= 1U << access.operand;
      const std::string_view prefix = register_prefix(access.first.file);
      const int below = number - number % alignment;
      out.error(
             "misaligned-register", place_of(analysis[index], access),
             fmt::format("this operand takes {} registers, {}, so it must start at {}, such as {}{} or {}{}",
                         count, register_text(analysis[index], whole),
                         alignment == 2 ? "an even number" : "a multiple of 4", prefix, below, prefix,
                         below + alignment))
          .hazard = true;
    }
  }
}

}  // namespace warpsmith
