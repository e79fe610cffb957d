#include "server/host/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"

namespace warpsmith {
namespace {

using Clock = std::chrono::steady_clock;
using Ending = ProcessResult::Ending;

// How soon a child is ended once that is wanted.
constexpr int stop_check_ms = 50;
constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};

std::atomic<int> deferrals = 0;
std::atomic<int> deferred_signal = 0;
std::atomic<bool> exiting = false;

void die_of(int number) {
  std::ignore = std::signal(number, SIG_DFL);
  kill(getpid(), number);
}

void defer_signal(int number) {
  deferred_signal = number;
  if (deferrals == 0) die_of(number);
}

void catch_ending_signals() {
  for (const int number : ending_signals) {
    struct sigaction action{};
    // One that is ignored, as under nohup, stays so.
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = defer_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

// One of the child's standard streams.
struct Channel {
  int ours = -1;
  int theirs = -1;

  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() {
    close_end(ours);
    close_end(theirs);
  }

  // The input is a socket because send(), unlike write(), can fail without a SIGPIPE.
  void open(bool input) {
    int ends[2];
    if ((input ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) : pipe2(ends, O_CLOEXEC)) != 0) {
      throw Error(fmt::format("cannot start a program: {}", std::strerror(errno)));
    }
    ours = ends[0];
    theirs = ends[1];
  }
  static void close_end(int& end) {
    if (end >= 0) close(std::exchange(end, -1));
  }
};

// The standard streams, and one on which a child says why it could not start.
using Channels = std::array<Channel, 4>;
constexpr int failure_channel = 3;

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void close_from(int first) {
#ifdef __linux__
  // Linux 5.9 brought close_range(), with this number on every processor. Older headers lack it.
  constexpr int close_range_call = 436;
  if (syscall(close_range_call, first, ~0U, 0) == 0) return;
#endif
  constexpr rlim_t most_tried = 65536;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t descriptor = first; descriptor < std::min(limit.rlim_cur, most_tried); ++descriptor)
    close(static_cast<int>(descriptor));
}

// The CPU limit ends the child even if we are killed first.
void set_own_limits(const ProcessOptions& options) {
  const auto set = [](auto resource, rlim_t value) {
    const rlimit limit{value, value};
    setrlimit(resource, &limit);
  };
  set(RLIMIT_CORE, 0);
  set(RLIMIT_CPU, options.time_limit_ms / 1000 + 2);
  if (options.memory_limit != 0) set(RLIMIT_AS, options.memory_limit);
}

struct Start {
  const char* path;
  char* const* arguments;
  char* const* environment;
  const Channels& channels;
  const ProcessOptions& options;
  sigset_t signal_mask{};
};

// Runs in our memory, while the thread that made it waits. So it may only make system calls.
[[noreturn]] void become_child(const Start& start) {
  setpgid(0, 0);
  for (const int number : ending_signals) {
    if (std::signal(number, SIG_DFL) == SIG_IGN) std::ignore = std::signal(number, SIG_IGN);
  }
  for (int stream = 0; stream <= failure_channel; ++stream) {
    dup2(start.channels[stream].theirs, stream);
    fcntl(stream, F_SETFD, stream == failure_channel ? FD_CLOEXEC : 0);
  }
  close_from(failure_channel + 1);
  set_own_limits(start.options);
  sigprocmask(SIG_SETMASK, &start.signal_mask, nullptr);
  if (start.options.folder.empty() || chdir(start.options.folder.c_str()) == 0)
    execve(start.path, start.arguments, start.environment);
  const int failure = errno;
  std::ignore = write(failure_channel, &failure, sizeof failure);
  _exit(127);
}

// The posix_spawn() of glibc 2.28 can neither change folder nor close all descriptors, and fork() would copy
// the server's page tables at each keystroke.
[[gnu::noinline]] pid_t spawn(Start& start) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &start.signal_mask);
  // NOLINTBEGIN(*vfork,*Vfork,bugprone-unsafe-functions)
  const pid_t child = vfork();
  if (child == 0) become_child(start);
  // NOLINTEND(*vfork,*Vfork,bugprone-unsafe-functions)
  pthread_sigmask(SIG_SETMASK, &start.signal_mask, nullptr);
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

pid_t start_child(const std::vector<std::string>& arguments, const ProcessOptions& options,
                  Channels& channels) {
  const auto path = find_program(arguments.at(0));
  if (!path) throw Error(fmt::format("cannot find the program '{}'", arguments[0]));
  for (int stream = 0; stream <= failure_channel; ++stream) channels[stream].open(stream == STDIN_FILENO);
  const std::vector<char*> words = c_strings(arguments);
  std::vector<char*> environment;
  if (options.environment) environment = c_strings(*options.environment);

  Start start{path->c_str(), words.data(), options.environment ? environment.data() : environ, channels,
              options};
  const pid_t child = spawn(start);
  int failure = child < 0 ? errno : 0;
  for (Channel& channel : channels) Channel::close_end(channel.theirs);
  while (read(channels[failure_channel].ours, &failure, sizeof failure) < 0 && errno == EINTR) {
  }
  if (failure != 0) {
    if (child > 0) wait_for(child);
    throw Error(fmt::format("cannot run {}: {}", *path, std::strerror(failure)));
  }
  return child;
}

void feed(Channel& channel, std::string_view& input) {
  const ssize_t sent = send(channel.ours, input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent > 0) input.remove_prefix(sent);
  if (input.empty() || (sent < 0 && errno != EAGAIN && errno != EINTR)) Channel::close_end(channel.ours);
}

void drain(Channel& channel, std::string& text) {
  char buffer[65536];
  const ssize_t size = read(channel.ours, buffer, sizeof buffer);
  if (size > 0) {
    text.append(buffer, size);
  } else if (size == 0 || errno != EINTR) {
    Channel::close_end(channel.ours);
  }
}

bool has_ended(pid_t child) {
  siginfo_t status{};
  return waitid(P_PID, child, &status, WEXITED | WNOHANG | WNOWAIT) != 0 || status.si_pid != 0;
}

// Returns once the child has ended, or must be ended.
Ending exchange(pid_t child, Channels& channels, const ProcessOptions& options, ProcessResult& result) {
  const auto deadline = Clock::now() + std::chrono::milliseconds(options.time_limit_ms);
  std::string_view input = options.input;
  for (std::chrono::microseconds pause(20);;) {
    const bool has_output = channels[1].ours >= 0 || channels[2].ours >= 0;
    if (!has_output && has_ended(child)) return Ending::exited;
    if (options.stop.stop_requested() || deferred_signal != 0 || exiting) return Ending::cancelled;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) return Ending::out_of_time;
    if (!has_output) {
      Channel::close_end(channels[0].ours);
      std::this_thread::sleep_for(pause);
      if (pause < std::chrono::milliseconds(stop_check_ms)) pause += pause / 4;
      continue;
    }
    pollfd ready[] = {
        {channels[0].ours, POLLOUT, 0}, {channels[1].ours, POLLIN, 0}, {channels[2].ours, POLLIN, 0}};
    if (poll(ready, 3, static_cast<int>(std::min<int64_t>(left, stop_check_ms))) <= 0) continue;
    if (ready[0].revents != 0) feed(channels[0], input);
    if (ready[1].revents != 0) drain(channels[1], result.output);
    if (ready[2].revents != 0) drain(channels[2], result.errors);
    if (result.output.size() + result.errors.size() > options.output_limit) return Ending::too_much_output;
  }
}

bool is_executable(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::optional<std::string> find_program(std::string_view name) {
  if (name.find('/') != std::string_view::npos) {
    return is_executable(std::string(name)) ? std::optional<std::string>(name) : std::nullopt;
  }
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "/usr/bin:/bin", ':')) {
    // A relative entry would let the folder that we work in supply the program.
    if (!folder.starts_with('/')) continue;
    std::string path = fmt::format("{}/{}", folder, name);
    if (is_executable(path)) return path;
  }
  return std::nullopt;
}

bool is_running(int process) { return kill(process, 0) == 0 || errno != ESRCH; }

DeferredSignals::DeferredSignals() {
  static std::once_flag caught;
  std::call_once(caught, catch_ending_signals);
  ++deferrals;
}

DeferredSignals::~DeferredSignals() {
  if (--deferrals == 0 && deferred_signal != 0) die_of(deferred_signal);
}

void end_child_processes() {
  exiting = true;
  const auto deadline = Clock::now() + std::chrono::seconds(5);
  while (deferrals != 0 && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

std::vector<std::string> environment_with(const std::string& name, const std::string& value) {
  std::vector<std::string> environment{name + '=' + value};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(name + '=')) environment.emplace_back(*entry);
  }
  return environment;
}

ProcessResult run_process(const std::vector<std::string>& arguments, const ProcessOptions& options) {
  const DeferredSignals deferred;
  Channels channels;
  const pid_t child = start_child(arguments, options, channels);
  ProcessResult result;
  result.ending = exchange(child, channels, options, result);
  Channel::close_end(channels[0].ours);
  if (result.ending != Ending::exited) kill(-child, SIGKILL);

  const int status = wait_for(child);
  if (result.ending == Ending::exited && WIFSIGNALED(status)) result.ending = Ending::signalled;
  result.status = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

}  // namespace warpsmith
