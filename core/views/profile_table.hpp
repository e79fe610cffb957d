// Nsight Compute's source page as CSV: one table of counts for each launch, with a row for each instruction.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

// The columns that we use, beside the stall reasons.
enum class ProfileCount : uint8_t { samples, executed, shared_passes, ideal_passes, sectors, ideal_sectors };
constexpr size_t profile_counts = 6;

struct ProfileRow {
  uint64_t address = 0;  // on the GPU
  std::string instruction;
  std::array<uint64_t, profile_counts> counts{};  // 0 where the table lacks the column
  std::vector<uint64_t> stalls;                   // by ProfileTable::reasons

  uint64_t operator[](ProfileCount count) const { return counts[static_cast<size_t>(count)]; }
  friend bool operator==(const ProfileRow&, const ProfileRow&) = default;
};

struct ProfileTable {
  std::string kernel;  // as Nsight Compute shows it; may be empty
  uint32_t launches = 1;
  bool has_executed = false;
  std::vector<std::string> reasons;  // as in the names of its metrics: "long_scoreboard"
  std::vector<ProfileRow> rows;      // by address, never empty
};

// Launches of the same code are added up. Throws Error, naming the line, if the text is malformed or has no
// table of samples.
std::vector<ProfileTable> read_profile_csv(std::string_view text);

}  // namespace warpsmith
