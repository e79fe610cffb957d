#include "server/ide/directives.hpp"

namespace warpsmith::ide {

const std::vector<DirectiveKind>& all_directives() {
  static const std::vector<DirectiveKind> all = [] {
    using enum DirectivePlace;
    std::vector<DirectiveKind> kinds{
        {"arch", program, "sm_NN", "The architecture that the code is for."},
        {"kernel", program, "NAME", "Starts a kernel, which runs up to the next such line."},
        {"param", kernel, "NAME BYTES [ALIGNMENT | at OFFSET]",
         "The kernel's next parameter. Its 32-bit words are name[0], name[1] and so on."},
        {"shared", kernel, "BYTES", "The kernel's static shared memory."},
        {"registers", kernel, "COUNT", "Fixes the register count, which is otherwise computed."},
        {"reuse_flags", program_or_kernel, "written",
         "Keeps the reuse flags as they are written. Otherwise they are chosen automatically."},
        {"notation", program, "maxas|triton",
         "How control codes are read: maxas counts barriers from 1, Triton from 0."},
        {"inst", kernel, "WORD", "An instruction given by its bits alone. Nothing is known of what it does."},
        {"bits", instruction, "MASK", "Bits of the instruction's word that its text cannot show."},
        {"desc", instruction, "URn",
         "The descriptor register of a global access, which nvdisasm hides on sm_80 to sm_89."},
    };
    std::ranges::copy(cubin_directives(), std::back_inserter(kinds));
    return kinds;
  }();
  return all;
}

}  // namespace warpsmith::ide
