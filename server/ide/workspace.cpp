#include "server/ide/workspace.hpp"

#include <filesystem>
#include <set>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/pipeline/kernel_history.hpp"
#include "server/host/binary_insert.hpp"
#include "server/host/files.hpp"
#include "server/host/project.hpp"
#include "server/ide/binaries.hpp"
#include "server/ide/memory.hpp"
#include "server/ide/uri.hpp"

namespace warpsmith::ide {
namespace {

namespace fs = std::filesystem;

// Searches must stay quick in any folder. A file that is open is subject to neither limit.
constexpr size_t max_searched_bytes = size_t{1} << 20;
constexpr size_t max_searched_entries = 100'000;
constexpr size_t max_followed_includes = 256;

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

bool may_read(const Snapshot& snapshot, const std::string& path, const std::string& source_folder) {
  return snapshot.trusted || in_workspace(snapshot, path) ||
         (snapshot.folders.empty() && !source_folder.empty() &&
          is_inside(real_path(path), real_path(source_folder)));
}

DocumentPtr open_document(const Snapshot& snapshot, const std::string& path) {
  const std::string wanted = real_path(path);
  for (const auto& [uri, open] : snapshot.documents) {
    if (!open.document->path().empty() && real_path(open.document->path()) == wanted) return open.document;
  }
  return nullptr;
}

std::string folder_of(const std::string& path) { return fs::path(path).parent_path().generic_string(); }

std::string joined(const fs::path& folder, const fs::path& path) {
  return (folder / path).lexically_normal().generic_string();
}

bool is_source_name(const fs::path& path) {
  return path.extension() == ".sass" || path.extension() == ".nvsass";
}

bool is_searchable(const fs::directory_entry& entry) {
  std::error_code ignored;
  return is_source_name(entry.path()) && entry.is_regular_file(ignored) &&
         entry.file_size(ignored) <= max_searched_bytes;
}

std::vector<std::string> sources_in(const fs::path& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (is_searchable(*entry)) paths.push_back(entry->path().generic_string());
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> names_included_by(const std::string& path) {
  try {
    return file_exists(path) ? find_included_names(read_file(path, max_searched_bytes))
                             : std::vector<std::string>();
  } catch (const Error&) {
    return {};
  }
}

// Whether the file includes one of that name, itself or through others of any name.
bool leads_to(const Snapshot& snapshot, const std::string& top, const fs::path& name) {
  const std::string top_folder = folder_of(top);
  std::vector<std::string> files{top};
  for (size_t next = 0; next < files.size() && next < max_followed_includes; ++next) {
    const std::string file = files[next];
    // This runs for each source of a folder at each keystroke, so it resolves no links.
    DocumentPtr open;
    for (const auto& [uri, own] : snapshot.documents) {
      if (own.document->path() == file) open = own.document;
    }
    for (const fs::path included :
         open ? open->included_names()
              : snapshot.memory->included_names.get(file, [&] { return names_included_by(file); })) {
      if (included.filename() == name) return true;
      for (const std::string& path :
           {joined(top_folder, included.filename()), joined(folder_of(file), included)}) {
        if (std::ranges::count(files, path) == 0 && may_read(snapshot, path, top_folder))
          files.push_back(path);
      }
    }
  }
  return false;
}

DocumentPtr find_parent(const Snapshot& snapshot, const Document& child) {
  const fs::path name = fs::path(child.path()).filename();
  // Many folders may have a file of that name, so the nearest parent is the likeliest.
  std::vector<std::string> folders{folder_of(child.path())};
  while (fs::path(folders.back()).has_relative_path() && in_workspace(snapshot, folder_of(folders.back()))) {
    folders.push_back(folder_of(folders.back()));
  }
  DocumentPtr parent;
  for (const auto& [uri, open] : snapshot.documents) {
    if (open.document->path().empty() || !leads_to(snapshot, open.document->path(), name)) continue;
    if (!parent || folder_of(open.document->path()) == folders[0]) parent = open.document;
  }
  if (parent) return parent;

  Memory& memory = *snapshot.memory;
  for (const std::string& folder : folders) {
    for (const std::string& path : memory.sources_in_folder.get(folder, [&] { return sources_in(folder); })) {
      if (leads_to(snapshot, path, name) && !open_document(snapshot, path))
        return load_document(snapshot, path);
    }
  }
  return nullptr;
}

// The command line tries a relative include in its working folder first. That means nothing in an editor,
// where the source's folder takes its place, and the workspace comes only after all that lies beside a file.
std::string place_of_include(const Snapshot& snapshot, const fs::path& path,
                             const std::vector<DocumentPtr>& read) {
  if (path.has_root_directory()) return path.generic_string();
  const auto exists = [&](const fs::path& place) {
    return file_exists(place.string()) || open_document(snapshot, place.string());
  };
  const fs::path folder = fs::path(read[0]->path()).parent_path();
  std::string beside = joined(folder, path);
  const auto has_it = [&](const DocumentPtr& file) {
    return exists(fs::path(file->path()).parent_path() / path);
  };
  if (!folder.empty() && (exists(folder / path.filename()) || std::ranges::any_of(read, has_it)))
    return beside;
  for (const fs::path root : snapshot.folders) {
    if (exists(root / path)) return joined(root, path);
  }
  return folder.empty() || exists(path) ? fs::absolute(path).generic_string() : beside;
}

void refuse_if_stale(const Snapshot& snapshot, const Document& document) {
  const auto open = snapshot.documents.find(document.uri());
  if (open == snapshot.documents.end() || !open->second.lost_change) return;
  throw Error("a change to " + file_name(document) +
              " did not reach warpsmith; close the file and open it again");
}

// Empty if the binary is missing or does not settle it: Insert will then say why.
std::optional<Arch> arch_of_target(const std::string& cubin, std::optional<Arch> preferred) {
  try {
    if (file_exists(cubin)) return target_arch(BinaryFile(cubin), preferred);
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<Memory> make_memory(RunPerl run_perl) {
  auto memory = std::make_shared<Memory>();
  memory->run_perl = std::move(run_perl);
  return memory;
}

std::string file_stamp(const std::string& path) {
  const auto time = write_time(path);
  if (!time) return "";
  std::error_code ignored;
  return std::to_string(time->time_since_epoch().count()) + ' ' +
         std::to_string(fs::file_size(path, ignored));
}

std::string workspace_folder(const Snapshot& snapshot, const std::string& path) {
  const auto found = std::ranges::find_if(snapshot.folders, [&](const std::string& folder) {
    return is_inside(real_path(path), real_path(folder));
  });
  return found == snapshot.folders.end() ? "" : *found;
}

DocumentPtr load_document(const Snapshot& snapshot, const std::string& path) {
  DocumentPtr open = open_document(snapshot, path);
  return open ? open : read_document(path);
}

DocumentPtr read_document(const std::string& path) {
  if (!file_exists(path)) return nullptr;
  std::string text = read_file(fs::absolute(path).string());
  // Editors leave the byte-order mark out of a buffer, and so out of its columns.
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return std::make_shared<const Document>(uri_of_path(fs::absolute(path).lexically_normal().generic_string()),
                                          Document::on_disk, std::move(text));
}

std::vector<std::string> closed_sources(const Query& query) {
  std::set<std::string> paths;
  size_t seen = 0;
  for (const std::string& folder : query.snapshot.folders) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error),
         end;
         !error && entry != end && ++seen < max_searched_entries; entry.increment(error)) {
      query.throw_if_cancelled();
      if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
      if (!is_searchable(*entry)) continue;
      if (std::string path = entry->path().generic_string(); !open_document(query.snapshot, path))
        paths.insert(std::move(path));
    }
  }
  return {paths.begin(), paths.end()};
}

std::vector<std::string> includable_names(const Snapshot& snapshot, const Document& document,
                                          const std::string& folder) {
  const std::string own_folder = folder_of(document.path());
  const fs::path place = fs::path(own_folder) / folder;
  if (!place.is_absolute() || !may_read(snapshot, (place / "any").generic_string(), own_folder)) return {};
  std::vector<std::string> names;
  std::error_code error, ignored;
  size_t seen = 0;
  for (fs::directory_iterator entry(place, error), end;
       !error && entry != end && ++seen < max_searched_entries; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name.find_first_of("\"\n") != std::string::npos) continue;
    if (entry->is_directory(ignored)) {
      names.push_back(name + '/');
    } else if (is_source_name(name) && !same_file(entry->path().generic_string(), document.path())) {
      names.push_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

bool same_file(const std::string& a, const std::string& b) {
  return !a.empty() && (a == b || are_one_file(a, b));
}

std::string resolve_path(const Document& document, const std::string& path) {
  if (path.empty() || is_absolute_path(path)) return path;
  if (document.path().empty()) throw Error("'" + path + "' is relative, but this buffer has no folder");
  return joined(folder_of(document.path()), path);
}

DocumentPtr find_root(const Snapshot& snapshot, const DocumentPtr& document) {
  if (document->path().empty() || document->stored_pieces()[0].evidence.listing) return document;
  std::set<std::string> seen{document->path()};
  DocumentPtr root = document;
  while (const DocumentPtr parent = find_parent(snapshot, *root)) {
    if (!seen.insert(parent->path()).second) return document;
    root = parent;
  }
  return root;
}

std::vector<DocumentPtr> possible_includers(const Query& query, const Document& included) {
  const fs::path path = included.path();
  std::vector<std::string> sources = closed_sources(query);
  std::ranges::copy(sources_in(path.parent_path()), std::back_inserter(sources));
  for (const auto& [uri, open] : query.snapshot.documents) sources.push_back(open.document->path());
  std::vector<DocumentPtr> found;
  for (const std::string& source : std::set(sources.begin(), sources.end())) {
    query.throw_if_cancelled();
    if (source.empty() || !leads_to(query.snapshot, source, path.filename())) continue;
    if (DocumentPtr document = load_document(query.snapshot, source)) found.push_back(std::move(document));
  }
  return found;
}

std::string identity(const Document& document) {
  return document.path().empty() ? document.uri() : real_path(document.path());
}

Snapshot with_documents(Snapshot snapshot, const std::vector<DocumentPtr>& documents) {
  for (const DocumentPtr& document : documents) snapshot.documents[document->uri()].document = document;
  for (auto& [uri, open] : snapshot.documents)
    open = {.document = open.document, .lost_change = open.lost_change, .is_amd = open.is_amd};
  return snapshot;
}

Setup setup_for(const Snapshot& snapshot, const Document& document) {
  Setup setup{.options = {.default_arch = snapshot.settings.arch}, .defines = snapshot.settings.defines};
  try {
    const ProjectSettings project =
        document.path().empty() ? ProjectSettings() : project_settings(document.path());
    if (project.arch) setup.options.default_arch = project.arch;
    for (const Define& define : project.defines) set_define(setup.defines, define);
    setup.kernel = project.kernel;
    setup.cubin = project.cubin.empty() ? resolve_path(document, snapshot.settings.cubin) : project.cubin;
  } catch (const Error& error) {
    setup.fault = error.what();
  }
  // What was taken out of a binary becomes a source when it is saved.
  const Provenance from = provenance(document);
  setup.options.compiled = !from.compiled.empty() || (!from.binary.empty() && !file_exists(document.path()));
  if (std::string origin = from.binary; !origin.empty()) {
    setup.cubin = std::move(origin);
    setup.kernel.clear();
  }

  if (!document.path().empty()) setup.paths = project_file_places(document.path());

  const FileContext context = document.contexts().back();
  if (!setup.cubin.empty() && !context.arch) {
    setup.paths.push_back(setup.cubin);
    const std::optional<Arch> preferred =
        context.default_arch ? context.default_arch : setup.options.default_arch;
    setup.options.target_arch = snapshot.memory->target_archs.get(
        setup.cubin, [&] { return arch_of_target(setup.cubin, preferred); },
        preferred ? preferred->name() : "");
  }
  return setup;
}

Expanded expand_document(const Snapshot& snapshot, const DocumentPtr& root, const Setup& setup,
                         const ExpandChoice& choice) {
  Expanded expanded{.files = {root}, .paths = {root->path()}};
  const std::string folder = folder_of(root->path());
  std::map<std::string, DocumentPtr> read;
  std::vector<DocumentPtr> includers{root};
  const auto read_include = [&](const std::string& written) -> std::optional<std::string> {
    const std::string path = place_of_include(snapshot, written, includers);
    const DocumentPtr document = open_document(snapshot, path);
    expanded.paths.push_back(document ? document->path()
                                      : fs::path(path).lexically_normal().generic_string());
    if (!document && !file_exists(path)) return std::nullopt;
    if (!may_read(snapshot, path, folder)) {
      expanded.held_back = true;
      throw Error("'" + written + "' is outside the workspace, and this folder is not trusted");
    }
    const DocumentPtr& loaded = read[written] = load_document(snapshot, path);
    if (!loaded) return std::nullopt;
    includers.push_back(loaded);
    return loaded->text();
  };
  const ExpandOptions options{setup.defines, read_include,
                              snapshot.trusted && choice.with_perl ? snapshot.memory->run_perl : RunPerl()};
  SourceFile file{root->path(), choice.part ? root->text(*choice.part) : root->text()};
  expanded.source = choice.history != nullptr ? choice.history->next_source(std::move(file), options)
                                              : std::make_shared<const Source>(std::move(file), options);

  for (size_t i = 1; i < expanded.source->files().size(); ++i) {
    expanded.files.push_back(read.at(expanded.source->files()[i].path));
  }
  for (const DocumentPtr& file : expanded.files) refuse_if_stale(snapshot, *file);
  for (const Finding& finding : expanded.source->findings()) {
    expanded.held_back |= !snapshot.trusted && finding.diagnostic.code == "perl-not-run";
  }
  return expanded;
}

}  // namespace warpsmith::ide
