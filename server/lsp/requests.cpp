#include "server/lsp/requests.hpp"

#include "core/base/error.hpp"
#include "core/syntax/format.hpp"
#include "server/ide/binaries.hpp"
#include "server/ide/code_actions.hpp"
#include "server/ide/code_lenses.hpp"
#include "server/ide/commands.hpp"
#include "server/ide/completion.hpp"
#include "server/ide/hover.hpp"
#include "server/ide/inlay_hints.hpp"
#include "server/ide/navigation.hpp"
#include "server/ide/outline.hpp"
#include "server/ide/preview.hpp"
#include "server/ide/rename.hpp"
#include "server/ide/semantic_tokens.hpp"
#include "server/ide/signature_help.hpp"
#include "server/ide/source_lines.hpp"
#include "server/ide/uri.hpp"

namespace warpsmith::lsp {
namespace {

// The protocol's numbers and names for the enumerations of server/ide, in their order.
constexpr std::array completion_kinds{14, 10, 6, 21, 18, 14};
constexpr std::array symbol_kinds{12, 20, 7, 14, 13};
constexpr std::array token_types{"keyword", "modifier", "variable", "parameter", "enumMember",
                                 "label",   "function", "macro",    "number",    "decorator"};

struct Command {
  std::string_view name;
  ide::CommandResult (*run)(const ide::Query&, const ide::CommandArguments&);
};
constexpr std::array commands{Command{"warpsmith.assemble", ide::assemble_document},
                              Command{"warpsmith.insert", ide::insert_document},
                              Command{"warpsmith.run", ide::run_document}};

// The query of a request that needs an open document.
const ide::Query& query(const Request& request) {
  if (!request.query.document) throw Error("'" + document_uri(request.params) + "' is not open");
  return request.query;
}

const ide::Document& document(const Request& request) { return *query(request).document; }

uint32_t cursor(const Request& request) {
  return read_offset(document(request), request.params.at("position"), request.client.encoding);
}

// The whole document if the request names no range.
Range selection(const Request& request) {
  const Json& range = lookup(request.params, "/range");
  if (range.is_null()) return {0, document(request).size()};
  return read_range(document(request), range, request.client.encoding);
}

Json range_json(const Request& request, Range range) {
  return to_json(document(request), range, request.client.encoding);
}

Json locations(const Request& request, const std::vector<ide::Site>& sites) {
  return array_of(sites, [&](const ide::Site& site) { return to_json(site, request.client.encoding); });
}

std::string path_at(const Json& json, const char* member) {
  std::string text = text_at(json, member);
  return text.starts_with("file:") ? ide::path_of_uri(text) : text;
}

std::optional<Arch> arch_of(const Request& request) { return read_settings(request.params).arch; }

Json hover(const Request& request) {
  const std::optional<ide::Hover> found = ide::hover(query(request), cursor(request));
  if (!found) return nullptr;
  return object({{"contents", object({{"kind", "markdown"}, {"value", found->markdown}})},
                 {"range", range_json(request, found->range)}});
}

Json highlights(const Request& request) {
  return array_of(ide::highlights(query(request), cursor(request)), [&](const ide::Highlight& highlight) {
    return object({{"range", range_json(request, highlight.range)}, {"kind", highlight.write ? 3 : 2}});
  });
}

Json definition(const Request& request) {
  return locations(request, ide::definitions(query(request), cursor(request)));
}

Json references(const Request& request) {
  const bool with_definitions = flag_at(request.params, "/context/includeDeclaration");
  return locations(request, ide::references(query(request), cursor(request), with_definitions));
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
  const ide::Completions found = ide::complete(query(request), cursor(request));
  const Json replaced = range_json(request, found.replaced);
  int rank = 100'000;  // every sort key gets the same count of digits
  return array_of(found.items, [&](const ide::Completion& item) {
    Json result = object({{"label", item.label},
                          {"kind", completion_kinds[static_cast<size_t>(item.kind)]},
                          {"sortText", std::to_string(rank++)},
                          {"textEdit", object({{"range", replaced}, {"newText", item.label}})}});
    if (!item.detail.empty()) result["detail"] = item.detail;
    if (!item.documentation.empty()) result["documentation"] = item.documentation;
    return result;
  });
}

Json signature_help(const Request& request) {
  const std::optional<ide::SignatureHelp> help = ide::signature_help(query(request), cursor(request));
  if (!help) return nullptr;
  const auto operand = [](Range range) { return object({{"label", Json::array({range.begin, range.end})}}); };
  const auto signature = [&](const ide::Signature& item) {
    return object({{"label", item.label},
                   {"documentation", help->documentation},
                   {"parameters", array_of(item.operands, operand)}});
  };
  return object({{"signatures", array_of(help->signatures, signature)},
                 {"activeSignature", help->active_signature},
                 {"activeParameter", help->active_operand}});
}

Json code_actions(const Request& request) {
  const Json& only = lookup(request.params, "/context/only");
  const auto asked_for = [&](std::string_view kind) {
    return std::any_of(only.begin(), only.end(),
                       [&](const Json& wanted) { return kind.starts_with(wanted.get<std::string>()); });
  };
  Json actions = Json::array();
  const auto add = [&](const ide::CodeAction& action, const char* kind) {
    actions.push_back(object({{"title", action.title},
                              {"kind", kind},
                              {"isPreferred", action.preferred},
                              {"edit", to_json(action.edits, request.client)}}));
    if (!action.mends) return;
    actions.back()["diagnostics"].push_back(
        to_json(document(request), *action.mends, request.client.encoding));
  };
  if (only.empty() || asked_for("quickfix")) {
    for (const ide::CodeAction& action : ide::quick_fixes(query(request), selection(request)))
      add(action, "quickfix");
  }
  // It reads every kernel, which is too much for each move of the cursor.
  if (asked_for("source.fixAll")) {
    if (const auto action = ide::fix_all(query(request))) add(*action, "source.fixAll");
  }
  return actions;
}

Json inlay_hints(const Request& request) {
  return array_of(ide::inlay_hints(query(request), selection(request)), [&](const ide::InlayHint& hint) {
    return object({{"position", to_json(document(request).position(hint.offset, request.client.encoding))},
                   {"label", hint.label},
                   {hint.before_text ? "paddingRight" : "paddingLeft", true}});
  });
}

Json code_lenses(const Request& request) {
  return array_of(ide::code_lenses(query(request)), [&](const ide::CodeLens& lens) {
    Json command = object({{"title", lens.title}, {"command", ""}});
    if (request.client.shows_picture) {
      command["command"] = "warpsmith.showPicture";
      command["arguments"].push_back(
          object({{"uri", document(request).uri()}, {"line", document(request).line_of(lens.range.begin)}}));
    }
    return object({{"range", range_json(request, lens.range)}, {"command", std::move(command)}});
  });
}

Json symbol_json(const ide::WorkspaceSymbol& symbol, ide::Encoding encoding) {
  return object({{"name", symbol.name},
                 {"kind", symbol_kinds[static_cast<size_t>(symbol.kind)]},
                 {"containerName", symbol.container},
                 {"location", to_json(symbol.site, encoding)}});
}

Json nested_symbols(const Request& request, const std::vector<ide::OutlineItem>& items) {
  return array_of(items, [&](const ide::OutlineItem& item) {
    return object({{"name", item.name},
                   {"kind", symbol_kinds[static_cast<size_t>(item.kind)]},
                   {"range", range_json(request, item.range)},
                   {"selectionRange", range_json(request, item.name_range)},
                   {"children", nested_symbols(request, item.children)}});
  });
}

Json document_symbols(const Request& request) {
  if (request.client.nested_symbols) return nested_symbols(request, ide::outline(query(request)));
  return array_of(ide::flat_outline(query(request)), [&](const ide::WorkspaceSymbol& symbol) {
    return symbol_json(symbol, request.client.encoding);
  });
}

Json workspace_symbols(const Request& request) {
  return array_of(
      ide::workspace_symbols(request.query, text_at(request.params, "/query")),
      [&](const ide::WorkspaceSymbol& symbol) { return symbol_json(symbol, request.client.encoding); });
}

Json folding_ranges(const Request& request) {
  return array_of(ide::folds(query(request)), [](const ide::Fold& fold) {
    Json range = object({{"startLine", fold.first_line}, {"endLine", fold.last_line}});
    if (fold.comment) range["kind"] = "comment";
    return range;
  });
}

Json semantic_tokens(const Request& request) {
  std::vector<uint32_t> data;
  ide::Position previous;
  for (const ide::SemanticToken& token : ide::semantic_tokens(query(request), selection(request))) {
    const ide::Position start = document(request).position(token.range.begin, request.client.encoding);
    const ide::Position end = document(request).position(token.range.end, request.client.encoding);
    data.insert(data.end(), {start.line - previous.line,
                             start.column - (start.line == previous.line ? previous.column : 0),
                             end.column - start.column, static_cast<uint32_t>(token.meaning), 0});
    previous = start;
  }
  return object({{"data", data}});
}

Json formatting(const Request& request) {
  const Range wanted = selection(request);
  Json edits = Json::array();
  for (const TextEdit& edit : format_edits(document(request).text())) {
    if (edit.range.begin < document(request).line_range(wanted.begin).begin || edit.range.begin > wanted.end)
      continue;
    edits.push_back(object({{"range", range_json(request, edit.range)}, {"newText", edit.text}}));
  }
  return edits;
}

Json execute_command(const Request& request) {
  const std::string name = text_at(request.params, "/command");
  const auto* const command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) throw Error("there is no command '" + name + "'");
  const Json& given = request.params.at("arguments").at(0);
  ide::CommandArguments arguments{path_at(given, "/output"), path_at(given, "/cubin"),
                                  text_at(given, "/kernel"), text_at(given, "/arch"),
                                  flag_at(given, "/force")};
  for (const Json& word : lookup(given, "/arguments")) arguments.launch.push_back(word.get<std::string>());

  ide::CommandResult result;
  try {
    result = command->run(query(request), arguments);
  } catch (const Error& error) {
    result.message = error.what();
  }
  Json reply = object({{"ok", result.ok}, {"message", result.message}});
  if (!result.output.empty()) reply["output"] = result.output;
  if (!result.needs.empty()) reply["needs"] = result.needs;
  return reply;
}

Json kernels(const Request& request) {
  const auto found = ide::list_kernels(request.query, path_at(request.params, "/uri"), arch_of(request));
  return array_of(found, [](const ide::BinaryKernel& kernel) {
    return object({{"id", kernel.id},
                   {"name", kernel.name},
                   {"symbol", kernel.symbol},
                   {"arch", kernel.arch.name()},
                   {"bytes", kernel.bytes},
                   {"registers", kernel.registers}});
  });
}

Json extract(const Request& request) {
  const ide::Extraction found = ide::extract_kernel(request.query, path_at(request.params, "/uri"),
                                                    text_at(request.params, "/id"), arch_of(request));
  const auto line = [](const ide::SourceLine& item) {
    return object(
        {{"line", item.line}, {"uri", ide::uri_of_path(item.path)}, {"sourceLine", item.source_line}});
  };
  return object({{"text", found.text},
                 {"name", found.file_name},
                 {"lines", array_of(ide::source_lines(request.query, found.text), line)}});
}

Json source_line(const Request& request) {
  const std::optional<ide::SourceLine> found = ide::source_line_at(query(request), cursor(request));
  if (!found) return nullptr;
  const Json start = to_json(ide::Position{found->source_line, 0});
  return object(
      {{"uri", ide::uri_of_path(found->path)}, {"range", object({{"start", start}, {"end", start}})}});
}

Json instruction_lines(const Request& request) {
  const auto line = request.params.at("position").at("line").get<uint32_t>();
  return locations(request,
                   ide::instructions_from(request.query, path_at(request.params, "/textDocument/uri"), line));
}

Json preview(const Request& request) {
  const ide::Preview found = ide::preview(query(request));
  return object({{"text", found.text}, {"lines", found.lines}, {"version", document(request).version()}});
}

Json picture(const Request& request) {
  const Json& line = lookup(request.params, "/line");
  const uint32_t offset = line.is_null() ? 0 : document(request).offset({line.get<uint32_t>(), 0});
  const ide::Picture found = ide::picture(query(request), offset);
  return object({{"html", found.html}, {"kernel", found.kernel}, {"version", document(request).version()}});
}

Json architectures(const Request& /*request*/) {
  return array_of(all_archs(), [](Arch arch) {
    return object({{"name", arch.name()}, {"family", family_name(arch.family())}});
  });
}

constexpr std::array handlers{
    Handler{"textDocument/hover", Lane::interactive, hover},
    Handler{"textDocument/documentHighlight", Lane::request, highlights},
    Handler{"textDocument/completion", Lane::request, completion},
    Handler{"textDocument/signatureHelp", Lane::interactive, signature_help},
    Handler{"textDocument/definition", Lane::request, definition},
    Handler{"textDocument/references", Lane::request, references},
    Handler{"textDocument/prepareRename", Lane::request, prepare_rename},
    Handler{"textDocument/rename", Lane::request, rename},
    Handler{"textDocument/codeAction", Lane::request, code_actions},
    Handler{"textDocument/formatting", Lane::request, formatting},
    Handler{"textDocument/rangeFormatting", Lane::request, formatting},
    Handler{"textDocument/inlayHint", Lane::request, inlay_hints},
    Handler{"textDocument/semanticTokens/range", Lane::request, semantic_tokens},
    Handler{"textDocument/semanticTokens/full", Lane::background, semantic_tokens},
    Handler{"textDocument/codeLens", Lane::background, code_lenses},
    Handler{"textDocument/documentSymbol", Lane::background, document_symbols},
    Handler{"textDocument/foldingRange", Lane::background, folding_ranges},
    Handler{"workspace/symbol", Lane::background, workspace_symbols},
    Handler{"workspace/executeCommand", Lane::command, execute_command},
    Handler{"warpsmith/kernels", Lane::command, kernels},
    Handler{"warpsmith/extract", Lane::command, extract},
    Handler{"warpsmith/sourceLine", Lane::request, source_line},
    Handler{"warpsmith/instructionLines", Lane::request, instruction_lines},
    Handler{"warpsmith/preview", Lane::background, preview},
    Handler{"warpsmith/picture", Lane::request, picture},
    Handler{"warpsmith/architectures", Lane::interactive, architectures},
};

}  // namespace

const Handler* find_handler(std::string_view method) {
  const auto* const found = std::ranges::find(handlers, method, &Handler::method);
  return found == handlers.end() ? nullptr : found;
}

std::string document_uri(const Json& params) {
  const Json& arguments = lookup(params, "/arguments");
  if (arguments.is_array() && !arguments.empty()) return text_at(arguments[0], "/uri");
  return text_at(params, "/textDocument/uri");
}

Json server_capabilities(const Client& client) {
  Json capabilities = Json::parse(R"({
    "textDocumentSync": {"openClose": true, "change": 2, "save": true},
    "hoverProvider": true,
    "documentHighlightProvider": true,
    "definitionProvider": true,
    "referencesProvider": true,
    "renameProvider": {"prepareProvider": true},
    "completionProvider": {"triggerCharacters": [".", "@"]},
    "signatureHelpProvider": {"triggerCharacters": [" ", ","]},
    "codeActionProvider": {"codeActionKinds": ["quickfix", "source.fixAll"]},
    "inlayHintProvider": true,
    "codeLensProvider": {},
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
  capabilities["executeCommandProvider"]["commands"] =
      array_of(commands, [](const Command& command) { return command.name; });
  return capabilities;
}

}  // namespace warpsmith::lsp
