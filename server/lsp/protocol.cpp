#include "server/lsp/protocol.hpp"

#include <algorithm>
#include <utility>

#include "core/amd/chip.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/compiler_flags.hpp"
#include "server/host/manual.hpp"
#include "server/ide/markdown.hpp"
#include "server/ide/uri.hpp"
#include "server/lsp/characters.hpp"

namespace warpsmith::lsp {
namespace {

// The library copies and prints JSON by recursion.
constexpr int max_nesting = 64;
// The library holds a string four times over while it reads it, and takes a second for a dump of a million
// lines. So the first string of this length is cut out of the message and decoded where it lies.
constexpr size_t long_string_bytes = size_t{1} << 16;
constexpr std::string_view stand_in = "\x7f(the long string)";

// What stands between its quotes.
std::optional<std::string_view> find_long_string(std::string_view json) {
  for (size_t open = json.find('"'); open != std::string_view::npos;) {
    size_t close = json.find('"', open + 1);
    while (close != std::string_view::npos && (close - json.find_last_not_of('\\', close - 1)) % 2 == 0)
      close = json.find('"', close + 1);
    if (close == std::string_view::npos) break;
    if (close - open > long_string_bytes) return json.substr(open + 1, close - open - 1);
    open = json.find('"', close + 1);
  }
  return std::nullopt;
}

// Makes `body` the value of the string whose escaped text, `rest`, lies in it.
void decode_in_place(std::string& body, std::string_view rest) {
  char* out = body.data();
  const auto put = [&](std::string_view text) { out = std::copy(text.begin(), text.end(), out); };
  while (true) {
    const size_t plain = std::min(rest.find('\\'), rest.size());
    put(rest.substr(0, plain));
    rest.remove_prefix(plain);
    if (rest.empty()) break;
    size_t length = 0;
    while (rest.substr(length).starts_with("\\u")) length = std::min(length + 6, rest.size());
    const size_t common = std::string_view("nrt").find(rest[1]);
    const std::string_view escapes = rest.substr(0, std::max<size_t>(length, 2));
    if (common != std::string_view::npos) {
      *out++ = "\n\r\t"[common];
    } else {
      put(Json::parse('"' + std::string(escapes) + '"').get<std::string>());
    }
    rest.remove_prefix(escapes.size());
  }
  body.resize(out - body.data());
}

void finish(Json& json, std::optional<std::string>& long_string, int depth) {
  if (long_string && json.is_string() && json.get_ref<std::string&>() == stand_in)
    json = *std::exchange(long_string, {});
  if (!json.is_structured()) return;
  if (depth == max_nesting)
    throw Error("the message nests more than " + std::to_string(max_nesting) + " deep");
  for (Json& item : json) finish(item, long_string, depth + 1);
}

}  // namespace

Json parse_message(std::string body) try {
  replace_invalid_characters(body);
  Json message;
  std::optional<std::string> long_string;
  if (const std::optional<std::string_view> found = find_long_string(body)) {
    const size_t begin = found->data() - body.data();
    message = Json::parse(body.substr(0, begin).append(stand_in).append(body, begin + found->size()));
    decode_in_place(body, *found);
    long_string = std::move(body);
  } else {
    message = Json::parse(body);
  }
  finish(message, long_string, 0);
  return message;
} catch (const Json::exception&) {
  throw Error("the message is not JSON");
}

const Json& lookup(const Json& json, const char* path) {
  static const Json null;
  const Json* found = &json;
  for (const std::string_view name : split(path + 1, '/')) {
    const auto member = found->find(name);
    if (member == found->end()) return null;
    found = &*member;
  }
  return *found;
}

std::string text_at(const Json& json, const char* path) {
  const Json& value = lookup(json, path);
  return value.is_null() ? std::string() : value.get<std::string>();
}

bool flag_at(const Json& json, const char* path, bool fallback) {
  const Json& value = lookup(json, path);
  return value.is_boolean() ? value.get<bool>() : fallback;
}

Client read_client(const Json& capabilities) {
  const auto lists = [&](const char* path, const char* wanted) {
    const Json& list = lookup(capabilities, path);
    return std::find(list.begin(), list.end(), wanted) != list.end();
  };
  const auto numbers = [&](const char* path) {
    std::set<int> found;
    for (const Json& item : lookup(capabilities, path)) {
      if (item.is_number_integer()) found.insert(item.get<int>());
    }
    return found;
  };
  Client client{
      .versioned_edits = flag_at(capabilities, "/workspace/workspaceEdit/documentChanges"),
      .nested_symbols =
          flag_at(capabilities, "/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
      .markdown_hovers = lists("/textDocument/hover/contentFormat", "markdown"),
      .label_offsets =
          flag_at(capabilities,
                  "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport"),
      .action_literals =
          lookup(capabilities, "/textDocument/codeAction/codeActionLiteralSupport").is_object(),
      .preferred_actions = flag_at(capabilities, "/textDocument/codeAction/isPreferredSupport"),
      .disabled_actions = flag_at(capabilities, "/textDocument/codeAction/disabledSupport"),
      .applies_edits = flag_at(capabilities, "/workspace/applyEdit"),
      .prepares_rename = flag_at(capabilities, "/textDocument/rename/prepareSupport"),
      .related_information = flag_at(capabilities, "/textDocument/publishDiagnostics/relatedInformation"),
      .code_links = flag_at(capabilities, "/textDocument/publishDiagnostics/codeDescriptionSupport"),
      .resolves_lenses = lists("/textDocument/codeLens/resolveSupport/properties", "command"),
      .resolves_edits = lists("/textDocument/codeAction/resolveSupport/properties", "edit") &&
                        flag_at(capabilities, "/textDocument/codeAction/dataSupport"),
      .snippets = flag_at(capabilities, "/textDocument/completion/completionItem/snippetSupport"),
      .resolves_tooltips = lists("/textDocument/inlayHint/resolveSupport/properties", "tooltip"),
      .registers_watchers = flag_at(capabilities, "/workspace/didChangeWatchedFiles/dynamicRegistration"),
      .completion_kinds = numbers("/textDocument/completion/completionItemKind/valueSet"),
      .symbol_kinds = numbers("/textDocument/documentSymbol/symbolKind/valueSet"),
      .workspace_symbol_kinds = numbers("/workspace/symbol/symbolKind/valueSet"),
      .prompts_for_trust = flag_at(capabilities, "/experimental/warpsmithTrustPrompt"),
      .shows_results = flag_at(capabilities, "/experimental/warpsmithShowsResults"),
      .shows_picture = flag_at(capabilities, "/experimental/warpsmithPicture"),
  };
  for (const Json& encoding : lookup(capabilities, "/general/positionEncodings")) {
    if (encoding == "utf-8") client.encoding = ide::Encoding::utf8;
  }
  for (const std::string feature : {"inlayHint", "codeLens", "semanticTokens"}) {
    if (flag_at(capabilities, ("/workspace/" + feature + "/refreshSupport").c_str())) {
      client.refreshes.push_back("workspace/" + feature + "/refresh");
    }
  }
  return client;
}

Json find_settings(const Json& given) {
  for (const char* path : {"/settings/warpsmith", "/warpsmith", "/settings"}) {
    if (lookup(given, path).is_object()) return lookup(given, path);
  }
  for (const char* name : {"arch", "defines", "cubin", "flags", "inlayHints", "codeLens"}) {
    if (given.contains(name)) return given;
  }
  return lookup(given, "/warpsmith");
}

ide::Settings read_settings(const Json& settings) {
  ide::Settings result;
  if (const std::string arch = text_at(settings, "/arch"); !arch.empty()) {
    result.arch = parse_arch(arch);
    if (amd::find_chip(arch) != nullptr) result.amd_chip = arch;
    if (!result.arch && result.amd_chip.empty())
      throw Error("'" + arch + "' is no architecture; write it like sm_90 or gfx900");
  }
  for (const auto& define : lookup(settings, "/defines").items()) {
    const Json& value = define.value();
    if (value.is_boolean()) {
      result.defines.push_back({define.key(), value == true ? "1" : "0"});
    } else {
      result.defines.push_back(
          {define.key(), value.is_number() ? serialise(value) : value.get<std::string>()});
    }
  }
  result.cubin = text_at(settings, "/cubin");
  if (const Json& flags = lookup(settings, "/flags"); flags.is_string()) {
    result.flags = split_command(flags.get<std::string>());
  } else if (!flags.empty()) {
    result.flags = flags.get<std::vector<std::string>>();
  }
  result.control_code_hints = flag_at(settings, "/inlayHints/controlCodes", result.control_code_hints);
  result.register_hints = flag_at(settings, "/inlayHints/registers", result.register_hints);
  result.cycle_hints = flag_at(settings, "/inlayHints/cycles", result.cycle_hints);
  result.code_lenses = flag_at(settings, "/codeLens", result.code_lenses);
  return result;
}

uint32_t read_offset(const ide::Document& document, const Json& position, ide::Encoding encoding) {
  const auto number = [&](const char* name) {
    return static_cast<uint32_t>(std::clamp<double>(position.at(name).get<double>(), 0, UINT32_MAX));
  };
  return document.offset({number("line"), number("character")}, encoding);
}

Range read_range(const ide::Document& document, const Json& range, ide::Encoding encoding) {
  const uint32_t start = read_offset(document, range.at("start"), encoding);
  const uint32_t end = read_offset(document, range.at("end"), encoding);
  return {std::min(start, end), std::max(start, end)};
}

Json object(std::initializer_list<Member> members) {
  Json result = Json::object();
  for (const Member& member : members) result.emplace(member.name, std::move(member.value));
  return result;
}

Json to_json(ide::Position position) {
  return object({{"line", position.line}, {"character", position.column}});
}

Json to_json(const ide::Document& document, Range range, ide::Encoding encoding) {
  return object({{"start", to_json(document.position(range.begin, encoding))},
                 {"end", to_json(document.position(range.end, encoding))}});
}

Json to_json(const ide::Site& site, ide::Encoding encoding) {
  return object({{"uri", site.document->uri()}, {"range", to_json(*site.document, site.range, encoding)}});
}

Json to_json(const ide::Document& document, const ide::Problem& problem, const Client& client) {
  const ide::Encoding encoding = client.encoding;
  // By Severity. The protocol's 3 is "information".
  constexpr std::array severities{1, 2, 4};
  Json diagnostic = object({{"range", to_json(document, problem.range, encoding)},
                            {"severity", severities[static_cast<size_t>(problem.severity)]},
                            {"code", problem.code},
                            {"source", "warpsmith"},
                            {"message", problem.message}});
  if (const std::string page = client.code_links ? diagnostic_page(problem.code) : ""; !page.empty())
    diagnostic["codeDescription"]["href"] = ide::uri_of_path(page);
  for (const ide::SiteNote& note : problem.notes) {
    if (!client.related_information) {
      diagnostic["message"].get_ref<std::string&>() += '\n' + ide::file_name(*note.site.document) + ':' +
                                                       std::to_string(note.site.line() + 1) + ": " +
                                                       note.message;
      continue;
    }
    diagnostic["relatedInformation"].push_back(
        object({{"location", to_json(note.site, encoding)}, {"message", note.message}}));
  }
  return diagnostic;
}

Json to_json(const std::vector<ide::SiteEdit>& edits, const Client& client) {
  Json changes = Json::object();
  Json versions = Json::object();
  for (const auto& [site, text] : edits) {
    const ide::Document& document = *site.document;
    changes[document.uri()].push_back(
        object({{"range", to_json(document, site.range, client.encoding)}, {"newText", text}}));
    versions[document.uri()] =
        document.version() == ide::Document::on_disk ? Json() : Json(document.version());
  }
  if (!client.versioned_edits) return object({{"changes", std::move(changes)}});
  Json documents = Json::array();
  for (const auto& change : changes.items()) {
    documents.push_back(
        object({{"textDocument", object({{"uri", change.key()}, {"version", versions[change.key()]}})},
                {"edits", std::move(change.value())}}));
  }
  return object({{"documentChanges", std::move(documents)}});
}

Json markup(const std::string& markdown, const Client& client) {
  if (client.markdown_hovers) return object({{"kind", "markdown"}, {"value", markdown}});
  return object({{"kind", "plaintext"}, {"value", ide::as_plain_text(markdown)}});
}

std::string notification(const char* method, Json params) {
  return serialise(object({{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}}));
}

std::string diagnostics_message(const ide::Document& document, const std::vector<ide::Problem>& problems,
                                const Client& client) {
  const auto convert = [&](const ide::Problem& problem) { return to_json(document, problem, client); };
  Json params = object({{"uri", document.uri()}, {"diagnostics", array_of(problems, convert)}});
  if (document.version() != ide::Document::on_disk) params["version"] = document.version();
  return notification("textDocument/publishDiagnostics", std::move(params));
}

std::string no_diagnostics_message(const std::string& uri) {
  return notification("textDocument/publishDiagnostics",
                      object({{"uri", uri}, {"diagnostics", Json::array()}}));
}

Json serialised(std::vector<uint8_t> json) { return Json::binary(std::move(json)); }
Json serialised(std::string_view json) { return serialised(std::vector<uint8_t>(json.begin(), json.end())); }

std::string serialise(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace warpsmith::lsp
