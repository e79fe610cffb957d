// Editors send what their buffers hold, which need not be Unicode, and a JSON parser refuses the whole
// message.
#pragma once

#include <string>

namespace warpsmith::lsp {

// In JSON text, makes half a surrogate pair U+FFFD and a stray byte U+001A, so that columns stay as they are.
void replace_invalid_characters(std::string& json);

}  // namespace warpsmith::lsp
