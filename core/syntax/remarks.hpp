// Free text, which is skipped: what follows a `;`, and the command after a prompt. Internal to this layer.
#pragma once

#include <string_view>

namespace warpsmith {

// Whether the text has an instruction in it, which must then not be skipped. `neighbour` is the opcode of
// an instruction nearby, which shows the case that the author writes code in.
bool holds_instruction(std::string_view remark, std::string_view neighbour = {});

}  // namespace warpsmith
