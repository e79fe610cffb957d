#include "server/lsp/requests.hpp"

#include <fmt/format.h>

#include "core/amd/chip.hpp"
#include "core/base/error.hpp"
#include "server/ide/binaries.hpp"
#include "server/ide/code_lenses.hpp"
#include "server/ide/completion.hpp"
#include "server/ide/formatting.hpp"
#include "server/ide/hover.hpp"
#include "server/ide/inlay_hints.hpp"
#include "server/ide/kernel_labels.hpp"
#include "server/ide/language.hpp"
#include "server/ide/navigation.hpp"
#include "server/ide/outline.hpp"
#include "server/ide/picture.hpp"
#include "server/ide/preview.hpp"
#include "server/ide/profile_hints.hpp"
#include "server/ide/rename.hpp"
#include "server/ide/semantic_tokens.hpp"
#include "server/ide/signature_help.hpp"
#include "server/ide/source_findings.hpp"
#include "server/ide/source_lines.hpp"
#include "server/ide/uri.hpp"
#include "server/lsp/actions.hpp"

namespace warpsmith::lsp_data {
std::string_view embedded_file(std::string_view name);
}

namespace warpsmith::lsp {
namespace {

// The protocol's numbers and names for the enumerations of server/ide, in their order.
constexpr std::array completion_kinds{14, 10, 6, 21, 18, 14, 17, 19};
constexpr std::array symbol_kinds{12, 20, 7, 14, 13};
constexpr std::array token_types{"keyword", "modifier", "variable", "parameter", "enumMember",
                                 "label",   "function", "macro",    "number",    "decorator"};

constexpr int snippet_kind = 15;
// With more hints than this, a client gets their tooltips only by asking for each.
constexpr size_t max_hints_with_tooltips = 200;

// The first version of the protocol had 18 kinds of each sort, and "variable" among them.
int known_kind(int kind, const std::set<int>& known, int variable) {
  return (known.empty() ? kind <= 18 : known.contains(kind)) ? kind : variable;
}

int symbol_kind(ide::SymbolKind kind, const std::set<int>& known) {
  return known_kind(symbol_kinds[static_cast<size_t>(kind)], known, 13);
}

const ide::Language& language(const Request& request) { return ide::language_of(request.query); }

uint32_t cursor(const Request& request) {
  return read_offset(document(request), request.params.at("position"), request.client.encoding);
}

Json range_json(const Request& request, Range range) {
  return to_json(document(request), range, request.client.encoding);
}

Json locations(const Request& request, const std::vector<ide::Site>& sites) {
  return array_of(sites, [&](const ide::Site& site) { return to_json(site, request.client.encoding); });
}

std::optional<Arch> arch_of(const Request& request) { return read_settings(request.params).arch; }

std::string source_path(const Request& request) { return ide::path_of_uri(document_uri(request.params)); }

// A source of CUDA C++ or PTX need not be open.
bool is_about_source(const Request& request) {
  const ide::Snapshot& snapshot = request.query.snapshot;
  const auto has_it = [&](const auto& entry) {
    return entry.second->code && ide::compiled_text(*entry.second->code, source_path(request));
  };
  return !request.query.document && (snapshot.sources.contains(document_uri(request.params)) ||
                                     std::ranges::any_of(snapshot.compilations, has_it));
}

Json hover(const Request& request) {
  const std::optional<ide::Hover> found = language(request).hover(query(request), cursor(request));
  if (!found) return nullptr;
  return object(
      {{"contents", markup(found->markdown, request.client)}, {"range", range_json(request, found->range)}});
}

Json highlights(const Request& request) {
  return array_of(
      language(request).highlights(query(request), cursor(request)), [&](const ide::Highlight& highlight) {
        return object({{"range", range_json(request, highlight.range)}, {"kind", highlight.write ? 3 : 2}});
      });
}

Json definition(const Request& request) {
  return locations(request, language(request).definitions(query(request), cursor(request)));
}

Json references(const Request& request) {
  const bool with_definitions = flag_at(request.params, "/context/includeDeclaration");
  return locations(request, language(request).references(query(request), cursor(request), with_definitions));
}

Json prepare_rename(const Request& request) {
  const std::optional<Range> range = ide::rename_range(query(request), cursor(request));
  return range ? range_json(request, *range) : Json();
}

Json rename(const Request& request) {
  return to_json(ide::rename(query(request), cursor(request), text_at(request.params, "/newName")),
                 request.client);
}

Json completion(const Request& request) {
  const ide::Completions found = language(request).complete(query(request), cursor(request));
  const Json replaced = range_json(request, found.replaced);
  int rank = 100'000;  // every sort key gets the same count of digits
  Json items = array_of(found.items, [&](const ide::Completion& item) {
    Json result = object({{"label", item.label},
                          {"kind", known_kind(completion_kinds[static_cast<size_t>(item.kind)],
                                              request.client.completion_kinds, 6)},
                          {"sortText", std::to_string(rank++)},
                          {"textEdit", object({{"range", replaced}, {"newText", item.label}})}});
    if (!item.detail.empty()) result["detail"] = item.detail;
    if (!item.documentation.empty()) result["documentation"] = item.documentation;
    return result;
  });
  if (found.incomplete) return object({{"isIncomplete", true}, {"items", std::move(items)}});
  if (found.place == ide::LinePlace::none || !request.client.snippets) return items;
  // VS Code's "Insert Snippet" reads the same file.
  static const Json snippets = Json::parse(lsp_data::embedded_file("snippets.json"));
  for (const Json& snippet : snippets) {
    if (found.place == ide::LinePlace::in_schedule_block && !flag_at(snippet, "/inScheduleBlock")) continue;
    std::string body;
    for (const Json& line : snippet["body"]) body += (body.empty() ? "" : "\n") + line.get<std::string>();
    items.push_back(object({{"label", snippet["word"]},
                            {"kind", snippet_kind},
                            {"detail", snippet["description"]},
                            {"sortText", std::to_string(rank++)},
                            {"insertTextFormat", 2},
                            {"textEdit", object({{"range", replaced}, {"newText", std::move(body)}})}}));
  }
  return items;
}

Json signature_help(const Request& request) {
  const std::optional<ide::SignatureHelp> help = ide::signature_help(query(request), cursor(request));
  if (!help) return nullptr;
  const auto signature = [&](const ide::Signature& item) {
    auto meaning = item.meanings.begin();
    const auto operand = [&](Range range) {
      Json result = object({{"label", request.client.label_offsets ? Json::array({range.begin, range.end})
                                                                   : Json(slice(item.label, range))}});
      if (!meaning->empty()) result["documentation"] = *meaning;
      ++meaning;
      return result;
    };
    return object({{"label", item.label},
                   {"documentation", help->documentation},
                   {"parameters", array_of(item.operands, operand)}});
  };
  return object({{"signatures", array_of(help->signatures, signature)},
                 {"activeSignature", help->active_signature},
                 {"activeParameter", help->active_operand}});
}

void add_tooltip(const Request& request, uint32_t offset, Json& hint) {
  if (const auto found = ide::hidden_control_hover(query(request), offset))
    hint["tooltip"] = markup(found->markdown, request.client);
}

Json hint_json(const ide::Document& document, const ide::InlayHint& hint, ide::Encoding encoding) {
  Json made = object({{"position", to_json(document.position(hint.offset, encoding))},
                      {"label", hint.label},
                      {hint.before_text ? "paddingRight" : "paddingLeft", true}});
  if (!hint.tooltip.empty()) made["tooltip"] = hint.tooltip;
  if (hint.link) {
    made["label"] = Json::array(
        {object({{"value", hint.label}}),
         object({{"value", hint.link->message}, {"location", to_json(hint.link->site, encoding)}})});
  }
  return made;
}

Json source_hints(const Request& request) {
  ide::FileHints found = ide::source_profile_hints(request.query, source_path(request));
  if (const Json& asked = lookup(request.params, "/range"); found.document && !asked.is_null()) {
    const Range range = read_range(*found.document, asked, request.client.encoding);
    std::erase_if(found.hints, [&](const ide::InlayHint& hint) {
      return hint.offset < range.begin || hint.offset > range.end;
    });
  }
  return array_of(found.hints, [&](const ide::InlayHint& hint) {
    return hint_json(*found.document, hint, request.client.encoding);
  });
}

Json inlay_hints(const Request& request) {
  if (is_about_source(request)) return source_hints(request);
  const std::vector<ide::InlayHint> hints = ide::inlay_hints(query(request), selection(request));
  return serialised_array(hints, [&](const ide::InlayHint& hint) {
    Json made = hint_json(document(request), hint, request.client.encoding);
    // Only control codes stand before the text.
    if (!hint.before_text) return made;
    if (request.client.resolves_tooltips) {
      made["data"] = document(request).uri();
    } else if (hints.size() <= max_hints_with_tooltips) {
      add_tooltip(request, hint.offset, made);
    }
    return made;
  });
}

Json resolve_hint(const Request& request) {
  Json hint = request.params;
  if (request.query.document) add_tooltip(request, cursor(request), hint);
  return hint;
}

Json lens_command(const Request& request, const ide::Document& document, const ide::CodeLens& lens) {
  Json command = object({{"title", lens.title}, {"command", ""}});
  if (!request.client.shows_picture || ide::is_amd(request.query)) return command;
  Json place = object({{"uri", document.uri()}, {"line", document.line_of(lens.range.begin)}});
  if (!lens.kernel_id.empty()) place["id"] = lens.kernel_id;
  command["command"] = "warpsmith.showPicture";
  command["arguments"].push_back(std::move(place));
  return command;
}

Json code_lenses(const Request& request) {
  const ide::FileLenses found =
      is_about_source(request)
          ? ide::source_lenses(request.query.snapshot, source_path(request))
          : ide::FileLenses{request.query.document,
                            language(request).code_lenses(query(request), request.client.resolves_lenses)};
  return array_of(found.lenses, [&](const ide::CodeLens& lens) {
    Json made = object({{"range", to_json(*found.document, lens.range, request.client.encoding)}});
    if (lens.title.empty()) {
      made["data"] = found.document->uri();
    } else {
      made["command"] = lens_command(request, *found.document, lens);
    }
    return made;
  });
}

Json resolve_lens(const Request& request) {
  Json lens = request.params;
  const Range range = selection(request);
  lens["command"] =
      lens_command(request, document(request), {range, ide::verdict_at(query(request), range.begin)});
  return lens;
}

Json symbol_json(const ide::WorkspaceSymbol& symbol, ide::Encoding encoding, const std::set<int>& kinds) {
  return object({{"name", symbol.name},
                 {"kind", symbol_kind(symbol.kind, kinds)},
                 {"containerName", symbol.container},
                 {"location", to_json(symbol.site, encoding)}});
}

Json nested_symbol(const Request& request, const ide::OutlineItem& item) {
  return object({{"name", item.name},
                 {"kind", symbol_kind(item.kind, request.client.symbol_kinds)},
                 {"range", range_json(request, item.range)},
                 {"selectionRange", range_json(request, item.name_range)},
                 {"children", array_of(item.children, [&](const ide::OutlineItem& child) {
                    return nested_symbol(request, child);
                  })}});
}

Json document_symbols(const Request& request) {
  if (request.client.nested_symbols) {
    return serialised_array(language(request).outline(query(request)),
                            [&](const ide::OutlineItem& item) { return nested_symbol(request, item); });
  }
  return serialised_array(ide::flat_outline(query(request)), [&](const ide::WorkspaceSymbol& symbol) {
    return symbol_json(symbol, request.client.encoding, request.client.symbol_kinds);
  });
}

Json workspace_symbols(const Request& request) {
  return array_of(ide::workspace_symbols(request.query, text_at(request.params, "/query")),
                  [&](const ide::WorkspaceSymbol& symbol) {
                    return symbol_json(symbol, request.client.encoding,
                                       request.client.workspace_symbol_kinds);
                  });
}

Json folding_ranges(const Request& request) {
  return serialised_array(language(request).folds(query(request)), [](const ide::Fold& fold) {
    Json range = object({{"startLine", fold.first_line}, {"endLine", fold.last_line}});
    if (fold.comment) range["kind"] = "comment";
    return range;
  });
}

Json semantic_tokens(const Request& request) {
  std::string data = R"({"data":[)";
  ide::Position previous;
  for (const ide::SemanticToken& token : ide::semantic_tokens(query(request), selection(request))) {
    throw_if_cancelled();
    const ide::Position start = document(request).position(token.range.begin, request.client.encoding);
    const ide::Position end = document(request).position(token.range.end, request.client.encoding);
    fmt::format_to(std::back_inserter(data), "{}{},{},{},{},0", data.back() == '[' ? "" : ",",
                   start.line - previous.line,
                   start.column - (start.line == previous.line ? previous.column : 0),
                   end.column - start.column, static_cast<int>(token.meaning));
    previous = start;
  }
  return serialised(data += "]}");
}

Json formatting(const Request& request) {
  return serialised_array(
      ide::formatting_edits(document(request), selection(request)), [&](const TextEdit& edit) {
        return object({{"range", range_json(request, edit.range)}, {"newText", edit.text}});
      });
}

Json kernels(const Request& request) {
  const auto found = ide::list_kernels(request.query, path_at(request.params, "/uri"), arch_of(request));
  std::vector<std::string> names(found.size());
  std::ranges::transform(found, names.begin(), &ide::BinaryKernel::name);
  const std::vector<std::string> labels = ide::kernel_labels(names);
  return array_of(found, [&](const ide::BinaryKernel& kernel) {
    return object({{"id", kernel.id},
                   {"name", kernel.name},
                   {"label", labels[&kernel - found.data()]},
                   {"symbol", kernel.symbol},
                   {"arch", kernel.arch.name()},
                   {"bytes", kernel.bytes},
                   {"registers", kernel.registers}});
  });
}

// An object that has members already, with one more whose text may be many megabytes long.
Json with_long_text(const Json& rest, const char* key, std::string_view text) {
  constexpr size_t part_bytes = 1 << 16;
  std::vector<uint8_t> json;
  json.reserve(text.size() + text.size() / 4);
  const auto append = [&](std::string_view part) { json.insert(json.end(), part.begin(), part.end()); };
  append("{" + serialise(key) + ":\"");
  for (size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    throw_if_cancelled();
    size = std::min(text.find('\n', part_bytes), text.size());
    const std::string quoted = serialise(text.substr(0, size));
    append(std::string_view(quoted).substr(1, quoted.size() - 2));
  }
  append("\"," + serialise(rest).substr(1));
  return serialised(std::move(json));
}

Json extract(const Request& request) {
  const ide::Extraction found = ide::extract_kernel(request.query, path_at(request.params, "/uri"),
                                                    text_at(request.params, "/id"), arch_of(request));
  const auto line = [](const ide::SourceLine& item) {
    return object(
        {{"line", item.line}, {"uri", ide::uri_of_path(item.path)}, {"sourceLine", item.source_line}});
  };
  return with_long_text(object({{"name", found.file_name},
                                {"lines", array_of(ide::source_lines(request.query, found.text), line)}}),
                        "text", found.text);
}

Json source_line(const Request& request) {
  const std::vector<ide::SourceLine> found = ide::source_lines_at(query(request), cursor(request));
  if (found.empty()) return nullptr;
  const auto location = [](const ide::SourceLine& line) {
    const Json start = to_json(ide::Position{line.source_line, 0});
    return object(
        {{"uri", ide::uri_of_path(line.path)}, {"range", object({{"start", start}, {"end", start}})}});
  };
  Json first = location(found[0]);
  first["others"] = array_of(std::span(found).subspan(1), location);
  return first;
}

Json instruction_lines(const Request& request) {
  const auto line = request.params.at("position").at("line").get<uint32_t>();
  return locations(request,
                   ide::instructions_from(request.query, path_at(request.params, "/textDocument/uri"), line));
}

Json preview(const Request& request) {
  const ide::Preview found = ide::preview(query(request));
  return with_long_text(object({{"lines", found.lines}, {"version", document(request).version()}}), "text",
                        found.text);
}

Json picture(const Request& request) {
  const Json& given = lookup(request.params, "/line");
  const uint32_t line = given.is_null() ? 0 : given.get<uint32_t>();
  const std::string id = text_at(request.params, "/id");
  const ide::Picture found = is_about_source(request)
                                 ? ide::source_picture(request.query, source_path(request), line, id)
                                 : ide::picture(query(request), document(request).offset({line, 0}), id);
  return with_long_text(
      object({{"kernel", found.kernel},
              {"id", found.id},
              {"line", found.line},
              {"uris", found.uris},
              {"version", request.query.document ? Json(document(request).version()) : Json()}}),
      "html", found.html);
}

Json architectures(const Request& request) {
  if (text_at(request.params, "/language") == "amdgpu") {
    std::vector<amd::Chip> chips = amd::all_chips();
    std::erase_if(chips, [](const amd::Chip& chip) { return chip.name.ends_with("generic"); });
    std::ranges::stable_sort(chips, {}, &amd::Chip::family);
    return array_of(chips, [](const amd::Chip& chip) {
      return object({{"name", chip.name}, {"family", amd::family_name(chip.family)}});
    });
  }
  return array_of(all_archs(), [](Arch arch) {
    return object({{"name", arch.name()}, {"family", family_name(arch.family())}});
  });
}

constexpr std::array handlers{
    Handler{"textDocument/hover", Lane::interactive, hover},
    Handler{"textDocument/documentHighlight", Lane::request, highlights, expires},
    Handler{"textDocument/completion", Lane::request, completion},
    Handler{"textDocument/signatureHelp", Lane::interactive, signature_help},
    Handler{"textDocument/definition", Lane::request, definition},
    Handler{"textDocument/references", Lane::request, references},
    Handler{"textDocument/prepareRename", Lane::request, prepare_rename},
    Handler{"textDocument/rename", Lane::request, rename},
    Handler{"textDocument/codeAction", Lane::request, code_actions, takes_sources | expires},
    Handler{"codeAction/resolve", Lane::request, resolve_action},
    Handler{"textDocument/formatting", Lane::request, formatting},
    Handler{"textDocument/rangeFormatting", Lane::request, formatting},
    Handler{"textDocument/inlayHint", Lane::request, inlay_hints, takes_sources | expires},
    Handler{"inlayHint/resolve", Lane::interactive, resolve_hint},
    Handler{"textDocument/semanticTokens/range", Lane::request, semantic_tokens, expires},
    Handler{"textDocument/semanticTokens/full", Lane::background, semantic_tokens, expires},
    Handler{"textDocument/codeLens", Lane::background, code_lenses, takes_sources | expires},
    Handler{"codeLens/resolve", Lane::background, resolve_lens, expires},
    Handler{"textDocument/documentSymbol", Lane::background, document_symbols, expires},
    Handler{"textDocument/foldingRange", Lane::background, folding_ranges, expires},
    Handler{"workspace/symbol", Lane::background, workspace_symbols},
    Handler{"workspace/executeCommand", Lane::command, execute_command, takes_sources},
    Handler{"warpsmith/kernels", Lane::command, kernels},
    Handler{"warpsmith/extract", Lane::command, extract},
    Handler{"warpsmith/sourceLine", Lane::request, source_line},
    Handler{"warpsmith/instructionLines", Lane::request, instruction_lines, takes_sources},
    Handler{"warpsmith/preview", Lane::background, preview},
    Handler{"warpsmith/picture", Lane::background, picture, takes_sources},
    Handler{"warpsmith/architectures", Lane::interactive, architectures},
};

}  // namespace

const ide::Query& query(const Request& request) {
  if (!request.query.document) throw Error("'" + document_uri(request.params) + "' is not open");
  return request.query;
}

const ide::Document& document(const Request& request) { return *query(request).document; }

Range selection(const Request& request) {
  const Json& range = lookup(request.params, "/range");
  if (range.is_null()) return {0, document(request).size()};
  return read_range(document(request), range, request.client.encoding);
}

std::string path_at(const Json& json, const char* member) {
  std::string text = text_at(json, member);
  return text.starts_with("file:") ? ide::path_of_uri(text) : text;
}

bool applies(const Handler& handler, const ide::Query& query) {
  constexpr std::array of_every_language{hover,          highlights,     completion,  definition,
                                         references,     code_actions,   code_lenses, document_symbols,
                                         folding_ranges, execute_command};
  if (!ide::is_amd(query) || std::ranges::count(of_every_language, handler.answer) != 0) return true;
  if (handler.method.starts_with("warpsmith/") || handler.answer == prepare_rename ||
      handler.answer == &lsp::rename)
    throw Error(std::string(not_for_amd));
  return false;
}

const Handler* find_handler(std::string_view method) {
  const auto* const found = std::ranges::find(handlers, method, &Handler::method);
  return found == handlers.end() ? nullptr : found;
}

std::string document_uri(const Json& params) {
  const Json& arguments = lookup(params, "/arguments");
  if (arguments.is_array() && !arguments.empty()) return text_at(arguments[0], "/uri");
  if (lookup(params, "/data").is_object()) return text_at(params, "/data/uri");
  return text_at(params, params.contains("data") ? "/data" : "/textDocument/uri");
}

Json server_capabilities(const Client& client) {
  Json capabilities = Json::parse(R"({
    "textDocumentSync": {"openClose": true, "change": 2, "save": true},
    "hoverProvider": true,
    "documentHighlightProvider": true,
    "definitionProvider": true,
    "referencesProvider": true,
    "renameProvider": true,
    "completionProvider": {"triggerCharacters": [".", "@", "\"", "/"]},
    "signatureHelpProvider": {"triggerCharacters": [" ", ","]},
    "codeActionProvider": true,
    "inlayHintProvider": {"resolveProvider": true},
    "codeLensProvider": {"resolveProvider": true},
    "documentSymbolProvider": true,
    "workspaceSymbolProvider": true,
    "foldingRangeProvider": true,
    "semanticTokensProvider": {"legend": {"tokenModifiers": []}, "full": true, "range": true},
    "documentFormattingProvider": true,
    "documentRangeFormattingProvider": true,
    "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}}
  })");
  capabilities["positionEncoding"] = client.encoding == ide::Encoding::utf8 ? "utf-8" : "utf-16";
  capabilities["semanticTokensProvider"]["legend"]["tokenTypes"] = token_types;
  capabilities["executeCommandProvider"]["commands"] = command_names();
  if (client.prepares_rename) capabilities["renameProvider"] = object({{"prepareProvider", true}});
  if (client.action_literals) {
    capabilities["codeActionProvider"] =
        object({{"codeActionKinds", Json::array({"quickfix", "refactor.rewrite", "source.fixAll",
                                                 "source.insert", "source.assemble", "source.compile"})}});
    if (client.resolves_edits) capabilities["codeActionProvider"]["resolveProvider"] = true;
  }
  return capabilities;
}

}  // namespace warpsmith::lsp
