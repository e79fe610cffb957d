#include "server/host/image_choice.hpp"

#include <map>

#include "core/machine/chip.hpp"

namespace warpsmith {

bool runs_on(Arch code, Arch gpu) {
  if (code.sm == gpu.sm) return true;
  return code.variant != 'a' && code.sm / 10 == gpu.sm / 10 && code.sm < gpu.sm && !chip(code).tegra &&
         !chip(gpu).tegra;
}

int image_rank(Arch code, Arch wanted) {
  return 4 * code.sm + (code == wanted ? 3 : code.variant == 'a' ? 2 : code.variant == 'f' ? 1 : 0);
}

std::vector<size_t> choose_images(const std::vector<Image>& images, const std::vector<size_t>& cubins,
                                  Arch wanted) {
  // A program chooses itself among the cubins that lie in no fatbin, so their suffixes do not compete.
  const auto rank = [&](const Image& image) {
    return image_rank(image.fatbin.empty() ? Arch{image.arch.sm} : image.arch, wanted);
  };
  std::vector<size_t> chosen;
  std::map<const char*, int> best;  // by fatbin
  for (const size_t at : cubins) {
    if (!runs_on(images[at].arch, wanted)) continue;
    chosen.push_back(at);
    int& highest = best[images[at].fatbin.data()];
    highest = std::max(highest, rank(images[at]));
  }
  std::erase_if(chosen, [&](size_t at) { return rank(images[at]) < best[images[at].fatbin.data()]; });
  return chosen;
}

}  // namespace warpsmith
