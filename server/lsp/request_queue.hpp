// The requests that have no reply yet. For the owner's thread only.
#pragma once

#include <functional>
#include <list>
#include <stop_token>
#include <string>

#include "server/lsp/work_queue.hpp"

namespace warpsmith::lsp {

// A document has only a few requests running in a lane, so a slow one leaves threads for the others.
class RequestQueue {
 public:
  struct Entry {
    std::string id;
    std::string uri;  // of its document, or empty
    Lane lane = Lane::request;
    bool expires = false;  // the editor asks again after each change
    // Runs in the lane, and gives the reply. It returns at once if it has been told to stop.
    std::function<std::string(std::stop_token)> answer;
    std::string expired_reply;
  };

  RequestQueue(WorkQueue& queue, std::function<void(const std::string&)> send)
      : queue_(queue), send_(std::move(send)) {}

  void add(Entry entry);
  void cancel(const std::string& id);
  // The document has changed or is closed.
  void expire(const std::string& uri);
  bool empty() const { return open_.empty(); }

 private:
  struct Open : Entry {
    std::stop_source stop;
    bool started = false;
    bool expired = false;
  };
  using Place = std::list<Open>::iterator;

  void start_some(const std::string& uri, Lane lane);
  void start(Place request);
  void stop(const std::function<bool(Open&)>& choose);

  WorkQueue& queue_;
  std::function<void(const std::string&)> send_;
  std::list<Open> open_;
};

}  // namespace warpsmith::lsp
