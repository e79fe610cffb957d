// Child processes: no shell, no inherited descriptors, and limits on time, memory and output. Thread-safe.
#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct ProcessOptions {
  std::string_view input;  // its standard input
  int time_limit_ms = 600'000;
  size_t output_limit = size_t{1} << 30;                // standard output and error together
  size_t memory_limit = 0;                              // address space in bytes; 0 for no limit
  std::optional<std::vector<std::string>> environment;  // "NAME=value"; ours if unset
  std::string folder;                                   // its working directory; ours if empty
  std::stop_token stop;
};

struct ProcessResult {
  enum class Ending { exited, signalled, out_of_time, too_much_output, cancelled };

  Ending ending = Ending::exited;
  int status = 0;  // the exit status, or the signal
  std::string output;
  std::string errors;

  bool succeeded() const { return ending == Ending::exited && status == 0; }
};

// The path of an executable: `name` itself if it has a slash, else the first in an absolute folder of PATH.
std::optional<std::string> find_program(std::string_view name);

bool is_running(int process);
// Our environment with one variable set.
std::vector<std::string> environment_with(const std::string& name, const std::string& value);

// A child has a process group of its own, which Ctrl-C does not reach. So while one of these exists, a signal
// that would end the program first ends the children, and takes effect when the last of these has gone.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();
};

// For a program that is about to exit without joining its threads: ends all their children, now and later.
void end_child_processes();

// Runs arguments[0], as find_program() finds it, to its end. Past a limit, or once told to stop, it is killed
// together with its children. Throws Error if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& arguments, const ProcessOptions& options = {});

}  // namespace warpsmith
