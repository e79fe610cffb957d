// Where the server's work runs. The program gives each lane its own threads; tests run all on one.
#pragma once

#include <functional>

namespace warpsmith::lsp {

// Work never waits behind that of another lane.
enum class Lane {
  owner,        // the one thread that changes documents and sends messages
  interactive,  // answers that follow the cursor, and so never start a long analysis
  request,      // other answers about one place
  background,   // answers about a whole document or workspace
  analysis,     // diagnostics
  command,      // whatever the user asks for that writes files or starts programs
  compiler,     // compiling a source again after a change
};

class WorkQueue {
 public:
  virtual ~WorkQueue() = default;
  // Callable from any thread. The work runs later, never inside this call, and must not throw.
  virtual void post(Lane lane, std::function<void()> work) = 0;
};

}  // namespace warpsmith::lsp
