#include "server/host/lost_kernels.hpp"

#include <algorithm>
#include <set>

#include "core/base/error.hpp"
#include "server/host/binary_file.hpp"

namespace warpsmith {

bool would_lose_kernels(const std::string& path, const std::vector<std::string>& kernels) try {
  if (!file_exists(path)) return false;
  const BinaryFile binary(path);
  const std::vector<KernelPlace> places = binary.kernel_places(binary.cubins());
  const std::set<std::string> kept(kernels.begin(), kernels.end());
  const auto is_kept = [&](const KernelPlace& place) { return kept.contains(place.name); };
  return std::ranges::any_of(places, is_kept) && !std::ranges::all_of(places, is_kept);
} catch (const Error&) {
  return false;
}

}  // namespace warpsmith
