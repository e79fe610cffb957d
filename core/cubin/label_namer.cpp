#include "core/cubin/label_namer.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>

#include "core/cubin/arguments.hpp"
#include "core/program/labels.hpp"

namespace warpsmith {

uint64_t LabelNamer::key(uint32_t offset, Use use) const {
  const auto with = [offset](Use own) { return uint64_t{offset} << 8 | static_cast<uint8_t>(own); };
  if (use == Use::base && offset == 0) return with(use);
  if (use != Use::value || !kernel_.arch.inline_control()) return with(Use::branch);
  const size_t index = instruction_index(kernel_.arch, offset);
  const auto is = [&](size_t at, std::string_view mnemonic) {
    return at < kernel_.instructions.size() && kernel_.instructions[at].mnemonic == mnemonic;
  };
  return with(is(index - 1, "CALL") ? Use::returns : is(index, "LEPC") ? Use::here : Use::branch);
}

void LabelNamer::want_function(uint32_t offset, std::string_view symbol) {
  want(offset);
  if (named_functions_.contains(offset)) return;
  // `$kernel$function`. The underscore keeps the label apart from registers, keywords and numbered labels.
  std::string text(symbol.substr(symbol.rfind('$') + 1));
  std::ranges::replace_if(text, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  if (!text.starts_with('_')) text.insert(0, "_");
  if (!function_names_.insert(Symbol(text)).second) return;
  wanted_.back().name = Symbol(text);
  named_functions_.insert(offset);
}

Symbol LabelNamer::name(uint32_t offset, Use use) const {
  const uint64_t own = key(offset, use);
  const auto found = std::ranges::lower_bound(wanted_, own, {}, &Wanted::key);
  if (found == wanted_.end() || found->key != own) throw std::out_of_range("no label was wanted there");
  return found->name;
}

void LabelNamer::name_all() {
  // Of those for one place, the one with a name comes first.
  std::ranges::sort(wanted_, {}, [](const Wanted& own) { return own.key << 1 | (own.name.empty() ? 1 : 0); });
  wanted_.erase(std::ranges::unique(wanted_, {}, &Wanted::key).begin(), wanted_.end());
  kernel_.labels.reserve(wanted_.size());
  std::array<int, static_cast<size_t>(Use::value)> counts{};
  Directive past_control = make_directive("past_control");
  for (auto& [key, name] : wanted_) {
    const auto offset = static_cast<uint32_t>(key >> 8);
    const auto use = static_cast<Use>(key & 0xff);
    const auto index = static_cast<uint32_t>(instruction_index(kernel_.arch, offset));
    if (use == Use::base) name = Symbol("kernel_start");
    if (name.empty()) {
      name = Symbol((use == Use::returns ? "return_"
                     : use == Use::here  ? "pc_"
                                         : "L_") +
                    std::to_string(++counts[static_cast<size_t>(use)]));
    }
    kernel_.labels.push_back({name, index});
    if (offset != branch_offset(kernel_.arch, index)) past_control.arguments.emplace_back(name.view());
    if (use == Use::branch || use == Use::base) continue;
    kernel_.instructions[use == Use::returns ? index - 1 : index].annotations.push_back(
        make_directive(use == Use::returns ? "returns" : "here", {std::string(name.view())}));
  }
  if (!past_control.arguments.empty()) kernel_.directives.push_back(std::move(past_control));
}

}  // namespace warpsmith
