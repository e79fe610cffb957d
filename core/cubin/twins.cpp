#include "core/cubin/twins.hpp"

#include <map>

#include "core/cubin/record.hpp"

namespace warpsmith {
namespace {

bool are_declared_alike(const Cubin& cubin, size_t one, size_t other) {
  const auto declared = [&](size_t kernel) {
    const KernelInfo& own = cubin.kernels()[kernel];
    return std::tuple(own.entry, own.shared_bytes, own.stack_bytes, own.parameter_base);
  };
  const auto place = [](const Parameter& own) { return std::pair(own.offset, own.size); };
  if (declared(one) != declared(other) ||
      !std::ranges::equal(cubin.kernels()[one].parameters, cubin.kernels()[other].parameters, {}, place,
                          place))
    return false;
  const KernelRecord a = read_record(cubin.index(), one, false), b = read_record(cubin.index(), other, false);
  const auto kept = [](const KernelRecord& own) {
    return std::tie(own.registers, own.barriers, own.attributes, own.marks, own.pointers, own.symbols);
  };
  return kept(a) == kept(b) && std::ranges::equal(a.data, b.data, [](const DataBlock& x, const DataBlock& y) {
           return x.name == y.name && x.same_content(y);
         });
}

}  // namespace

std::vector<std::vector<size_t>> group_twins(const Cubin& cubin, std::span<const size_t> kernels) {
  std::vector<std::vector<size_t>> groups;
  // The last group with that size and code. Comparing reads far less of the code than a hash would.
  std::map<std::pair<size_t, std::string_view>, size_t> by_code;
  for (const size_t kernel : kernels) {
    const std::string_view code = cubin.kernels()[kernel].code;
    auto& [key, group] = *by_code.try_emplace({code.size(), code}, groups.size()).first;
    if (group < groups.size() && !are_declared_alike(cubin, groups[group][0], kernel)) group = groups.size();
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(kernel);
  }
  return groups;
}

}  // namespace warpsmith
