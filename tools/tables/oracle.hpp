// Lets thousands of tasks question nvdisasm as if each were alone. Starting it takes a third of a second, so
// a task that asks is suspended until all have asked, and one run answers them all.
#pragma once

#include <ucontext.h>

#include <functional>
#include <list>
#include <memory>
#include <unordered_set>

#include "tools/tables/reading.hpp"

namespace warpsmith::learn {

class Oracle {
 public:
  // Answers are kept in `cache_path` for the next run, unless it is empty.
  Oracle(Nvdisasm& nvdisasm, std::string cache_path);

  Arch arch() const { return nvdisasm_.arch(); }
  // From a task, this suspends it; from outside, it runs nvdisasm at once.
  std::vector<Reading> ask(const std::vector<Word>& words);

  void start(std::function<void()> job);
  // Runs until every task, and every task that those start, has ended.
  void finish_tasks();
  std::string statistics() const;

 private:
  struct Task {
    std::function<void()> job;
    ucontext_t context{};
    std::unique_ptr<char[]> stack;
    bool done = false;
  };

  static void enter();
  bool may_hide_descriptor(Word word) const;
  void answer_wanted();

  Nvdisasm& nvdisasm_;
  std::string cache_path_;
  std::unordered_map<Word, Printed, WordHash> answers_;
  std::vector<Word> wanted_;
  std::unordered_set<Word, WordHash> is_wanted_;
  std::list<Task> tasks_;
  Task* current_ = nullptr;
  ucontext_t scheduler_{};
  size_t rounds_ = 0;
  size_t asked_ = 0;
};

}  // namespace warpsmith::learn
