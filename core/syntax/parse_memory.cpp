#include "core/syntax/parse_memory.hpp"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "core/syntax/tree.hpp"

namespace warpsmith {
namespace {

// Enough for some 100,000 lines. What goes unused for two generations is forgotten.
constexpr size_t generation_bytes = size_t{32} << 20;

struct ParseMemory {
  std::atomic<bool> on = false;
  std::mutex mutex;
  std::unordered_map<std::string, Lines> young;
  std::unordered_map<std::string, Lines> old;
  size_t young_bytes = 0;

  void add(const std::string& text, const Lines& lines) {
    if (young_bytes > generation_bytes) {
      old = std::exchange(young, {});
      young_bytes = 0;
    }
    young.emplace(text, lines);
    young_bytes += text.size() + (lines.nodes.size() + lines.extras.size()) * sizeof(Node);
  }
};

ParseMemory& parse_memory() {
  static ParseMemory memory;
  return memory;
}

}  // namespace

void start_remembering_parses() { parse_memory().on = true; }

bool recall_parse(const std::string& text, Lines& out) {
  ParseMemory& memory = parse_memory();
  if (!memory.on) return false;
  const std::lock_guard lock(memory.mutex);
  if (const auto found = memory.young.find(text); found != memory.young.end()) {
    out = found->second;
    return true;
  }
  const auto aged = memory.old.extract(text);
  if (aged.empty()) return false;
  out = aged.mapped();
  memory.add(text, out);
  return true;
}

void remember_parse(const std::string& text, const Lines& lines) {
  ParseMemory& memory = parse_memory();
  if (!memory.on) return;
  const std::lock_guard lock(memory.mutex);
  memory.add(text, lines);
}

}  // namespace warpsmith
