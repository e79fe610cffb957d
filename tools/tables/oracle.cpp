#include "tools/tables/oracle.hpp"

#include <fmt/format.h>

#include <fstream>

#include "core/base/strings.hpp"
#include "server/host/files.hpp"

namespace warpsmith::learn {
namespace {

// On sm_80 to sm_89 this bit makes nvdisasm print the descriptor register. The compiler leaves it clear.
constexpr Word show_descriptor = bit(101);

thread_local Oracle* entering = nullptr;

}  // namespace

Oracle::Oracle(Nvdisasm& nvdisasm, std::string cache_path)
    : nvdisasm_(nvdisasm), cache_path_(std::move(cache_path)) {
  if (!file_exists(cache_path_)) return;
  const MappedFile cache(cache_path_);
  for (std::string_view text = cache.bytes(); !text.empty();) {
    const Word word = parse_hex(take_until(text, ' ')).value();
    const auto offset = static_cast<uint32_t>(parse_hex(take_until(text, ' ')).value());
    answers_[word] = {std::string(take_until(text, '\n')), offset};
  }
}

std::string Oracle::statistics() const { return fmt::format("{} words in {} rounds", asked_, rounds_); }

bool Oracle::may_hide_descriptor(Word word) const {
  const uint64_t opcode = low_half(word) & 0x1ff;
  const bool memory = opcode >= 0x180 && opcode < 0x1b0;
  return arch().sm / 10 == 8 && memory && has_bit(word, 91) && (word & show_descriptor) == 0;
}

void Oracle::answer_wanted() {
  if (wanted_.empty()) return;
  std::vector<Printed> printed = nvdisasm_.print(wanted_);
  std::ofstream cache(cache_path_, std::ios::app);
  for (size_t i = 0; i < wanted_.size(); ++i) {
    cache << fmt::format("{:x} {:x} {}\n", wanted_[i], printed[i].offset, printed[i].text);
    answers_[wanted_[i]] = std::move(printed[i]);
  }
  asked_ += wanted_.size();
  ++rounds_;
  wanted_.clear();
  is_wanted_.clear();
}

std::vector<Reading> Oracle::ask(const std::vector<Word>& words) {
  const auto want = [&](Word word) {
    if (!answers_.contains(word) && is_wanted_.insert(word).second) wanted_.push_back(word);
  };
  for (const Word word : words) {
    want(word);
    if (may_hide_descriptor(word)) want(word | show_descriptor);
  }
  // Waiting even for cached answers keeps the order of events, and so the tables, the same in every run.
  if (current_ != nullptr) {
    swapcontext(&current_->context, &scheduler_);
  } else {
    answer_wanted();
  }
  std::vector<Reading> readings;
  readings.reserve(words.size());
  for (const Word word : words) {
    Reading& reading = readings.emplace_back(read_printed(answers_.at(word)));
    if (may_hide_descriptor(word))
      reveal_descriptor(reading, read_printed(answers_.at(word | show_descriptor)));
  }
  return readings;
}

void Oracle::enter() {
  Task& task = *entering->current_;
  task.job();
  task.done = true;
}

void Oracle::start(std::function<void()> job) {
  constexpr size_t stack_size = size_t{128} << 10;
  Task& task = tasks_.emplace_back();
  task.job = std::move(job);
  task.stack = std::make_unique_for_overwrite<char[]>(stack_size);
  getcontext(&task.context);
  task.context.uc_stack = {task.stack.get(), 0, stack_size};
  task.context.uc_link = &scheduler_;
  makecontext(&task.context, &Oracle::enter, 0);
}

void Oracle::finish_tasks() {
  entering = this;
  while (!tasks_.empty()) {
    for (Task& task : tasks_) {
      current_ = &task;
      swapcontext(&scheduler_, &task.context);
    }
    current_ = nullptr;
    tasks_.remove_if([](const Task& task) { return task.done; });
    answer_wanted();
  }
}

}  // namespace warpsmith::learn
