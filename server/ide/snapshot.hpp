// All that an editor feature may look at. A feature is a plain function of a Query, and runs on any thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/expand/perl.hpp"
#include "server/ide/document.hpp"

namespace warpsmith::ide {

struct Settings {
  std::optional<Arch> arch;
  std::string amd_chip;  // if the setting names one of AMD's instead
  std::vector<Define> defines;
  std::string cubin;
  std::vector<std::string> flags;  // for nvcc
  bool control_code_hints = true;
  bool register_hints = true;
  bool cycle_hints = false;
  bool code_lenses = true;
};

// What successive snapshots remember. It changes no answer, only how long one takes.
struct Memory;
std::shared_ptr<Memory> make_memory(RunPerl run_perl);

struct OpenDocument {
  DocumentPtr document;
  // For what depends on more than one piece's text. Whoever keeps the snapshot must put a new one here when
  // the document, the settings or a file that it depends on changes.
  std::shared_ptr<Memo> memo = std::make_shared<Memo>();
  // The same, by piece, for what does not depend on the document's instructions.
  std::shared_ptr<Memos> lasting_memos = std::make_shared<Memos>();
  bool lost_change = false;  // so the text is not what the editor shows
  bool is_amd = false;
};

struct Compilation;
struct LoadedProfile;

struct Snapshot {
  std::map<std::string, OpenDocument> documents;  // by URI
  std::vector<std::string> folders;               // of the workspace
  Settings settings;
  bool trusted = false;
  std::shared_ptr<Memory> memory;
  std::map<std::string, OpenDocument> sources;  // the open documents of CUDA C++ and PTX, by URI
  std::map<std::string, std::shared_ptr<const Compilation>> compilations;  // by the source's path
  std::optional<Arch> answered_arch;  // what the user chose when nothing named a chip
  std::shared_ptr<const LoadedProfile> profile;
};

struct Query {
  const Snapshot& snapshot;
  DocumentPtr document;  // null for a question about the workspace, or about a file that is not open
  std::stop_token stop;

  void throw_if_cancelled() const {
    if (stop.stop_requested()) throw Cancelled();
  }
};

}  // namespace warpsmith::ide
