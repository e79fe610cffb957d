#include "core/program/directives.hpp"

#include <algorithm>
#include <array>

namespace warpsmith {
namespace {

using enum DirectivePlace;

constexpr std::string_view listed = "The cubin lists this instruction in one of the kernel's attributes.";

constexpr auto kinds = std::to_array<DirectiveKind>({
    {"arch", program_or_kernel, "sm_NN", "The architecture that the code is for."},
    {"kernel", program, "NAME", "Starts a kernel, which runs up to the next such line."},
    {"param", kernel, "NAME BYTES [ALIGNMENT | at OFFSET]",
     "The kernel's next parameter. Its 32-bit words are name[0], name[1] and so on."},
    {"shared", kernel, "BYTES", "The kernel's static shared memory."},
    {"registers", kernel, "COUNT", "Fixes the register count, which is otherwise computed."},
    {"reuse_flags", program_or_kernel, "written",
     "Keeps the reuse flags as they are written. Otherwise they are chosen automatically."},
    {"notation", program_or_kernel, "maxas|triton",
     "How control codes are read: maxas counts barriers from 1, Triton from 0."},
    {"inst", kernel, "WORD", "An instruction given by its bits alone. Nothing is known of what it does."},
    {"bits", instruction, "MASK", "Bits of the instruction's word that its text cannot show."},
    {"desc", instruction, "URn",
     "The descriptor register of a global access, which nvdisasm hides on sm_80 to sm_89."},

    {"extern", program, "NAME[, VALUE, SIZE, INFO, OTHER]",
     "A symbol that the driver provides, such as vprintf."},
    {"compat", program, "NUMBER, VALUE",
     "A record of .nv.compat, which says what a Blackwell cubin needs of its GPU."},
    {"data", program_or_kernel, "NAME[, BYTES[, ALIGNMENT[, omitted]]]",
     "Starts a constant bank or a block of variables."},
    {"words", program_or_kernel, "NUMBER or LABEL, ...", "The next 32-bit words of the block."},
    {"object", program_or_kernel, "NAME, OFFSET, BYTES[, INFO, OTHER]", "A variable in the block."},
    {"pointer", program_or_kernel, "OFFSET, TYPE, SYMBOL[, ADDEND]", "A relocation in the block."},
    {"function", kernel, "", "This is a device function, not a kernel."},
    {"relocatable", kernel, "",
     "The code waits for the device linker, so it can be inserted but not assembled."},
    {"image", kernel, "NUMBER", "Which cubin of a binary the kernel goes into, if several hold its name."},
    {"origin", kernel, "KIND, CHECKSUM, ...",
     "Which build the kernel was extracted from, so that insert can refuse it once it is stale."},
    {"stack", kernel, "BYTES", "The size of each thread's stack."},
    {"min_registers", kernel, "COUNT", "Records at least this many registers."},
    {"barriers", kernel, "COUNT", "Records at least this many BAR barriers."},
    {"attribute", kernel, "NAME[, VALUE, ...] or NAME, none",
     "Sets or removes a record of the kernel's .nv.info."},
    {"param_base", kernel, "0xOFFSET", "Where the parameters start in c[0x0]."},
    {"param_flags", kernel, "FLAGS, NUMBER, ...", "The address space and alignment of pointer parameters."},
    {"symbol", kernel, "LABEL, NAME[, INFO[, FRAME]]", "The symbol of a local function."},
    {"past_control", kernel, "LABEL, ...", "Labels whose address lies after the control word, not on it."},
    {"padding", kernel, "none", "Adds neither a closing self-branch nor NOPs."},
    {"pinned", kernel, "COUNT, REASON", "The code has COUNT instructions, and they must not move."},
    {"targets", instruction, "LABEL, ...", "Where an indirect branch may go."},
    {"indirect_call", instruction, "", "The branch is a call through a pointer."},
    {"returns", instruction, "LABEL", "Binds the label of a call's return address to the next instruction."},
    {"here", instruction, "LABEL", "Binds the label to this instruction."},
    {"reloc", instruction, "TYPE, SYMBOL[, ADDEND][, at, BYTE]",
     "The linker or driver fills in a part of the instruction."},
    {"tracks", instruction, "[uniform,] NUMBER, OPERAND[, OFFSET]",
     "From here on, the register of that number in a record means this operand's."},
    {"loc", instruction, "FILE, LINE", "The source line of the code from here on."},
    {"inlined_at", instruction, "FILE, LINE, NAME_OFFSET", "The call that the line before was inlined at."},
    {"ptx_line", instruction, "LINE", "The line of PTX of the code from here on."},
    {"anchor", instruction, "NUMBER, ...",
     "These addresses in the cubin's debug tables follow this instruction."},

    {"exit", instruction, "", listed},
    {"s2r_ctaid", instruction, "", listed},
    {"load_cache_mode", instruction, "", listed},
    {"atom_sys", instruction, "", listed},
    {"coop_group", instruction, "[MASK]", listed},
    {"atom_f16", instruction, "", listed},
    {"atom_16", instruction, "WORD", listed},
    {"warp_wide", instruction, "", listed},
    {"mbarrier", instruction, "WORD, WORD, WORD", listed},
    {"coroutine_resume", instruction, "WORD", listed},
    {"register_map", instruction, "WORD, WORD", listed},
    {"unused_bytes", instruction, "WORD", listed},
    {"syscall", instruction, "", listed},
    {"membar_sys", instruction, "", listed},
    {"spill", instruction, "", listed},
    {"stack_canary", instruction, "", listed},
    {"async_store", instruction, "", listed},
    {"ignore_oob", instruction, "", listed},
});

}  // namespace

std::span<const DirectiveKind> all_directives() { return kinds; }

const DirectiveKind* find_directive(std::string_view name) {
  const auto* found = std::ranges::find(kinds, name, &DirectiveKind::name);
  return found == kinds.end() ? nullptr : found;
}

}  // namespace warpsmith
