#include "server/host/unchanged_kernels.hpp"

#include <map>

#include "core/cubin/code_facts.hpp"

namespace warpsmith {

std::set<std::string> unchanged_kernels(const BinaryFile& binary, const std::vector<const Kernel*>& kernels) {
  std::multimap<std::string_view, size_t> by_name;
  std::set<int> chips;
  for (size_t at = 0; at < kernels.size(); ++at) {
    by_name.emplace(kernels[at]->name, at);
    chips.insert(kernels[at]->arch.sm);
  }
  std::vector<size_t> images = binary.cubins();
  std::erase_if(images, [&](size_t image) { return !chips.contains(binary.images()[image].arch.sm); });
  std::vector<bool> found(kernels.size());
  binary.for_each_cubin(images, [&](size_t, const Cubin& cubin) -> std::function<void()> {
    return [&] {
      for (const KernelInfo& own : cubin.kernels()) {
        for (auto [entry, end] = by_name.equal_range(own.name); entry != end; ++entry) {
          const Kernel& kernel = *kernels[entry->second];
          if (found[entry->second] || kernel.arch.sm != cubin.arch().sm) continue;
          found[entry->second] =
              code_bytes(kernel, true) == own.code || code_bytes(kernel, false) == own.code;
        }
      }
    };
  });
  std::set<std::string> names;
  for (const Kernel* kernel : kernels) names.insert(kernel->name);
  for (size_t at = 0; at < kernels.size(); ++at) {
    if (!found[at]) names.erase(kernels[at]->name);
  }
  return names;
}

}  // namespace warpsmith
