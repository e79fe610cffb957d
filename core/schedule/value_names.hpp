// Names that say what a web holds: `tid_x`, `a_ptr`, `acc<0-63>`. The parameters of a compiled kernel have no
// names, so letters stand for them in their order.
#pragma once

#include <map>
#include <set>
#include <string>

#include "core/schedule/webs.hpp"

namespace warpsmith {

// Hands out words that mean nothing else in a kernel.
class NameSupply {
 public:
  // `taken` has what the source defines beyond the kernel's own words.
  explicit NameSupply(const Kernel& kernel, std::set<std::string> taken = {});

  // `wish`, or that with an ending. For a size above 1 it is the stem of that many numbered names.
  std::string fresh(const std::string& wish, int size = 1);
  bool is_free(const std::string& name, int size = 1) const;

 private:
  std::set<std::string> taken_;
  std::map<std::pair<std::string, bool>, int> tries_;
};

struct WebName {
  const Web* web = nullptr;
  std::string stem;
  // Where its registers start in a family that several webs share, such as the accumulators of a loop.
  std::optional<int> in_family;

  std::string member(int offset) const;
  // For a mention of the web. A wide operand that starts a vector goes by the stem.
  std::string word(const Access& access) const;
};

// For the chosen ones of `webs`, in the order of their first mention, but with each family together. It takes
// one pass over the kernel.
std::vector<WebName> name_webs(const KernelAnalysis& analysis, const std::vector<Web>& webs,
                               const std::vector<bool>& chosen, NameSupply& supply);

}  // namespace warpsmith
