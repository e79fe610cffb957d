// Which cubins a GPU runs, as the driver decides it.
#pragma once

#include <vector>

#include "core/container/container.hpp"

namespace warpsmith {

// Whether that GPU runs code that was built for `code`.
bool runs_on(Arch code, Arch gpu);

// Higher for code that is the better choice for `wanted`: the newer chip, then its suffix, then the more
// specific one. A GPU itself wants the suffix `a`.
int image_rank(Arch code, Arch wanted);
// Of those cubins among `images`, the best of each fatbin for a GPU of that chip, in their order.
std::vector<size_t> choose_images(const std::vector<Image>& images, const std::vector<size_t>& cubins,
                                  Arch wanted);

}  // namespace warpsmith
