#include "core/cubin/decode_cache.hpp"

#include <fmt/format.h>

#include "core/codec/code_addresses.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/machine/register_count.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

bool reads_constant(const Operand& operand) {
  static const Symbol constant("c");
  return operand.space == constant;
}

// Whether lifting looks at its operands: for code addresses, barriers, special registers or the module's
// data.
bool must_stay_whole(const Instruction& instruction) {
  static const std::array examined = {Symbol("BAR"), Symbol("BRA"), Symbol("CALL"), Symbol("LEPC"),
                                      Symbol("RET"), Symbol("S2R"), Symbol("S2UR")};
  return instruction.form == nullptr || std::ranges::count(examined, instruction.mnemonic) != 0 ||
         is_indirect_branch(instruction) || may_load_code_address(instruction) ||
         std::ranges::any_of(instruction.operands, [](const Operand& operand) {
           return operand.is(TermKind::label) || (reads_constant(operand) && operand.terms[0].value != 0);
         });
}

int index_bits_for(const Cubin& cubin) {
  constexpr size_t bytes_per_entry = 64;
  size_t bytes = 0;
  for (const KernelInfo& kernel : cubin.kernels()) bytes += kernel.code.size();
  return std::clamp<int>(std::bit_width(bytes / bytes_per_entry), 8, 16);
}

}  // namespace

DecodeCache::DecodeCache(const Cubin& cubin, bool plain)
    : plain_(plain), index_bits_(index_bits_for(cubin)), entries_(size_t{1} << index_bits_) {}

void DecodeCache::decode(Kernel& kernel, std::string_view code) {
  constexpr size_t most_text = size_t{8} << 20;
  if (texts_.size() > most_text || layouts_.size() == UINT16_MAX) {
    std::ranges::fill(entries_, Entry());
    texts_.clear();
    layouts_.clear();
  }
  const uint16_t layout = layout_of(kernel);
  const PrintOptions options = print_options(kernel, {.plain = plain_});
  const std::vector<Word> words = unpack_words(kernel.arch, code);
  const auto entry_of = [&](size_t index) {
    return &entries_[hash_word(words[index] & ~control_mask, index_bits_)];
  };
  std::vector<Range> ranges(words.size());
  kernel.instructions.reserve(words.size());
  int registers = 0;
  for (size_t index = 0; index < words.size(); ++index) {
    constexpr size_t ahead = 8;
    if (index + ahead < words.size()) __builtin_prefetch(entry_of(index + ahead));
    const Word word = words[index];
    const uint32_t offset = instruction_offset(kernel.arch, index);
    Entry& entry = *entry_of(index);
    const bool known = entry.word == (word & ~control_mask) && (entry.layout == 0 || entry.layout == layout);
    // Those that raise the count of registers stay whole, so that it comes out the same.
    const auto stays_whole = [&] { return entry.size == 0 || entry.registers > registers; };
    if (!known || stays_whole()) {
      Instruction whole = warpsmith::decode(kernel.arch, word, offset);
      if (!known || entry.hides_bits) keep_hidden_bits(kernel.arch, whole);
      if (!known) entry = learn(whole, options, layout);
      if (stays_whole()) {
        registers = std::max<int>(registers, entry.registers);
        kernel.instructions.push_back(std::move(whole));
        continue;
      }
    }
    Instruction& stand_in = kernel.instructions.emplace_back();
    stand_in.mnemonic = entry.mnemonic;
    stand_in.guard = entry.guard;
    stand_in.control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
    stand_in.offset = offset;
    stand_in.word = word;
    ranges[index] = {entry.text, entry.text + entry.size};
  }
  statements_.clear();
  for (const Range range : ranges) statements_.emplace_back(texts_.data() + range.begin, range.size());
}

uint16_t DecodeCache::layout_of(const Kernel& kernel) {
  std::string key = std::to_string(parameter_base(kernel));
  if (kernel.parameters) {
    for (const Parameter& one : *kernel.parameters)
      key += fmt::format(" {} {} {}", one.name, one.offset, one.size);
  }
  return layouts_.try_emplace(std::move(key), layouts_.size() + 1).first->second;
}

DecodeCache::Entry DecodeCache::learn(const Instruction& instruction, const PrintOptions& options,
                                      uint16_t layout) {
  Entry entry{instruction.word & ~control_mask, instruction.mnemonic, instruction.guard,
              static_cast<uint8_t>(registers_reached(accesses(instruction)))};
  entry.hides_bits = instruction.hidden_bits || instruction.form == nullptr;
  if (must_stay_whole(instruction)) return entry;
  entry.text = texts_.size();
  print_statement(texts_, instruction, options);
  entry.size = texts_.size() - entry.text;
  if (!plain_ && std::ranges::any_of(instruction.operands, reads_constant)) entry.layout = layout;
  return entry;
}

}  // namespace warpsmith
