// What the builds of one kernel hand on from each version of its text to the next, so that an edit is parsed,
// scheduled and checked only as far as it reaches. The result is always that of a build without it.
//
// It compares the texts as they are expanded, so it serves a kernel with macros too.
#pragma once

#include <memory>

#include "core/analysis/kernel_memo.hpp"
#include "core/base/cancellation.hpp"
#include "core/expand/bind.hpp"
#include "core/pipeline/source.hpp"

namespace warpsmith {

// Lives in a shared_ptr. A build holds `building` throughout.
class KernelHistory : public std::enable_shared_from_this<KernelHistory> {
 public:
  // The piece as parsing and resolving would give it, but with what has been encoded still so. Nothing, if
  // the text has changed in other ways than in its instructions, labels and comments.
  std::optional<ParsedPiece> reread(const PieceText& text, const BuildOptions& options, Diagnostics& out);
  // Starts anew from a piece that has been parsed and resolved, with those faults.
  void start(const PieceText& text, const BuildOptions& options, const ParsedPiece& piece, NameBinder names,
             const Diagnostics& faults);
  // For a build that gets neither.
  void stop() { state_.reset(); }
  // Null unless one of those two has succeeded.
  KernelMemo* memo() { return state_ ? &state_->memo : nullptr; }
  // The piece's kernel now lies there, and comes back when the result is destroyed. Until then a build has to
  // copy it.
  std::shared_ptr<void> lend(Kernel& kernel);

  // Frees its memory, unless a build is under way. Thread-safe.
  void forget();

  WorkMutex building;

 private:
  struct State {
    std::string text;
    uint32_t first_line = 0;
    bool expanded = false;
    bool declared = false;
    FileContext context;
    BuildOptions options;
    std::optional<uint32_t> shared_bytes;  // as written
    std::vector<Allowance> allowances;
    NameBinder names;
    Diagnostics faults;
    KernelMemo memo;
  };
  class Splicer;

  std::optional<Kernel> take_kernel();

  std::unique_ptr<State> state_;
  std::mutex loan_mutex_;
  const Kernel* lent_ = nullptr;
  std::optional<Kernel> returned_;
};

// The last version of a source, and a history for each of its pieces. Thread-safe.
class SourceHistory {
 public:
  std::shared_ptr<const Source> next_source(SourceFile file, const ExpandOptions& options);
  // It lasts as long as this does.
  KernelHistory& of(size_t piece);
  void forget_from(size_t piece);
  void forget();

 private:
  std::mutex mutex_;
  std::shared_ptr<const Source> source_;
  std::vector<std::shared_ptr<KernelHistory>> pieces_;
};

}  // namespace warpsmith
