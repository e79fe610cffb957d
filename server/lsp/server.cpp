#include "server/lsp/server.hpp"

#include <cstdio>

#include "core/base/error.hpp"
#include "core/syntax/line_shapes.hpp"
#include "server/host/perl.hpp"
#include "server/host/system.hpp"
#include "server/ide/language.hpp"
#include "server/ide/uri.hpp"
#include "server/lsp/file_stamps.hpp"
#include "server/lsp/followed_sources.hpp"
#include "server/lsp/request_queue.hpp"
#include "server/lsp/requests.hpp"

namespace warpsmith::lsp {
namespace {

enum class ErrorCode {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  not_initialized = -32002,
  cancelled = -32800,
  content_modified = -32801,
  request_failed = -32803,
};

enum class MessageType { error = 1, warning = 2, info = 3 };

std::string reply(const Json& id, const Json& result) {
  std::string text = R"({"id":)" + serialise(id) + R"(,"jsonrpc":"2.0","result":)";
  if (result.is_binary()) {
    // A page may have many megabytes, and the last brace must not make it move.
    text.reserve(text.size() + result.get_binary().size() + 1);
    text.append(reinterpret_cast<const char*>(result.get_binary().data()), result.get_binary().size());
  } else {
    text += serialise(result);
  }
  text += '}';
  return text;
}

std::string error_reply(const Json& id, ErrorCode code, const std::string& message) {
  return serialise(
      object({{"jsonrpc", "2.0"}, {"id", id}, {"error", object({{"code", code}, {"message", message}})}}));
}

// The one reply to a request, whatever becomes of it.
std::string reply_from(const Json& id, const std::stop_token& stop, const std::function<Json()>& answer) {
  try {
    const CancellationScope scope(stop);
    return reply(id, answer());
  } catch (const Cancelled&) {
    return error_reply(id, ErrorCode::cancelled, "cancelled");
  } catch (const Error& error) {
    return error_reply(id, stop.stop_requested() ? ErrorCode::cancelled : ErrorCode::request_failed,
                       error.what());
  } catch (const Json::exception& error) {
    return error_reply(id, ErrorCode::invalid_params, error.what());
  } catch (const std::exception& error) {
    return error_reply(id, ErrorCode::internal_error, error.what());
  }
}

std::string message_for_user(MessageType type, const std::string& text) {
  return notification("window/showMessage", object({{"type", type}, {"message", text}}));
}

std::string status_message(const ide::Query& query, const ide::CheckResult& result) {
  constexpr std::array notations{"maxas", "triton", "cuassembler", "listing"};
  const std::string arch = result.arch ? result.arch->name() : result.amd_chip;
  return notification("warpsmith/status",
                      object({{"uri", query.document->uri()},
                              {"version", query.document->version()},
                              {"arch", arch.empty() ? Json() : Json(arch)},
                              {"archOrigin", result.arch_origin},
                              {"overridden", result.overridden ? Json(result.overridden->name()) : Json()},
                              {"includes", result.includes},
                              {"notation", notations[static_cast<size_t>(result.notation)]},
                              {"kernels", result.kernels},
                              {"cubin", result.cubin.empty() ? Json() : Json(result.cubin)},
                              {"trusted", query.snapshot.trusted}}));
}

// CUDA C++ or PTX, which we only annotate. A header that SASS includes has our language, whatever its name.
bool is_source(const std::string& uri, const std::string& language) {
  constexpr std::array languages{"cuda", "cuda-cpp", "ptx", "cpp", "c"};
  return is_compiler_input(ide::path_of_uri(uri)) || std::ranges::count(languages, language) != 0;
}

// Where a message has its method and its document, however long a text lies between.
std::string ends_of(const std::string& body) {
  constexpr size_t size = 4096;
  return body.size() <= 2 * size ? body : body.substr(0, size) + body.substr(body.size() - size);
}

}  // namespace

class Server::Session {
 public:
  Session(WorkQueue& queue, std::function<void(const std::string&)> send, bool trusted)
      : queue_(queue), send_(std::move(send)), trusted_by_option_(trusted) {
    state_.trusted = trusted;
    // It is called only for a trusted folder.
    const auto run_trusted = [](const PerlRequest& request) { return run_perl(request, {.trusted = true}); };
    state_.memory = ide::make_memory(remembering_perl(run_trusted));
  }

  void receive(Frame frame) {
    if (exit_status) return;
    if (!frame.fault.empty()) {
      send_(message_for_user(MessageType::error, "warpsmith: " + frame.fault));
      return send_(error_reply(nullptr, ErrorCode::invalid_request, frame.fault));
    }
    Json message;
    const std::string ends = ends_of(frame.body);
    try {
      message = parse_message(std::move(frame.body));
    } catch (const Error& error) {
      if (ends.find("didChange\"") != std::string::npos) {
        for (const auto& [uri, open] : state_.documents) {
          if (ends.find('"' + uri + '"') != std::string::npos) note_lost_change(uri, error.what());
        }
      }
      return send_(error_reply(nullptr, ErrorCode::parse_error, error.what()));
    }

    const Json& given_id = lookup(message, "/id");
    const Json id = given_id.is_number() || given_id.is_string() ? given_id : Json();
    if (!message.contains("method") && (message.contains("result") || message.contains("error"))) return;
    if (!lookup(message, "/method").is_string() || id.is_null() != given_id.is_null()) {
      return send_(error_reply(id, ErrorCode::invalid_request, "the message is no JSON-RPC request"));
    }
    const std::string method = text_at(message, "/method");
    if (!id.is_null()) return on_request(id, method, std::move(message["params"]));
    try {
      on_notification(method, message["params"]);
    } catch (const std::exception& error) {
      std::ignore = std::fprintf(stderr, "warpsmith: %s ignored: %s\n", method.c_str(), error.what());
    }
  }

  void disconnect() {
    if (!exit_status) exit_status = phase_ == Phase::shut_down ? 0 : 1;
    stop_work();
  }

  void poll_files() {
    if (phase_ != Phase::serving || exit_status) return;
    tidy_up();
    followed_.poll_files();
    const std::set<std::string> changed = stamps_.take_changes(dependencies());
    if (changed.empty()) return;
    recheck([&](const std::string&, const Check& check) {
      return std::ranges::any_of(check.paths,
                                 [&](const std::string& path) { return changed.contains(path); });
    });
    ask_to_refresh();
  }

  std::optional<int> exit_status;
  std::optional<int> client_process;
  bool has_open_requests() const { return !requests_.empty(); }

 private:
  enum class Phase { starting, serving, shut_down };

  // A document's diagnostics. One check runs at a time; one that was told to stop publishes nothing more.
  struct Check {
    std::stop_source stop;
    bool running = false;
    std::vector<std::string> paths;  // that the last result depends on
    std::set<std::string> edited;    // the paths of the documents that have changed while it ran
    FileStamps::Time started;
  };

  void stop_work() {
    for (auto& [uri, check] : checks_) check.stop.request_stop();
    followed_.cancel();
  }

  void on_request(const Json& id, const std::string& method, Json params) {
    if (phase_ == Phase::starting) {
      if (method != "initialize")
        return send_(error_reply(id, ErrorCode::not_initialized, "send initialize first"));
      return send_(reply_from(id, {}, [&] { return initialize(params); }));
    }
    if (phase_ == Phase::shut_down || method == "initialize") {
      return send_(error_reply(id, ErrorCode::invalid_request, "'" + method + "' comes too late"));
    }
    if (method == "shutdown") {
      phase_ = Phase::shut_down;
      stop_work();
      return send_(reply(id, nullptr));
    }
    const Handler* handler = find_handler(method);
    if (handler == nullptr)
      return send_(error_reply(id, ErrorCode::method_not_found, "unknown method '" + method + "'"));

    std::string uri;
    try {
      uri = document_uri(params);
    } catch (const Json::exception& error) {
      return send_(error_reply(id, ErrorCode::invalid_params, error.what()));
    }
    auto answer = [this, id, handler, snapshot = snapshot(),
                   params = std::move(params)](const std::stop_token& stop) {
      return reply_from(id, stop, [&] {
        const auto found = snapshot->documents.find(document_uri(params));
        const Request request{
            {*snapshot, found == snapshot->documents.end() ? nullptr : found->second.document, stop},
            params,
            client_,
            [this](const char* name, Json asked) {
              queue_.post(Lane::owner, [this, name, asked = std::move(asked)] { ask_client(name, asked); });
            },
            [this](const ide::CommandResult& result) {
              queue_.post(Lane::owner, [this, result] { keep(result); });
            }};
        request.query.throw_if_cancelled();
        if ((handler->traits & takes_sources) == 0 && snapshot->sources.contains(document_uri(params)))
          return Json();
        if (!applies(*handler, request.query)) return Json();
        Json result = handler->answer(request);
        if (handler->method == "workspace/executeCommand" && !client_.shows_results && !result.is_null()) {
          const MessageType type = flag_at(result, "/ok") ? MessageType::info : MessageType::error;
          queue_.post(Lane::owner,
                      [this, shown = message_for_user(type, text_at(result, "/message"))] { send_(shown); });
        }
        return result;
      });
    };
    requests_.add({serialise(id), uri, handler->lane, (handler->traits & expires) != 0, std::move(answer),
                   error_reply(id, ErrorCode::content_modified, "the document has changed")});
  }

  void keep(const ide::CommandResult& result) {
    if (phase_ != Phase::serving || exit_status) return;
    if (result.answered_arch) state_.answered_arch = result.answered_arch;
    if (result.compilation) followed_.follow(result.compilation);
    if (!result.profile) return;
    state_.profile = *result.profile;
    recheck_all();
  }

  Json initialize(const Json& params) {
    client_ = read_client(lookup(params, "/capabilities"));
    if (const Json& process = lookup(params, "/processId");
        process.is_number_unsigned() && process > 0 && process < INT32_MAX) {
      client_process = process.get<int>();
    }
    change_folders(lookup(params, "/workspaceFolders"), {});
    const std::string root = ide::path_of_uri(text_at(params, "/rootUri"));
    if (state_.folders.empty() && !root.empty()) state_.folders = {root};
    state_.trusted = trusted_by_option_ || flag_at(params, "/initializationOptions/trusted");
    change_settings(find_settings(lookup(params, "/initializationOptions")));
    phase_ = Phase::serving;
    return object({{"capabilities", server_capabilities(client_)},
                   {"serverInfo", object({{"name", "warpsmith"}, {"version", WARPSMITH_VERSION}})}});
  }

  void on_notification(const std::string& method, Json& params) {
    if (method == "exit") return disconnect();
    if (phase_ == Phase::starting) return;
    if (method == "$/cancelRequest") return requests_.cancel(serialise(params.at("id")));
    if (phase_ == Phase::shut_down) return;
    if (method == "initialized") return register_watchers();
    if (method == "textDocument/didOpen") return open_document(params.at("textDocument"));
    if (method == "textDocument/didChange") return change_document(params);
    if (method == "textDocument/didClose") return close_document(document_uri(params));
    if (method == "warpsmith/cancelCompilation") return followed_.cancel();
    if (method == "warpsmith/forget") return followed_.forget(path_at(params, "/uri"));

    const auto compiler_settings = [this] {
      return std::tuple(state_.settings.arch, state_.settings.flags, state_.trusted);
    };
    const auto old_settings = compiler_settings();
    if (method == "workspace/didChangeConfiguration") {
      const Json settings = find_settings(lookup(params, "/settings"));
      if (settings.is_null()) return;
      change_settings(settings);
    } else if (method == "workspace/didChangeWorkspaceFolders") {
      change_folders(lookup(params, "/event/added"), lookup(params, "/event/removed"));
    } else if (method == "warpsmith/setTrust") {
      state_.trusted = trusted_by_option_ || flag_at(params, "/trusted");
    } else if (method != "workspace/didChangeWatchedFiles" && method != "textDocument/didSave") {
      return;
    }
    followed_.poll_files();
    if (compiler_settings() != old_settings) followed_.compile_all();
    if (method == "textDocument/didSave" && state_.sources.contains(document_uri(params))) return;
    stamps_.take_changes(dependencies());
    recheck_all();
  }

  void recheck_all() {
    recheck([](const std::string&, const Check&) { return true; });
    ask_to_refresh();
  }

  // Only a view's results depend on the compilations.
  void on_new_compilations() {
    recheck([&](const std::string& uri, const Check&) {
      return ide::viewed_compilation(state_, *state_.documents.at(uri).document) != nullptr;
    });
    ask_to_refresh();
  }

  // These may become a document's parent or project file. What one already depends on, poll_files() finds.
  void register_watchers() {
    if (!client_.registers_watchers) return;
    constexpr std::array patterns{"**/*.sass", "**/*.nvsass", "**/*.cubin", "**/warpsmith.json"};
    const Json watchers =
        array_of(patterns, [](const char* pattern) { return object({{"globPattern", pattern}}); });
    const Json registration = object({{"id", "files"},
                                      {"method", "workspace/didChangeWatchedFiles"},
                                      {"registerOptions", object({{"watchers", watchers}})}});
    ask_client("client/registerCapability", object({{"registrations", Json::array({registration})}}));
  }

  std::set<std::string> dependencies() const {
    std::set<std::string> paths;
    for (const auto& [uri, check] : checks_) paths.insert(check.paths.begin(), check.paths.end());
    return paths;
  }

  void note_lost_change(const std::string& uri, const std::string& reason) {
    ide::OpenDocument& open = state_.documents.at(uri);
    snapshot_ = nullptr;
    if (std::exchange(open.lost_change, true)) return;
    send_(message_for_user(MessageType::error, "warpsmith lost a change to " +
                                                   ide::file_name(*open.document) + " (" + reason +
                                                   "); close the file and open it again"));
  }

  void change_settings(const Json& settings) {
    try {
      state_.settings = read_settings(settings);
    } catch (const std::exception& error) {
      send_(message_for_user(MessageType::error,
                             std::string("warpsmith: the settings are ignored: ") + error.what()));
    }
  }

  void change_folders(const Json& added, const Json& removed) {
    for (const Json& folder : removed) std::erase(state_.folders, ide::path_of_uri(text_at(folder, "/uri")));
    for (const Json& folder : added) state_.folders.push_back(ide::path_of_uri(text_at(folder, "/uri")));
    std::erase(state_.folders, "");
  }

  void open_document(Json& item) {
    const auto uri = item.at("uri").get<std::string>();
    const auto document = std::make_shared<const ide::Document>(
        uri, item.at("version").get<int>(), std::move(item.at("text").get_ref<std::string&>()));
    if (is_source(uri, text_at(item, "/languageId"))) {
      state_.sources[uri] = {document};
      snapshot_ = nullptr;
      return followed_.publish_problems();
    }
    if (state_.documents.contains(uri)) state_.documents[uri].lost_change = false;
    state_.documents[uri].is_amd = ide::is_amd_document(*document, text_at(item, "/languageId"));
    has_garbage_ = true;
    replace_document(uri, document);
  }

  void change_document(Json& params) {
    const std::string uri = document_uri(params);
    // Editors move a source's diagnostics with its text, so they are not sent again.
    if (const auto source = state_.sources.find(uri); source != state_.sources.end()) {
      source->second.document = changed(source->second, params);
      snapshot_ = nullptr;
      return;
    }
    if (!state_.documents.contains(uri)) throw Error("'" + uri + "' is not open");
    try {
      replace_document(uri, changed(state_.documents.at(uri), params));
    } catch (const std::exception& error) {
      note_lost_change(uri, error.what());
    }
  }

  ide::DocumentPtr changed(ide::OpenDocument& open, Json& params) const {
    const int version = params.at("textDocument").at("version").get<int>();
    ide::Document document = *open.document;
    for (Json& change : params.at("contentChanges")) {
      auto& text = change.at("text").get_ref<std::string&>();
      const Json& range = lookup(change, "/range");
      if (range.is_null()) open.lost_change = false;
      document = range.is_null()
                     ? ide::Document(document.uri(), version, std::move(text))
                     : document.edited(version, read_range(document, range, client_.encoding), text);
    }
    if (document.version() != version) document = document.edited(version, {}, "");
    return std::make_shared<const ide::Document>(std::move(document));
  }

  void close_document(const std::string& uri) {
    if (const auto source = state_.sources.extract(uri)) {
      snapshot_ = nullptr;
      followed_.on_close(*source.mapped().document);
      return followed_.publish_problems();
    }
    if (!state_.documents.contains(uri)) return;
    ide::DocumentPtr closed = state_.documents.at(uri).document;
    replace_document(uri, nullptr);
    send_(no_diagnostics_message(uri));
    followed_.on_close(*std::exchange(closed, nullptr));
    has_garbage_ = true;
    tidy_up();
  }

  // Waits until no work holds what has been closed.
  void tidy_up() {
    const auto is_running = [](const auto& entry) { return entry.second.running; };
    if (!has_garbage_ || !requests_.empty() || std::ranges::any_of(checks_, is_running)) return;
    has_garbage_ = false;
    queue_.post(Lane::background, [is_last = state_.documents.empty()] {
      if (is_last) forget_line_shapes();
      release_free_memory();
    });
  }

  // Null closes it.
  void replace_document(const std::string& uri, const ide::DocumentPtr& document) {
    ide::DocumentPtr old = std::exchange(state_.documents[uri].document, document);
    const auto has_includes = [](const ide::DocumentPtr& version) {
      return version && !version->included_names().empty();
    };
    const bool may_be_parent = has_includes(old) || has_includes(document);
    const std::string path = ide::path_of_uri(uri);
    const bool declares_alike =
        old && document && old->declarations_version() == document->declarations_version();
    // The next build takes over the old one's instructions if nothing holds those any more.
    old = nullptr;
    requests_.expire(uri);
    Check& own = checks_[uri];
    own.stop.request_stop();
    if (!document) {
      state_.documents.erase(uri);
      if (!own.running) checks_.erase(uri);
    }
    bool others_change = false;
    const auto choose = [&](const std::string& other, const Check& check) {
      if (other == uri) return true;
      const bool depends = std::ranges::count(check.paths, path) != 0;
      others_change |= depends;
      if (check.running && !path.empty()) checks_[other].edited.insert(path);
      return depends || may_be_parent || (check.running && has_includes(state_.documents.at(other).document));
    };
    recheck(choose, declares_alike ? uri : "");
    if (others_change) ask_to_refresh();
  }

  // Publishes the state as a new snapshot, in which the chosen documents have forgotten their results.
  void recheck(const std::function<bool(const std::string& uri, const Check&)>& choose,
               const std::string& keeps_declarations = {}) {
    std::vector<std::string> chosen;
    for (auto& [uri, open] : state_.documents) {
      if (!choose(uri, checks_[uri])) continue;
      open.memo = std::make_shared<ide::Memo>();
      if (uri != keeps_declarations) open.lasting_memos = std::make_shared<ide::Memos>();
      chosen.push_back(uri);
    }
    snapshot_ = nullptr;
    for (const std::string& uri : chosen) {
      checks_[uri].stop.request_stop();
      if (!checks_[uri].running) start_check(uri);
    }
  }

  std::shared_ptr<const ide::Snapshot> snapshot() {
    if (!snapshot_) snapshot_ = std::make_shared<const ide::Snapshot>(state_);
    return snapshot_;
  }

  void start_check(const std::string& uri) {
    Check& check =
        checks_[uri] = {.running = true, .paths = checks_[uri].paths, .started = FileStamps::now()};
    queue_.post(Lane::analysis, [this, uri, snapshot = snapshot(), stop = check.stop.get_token()]() mutable {
      ide::Query query{*snapshot, snapshot->documents.at(uri).document, stop};
      const auto publish = [&](const std::vector<ide::Problem>& problems) {
        queue_.post(Lane::owner,
                    [this, stop, body = diagnostics_message(*query.document, problems, client_)] {
                      if (!stop.stop_requested()) send_(body);
                    });
      };
      ide::CheckResult result;
      try {
        const CancellationScope scope(stop);
        result = ide::language_of(query).check(query, publish);
      } catch (const std::exception& error) {
        result.problems = {
            {.code = "not-checked", .message = std::string("this file cannot be checked: ") + error.what()}};
      }
      if (!stop.stop_requested()) publish(std::exchange(result.problems, {}));
      const auto status = status_message(query, result);
      query.document = nullptr;
      snapshot = nullptr;
      queue_.post(Lane::owner,
                  [this, uri, status, result = std::move(result)] { finish_check(uri, result, status); });
    });
  }

  void finish_check(const std::string& uri, const ide::CheckResult& result, const std::string& status) {
    Check& check = checks_[uri];
    check.running = false;
    if (phase_ != Phase::serving || exit_status || !state_.documents.contains(uri)) {
      checks_.erase(uri);
    } else if (check.stop.stop_requested()) {
      start_check(uri);
    } else if (std::ranges::any_of(result.paths,
                                   [&](const std::string& path) { return check.edited.contains(path); })) {
      recheck([&](const std::string& other, const Check&) { return other == uri; });
      ask_to_refresh();
    } else {
      check.paths = result.paths;
      stamps_.add(check.paths, check.started);
      send_(status);
      if (result.needs_trust && !std::exchange(asked_for_trust_, true)) ask_for_trust(uri);
    }
  }

  void ask_for_trust(const std::string& uri) {
    const std::string reason =
        "This folder is not trusted, so warpsmith runs no Perl or LLVM, and reads no includes from outside "
        "it.";
    if (client_.prompts_for_trust) {
      return send_(notification("warpsmith/trustRequired", object({{"uri", uri}, {"message", reason}})));
    }
    send_(message_for_user(MessageType::warning,
                           reason + " To trust it, start the server as 'warpsmith lsp --trust'."));
  }

  void ask_to_refresh() {
    for (const std::string& method : client_.refreshes) ask_client(method, nullptr);
  }

  void ask_client(const std::string& method, const Json& params) {
    Json request = object({{"jsonrpc", "2.0"}, {"id", ++sent_requests_}, {"method", method}});
    if (!params.is_null()) request["params"] = params;
    send_(serialise(request));
  }

  WorkQueue& queue_;
  std::function<void(const std::string&)> send_;
  const bool trusted_by_option_;
  Phase phase_ = Phase::starting;
  Client client_;  // fixed before any work is queued, so workers may read it
  ide::Snapshot state_;
  std::shared_ptr<const ide::Snapshot> snapshot_;  // a copy of the state, made when first needed
  std::map<std::string, Check> checks_;            // by URI
  RequestQueue requests_{queue_, send_};
  FileStamps stamps_;
  FollowedSources followed_{{queue_, state_, client_, send_, [this] { on_new_compilations(); }}};
  bool asked_for_trust_ = false;
  bool has_garbage_ = false;  // a document has been opened or closed since memory was last released
  int64_t sent_requests_ = 0;
};

Server::Server(WorkQueue& queue, std::function<void(const std::string&)> send, bool trusted)
    : session_(std::make_unique<Session>(queue, std::move(send), trusted)) {}
Server::~Server() = default;

void Server::receive(Frame frame) { session_->receive(std::move(frame)); }
void Server::poll_files() { session_->poll_files(); }
void Server::disconnect() { session_->disconnect(); }
std::optional<int> Server::exit_status() const { return session_->exit_status; }
bool Server::has_open_requests() const { return session_->has_open_requests(); }
std::optional<int> Server::client_process() const { return session_->client_process; }

}  // namespace warpsmith::lsp
