#include "tests/server/client.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/base/line_index.hpp"
#include "server/ide/uri.hpp"

namespace warpsmith::test {
namespace {

using Json = nlohmann::json;

const Json& json_of(const std::shared_ptr<const void>& node) { return *static_cast<const Json*>(node.get()); }

// Counted apart from the server's way of doing it.
size_t character_bytes(char first) { return std::max(1, std::countl_one(static_cast<unsigned char>(first))); }

}  // namespace

Value::Value(std::string_view json) : node_(std::make_shared<const Json>(Json::parse(json))) {}

Value Value::operator[](const char* name) const {
  Value member;
  if (json_of(node_).contains(name)) member.node_ = {node_, &json_of(node_)[name]};
  return member;
}

Value Value::operator[](int index) const {
  Value item;
  if (json_of(node_).is_array() && index < static_cast<int>(json_of(node_).size()))
    item.node_ = {node_, &json_of(node_)[index]};
  return item;
}

std::vector<Value> Value::items() const {
  std::vector<Value> items;
  for (size_t i = 0; json_of(node_).is_array() && i < json_of(node_).size(); ++i)
    items.push_back((*this)[static_cast<int>(i)]);
  return items;
}

std::string Value::json() const { return json_of(node_).dump(); }
std::string Value::text() const {
  return json_of(node_).is_string() ? json_of(node_).get<std::string>() : json();
}

std::string Value::column(const char* name) const {
  std::string joined;
  for (const Value& item : items()) joined += (joined.empty() ? "" : ",") + item[name].text();
  return joined;
}

std::string json_string(std::string_view text) { return Json(text).dump(); }

std::string replaced(std::string text, std::string_view old, std::string_view replacement) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += replacement.size())
    text.replace(at, old.size(), replacement);
  return text;
}

Client::Client(const Greeting& greeting) : utf8_(greeting.utf8) {
  server_ = std::make_unique<lsp::Server>(
      static_cast<WorkQueue&>(*this), [this](const std::string& body) { on_message(Value(body)); }, false);
  if (!greeting.initialize) return;
  const std::string full = R"({
      "general": {"positionEncodings": [)" +
                           std::string(utf8_ ? R"("utf-16", "utf-8")" : "") + R"(]},
      "workspace": {"workspaceEdit": {"documentChanges": true}, "inlayHint": {"refreshSupport": true},
                    "didChangeWatchedFiles": {"dynamicRegistration": true}},
      "textDocument": {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": true, "symbolKind": {"valueSet": [7, 12, 13, 14, 20]}},
        "hover": {"contentFormat": ["markdown"]},
        "publishDiagnostics": {"relatedInformation": true},
        "completion": {"completionItem": {"snippetSupport": true}},
        "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": true}}},
        "inlayHint": {"resolveSupport": {"properties": ["tooltip"]}},
        "rename": {"prepareSupport": true},
        "codeAction": {"codeActionLiteralSupport": {}, "isPreferredSupport": true}}})";
  const std::string options = R"({"trusted": )" + std::string(greeting.trusted ? "true" : "false") +
                              R"(, "settings": )" + greeting.settings + "}";
  offered_ = request("initialize", R"({"rootUri": )" + json_string(ide::uri_of_path(folder_.path())) +
                                       R"(, "capabilities": )" + greeting.capabilities.value_or(full) +
                                       R"(, "initializationOptions": )" + greeting.options.value_or(options) +
                                       "}")["capabilities"];
  notify("initialized", "{}");
}

Client::~Client() = default;

std::string Client::uri(const std::string& name) const { return ide::uri_of_path(path(name)); }
std::string Client::name_of(const Value& uri) const {
  return ide::path_of_uri(uri.text()).substr(folder_.path().size() + 1);
}
std::string Client::content(const std::string& name) const {
  return texts_.contains(name) ? text(name) : read_file(path(name));
}

void Client::write(const std::string& name, std::string_view bytes) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  write_file(path(name), bytes);
}

void Client::on_message(const Value& message) {
  if (message["method"].is_null()) {
    replies_.emplace(message["id"].json(), message);
    return;
  }
  notifications_.push_back(message);
  if (message["method"].text() != "textDocument/publishDiagnostics") return;
  const std::string name = name_of(message["params"]["uri"]);
  diagnostics_[name] = message["params"]["diagnostics"];
  const Value version = message["params"]["version"];
  if (texts_.contains(name) ? version.json() != std::to_string(versions_[name]) : !version.is_null())
    ++stale_diagnostics_;
}

void Client::send(std::string body) { server_->receive({std::move(body)}); }

void Client::notify(const std::string& method, const std::string& params) {
  send(R"({"jsonrpc": "2.0", "method": ")" + method + R"(", "params": )" + params + "}");
}

int Client::begin_request(const std::string& method, const std::string& params) {
  send(R"({"jsonrpc": "2.0", "id": )" + std::to_string(++last_id_) + R"(, "method": ")" + method +
       R"(", "params": )" + params + "}");
  return last_id_;
}

void Client::open(const std::string& name, std::string text) {
  texts_[name] = std::move(text);
  notify("textDocument/didOpen", R"({"textDocument": {"languageId": "nvsass", "uri": )" +
                                     json_string(uri(name)) + R"(, "version": )" +
                                     std::to_string(++versions_[name]) + R"(, "text": )" +
                                     json_string(texts_[name]) + "}}");
}

void Client::change(const std::string& name, size_t begin, size_t end, std::string_view text) {
  const std::string where = range(name, begin, end);
  texts_.at(name).replace(begin, end - begin, text);
  notify("textDocument/didChange", R"({"textDocument": {"uri": )" + json_string(uri(name)) +
                                       R"(, "version": )" + std::to_string(++versions_[name]) +
                                       R"(}, "contentChanges": [{"range": )" + where + R"(, "text": )" +
                                       json_string(text) + "}]}");
}

void Client::replace(const std::string& name, std::string_view old, std::string_view text) {
  const size_t begin = offset(name, old);
  change(name, begin, begin + old.size(), text);
}

void Client::close(const std::string& name) {
  texts_.erase(name);
  notify("textDocument/didClose", document_params(name));
}

bool Client::run_one(lsp::Lane lane) {
  if (queues_[lane].empty()) return false;
  const std::function<void()> work = std::move(queues_[lane].front());
  queues_[lane].pop_front();
  work();
  return true;
}

void Client::settle() {
  while (std::ranges::any_of(queues_, [&](const auto& queue) { return run_one(queue.first); })) {
  }
}

void Client::settle(lsp::Lane lane) {
  while (run_one(lane) || run_one(lsp::Lane::owner)) {
  }
}

void Client::step(std::mt19937& random) {
  if (!queues_.empty())
    run_one(std::next(queues_.begin(), static_cast<int>(random() % queues_.size()))->first);
}

Value Client::reply(const std::string& method, const std::string& params) {
  settle();
  const int id = begin_request(method, params);
  settle();
  const std::vector<Value> got = replies(std::to_string(id));
  if (got.size() != 1) throw std::runtime_error(method + " got " + std::to_string(got.size()) + " replies");
  return got[0];
}

Value Client::request(const std::string& method, const std::string& params) {
  const Value got = reply(method, params);
  if (!got["error"].is_null()) throw std::runtime_error(got["error"]["message"].text());
  return got["result"];
}

Value Client::about(const std::string& method, const std::string& name, const std::string& more) {
  return request(method, document_params(name, more));
}

Value Client::at(const std::string& method, const std::string& name, std::string_view place,
                 const std::string& more) {
  const size_t cursor = offset(name, place);
  return about(
      method, name,
      R"(, "position": )" + position(name, cursor) + R"(, "range": )" + range(name, cursor, cursor) + more);
}

std::string Client::hover(const std::string& name, std::string_view place) {
  return at("textDocument/hover", name, place)["contents"]["value"].text();
}

Value Client::command(const std::string& command, const std::string& name, const std::string& more) {
  return request("workspace/executeCommand", R"({"command": "warpsmith.)" + command +
                                                 R"(", "arguments": [{"uri": )" + json_string(uri(name)) +
                                                 more + "}]}");
}

Value Client::diagnostics(const std::string& name) {
  settle();
  return diagnostics_.at(name);
}

std::string Client::document_params(const std::string& name, const std::string& more) const {
  return R"({"textDocument": {"uri": )" + json_string(uri(name)) + "}" + more + "}";
}

std::string Client::position(const std::string& name, size_t offset) const {
  const std::string_view before = std::string_view(text(name)).substr(0, offset);
  size_t column = 0;
  for (size_t at = before.rfind('\n') + 1; at < offset; at += character_bytes(before[at])) {
    column += utf8_ ? character_bytes(before[at]) : 1 + character_bytes(before[at]) / 4;
  }
  return R"({"line": )" + std::to_string(count_line_ends(before)) + R"(, "character": )" +
         std::to_string(column) + "}";
}

std::string Client::range(const std::string& name, size_t begin, size_t end) const {
  return R"({"start": )" + position(name, begin) + R"(, "end": )" + position(name, end) + "}";
}

size_t Client::offset(const std::string& name, std::string_view place) const {
  const size_t found = text(name).find(replaced(std::string(place), "|", ""));
  if (found == std::string::npos) throw std::runtime_error(name + " lacks " + std::string(place));
  return found + (contains(place, "|") ? place.find('|') : 0);
}

size_t Client::offset_of(std::string_view text, const Value& position) const {
  size_t at = LineIndex(text).line_start(position["line"].number());
  for (int left = position["character"].number(); left > 0; at += character_bytes(text[at])) {
    left -= static_cast<int>(utf8_ ? character_bytes(text[at]) : 1 + character_bytes(text[at]) / 4);
  }
  return at;
}

std::string Client::spots(const std::string& name, const Value& items) const {
  std::string joined;
  for (const Value& item : items.items()) {
    const std::string file = item["uri"].is_null() ? name : name_of(item["uri"]);
    const std::string text = content(file);
    const size_t begin = offset_of(text, item["range"]["start"]);
    joined += (joined.empty() ? "" : ",") + (file == name ? "" : file + ":") +
              std::to_string(item["range"]["start"]["line"].number() + 1) + ":" +
              text.substr(begin, offset_of(text, item["range"]["end"]) - begin);
  }
  return joined;
}

void Client::apply(const std::string& name, const Value& text_edits) {
  const std::string old = content(name);
  std::vector<TextEdit> edits;
  for (const Value& edit : text_edits.items()) {
    edits.push_back({{static_cast<uint32_t>(offset_of(old, edit["range"]["start"])),
                      static_cast<uint32_t>(offset_of(old, edit["range"]["end"]))},
                     edit["newText"].text()});
  }
  if (!texts_.contains(name)) return write(name, apply_edits(old, edits));
  change(name, 0, old.size(), apply_edits(old, edits));
}

void Client::apply(const Value& workspace_edit) {
  for (const Value& change : workspace_edit["documentChanges"].items()) {
    const std::string name = name_of(change["textDocument"]["uri"]);
    const std::string version = texts_.contains(name) ? std::to_string(versions_[name]) : "null";
    if (change["textDocument"]["version"].json() != version)
      throw std::runtime_error("the edit names another version");
    apply(name, change["edits"]);
  }
}

void Client::apply_action(const std::string& name, std::string_view place, std::string_view title) {
  const Value actions = at("textDocument/codeAction", name, place);
  for (const Value& action : actions.items()) {
    if (contains(action["title"].text(), title)) return apply(action["edit"]);
  }
  throw std::runtime_error(std::string(title) + " is not among " + actions.column("title"));
}

void Client::rename(const std::string& name, std::string_view place, const std::string& new_name) {
  apply(at("textDocument/rename", name, place, R"(, "newName": )" + json_string(new_name)));
}

std::string Client::errors(const std::string& name) {
  std::string joined;
  for (const Value& item : diagnostics(name).items()) {
    if (item["severity"].number() == 1) joined += (joined.empty() ? "" : ",") + item["code"].text();
  }
  return joined;
}

std::vector<Value> Client::notifications(std::string_view method) const {
  std::vector<Value> found;
  for (const Value& message : notifications_) {
    if (message["method"].text() == method) found.push_back(message["params"]);
  }
  return found;
}

std::vector<Value> Client::replies(const std::string& id) const {
  std::vector<Value> found;
  for (auto [reply, end] = replies_.equal_range(id); reply != end; ++reply) found.push_back(reply->second);
  return found;
}

}  // namespace warpsmith::test
