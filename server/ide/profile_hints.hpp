// Nsight Compute's samples and stall reasons, at the end of each line of SASS, CUDA C++ and PTX.
#pragma once

#include "core/views/profile.hpp"
#include "server/ide/inlay_hints.hpp"

namespace warpsmith::ide {

struct LoadedProfile {
  std::vector<ProfileTable> tables;
};

// Empty without a profile, or if that was not measured on this code.
std::optional<KernelProfile> measured(const Snapshot& snapshot, const KernelAnalysis& analysis);

// Of the SASS in that range.
std::vector<InlayHint> profile_hints(const Query& query, Range range);

struct FileHints {
  DocumentPtr document;  // null if there are none
  std::vector<InlayHint> hints;
};
// Of a file that a compilation has code from.
FileHints source_profile_hints(const Query& query, const std::string& path);

// For the user: which kernels the profile was measured on, of the compilation or else of the query's
// document. Throws Error, with the reason, if on none.
std::string describe_fit(const Query& query, const Compilation* compilation, const LoadedProfile& profile);

}  // namespace warpsmith::ide
