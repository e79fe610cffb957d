#include "server/host/perl.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <memory>
#include <mutex>

#include "core/base/cancellation.hpp"
#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/process.hpp"
#include "server/host/system.hpp"

namespace warpsmith {
namespace host_data {
std::string_view embedded_file(std::string_view name);
}

namespace {

constexpr const char* trust_variable = "WARPSMITH_TRUST_PERL";

bool environment_trusts_perl() {
  const char* value = std::getenv(trust_variable);
  return value != nullptr && std::string_view(value) == "1";
}

[[noreturn]] void refuse_unconfined() {
  throw Error(fmt::format("Perl cannot be confined on this system; if you trust the source, set {}=1",
                          trust_variable));
}

// data/confined.pl describes the protocol.
std::string encode_request(const PerlRequest& request, const Confinement& confinement, bool trusted) {
  std::string input;
  const auto add = [&](std::string_view text) {
    for (const int shift : {24, 16, 8, 0}) input += static_cast<char>(text.size() >> shift);
    input += text;
  };
  add(confinement.calls);
  add(confinement.filter);
  add(trusted ? "1" : "0");
  add(std::to_string(request.defines.size()));
  for (const Define& define : request.defines) {
    add(define.name);
    add(define.value);
  }
  for (const std::string& snippet : request.snippets) add(snippet);
  return input;
}

// Empty at the end, and for a string that was cut short.
std::string_view take_string(std::string_view& output) {
  if (output.size() < 4) return {};
  size_t size = 0;
  for (const char byte : output.substr(0, 4)) size = size << 8 | static_cast<uint8_t>(byte);
  if (size > output.size() - 4) return {};
  const std::string_view text = output.substr(4, size);
  output.remove_prefix(4 + size);
  return text;
}

std::string why_it_stopped(const ProcessResult& process, const PerlLimits& limits) {
  if (process.ending == ProcessResult::Ending::out_of_time) {
    return fmt::format("the script ran for more than {:g} s", limits.time_ms / 1000.0);
  }
  if (process.ending == ProcessResult::Ending::too_much_output) {
    return fmt::format("the script made more than {} MB of text", limits.output_bytes >> 20);
  }
  if (process.errors.find("Out of memory") != std::string::npos) {
    return fmt::format("the script needs more than {} MB of memory", limits.memory_bytes >> 20);
  }
  return "the script ended the interpreter";
}

}  // namespace

PerlReply run_perl(const PerlRequest& request, const PerlLimits& limits) {
  const bool trusted = limits.trusted || environment_trusts_perl();
  const std::optional<Confinement> confined = confinement();
  if (!confined && !trusted) refuse_unconfined();
  if (!find_program("perl")) throw Error("there is no `perl` on PATH; install Perl 5");
  const std::string input = encode_request(request, confined.value_or(Confinement()), trusted);
  // A fixed seed fixes the order of hashes.
  const ProcessResult process =
      run_process({"perl", "-e", std::string(host_data::embedded_file("confined.pl"))},
                  {.input = input,
                   .time_limit_ms = limits.time_ms,
                   .output_limit = limits.output_bytes,
                   .memory_limit = limits.memory_bytes,
                   .environment = std::vector<std::string>{"PERL_HASH_SEED=0"},
                   .stop = current_stop_token()});
  throw_if_cancelled();
  if (process.ending == ProcessResult::Ending::cancelled) throw Error("warpsmith is exiting");
  std::string_view output = process.output;
  std::string_view printed = process.errors;
  const std::string_view state = take_string(output);
  if (state == "U") refuse_unconfined();
  if (state != "R") {
    throw Error(fmt::format("`perl` did not start: {}",
                            printed.empty() ? why_it_stopped(process, limits) : take_until(printed, '\n')));
  }

  PerlReply reply;
  while (reply.results.size() < request.snippets.size()) {
    const std::string_view answer = take_string(output);
    if (answer.empty()) {
      reply.results.push_back({true, why_it_stopped(process, limits)});
    } else {
      reply.results.push_back(
          {answer[0] != 'V', std::string(answer.substr(1)), std::string(take_until(printed, '\0'))});
    }
    if (reply.results.back().failed) return reply;
  }
  for (std::string_view number = take_string(output); !number.empty(); number = take_string(output)) {
    const std::string_view name = take_until(number, '=');
    if (name.starts_with('N')) reply.numbers.push_back({std::string(name.substr(1)), std::string(number)});
  }
  return reply;
}

RunPerl remembering_perl(RunPerl run) {
  struct Run {
    PerlRequest request;
    WorkMutex running;
    std::optional<PerlReply> reply;  // none after a failure, since Perl may be installed by the next time
  };
  struct Memory {
    std::mutex mutex;
    std::list<std::shared_ptr<Run>> latest;
  };
  if (!run) run = [](const PerlRequest& request) { return run_perl(request); };
  return [run = std::move(run), memory = std::make_shared<Memory>()](const PerlRequest& request) {
    constexpr size_t capacity = 16;
    auto& latest = memory->latest;
    std::unique_lock lock(memory->mutex);
    const auto found =
        std::ranges::find_if(latest, [&](const auto& known) { return known->request == request; });
    if (found != latest.end()) {
      latest.splice(latest.begin(), latest, found);
    } else {
      latest.emplace_front(std::make_shared<Run>())->request = request;
      if (latest.size() > capacity) latest.pop_back();
    }
    const std::shared_ptr<Run> own = latest.front();
    lock.unlock();
    const std::lock_guard running(own->running);
    if (!own->reply) own->reply = run(request);
    return *own->reply;
  };
}

}  // namespace warpsmith
