// Reading what Nsight Compute measured.
#pragma once

#include <stop_token>
#include <string>

#include "core/views/profile_table.hpp"

namespace warpsmith {

bool is_ncu_report(std::string_view path, std::string_view bytes);

// Takes the CSV of its source page, or an .ncu-rep, for which it runs `ncu`. Throws Error, naming the file.
// profile_of() in core/views/profile.hpp then finds a kernel's share.
std::vector<ProfileTable> read_profile(const std::string& path, const std::stop_token& stop = {});

}  // namespace warpsmith
