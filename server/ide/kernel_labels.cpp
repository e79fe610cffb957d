#include "server/ide/kernel_labels.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/line_index.hpp"
#include "core/expand/scan.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t max_unabridged = 60;
// Of a word that is shown, this much on each side. A name too long to demangle is a single word.
constexpr size_t max_context = 14;

// The function's own name, without namespaces, template arguments or parameters.
Range base_name(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)";
  size_t end = 0;
  while ((end = name.find_first_of("<(", end)) != std::string_view::npos &&
         name.substr(end).starts_with(anonymous))
    end += anonymous.size();
  if (end == std::string_view::npos)
    return {0, static_cast<uint32_t>(std::min(name.size(), 3 * max_context))};
  return {static_cast<uint32_t>(name.find_last_of(": ", end) + 1), static_cast<uint32_t>(end)};
}

// The word or number at a position, or else the character.
Range word_at(std::string_view name, size_t at) {
  const auto in_word = [](char c) { return is_word_character(c) || c == '-'; };
  Range word{static_cast<uint32_t>(at), static_cast<uint32_t>(at)};
  while (word.begin > 0 && at - word.begin < max_context && in_word(name[word.begin - 1])) --word.begin;
  while (word.end < name.size() && word.end - at < max_context && in_word(name[word.end])) ++word.end;
  if (word.empty() && at < name.size()) ++word.end;
  return word;
}

size_t common_size(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

std::string abridged(std::string_view name, const std::set<size_t>& forks) {
  const Range base = base_name(name);
  // Its namespaces matter only if another has the same base name.
  const size_t start = !forks.empty() && *forks.begin() < base.begin ? 0 : base.begin;
  size_t done = base.end;
  std::string label(name.substr(start, done - start));
  for (const size_t fork : forks) {
    if (fork < done) continue;
    const Range word = word_at(name, fork);
    const size_t begin = std::max<size_t>(word.begin, done);
    // A comma or a bracket is shorter than the ellipsis that would stand for it.
    label += begin - done <= 2 ? name.substr(done, begin - done) : " … ";
    label += name.substr(begin, word.end - begin);
    done = word.end;
  }
  return done == name.size() ? label : label + " …";
}

using Forks = std::map<std::string_view, std::set<size_t>>;

// Adds where each name parts from those before it. In sorted names, it parts ever earlier from those further
// away.
void add_forks(const auto& first, const auto& end, Forks& forks) {
  std::set<size_t> open;
  for (auto name = first; name != end; ++name) {
    if (name != first) {
      const size_t common = common_size(*name, *std::prev(name));
      open.erase(open.lower_bound(common), open.end());
      open.insert(common);
    }
    forks[*name].insert(open.begin(), open.end());
  }
}

}  // namespace

std::vector<std::string> kernel_labels(const std::vector<std::string>& names) {
  std::map<std::string_view, std::set<std::string_view>> by_base;
  for (const std::string& name : names) by_base[slice(name, base_name(name))].insert(name);
  Forks forks;
  for (const auto& [base, alike] : by_base) {
    add_forks(alike.begin(), alike.end(), forks);
    add_forks(alike.rbegin(), alike.rend(), forks);
  }

  std::vector<std::string> labels;
  labels.reserve(names.size());
  for (const std::string& name : names)
    labels.push_back(name.size() <= max_unabridged ? name : abridged(name, forks[name]));
  return labels;
}

}  // namespace warpsmith::ide
