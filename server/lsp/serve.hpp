// The language server on standard input and output.
#pragma once

namespace warpsmith {

// Serves until the client says `exit` or goes away, then ends the process. With `trusted`, Perl and
// compilers may run whatever the client says.
int serve_lsp(bool trusted, int client_process = 0);

}  // namespace warpsmith
