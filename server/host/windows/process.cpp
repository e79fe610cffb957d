#include "server/host/process.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>
#include <boost/process/v1/async_pipe.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/cmd.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/group.hpp>
#include <boost/process/v1/io.hpp>
#include <boost/process/v1/start_dir.hpp>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"
#include "server/host/files.hpp"

namespace warpsmith {
namespace {

namespace asio = boost::asio;
namespace bp = boost::process::v1;
using Clock = std::chrono::steady_clock;
using Ending = ProcessResult::Ending;

// How soon a child is ended once that is wanted.
constexpr auto stop_check = std::chrono::milliseconds(50);

std::atomic<int> deferrals = 0;
std::atomic<bool> exiting = false;

// As the C runtime reads it back. Boost's own quoting loses line ends and backslashes before quotes.
std::string quoted_word(std::string_view word) {
  if (!word.empty() && word.find_first_of(" \t\n\v\"") == std::string_view::npos) return std::string(word);
  std::string text = "\"";
  size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, '\\') + '"';
}

std::string command_line(const std::vector<std::string>& arguments) {
  const auto path = find_program(arguments.at(0));
  if (!path) throw Error(fmt::format("cannot find the program '{}'", arguments[0]));
  std::string line = '"' + std::filesystem::absolute(*path).make_preferred().string() + '"';
  for (size_t at = 1; at < arguments.size(); ++at) line += ' ' + quoted_word(arguments[at]);
  return line;
}

bp::environment environment_of(const ProcessOptions& options) {
  if (!options.environment) return boost::this_process::environment();
  bp::environment environment;
  // Windows's own libraries do not load without it.
  if (const char* root = std::getenv("SystemRoot")) environment["SYSTEMROOT"] = root;
  for (std::string_view entry : *options.environment) {
    const std::string name = to_upper(take_until(entry, '='));
    if (!name.empty()) environment[name] = std::string(entry);
  }
  return environment;
}

// A child and all that it starts are a job, which ends at the latest when we do.
class Child {
 public:
  Child(const std::string& line, const ProcessOptions& options) : options_(options) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
        (options.memory_limit != 0 ? JOB_OBJECT_LIMIT_PROCESS_MEMORY : 0);
    limits.ProcessMemoryLimit = options.memory_limit;
    SetInformationJobObject(job_.native_handle(), JobObjectExtendedLimitInformation, &limits, sizeof limits);

    // It waits until it is in the job, or its first children could escape.
    const auto suspend = [](auto& start) { start.creation_flags |= CREATE_SUSPENDED | CREATE_NO_WINDOW; };
    // A child inherits every handle that is inheritable as it starts, and so would get another's pipes.
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    process_ = bp::child(
        bp::cmd = line, environment_of(options),
        bp::start_dir = options.folder.empty() ? std::string(".") : options.folder, (bp::std_in < input_),
        (bp::std_out > output_), (bp::std_err > errors_), bp::extend::on_setup = suspend,
        bp::extend::on_success = [this](auto& start) {
          AssignProcessToJobObject(job_.native_handle(), start.proc_info.hProcess);
          ResumeThread(start.proc_info.hThread);
        });
  }

  ProcessResult run() {
    asio::async_write(input_, asio::buffer(options_.input), [this](auto, size_t) { input_.close(); });
    drain(output_, buffers_[0], result_.output);
    drain(errors_, buffers_[1], result_.errors);
    result_.ending = exchange();
    if (result_.ending != Ending::exited) job_.terminate();
    process_.wait();
    result_.status = process_.exit_code();
    // A crash ends a program with the number of its exception.
    constexpr DWORD first_exception = 0xc0000000;
    if (result_.ending == Ending::exited && static_cast<DWORD>(result_.status) >> 28 == first_exception >> 28)
      result_.ending = Ending::signalled;
    return std::move(result_);
  }

 private:
  using Buffer = std::array<char, 65536>;

  void drain(bp::async_pipe& pipe, Buffer& buffer, std::string& text) {
    pipe.async_read_some(asio::buffer(buffer), [&, this](boost::system::error_code error, size_t size) {
      text.append(buffer.data(), size);
      if (!error) return drain(pipe, buffer, text);
      --open_outputs_;
    });
  }

  // Returns once the child has ended, or must be ended.
  Ending exchange() {
    const auto deadline = Clock::now() + std::chrono::milliseconds(options_.time_limit_ms);
    while (true) {
      if (open_outputs_ != 0) {
        context_.run_one_for(stop_check);
      } else if (WaitForSingleObject(process_.native_handle(), stop_check.count()) == WAIT_OBJECT_0) {
        return Ending::exited;
      }
      if (result_.output.size() + result_.errors.size() > options_.output_limit)
        return Ending::too_much_output;
      if (options_.stop.stop_requested() || exiting) return Ending::cancelled;
      if (Clock::now() >= deadline) return Ending::out_of_time;
    }
  }

  const ProcessOptions& options_;
  ProcessResult result_;
  std::array<Buffer, 2> buffers_;
  int open_outputs_ = 2;
  asio::io_context context_;
  bp::async_pipe input_{context_};
  bp::async_pipe output_{context_};
  bp::async_pipe errors_{context_};
  bp::group job_;
  bp::child process_;
};

// Only real programs: a batch file would hand its arguments to a shell.
std::optional<std::string> executable(std::string path) {
  if (!to_upper(path).ends_with(".EXE")) path += ".exe";
  return file_exists(path) ? std::optional(path) : std::nullopt;
}

}  // namespace

std::optional<std::string> find_program(std::string_view name) {
  if (!folder_part(name).empty()) return executable(std::string(name));
  const char* folders = std::getenv("PATH");
  for (const std::string_view folder : split(folders != nullptr ? folders : "", ';')) {
    // A relative entry would let the folder that we work in supply the program.
    if (!starts_with_drive(folder)) continue;
    if (auto path = executable((std::filesystem::path(folder) / name).generic_string())) return path;
  }
  return std::nullopt;
}

bool is_running(int process) {
  const HANDLE handle = OpenProcess(SYNCHRONIZE, FALSE, process);
  if (handle == nullptr) return GetLastError() == ERROR_ACCESS_DENIED;
  const bool running = WaitForSingleObject(handle, 0) == WAIT_TIMEOUT;
  CloseHandle(handle);
  return running;
}

DeferredSignals::DeferredSignals() {
  // Windows calls this on a thread of its own, and ends the program when it returns.
  static const BOOL caught = SetConsoleCtrlHandler(
      [](DWORD) -> BOOL {
        end_child_processes();
        return FALSE;
      },
      TRUE);
  std::ignore = caught;
  ++deferrals;
}

DeferredSignals::~DeferredSignals() { --deferrals; }

void end_child_processes() {
  exiting = true;
  const auto deadline = Clock::now() + std::chrono::seconds(5);
  while (deferrals != 0 && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

std::vector<std::string> environment_with(const std::string& name, const std::string& value) {
  std::vector<std::string> environment;
  for (const auto& entry : boost::this_process::environment())
    environment.push_back(entry.get_name() + '=' + entry.to_string());
  // The last of a name counts.
  environment.push_back(name + '=' + value);
  return environment;
}

ProcessResult run_process(const std::vector<std::string>& arguments, const ProcessOptions& options) try {
  const DeferredSignals deferred;
  return Child(command_line(arguments), options).run();
} catch (const bp::process_error& error) {
  throw Error(fmt::format("cannot run {}: {}", arguments[0], error.code().message()));
}

}  // namespace warpsmith
