// Makes extraction fast. Four words in five of a cubin are repeats, and lifting never looks at the operands
// of most. The decode cache decodes and prints such a word once, and stands in for it with an instruction
// that has neither operands nor form.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "core/cubin/cubin.hpp"
#include "core/program/source_text.hpp"

namespace warpsmith {

// The text of each stand-in, for SourceOptions::statements. It lasts no longer than the cache.
struct Statements {
  std::vector<std::string_view> texts;
  std::shared_ptr<void> storage;
};

// Threads may share one.
class DecodeCache {
 public:
  // For some or all kernels of that cubin. `plain` is as in SourceOptions. With `keeps_whole` only the
  // printing is saved, and the kernels can be analysed too.
  DecodeCache(const Cubin& cubin, bool plain, bool keeps_whole = false);

  // Sets the instructions, with their hidden bits, of a kernel that has its parameters.
  Statements decode(Kernel& kernel, std::string_view code);

 private:
  struct Entry;
  class Learner;

  uint32_t layout_of(const Kernel& kernel);

  bool plain_;
  bool keeps_whole_;
  int index_bits_;
  std::vector<std::atomic<const Entry*>> entries_;  // an entry never changes
  std::atomic<size_t> kept_bytes_ = 0;
  std::mutex mutex_;  // for the rest
  std::vector<std::shared_ptr<void>> kept_;
  std::map<std::string, uint32_t> layouts_;
};

}  // namespace warpsmith
