#include "server/lsp/request_queue.hpp"

#include <utility>

namespace warpsmith::lsp {

void RequestQueue::add(Entry entry) {
  const Open& added = open_.emplace_back(Open{std::move(entry)});
  start_some(added.uri, added.lane);
}

void RequestQueue::start_some(const std::string& uri, Lane lane) {
  int room = lane == Lane::request ? 3 : 2;
  for (auto request = open_.begin(); request != open_.end() && room > 0; ++request) {
    if (request->uri != uri || request->lane != lane) continue;
    if (!request->started) start(request);
    --room;
  }
}

void RequestQueue::start(Place request) {
  request->started = true;
  queue_.post(request->lane, [this, request, answer = std::move(request->answer),
                              stop = request->stop.get_token()]() mutable {
    // With `answer` goes its snapshot, which the next build would have to copy from.
    std::string reply = std::exchange(answer, nullptr)(stop);
    queue_.post(Lane::owner, [this, request, reply = std::move(reply)] {
      const Open done = std::move(*request);
      open_.erase(request);
      start_some(done.uri, done.lane);
      send_(done.expired ? done.expired_reply : reply);
    });
  });
}

void RequestQueue::stop(const std::function<bool(Open&)>& choose) {
  for (auto request = open_.begin(); request != open_.end();) {
    if (choose(*request)) request->stop.request_stop();
    if (request->started || !request->stop.stop_requested()) {
      ++request;
      continue;
    }
    const Open done = std::move(*request);
    request = open_.erase(request);
    send_(done.expired ? done.expired_reply : done.answer(done.stop.get_token()));
  }
}

void RequestQueue::cancel(const std::string& id) {
  stop([&](Open& request) { return request.id == id; });
}

void RequestQueue::expire(const std::string& uri) {
  stop([&](Open& request) {
    request.expired |= request.expires && request.uri == uri && !request.stop.stop_requested();
    return request.expired;
  });
}

}  // namespace warpsmith::lsp
