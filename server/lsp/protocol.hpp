// Between the protocol's JSON and the values of server/ide. Malformed parameters throw Json::exception.
// Only the .cpp files of this folder include this.
#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "server/ide/diagnostics.hpp"

namespace warpsmith::lsp {

using Json = nlohmann::json;

// What the client said in `initialize`.
struct Client {
  ide::Encoding encoding = ide::Encoding::utf16;
  bool versioned_edits = false;
  bool nested_symbols = false;
  bool markdown_hovers = false;
  bool label_offsets = false;
  bool action_literals = false;
  bool preferred_actions = false;
  bool disabled_actions = false;
  bool applies_edits = false;
  bool prepares_rename = false;
  bool related_information = false;
  bool code_links = false;
  bool resolves_lenses = false;
  bool resolves_edits = false;
  bool snippets = false;
  bool resolves_tooltips = false;
  bool registers_watchers = false;
  // Empty for a client that knows only those of the protocol's first version.
  std::set<int> completion_kinds;
  std::set<int> symbol_kinds;
  std::set<int> workspace_symbol_kinds;
  bool prompts_for_trust = false;
  bool shows_results = false;
  bool shows_picture = false;
  std::vector<std::string> refreshes;  // the requests that make it ask again for hints, lenses and colours
};
Client read_client(const Json& capabilities);
// Our settings within what a client sends as its options or configuration, or null.
Json find_settings(const Json& given);
ide::Settings read_settings(const Json& settings);

// Throws Error if it is no JSON, or nests too deeply. What is no character becomes one of the same width.
Json parse_message(std::string body);

// The value at a path such as "/general/positionEncodings", or null.
const Json& lookup(const Json& json, const char* path);
// Empty if it is missing or null.
std::string text_at(const Json& json, const char* path);
bool flag_at(const Json& json, const char* path, bool fallback = false);

uint32_t read_offset(const ide::Document& document, const Json& position, ide::Encoding encoding);
Range read_range(const ide::Document& document, const Json& range, ide::Encoding encoding);

// An object from its members. Unlike a braced Json, this moves the values and never guesses at an array.
struct Member {
  const char* name;
  mutable Json value;
};
Json object(std::initializer_list<Member> members);

template <class Items, class Convert>
Json array_of(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) {
    throw_if_cancelled();
    array.push_back(convert(item));
  }
  return array;
}

std::string serialise(const Json& json);
// Stands for that text as the whole result of a request. A long list is quicker so, and can be cancelled.
Json serialised(std::string_view json);
Json serialised(std::vector<uint8_t> json);
template <class Items, class Convert>
Json serialised_array(const Items& items, Convert convert) {
  std::string text = "[";
  for (const auto& item : items) {
    throw_if_cancelled();
    text.append(text.size() == 1 ? "" : ",").append(serialise(convert(item)));
  }
  return serialised(text += ']');
}

Json to_json(ide::Position position);
Json to_json(const ide::Document& document, Range range, ide::Encoding encoding);
Json to_json(const ide::Site& site, ide::Encoding encoding);
Json to_json(const ide::Document& document, const ide::Problem& problem, const Client& client);
Json to_json(const std::vector<ide::SiteEdit>& edits, const Client& client);
// The text of a hover or a tooltip.
Json markup(const std::string& markdown, const Client& client);
// These give whole messages.
std::string notification(const char* method, Json params);
std::string diagnostics_message(const ide::Document& document, const std::vector<ide::Problem>& problems,
                                const Client& client);
std::string no_diagnostics_message(const std::string& uri);
// Bytes that are not UTF-8 become U+FFFD.

}  // namespace warpsmith::lsp
