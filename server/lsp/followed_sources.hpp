// The .cu and .ptx files whose SASS the user has asked for. Each is compiled again when it, one of its
// headers or its settings change, and its findings are published on its own lines. All members run on the
// owner lane.
#pragma once

#include "server/ide/compilation.hpp"
#include "server/lsp/file_stamps.hpp"
#include "server/lsp/protocol.hpp"
#include "server/lsp/work_queue.hpp"

namespace warpsmith::lsp {

class FollowedSources {
 public:
  struct Session {
    WorkQueue& queue;
    ide::Snapshot& state;
    const Client& client;
    std::function<void(const std::string& body)> send;
    std::function<void()> state_changed;
  };
  explicit FollowedSources(Session session) : session_(std::move(session)) {}

  // Takes a compilation that the user asked for, and follows its source from now on.
  void follow(const std::shared_ptr<const ide::Compilation>& compilation);
  // Takes that file's findings away.
  void forget(const std::string& path);
  // Forgets the files that this document, now closed, was the last source or view of.
  void on_close(const ide::Document& closed);

  void poll_files();
  void compile_all();
  // Stops the compilers that are running. The next change starts them again.
  void cancel();
  void publish_problems();

 private:
  struct Source {
    std::optional<std::stop_source> running;
    FileStamps::Time changed = FileStamps::Time::min();
  };

  void start_compiler(const std::string& path);
  void adopt(const std::shared_ptr<const ide::Compilation>& compilation);
  void notify(const std::string& path, const char* state, Json more = Json::object()) const;

  Session session_;
  std::map<std::string, Source> sources_;  // by path, like Snapshot::compilations
  FileStamps stamps_;
  std::set<std::string> published_;  // the URIs that have problems
};

}  // namespace warpsmith::lsp
