#include "server/lsp/followed_sources.hpp"

#include "server/ide/source_findings.hpp"
#include "server/ide/uri.hpp"
#include "server/ide/workspace.hpp"

namespace warpsmith::lsp {

void FollowedSources::follow(const std::shared_ptr<const ide::Compilation>& compilation) {
  const std::string path = compilation->path;
  Source& source = sources_[path];
  if (source.running) std::exchange(source.running, {})->request_stop();
  const bool is_outdated = source.changed > compilation->started;
  adopt(compilation);
  if (is_outdated) start_compiler(path);
}

void FollowedSources::forget(const std::string& path) {
  const auto source = sources_.find(path);
  if (source == sources_.end()) return;
  if (auto& running = source->second.running) running->request_stop();
  notify(path, "closed");
  session_.state.compilations.erase(path);
  sources_.erase(source);
  publish_problems();
  session_.state_changed();
}

void FollowedSources::on_close(const ide::Document& closed) {
  const ide::Snapshot& state = session_.state;
  std::vector<std::string> abandoned;
  for (const auto& entry : state.compilations) {
    const auto shows_it = [&](const ide::Document& document) {
      return ide::same_file(document.path(), entry.first) ||
             ide::viewed_compilation(state, document) == entry.second.get();
    };
    const auto is_open = [&](const auto& open) { return shows_it(*open.second.document); };
    if (shows_it(closed) && std::ranges::none_of(state.sources, is_open) &&
        std::ranges::none_of(state.documents, is_open))
      abandoned.push_back(entry.first);
  }
  for (const std::string& path : abandoned) forget(path);
}

void FollowedSources::poll_files() {
  std::set<std::string> wanted;
  for (const auto& [path, compilation] : session_.state.compilations)
    wanted.insert(compilation->paths.begin(), compilation->paths.end());
  const std::set<std::string> changed = stamps_.take_changes(wanted);
  for (const auto& [path, compilation] : session_.state.compilations) {
    if (std::ranges::any_of(compilation->paths,
                            [&](const std::string& own) { return changed.contains(own); }))
      start_compiler(path);
  }
}

void FollowedSources::compile_all() {
  for (const auto& [path, compilation] : session_.state.compilations) start_compiler(path);
}

void FollowedSources::cancel() {
  for (auto& [path, source] : sources_) {
    if (!source.running) continue;
    std::exchange(source.running, {})->request_stop();
    notify(path, "cancelled");
  }
}

void FollowedSources::publish_problems() {
  std::set<std::string> cleared = std::exchange(published_, {});
  std::vector<std::string> messages;
  for (const auto& [document, problems] : ide::source_problems(session_.state)) {
    cleared.erase(document->uri());
    published_.insert(document->uri());
    messages.push_back(diagnostics_message(*document, problems, session_.client));
  }
  // These go first, since the client may have spelled the URI of one of the others differently.
  for (const std::string& uri : cleared) session_.send(no_diagnostics_message(uri));
  for (const std::string& message : messages) session_.send(message);
}

void FollowedSources::start_compiler(const std::string& path) {
  Source& source = sources_.at(path);
  if (source.running) source.running->request_stop();
  source.changed = FileStamps::now();
  notify(path, "compiling");
  session_.queue.post(Lane::compiler, [this, path, stop = source.running.emplace().get_token(),
                                       snapshot = std::make_shared<const ide::Snapshot>(session_.state)] {
    if (stop.stop_requested()) return;
    const ide::Compilation& last = *snapshot->compilations.at(path);
    auto compilation = std::make_shared<ide::Compilation>();
    try {
      *compilation = ide::compile_source({*snapshot, nullptr, stop}, path, last.arch);
    } catch (const std::exception& error) {
      *compilation = last;
      compilation->failure = error.what();
    }
    session_.queue.post(Lane::owner, [this, stop, compilation] {
      if (stop.stop_requested()) return;
      sources_.at(compilation->path).running.reset();
      adopt(compilation);
    });
  });
}

void FollowedSources::adopt(const std::shared_ptr<const ide::Compilation>& compilation) {
  const ide::Compilation& now = *(session_.state.compilations[compilation->path] = compilation);
  stamps_.add(now.paths, now.started);
  Json more = object({{"message", ide::summary(now)}});
  if (now.code) {
    more["text"] = now.code->view;
    more["files"] = array_of(now.code->sources, [](const auto& source) { return source.second->uri(); });
  }
  publish_problems();
  session_.state_changed();
  notify(now.path, now.failure.empty() ? "done" : "failed", std::move(more));
}

void FollowedSources::notify(const std::string& path, const char* state, Json more) const {
  more["uri"] = ide::uri_of_path(path);
  more["state"] = state;
  session_.send(notification("warpsmith/compilation", std::move(more)));
}

}  // namespace warpsmith::lsp
