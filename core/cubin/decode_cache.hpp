// Makes extraction fast. Four words in five of a cubin are repeats, and lifting never looks at the operands
// of most. The decode cache decodes and prints such a word once, and stands in for it with an instruction
// that has neither operands nor form.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "core/cubin/cubin.hpp"
#include "core/isa/access.hpp"
#include "core/program/source_text.hpp"

namespace warpsmith {

// The text of each stand-in, for SourceOptions::statements. It lasts no longer than the cache.
struct Statements {
  std::vector<std::string_view> texts;
  std::shared_ptr<void> storage;
  // Of each instruction, if the cache is `for_hazards`. Those of the padding follow.
  std::vector<std::span<const Access>> accesses;
};

// Threads may share one.
class DecodeCache {
 public:
  // For some or all kernels of that cubin. `plain` is as in SourceOptions. With `for_hazards`, a stand-in has
  // its modifiers too, and there is none for an instruction whose operands the search for hazards looks at.
  DecodeCache(const Cubin& cubin, bool plain, bool for_hazards = false);

  // Sets the instructions, with their hidden bits, of a kernel that has its parameters.
  Statements decode(Kernel& kernel, std::string_view code, size_t threads = 1);

 private:
  struct Entry;
  class Learner;

  // Sets the entries of those words, and learns what is new.
  void look_up(const Kernel& kernel, std::span<const Word> words, InstructionSpan span, bool keeps,
               Learner& learner, std::span<const Entry*> found);
  uint32_t layout_of(const Kernel& kernel);

  bool plain_;
  bool for_hazards_;
  int index_bits_;
  std::vector<std::atomic<const Entry*>> entries_;  // an entry never changes
  std::atomic<size_t> kept_bytes_ = 0, walks_ = 0;
  std::mutex mutex_;  // for the rest
  std::vector<std::shared_ptr<void>> kept_;
  std::map<std::string, uint32_t> layouts_;
};

}  // namespace warpsmith
