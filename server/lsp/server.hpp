// One session of the Language Server Protocol, apart from how its bytes travel.
//
// Every request gets exactly one reply, and diagnostics go out only for a document's present version.
// All members are called on the owner lane, and so is `send`. The server must outlive its queued work.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/lsp/framing.hpp"
#include "server/lsp/work_queue.hpp"

namespace warpsmith::lsp {

class Server {
 public:
  Server(WorkQueue& queue, std::function<void(const std::string& body)> send, bool trusted);
  ~Server();

  void receive(Frame frame);
  // Checks again the documents whose includes, project file or binary have changed on disk. No client watches
  // all of those: they may have any name, and lie outside its folders.
  void poll_files();
  // The client has gone: stops the analyses, and lets requests that have begun come to their end.
  void disconnect();

  // Set by `exit` or disconnect().
  std::optional<int> exit_status() const;
  bool has_open_requests() const;
  // The process that `initialize` named.
  std::optional<int> client_process() const;

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace warpsmith::lsp
