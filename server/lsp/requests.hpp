// The requests that the server answers from a snapshot. To add one, write its feature in server/ide, then add
// its handler, its row and its capability to requests.cpp.
#pragma once

#include "server/ide/commands.hpp"
#include "server/lsp/protocol.hpp"
#include "server/lsp/work_queue.hpp"

namespace warpsmith::lsp {

struct Request {
  ide::Query query;
  const Json& params;
  const Client& client;
  // Sends a request of ours to the client, whose answer nobody waits for.
  std::function<void(const char* method, Json params)> ask_client;
  // Has the server keep what a command has made, before the reply goes out.
  std::function<void(const ide::CommandResult&)> keep;
};

// These throw Error unless the request is about an open document.
const ide::Query& query(const Request& request);
const ide::Document& document(const Request& request);
// The whole document if the request names no range.
Range selection(const Request& request);
// A path, which the client may give as a URI.
std::string path_at(const Json& json, const char* member);

enum HandlerTrait : unsigned {
  takes_sources = 1,  // without this, the answer about a document of CUDA C++ or PTX is null
  expires = 2,        // editors ask again after a change, so a change drops it
};

struct Handler {
  std::string_view method;
  Lane lane;
  // Runs on that lane. An Error is a refusal that the user should see.
  Json (*answer)(const Request& request);
  unsigned traits = 0;
};

constexpr std::string_view not_for_amd = "this is for NVIDIA SASS, and does not apply to AMD GPU assembly";
// False for a feature that the document's language lacks. Throws Error if the user asked for it by name.
bool applies(const Handler& handler, const ide::Query& query);
// Null for a method that we do not know.
const Handler* find_handler(std::string_view method);
// The URI of the document that a request is about, or empty.
std::string document_uri(const Json& params);
Json server_capabilities(const Client& client);

}  // namespace warpsmith::lsp
