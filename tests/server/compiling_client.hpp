// A client whose workspace has the sources of tests/fixtures/strided, and whose nvcc and ptxas hand out the
// cubins that were made of them.
#pragma once

#include "tests/server/client.hpp"

namespace warpsmith::test {

class CompilingClient {
 public:
  explicit CompilingClient(const Greeting& greeting = {.settings = R"({"arch": "sm_90"})"});
  CompilingClient(const CompilingClient&) = delete;
  CompilingClient& operator=(const CompilingClient&) = delete;
  ~CompilingClient();

  Client* operator->() { return &client_; }

  // Opens and compiles the source, and opens its view as "view".
  void show_sass(const std::string& name = "strided.cu");
  // Writes the open document to its file.
  void save(const std::string& name);
  // The last `warpsmith/compilation`.
  Value compilation();
  // The arguments of each run of a compiler.
  std::vector<std::string> runs() const;
  // "line code" for each diagnostic, from line 1. Not for narrow-access, which the mended kernels have too.
  std::string findings(const std::string& name);

 private:
  Client client_;
  std::string old_path_;
};

}  // namespace warpsmith::test
