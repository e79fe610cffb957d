#include "server/ide/kernel_labels.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/expand/scan.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t max_unabridged = 60;

// Its text up to the template arguments or parameters.
size_t stem_size(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)";
  size_t at = 0;
  while ((at = name.find_first_of("<(", at)) != std::string_view::npos &&
         name.substr(at).starts_with(anonymous))
    at += anonymous.size();
  return std::min(at, name.size());
}

// The word, or else the character, at a position.
Range word_at(std::string_view name, size_t at) {
  Range word{static_cast<uint32_t>(at), static_cast<uint32_t>(at)};
  while (word.begin > 0 && is_word_character(name[word.begin - 1])) --word.begin;
  while (word.end < name.size() && is_word_character(name[word.end])) ++word.end;
  if (word.empty() && at < name.size()) ++word.end;
  return word;
}

size_t common_size(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

std::string abridged(std::string_view name, const std::set<size_t>& forks) {
  size_t done = stem_size(name);
  std::string label(name.substr(0, done));
  for (const size_t fork : forks) {
    const Range word = word_at(name, fork);
    if (word.end <= done) continue;
    const size_t begin = std::max<size_t>(word.begin, done);
    // A comma or a bracket is shorter than the ellipsis that would stand for it.
    label += begin - done <= 2 ? name.substr(done, begin - done) : " … ";
    label += name.substr(begin, word.end - begin);
    done = word.end;
  }
  if (label.starts_with("void ")) label.erase(0, 5);
  return done == name.size() ? label : label + " …";
}

}  // namespace

std::vector<std::string> kernel_labels(const std::vector<std::string>& names) {
  const std::set<std::string_view> distinct(names.begin(), names.end());
  const std::vector<std::string_view> sorted(distinct.begin(), distinct.end());
  // Where each name parts from the others. Sorted, it parts ever earlier from those further away.
  std::map<std::string_view, std::set<size_t>> forks;
  const auto sweep = [&](auto first, auto end) {
    std::set<size_t> open;
    for (auto name = first; name != end; ++name) {
      if (name != first) {
        const size_t common = common_size(*name, name[-1]);
        open.erase(open.lower_bound(common), open.end());
        open.insert(common);
      }
      forks[*name].insert(open.begin(), open.end());
    }
  };
  sweep(sorted.begin(), sorted.end());
  sweep(sorted.rbegin(), sorted.rend());

  std::vector<std::string> labels;
  labels.reserve(names.size());
  for (const std::string& name : names)
    labels.push_back(name.size() <= max_unabridged ? name : abridged(name, forks[name]));
  return labels;
}

}  // namespace warpsmith::ide
