#include "server/lsp/serve.hpp"

#include <array>
#include <chrono>
#include <cstdlib>
#include <utility>
// Asio 1.74 needs <utility> first.
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
// A macro of Windows's headers, which those include.
#undef pascal

#include "server/host/process.hpp"
#include "server/host/streams.hpp"
#include "server/lsp/server.hpp"

namespace warpsmith {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using lsp::Lane;

constexpr auto client_check_interval = std::chrono::seconds(1);
constexpr auto time_to_finish = std::chrono::seconds(2);

class StdioTransport final : public lsp::WorkQueue {
 public:
  StdioTransport(bool trusted, int client_process)
      : named_client_(client_process),
        server_(*this, [this](const std::string& body) { send(body); }, trusted) {}

  void post(Lane lane, std::function<void()> work) override {
    if (lane != Lane::owner) return asio::post(pool(lane), std::move(work));
    asio::post(owner_, std::move(work));
  }

  int run() {
    read();
    watch_client();
    while (!server_.exit_status()) owner_.run_one();
    const auto deadline = std::chrono::steady_clock::now() + time_to_finish;
    while ((server_.has_open_requests() || unsent_ != 0) && owner_.run_one_until(deadline) != 0) {
    }
    return *server_.exit_status();
  }

 private:
  asio::thread_pool& pool(Lane lane) {
    if (lane == Lane::interactive) return interactive_;
    if (lane == Lane::request) return requests_;
    if (lane == Lane::background) return background_;
    if (lane == Lane::compiler) return compilers_;
    return lane == Lane::analysis ? analyses_ : commands_;
  }

  // Each stream has a thread, because Windows cannot wait for the pipes that an editor gives us.
  void read() {
    asio::post(reading_, [this] {
      const size_t size = read_stream(streams_.input, buffer_);
      asio::post(owner_, [this, size] {
        for (lsp::Frame& frame : reader_.feed({buffer_.data(), size})) server_.receive(std::move(frame));
        if (size == 0) server_.disconnect();
        if (!server_.exit_status()) read();
      });
    });
  }

  void send(const std::string& body) {
    ++unsent_;
    asio::post(writing_, [this, bytes = lsp::framed(body)] {
      const bool sent = write_stream(streams_.output, bytes);
      asio::post(owner_, [this, sent] {
        --unsent_;
        if (!sent) server_.disconnect();
      });
    });
  }

  // A client can die while another process keeps our input open. One that we never saw running lives in
  // another container, where its process id means nothing to us.
  void watch_client() {
    if (const int process = server_.client_process().value_or(named_client_); process > 0) {
      const bool was_running = std::exchange(client_running_, is_running(process));
      if (was_running && !client_running_) server_.disconnect();
    }
    client_timer_.expires_after(client_check_interval);
    client_timer_.async_wait([this](error_code) {
      server_.poll_files();
      watch_client();
    });
  }

  PrivateStreams streams_ = take_standard_streams();
  asio::io_context owner_;
  asio::steady_timer client_timer_{owner_};
  int named_client_;  // by the command line
  bool client_running_ = false;
  std::array<char, size_t{1} << 16> buffer_{};
  lsp::FrameReader reader_;
  size_t unsent_ = 0;
  lsp::Server server_;
  asio::thread_pool reading_{1};
  asio::thread_pool writing_{1};
  // Each has more threads than two documents can take.
  asio::thread_pool interactive_{5};
  asio::thread_pool requests_{7};
  asio::thread_pool background_{5};
  asio::thread_pool analyses_{3};
  asio::thread_pool commands_{5};
  asio::thread_pool compilers_{2};
};

}  // namespace

int serve_lsp(bool trusted, int client_process) {
  StdioTransport transport(trusted, client_process);
  const int status = transport.run();
  end_child_processes();
  // Joining the workers could mean waiting for an analysis whose result nobody wants.
  std::_Exit(status);
}

}  // namespace warpsmith
