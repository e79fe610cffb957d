#include "server/lsp/actions.hpp"

#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "server/host/compiler.hpp"
#include "server/host/files.hpp"
#include "server/host/llvm.hpp"
#include "server/ide/amd/features.hpp"
#include "server/ide/code_actions.hpp"
#include "server/ide/commands.hpp"
#include "server/ide/language.hpp"
#include "server/ide/query_piece.hpp"
#include "server/ide/register_actions.hpp"

namespace warpsmith::lsp {
namespace {

// It stands in for an edit where a client's code actions can only be commands.
constexpr std::string_view apply_command = "warpsmith.applyEdit";

Json command_json(const std::string& title, std::string_view name, Json argument) {
  return object({{"title", title}, {"command", name}, {"arguments", Json::array({std::move(argument)})}});
}

class ActionList {
 public:
  explicit ActionList(const Request& request)
      : request_(request), only_(lookup(request.params, "/context/only")) {}

  bool asks_for_any() const { return only_.empty(); }
  bool asks_for(std::string_view kind) const {
    return std::any_of(only_.begin(), only_.end(), [&](const Json& wanted) {
      return (std::string(kind) + '.').starts_with(wanted.get<std::string>() + '.');
    });
  }

  void add_edit(const ide::CodeAction& action, const char* kind) {
    const Client& client = request_.client;
    if (!action.disabled.empty()) {
      if (client.disabled_actions)
        items.push_back(object(
            {{"title", action.title}, {"kind", kind}, {"disabled", object({{"reason", action.disabled}})}}));
      return;
    }
    Json edit = to_json(action.edits, client);
    if (!client.action_literals) {
      if (client.applies_edits)
        items.push_back(command_json(action.title, apply_command, object({{"edit", std::move(edit)}})));
      return;
    }
    Json& added =
        items.emplace_back(object({{"title", action.title}, {"kind", kind}, {"edit", std::move(edit)}}));
    if (!action.deferred.empty()) {
      added.erase("edit");
      added["data"] = object({{"uri", document(request_).uri()},
                              {"version", document(request_).version()},
                              {"range", to_json(document(request_), selection(request_), client.encoding)},
                              {"key", action.deferred}});
    }
    if (client.preferred_actions) added["isPreferred"] = action.preferred;
    if (action.mends) added["diagnostics"].push_back(to_json(document(request_), *action.mends, client));
  }

  // Our own clients have buttons and commands for these, and ask for what is missing.
  void add_command(const std::string& title, const std::string& name, Json argument = Json::object()) {
    const std::string kind = "source." + name;
    if (request_.client.shows_results || !(asks_for_any() || asks_for(kind))) return;
    argument["uri"] = document_uri(request_.params);
    Json command = command_json(title, "warpsmith." + name, std::move(argument));
    items.push_back(request_.client.action_literals
                        ? object({{"title", title}, {"kind", kind}, {"command", std::move(command)}})
                        : std::move(command));
  }

  Json items = Json::array();

 private:
  const Request& request_;
  const Json& only_;
};

// The file need not be open. A client that can send no arguments means its only one.
ide::DocumentPtr source_of(const Request& request, const Json& given) {
  const ide::Snapshot& snapshot = request.query.snapshot;
  if (request.query.document) return request.query.document;
  if (!given.contains("uri")) {
    if (snapshot.documents.size() == 1) return snapshot.documents.begin()->second.document;
    throw Error("this command names no file; choose Assemble or Insert among the file's code actions");
  }
  const std::string path = path_at(given, "/uri");
  ide::DocumentPtr closed = is_absolute_path(path) ? ide::load_document(snapshot, path) : nullptr;
  if (!closed) throw Error("there is no file " + path);
  return closed;
}

ide::CommandResult assemble(const ide::Query& query, const ide::CommandArguments& arguments) {
  return ide::language_of(query).assemble(query, arguments);
}

template <ide::CommandResult (*run)(const ide::Query&, const ide::CommandArguments&)>
ide::CommandResult on_document(const Request& request, const Json& given) {
  ide::CommandArguments arguments{path_at(given, "/output"), path_at(given, "/cubin"),
                                  text_at(given, "/kernel"), text_at(given, "/arch"),
                                  flag_at(given, "/force")};
  for (const Json& word : lookup(given, "/arguments")) arguments.launch.push_back(word.get<std::string>());
  const ide::DocumentPtr source = source_of(request, given);
  const ide::Snapshot& now = request.query.snapshot;
  ide::Snapshot snapshot = request.query.document ? now : ide::with_documents(now, {source});
  snapshot.documents.at(source->uri()).is_amd |= ide::is_amd_document(*source, "");
  const ide::Query query{snapshot, source, request.query.stop};
  if (ide::is_amd(query) && run != assemble) throw Error(std::string(not_for_amd));
  return run(query, arguments);
}

std::string source_path(const Json& given) {
  return std::filesystem::path(path_at(given, "/uri")).lexically_normal().generic_string();
}

ide::CommandResult compile(const Request& request, const Json& given) {
  const auto run = is_amd_compiler_input(source_path(given)) ? ide::amd::compile_file : ide::compile_file;
  return run(request.query, source_path(given), text_at(given, "/arch"));
}

ide::CommandResult profile(const Request& request, const Json& given) {
  if (ide::is_amd(request.query)) throw Error(std::string(not_for_amd));
  const std::string path = request.query.document ? request.query.document->path() : source_path(given);
  return ide::load_profile(request.query, path, path_at(given, "/profile"), text_at(given, "/arch"));
}

struct Command {
  std::string_view name;
  ide::CommandResult (*run)(const Request&, const Json& given);
};
constexpr std::array commands{Command{"warpsmith.assemble", on_document<assemble>},
                              Command{"warpsmith.insert", on_document<ide::insert_document>},
                              Command{"warpsmith.run", on_document<ide::run_document>},
                              Command{"warpsmith.compile", compile}, Command{"warpsmith.profile", profile}};

}  // namespace

Json code_actions(const Request& request) {
  ActionList actions(request);
  if (const std::string uri = document_uri(request.params); request.query.snapshot.sources.contains(uri)) {
    if (is_compiler_input(uri)) actions.add_command("Find what makes the kernels slow", "compile");
    return std::move(actions.items);
  }
  const ide::ActionWish wish{.defers = request.client.action_literals && request.client.resolves_edits};
  const ide::Language& language = ide::language_of(request.query);
  const bool is_amd = ide::is_amd(request.query);
  if (actions.asks_for_any() || actions.asks_for("quickfix")) {
    for (const ide::CodeAction& action : language.quick_fixes(query(request), selection(request), wish))
      actions.add_edit(action, "quickfix");
  }
  if (const bool asked = actions.asks_for("refactor.rewrite"); !is_amd && (asked || actions.asks_for_any())) {
    if (const auto action = ide::naming_action(query(request), selection(request), asked, wish))
      actions.add_edit(*action, "refactor.rewrite");
  }
  // It reads every kernel, which is too much for each move of the cursor.
  if (actions.asks_for("source.fixAll")) {
    if (const auto action = language.fix_all(query(request))) actions.add_edit(*action, "source.fixAll");
  }
  if (is_amd) {
    actions.add_command("Assemble into a code object", "assemble");
    return std::move(actions.items);
  }
  const std::shared_ptr<const ide::Plan> plan = ide::plan_for(query(request));
  if (!plan->foreign) {
    // Such a client cannot ask for the binary, so the one that is named like the source is proposed.
    const std::string beside =
        std::filesystem::path(plan->root->path()).replace_extension(".cubin").generic_string();
    const bool proposes = plan->setup.cubin.empty() && !plan->root->path().empty() && file_exists(beside);
    const std::string name(name_part(proposes ? beside : plan->setup.cubin));
    actions.add_command("Insert into " + (name.empty() ? "a binary" : name), "insert",
                        proposes ? object({{"cubin", beside}}) : Json::object());
    actions.add_command("Assemble into a new cubin", "assemble");
  }
  return std::move(actions.items);
}

Json resolve_action(const Request& request) {
  Json action = request.params;
  const Json& data = lookup(request.params, "/data");
  if (data.is_null()) return action;
  if (data.at("version") != document(request).version())
    throw Error("the text has changed since; ask for the action again");
  const Range range = read_range(document(request), data.at("range"), request.client.encoding);
  const ide::ActionWish wish{.resolves = data.at("key").get<std::string>()};
  std::optional<ide::CodeAction> found = ide::naming_action(query(request), range, true, wish);
  if (std::vector<ide::CodeAction> fixes = ide::quick_fixes(query(request), range, wish); !fixes.empty())
    found = std::move(fixes[0]);
  if (!found) throw Error("there is no such change that is safe");
  if (!found->disabled.empty()) throw Error(found->disabled);
  action["edit"] = to_json(found->edits, request.client);
  return action;
}

Json execute_command(const Request& request) {
  const std::string name = text_at(request.params, "/command");
  const Json& list = lookup(request.params, "/arguments");
  const Json given = list.is_array() && !list.empty() ? list[0] : Json::object();
  if (name == apply_command) {
    request.ask_client("workspace/applyEdit", object({{"edit", given.at("edit")}}));
    return nullptr;
  }
  const auto* const command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) throw Error("there is no command '" + name + "'");
  ide::CommandResult result;
  try {
    result = command->run(request, given);
  } catch (const Error& error) {
    result.message = error.what();
  }
  if (!result.ok) request.query.throw_if_cancelled();
  request.keep(result);
  Json reply = object({{"ok", result.ok}, {"message", result.message}});
  if (!result.output.empty()) reply["output"] = result.output;
  if (!result.text.empty()) reply["text"] = result.text;
  if (!result.needs.empty()) reply["needs"] = result.needs;
  return reply;
}

Json command_names() {
  Json names = array_of(commands, [](const Command& command) { return command.name; });
  names.push_back(apply_command);
  return names;
}

}  // namespace warpsmith::lsp
