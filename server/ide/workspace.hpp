// The files around a document: its settings, its includes, and the file that includes it.
#pragma once

#include "core/pipeline/source.hpp"
#include "server/ide/snapshot.hpp"

namespace warpsmith::ide {

// The open document with that path, or else the file. Null if there is neither; throws Error if it is
// unreadable.
DocumentPtr load_document(const Snapshot& snapshot, const std::string& path);
// The same, whatever is open.
DocumentPtr read_document(const std::string& path);
// The folder of the workspace that holds the file, or empty.
std::string workspace_folder(const Snapshot& snapshot, const std::string& path);
inline bool in_workspace(const Snapshot& snapshot, const std::string& path) {
  return !workspace_folder(snapshot, path).empty();
}
// The .sass and .nvsass files of the workspace that are not open, as far as the limits allow.
std::vector<std::string> closed_sources(const Query& query);
// The sources and the folders, each with a `/` after it, that an include of the document can name in
// `folder`, which is as the include spells it. Sorted, and no more than the snapshot's trust allows.
std::vector<std::string> includable_names(const Snapshot& snapshot, const Document& document,
                                          const std::string& folder);
// Also if the file does not exist yet.
bool same_file(const std::string& a, const std::string& b);
// `path` as seen from the document's folder.
std::string resolve_path(const Document& document, const std::string& path);

// The document that includes this one, directly or not, and is itself included by none. Open documents are
// preferred to the files in its folder and the workspace's folders above it. With none, the document itself.
DocumentPtr find_root(const Snapshot& snapshot, const DocumentPtr& document);
// Every source that may include a file of this name, directly or not: the open ones, and those in the
// workspace and beside the file.
std::vector<DocumentPtr> possible_includers(const Query& query, const Document& included);
// The same for every path and URI that leads to the file.
std::string identity(const Document& document);
// A snapshot in which these documents are open, in place of any with their URIs.
Snapshot with_documents(Snapshot snapshot, const std::vector<DocumentPtr>& documents);

// The editor's settings with the project file on top.
struct Setup {
  BuildOptions options;
  std::vector<Define> defines;
  std::string cubin;  // where Insert writes
  std::string kernel;
  std::string fault;               // of the project file, which then does not count
  std::vector<std::string> paths;  // of the files that would change all this
};
Setup setup_for(const Snapshot& snapshot, const Document& document);

struct Expanded {
  std::shared_ptr<const Source> source;
  std::vector<DocumentPtr> files;  // as in Source::files()
  std::vector<std::string> paths;  // all that it tried to read
  bool held_back = false;          // by lack of trust
};
struct ExpandChoice {
  std::optional<Range> part;  // of the root, which then stands for all of it
  bool with_perl = true;
  SourceHistory* history = nullptr;
};
// Reads unsaved buffers in place of their files, and does no more than the snapshot's trust allows. Throws
// Error if a buffer has lost a change.
Expanded expand_document(const Snapshot& snapshot, const DocumentPtr& root, const Setup& setup,
                         const ExpandChoice& choice = {});

}  // namespace warpsmith::ide
