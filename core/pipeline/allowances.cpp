#include "core/pipeline/allowances.hpp"

#include "core/base/line_index.hpp"
#include "core/checks/doubts.hpp"

namespace warpsmith {

void Allowances::add(std::span<const Allowance> allowances) {
  for (const Allowance& allowance : allowances) words_.emplace(allowance.line.begin, allowance.code);
}

bool Allowances::waive(std::string_view text, const Diagnostic& found) const {
  if (words_.empty() || (!found.hazard && found.severity == Severity::error)) return false;
  const uint32_t line = line_around(text, found.place.range.begin).begin;
  return words_.contains({line, std::string(found.code)}) ||
         (found.doubtful && words_.contains({line, std::string(doubtful_word)}));
}

}  // namespace warpsmith
