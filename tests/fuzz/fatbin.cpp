// Any bytes are refused as a fatbin, host file or archive, or have images that expand and can be replaced.
#include "core/container/container.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace warpsmith::test {

void fuzz(std::string_view input) {
  const auto inside = [&](std::string_view part) {
    return part.empty() || (part.begin() >= input.begin() && part.end() <= input.end());
  };
  for (const Image& image : find_images(input)) {
    require(inside(image.stored), "an image lies in its binary");
    if (image.kind != ImageKind::cubin) continue;
    std::string buffer;
    const ImageEdit edit{&image, std::string(expand_image(image, buffer)) + "longer"};
    for (const Patch& patch : replace_images(input, {edit}))
      require(inside(patch.old), "a patch lies in its binary");
  }
}

}  // namespace warpsmith::test
