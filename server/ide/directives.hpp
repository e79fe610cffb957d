// The directives that people write by hand, for hover and completion. docs/language.md has them all.
#pragma once

#include <array>
#include <string_view>

namespace warpsmith::ide {

struct DirectiveReference {
  std::string_view name;
  std::string_view arguments;
  std::string_view meaning;
};

inline constexpr auto directive_references = std::to_array<DirectiveReference>({
    {"arch", "sm_NN", "The architecture that the code is for."},
    {"kernel", "name", "Starts a kernel, which runs up to the next such line."},
    {"param", "name bytes [alignment]",
     "The kernel's next parameter. Its 32-bit words are name[0], name[1] and so on."},
    {"shared", "bytes", "The kernel's static shared memory."},
    {"registers", "count", "Fixes the register count, which is otherwise computed."},
    {"reuse_flags", "written",
     "Keeps the reuse flags as they are written. Otherwise they are chosen automatically."},
    {"notation", "maxas|triton", "How control codes are read: maxas counts barriers from 1, Triton from 0."},
    {"inst", "word", "An instruction given by its bits alone. Nothing is known of what it does."},
    {"bits", "mask", "After an instruction: bits of its word that the text cannot show."},
    {"desc", "URn",
     "After a global access: its descriptor register, which nvdisasm hides on sm_80 to sm_89."},
    {"targets", "label, ...", "After an indirect branch: the labels that it may reach."},
});

}  // namespace warpsmith::ide
