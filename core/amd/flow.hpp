// The flow graph of a whole listing. Calls are stepped over, and code that nothing reaches is an entry of its
// own.
#pragma once

#include "core/amd/listing.hpp"
#include "core/analysis/flow.hpp"

namespace warpsmith::amd {

struct Flow {
  FlowGraph graph;
  std::vector<uint32_t> lost_branches;  // the instructions whose target is not in the text
};

Flow flow_of(const Listing& listing);

// Labels by name.
class Labels {
 public:
  explicit Labels(const Listing& listing);
  // The one that `name` means at that place of the text, or null.
  const Definition* find(std::string_view name, uint32_t offset) const;

 private:
  std::unordered_map<std::string_view, std::vector<const Definition*>> labels_;
};

}  // namespace warpsmith::amd
