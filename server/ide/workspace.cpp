#include "server/ide/workspace.hpp"

#include <filesystem>
#include <set>

#include "core/base/error.hpp"
#include "server/host/binary_insert.hpp"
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

fs::path real_path(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(path, ignored);
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

bool in_workspace(const Snapshot& snapshot, const std::string& path) {
  return std::ranges::any_of(snapshot.folders, [&](const std::string& folder) {
    return is_inside(real_path(path), real_path(folder));
  });
}

DocumentPtr open_document(const Snapshot& snapshot, const std::string& path) {
  const fs::path wanted = real_path(path);
  for (const auto& [uri, open] : snapshot.documents) {
    if (!open.document->path().empty() && real_path(open.document->path()) == wanted) return open.document;
  }
  return nullptr;
}

bool is_searchable(const fs::directory_entry& entry) {
  std::error_code ignored;
  return entry.path().extension() == ".sass" && entry.is_regular_file(ignored) &&
         entry.file_size(ignored) <= max_searched_bytes;
}

std::vector<std::string> sources_in(const fs::path& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (is_searchable(*entry)) paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  return paths;
}

std::vector<std::string> names_included_by(const std::string& path) {
  try {
    return find_included_names(read_file(path, max_searched_bytes));
  } catch (const Error&) {
    return {};
  }
}

DocumentPtr find_parent(const Snapshot& snapshot, const Document& child) {
  const std::string name = fs::path(child.path()).filename();
  const auto has_name = [&](const std::vector<std::string>& names) {
    return std::ranges::count(names, name) != 0;
  };
  // Many folders may have a file of that name, so the nearest parent is the likeliest.
  std::vector<fs::path> folders{fs::path(child.path()).parent_path()};
  while (folders.back().has_relative_path() && in_workspace(snapshot, folders.back().parent_path())) {
    folders.push_back(folders.back().parent_path());
  }
  DocumentPtr parent;
  for (const auto& [uri, open] : snapshot.documents) {
    if (open.document->path().empty() || !has_name(open.document->included_names())) continue;
    if (!parent || fs::path(open.document->path()).parent_path() == folders[0]) parent = open.document;
  }
  if (parent) return parent;

  Memory& memory = *snapshot.memory;
  for (const fs::path& folder : folders) {
    for (const std::string& path : memory.sources_in_folder.get(folder, [&] { return sources_in(folder); })) {
      const bool includes =
          has_name(memory.included_names.get(path, [&] { return names_included_by(path); }));
      if (includes && !open_document(snapshot, path)) return load_document(snapshot, path);
    }
  }
  return nullptr;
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
  std::error_code error;
  const auto time = fs::last_write_time(path, error).time_since_epoch().count();
  return error ? "" : std::to_string(time) + ' ' + std::to_string(fs::file_size(path, error));
}

DocumentPtr load_document(const Snapshot& snapshot, const std::string& path) {
  if (DocumentPtr open = open_document(snapshot, path)) return open;
  if (!file_exists(path)) return nullptr;
  std::string text = read_file(fs::absolute(path));
  // Editors leave the byte-order mark out of a buffer, and so out of its columns.
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return std::make_shared<const Document>(uri_of_path(fs::absolute(path).lexically_normal().string()),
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
      if (is_searchable(*entry) && !open_document(query.snapshot, entry->path())) paths.insert(entry->path());
    }
  }
  return {paths.begin(), paths.end()};
}

bool same_file(const std::string& a, const std::string& b) {
  return !a.empty() && (a == b || are_one_file(a, b));
}

std::string resolve_path(const Document& document, const std::string& path) {
  if (path.empty() || path.starts_with('/')) return path;
  if (document.path().empty()) throw Error("'" + path + "' is relative, but this buffer has no folder");
  return (fs::path(document.path()).parent_path() / path).lexically_normal();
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
  if (std::string origin = provenance(document).binary; !origin.empty()) {
    setup.cubin = std::move(origin);
    setup.kernel.clear();
  }

  const FileContext context = document.contexts().back();
  if (!setup.cubin.empty() && !context.arch) {
    const std::optional<Arch> preferred =
        context.default_arch ? context.default_arch : setup.options.default_arch;
    setup.options.target_arch = snapshot.memory->target_archs.get(
        setup.cubin, [&] { return arch_of_target(setup.cubin, preferred); },
        preferred ? preferred->name() : "");
  }
  return setup;
}

Expanded expand_document(const Snapshot& snapshot, const DocumentPtr& root, const Setup& setup,
                         bool with_perl) {
  Expanded expanded{.files = {root}, .paths = {root->path()}};
  const fs::path folder = fs::path(root->path()).parent_path();
  std::map<std::string, DocumentPtr> read;
  const auto read_include = [&](const std::string& path) -> std::optional<std::string> {
    const DocumentPtr document = open_document(snapshot, path);
    expanded.paths.push_back(document ? document->path() : fs::absolute(path).lexically_normal().string());
    if (!document && !file_exists(path)) return std::nullopt;
    if (!snapshot.trusted && !in_workspace(snapshot, path) &&
        (folder.empty() || !snapshot.folders.empty() || !is_inside(real_path(path), real_path(folder)))) {
      expanded.held_back = true;
      throw Error("'" + path + "' is outside the workspace, and this folder is not trusted");
    }
    const DocumentPtr& loaded = read[path] = load_document(snapshot, path);
    return loaded ? std::optional(loaded->text()) : std::nullopt;
  };
  const ExpandOptions options{setup.defines, read_include,
                              snapshot.trusted && with_perl ? snapshot.memory->run_perl : RunPerl()};
  expanded.source = std::make_unique<const Source>(SourceFile{root->path(), root->text()}, options);

  for (size_t i = 1; i < expanded.source->files().size(); ++i) {
    expanded.files.push_back(read.at(expanded.source->files()[i].path));
  }
  for (const Finding& finding : expanded.source->findings()) {
    expanded.held_back |= !snapshot.trusted && finding.diagnostic.code == "perl-not-run";
  }
  return expanded;
}

}  // namespace warpsmith::ide
