// The requests that the server answers from a snapshot. To add one, write its feature in server/ide, then add
// its handler, its row and its capability to requests.cpp.
#pragma once

#include "server/lsp/protocol.hpp"
#include "server/lsp/work_queue.hpp"

namespace warpsmith::lsp {

struct Request {
  ide::Query query;
  const Json& params;
  const Client& client;
};

struct Handler {
  std::string_view method;
  Lane lane;
  // Runs on that lane. An Error is a refusal that the user should see.
  Json (*answer)(const Request& request);
};

// Null for a method that we do not know.
const Handler* find_handler(std::string_view method);
// The URI of the document that a request is about, or empty.
std::string document_uri(const Json& params);
Json server_capabilities(const Client& client);

}  // namespace warpsmith::lsp
