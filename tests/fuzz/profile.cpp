// A profile is read or refused, and tracing its stalls neither loses samples nor makes any up.
#include "core/views/profile.hpp"

#include "core/pipeline/build.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  const std::vector<ProfileTable> tables = read_profile_csv(input);
  for (const ProfileTable& table : tables) {
    require(!table.rows.empty(), "a table has rows");
    require(std::ranges::is_sorted(table.rows, {}, &ProfileRow::address), "rows are in order");
    for (const ProfileRow& row : table.rows)
      require(row.stalls.size() == table.reasons.size(), "each reason has a count");
  }
  // The same text as a listing gives kernels that the tables fit.
  const Source source({.path = "fuzz.csv", .text = std::string(input)}, {});
  const Build build = build_source(source, {.purpose = Purpose::expand, .default_arch = Arch{90}});
  for (const auto& built : build.kernels) {
    const KernelProfile profile = profile_of(*built->analysis, tables);
    require(profile.samples.caused == profile.samples.count, "each sample has one cause");
    stall_summary(profile.samples);
  }
}

}  // namespace warpsmith::test
