// A client for a server that runs in this process, on this thread. Nothing happens until its work is run.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "server/host/files.hpp"
#include "server/lsp/server.hpp"
#include "tests/support/program.hpp"

namespace warpsmith::test {

// A JSON value. It keeps the library's header out of the tests, which are slow to compile with it.
class Value {
 public:
  explicit Value(std::string_view json = "null");

  // Null if there is no such member or item.
  Value operator[](const char* name) const;
  Value operator[](int index) const;
  std::vector<Value> items() const;
  bool is_null() const { return json() == "null"; }
  std::string json() const;
  // A string's content, or the JSON of anything else.
  std::string text() const;
  int number() const { return std::stoi(json()); }
  // text() of that member of each item, with commas between.
  std::string column(const char* name) const;

 private:
  std::shared_ptr<const void> node_;
};

std::string json_string(std::string_view text);
std::string replaced(std::string text, std::string_view old, std::string_view replacement);

struct Greeting {
  bool trusted = true;
  bool utf8 = true;
  std::string settings = "{}";
  bool initialize = true;
  std::optional<std::string> capabilities;  // in place of those of a modern editor
  std::optional<std::string> options;       // in place of `trusted` and `settings`
};

// Documents are named by their path in the workspace, which is a fresh folder. A place is given as a piece of
// the document's text, which must occur, with a `|` where the cursor is: "IADD3 R|4".
class Client final : lsp::WorkQueue {
 public:
  explicit Client(const Greeting& greeting = {});
  ~Client() override;

  std::string path(const std::string& name) const { return folder_.path(name); }
  std::string uri(const std::string& name) const;
  void write(const std::string& name, std::string_view bytes) const;

  // These only hand the message over.
  void send(std::string body);
  void notify(const std::string& method, const std::string& params);
  int begin_request(const std::string& method, const std::string& params);
  void open(const std::string& name, std::string text);
  void change(const std::string& name, size_t begin, size_t end, std::string_view text);
  void replace(const std::string& name, std::string_view old, std::string_view text);
  void close(const std::string& name);

  // Runs all queued work.
  void settle();
  // Runs the owner's and that lane's.
  void settle(lsp::Lane lane);
  // Runs one piece, from any lane.
  void step(std::mt19937& random);

  // These settle first.
  Value reply(const std::string& method, const std::string& params);
  Value request(const std::string& method, const std::string& params);
  // `more` continues the parameters: R"(, "newName": "x")".
  Value about(const std::string& method, const std::string& name, const std::string& more = "");
  Value at(const std::string& method, const std::string& name, std::string_view place,
           const std::string& more = "");
  std::string hover(const std::string& name, std::string_view place);
  Value command(const std::string& command, const std::string& name, const std::string& more = "");
  // The last that were published.
  Value diagnostics(const std::string& name);

  std::string document_params(const std::string& name, const std::string& more = "") const;
  std::string position(const std::string& name, size_t offset) const;
  std::string range(const std::string& name, size_t begin, size_t end) const;
  size_t offset(const std::string& name, std::string_view place) const;
  const std::string& text(const std::string& name) const { return texts_.at(name); }
  // "line:text" for each item's range, from line 1, with commas between. A location in another file has its
  // name first.
  std::string spots(const std::string& name, const Value& items) const;
  void apply(const std::string& name, const Value& text_edits);
  // Also to files that are not open.
  void apply(const Value& workspace_edit);

  // Applies the first code action at the place whose title holds `title`. Throws if there is none.
  void apply_action(const std::string& name, std::string_view place, std::string_view title);
  void rename(const std::string& name, std::string_view place, const std::string& new_name);
  // The codes of the errors, with commas between.
  std::string errors(const std::string& name);

  const Value& offered() const { return offered_; }
  lsp::Server& server() { return *server_; }
  std::vector<Value> notifications(std::string_view method) const;
  std::vector<Value> replies(const std::string& id) const;
  // How many diagnostics came for a version that was no longer the document's.
  int stale_diagnostics() const { return stale_diagnostics_; }

 private:
  void post(lsp::Lane lane, std::function<void()> work) override { queues_[lane].push_back(std::move(work)); }
  bool run_one(lsp::Lane lane);
  void on_message(const Value& message);
  std::string name_of(const Value& uri) const;
  std::string content(const std::string& name) const;
  size_t offset_of(std::string_view text, const Value& position) const;

  TemporaryFolder folder_;
  bool utf8_;
  std::map<lsp::Lane, std::deque<std::function<void()>>> queues_;
  std::unique_ptr<lsp::Server> server_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, int> versions_;
  std::map<std::string, Value> diagnostics_;
  std::vector<Value> notifications_;
  std::multimap<std::string, Value> replies_;
  Value offered_;
  int last_id_ = 0;
  int stale_diagnostics_ = 0;
};

}  // namespace warpsmith::test
