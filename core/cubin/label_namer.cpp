#include "core/cubin/label_namer.hpp"

#include <algorithm>
#include <cctype>

#include "core/cubin/arguments.hpp"
#include "core/program/labels.hpp"

namespace warpsmith {

std::pair<uint32_t, LabelNamer::Use> LabelNamer::key(uint32_t offset, Use use) const {
  if (use == Use::base && offset == 0) return {offset, use};
  const size_t index = instruction_index(kernel_.arch, offset);
  const auto is = [&](size_t at, std::string_view mnemonic) {
    return use == Use::value && kernel_.arch.inline_control() && at < kernel_.instructions.size() &&
           kernel_.instructions[at].mnemonic == mnemonic;
  };
  return {offset, is(index - 1, "CALL") ? Use::returns : is(index, "LEPC") ? Use::here : Use::branch};
}

void LabelNamer::want_function(uint32_t offset, std::string_view symbol) {
  Symbol& name = names_[key(offset, Use::branch)];
  if (!name.empty()) return;
  // `$kernel$function`. The underscore keeps the label apart from registers, keywords and numbered labels.
  std::string text(symbol.substr(symbol.rfind('$') + 1));
  std::ranges::replace_if(text, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  if (!text.starts_with('_')) text.insert(0, "_");
  if (function_names_.insert(Symbol(text)).second) name = Symbol(text);
}

void LabelNamer::name_all() {
  std::map<Use, int> counts;
  Directive past_control = make_directive("past_control");
  for (auto& [key, name] : names_) {
    const auto [offset, use] = key;
    const auto index = static_cast<uint32_t>(instruction_index(kernel_.arch, offset));
    if (use == Use::base) name = Symbol("kernel_start");
    if (name.empty()) {
      name = Symbol((use == Use::returns ? "return_"
                     : use == Use::here  ? "pc_"
                                         : "L_") +
                    std::to_string(++counts[use]));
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
