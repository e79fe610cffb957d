#include "tools/tables/nvdisasm.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/isa/instruction_set.hpp"
#include "server/host/files.hpp"
#include "server/host/process.hpp"

namespace warpsmith::learn {
namespace {

ProcessResult run(const std::string& program, Arch arch, std::vector<Word> words) {
  const TemporaryFolder folder;
  write_file(folder.path("words"), code_of(arch, std::move(words)));
  return run_process(
      {program, "-b", fmt::format("SM{}", arch.sm), "-novliw", "-ndf", "-raw", folder.path("words")});
}

// The indexes of the words that nvdisasm calls illegal, in order.
std::vector<size_t> rejected(Arch arch, std::string_view errors) {
  constexpr std::string_view marker = " at address ";
  std::vector<size_t> indexes;
  while (!errors.empty()) {
    const std::string_view line = take_until(errors, '\n');
    const size_t at = line.rfind(marker);
    if (at == std::string_view::npos || !line.starts_with("nvdisasm error")) continue;
    const auto offset = static_cast<uint32_t>(parse_hex(trim(line.substr(at + marker.size()))).value());
    indexes.push_back(instruction_index(arch, offset));
  }
  return indexes;
}

bool gave_up(const ProcessResult& result) {
  return result.ending != ProcessResult::Ending::exited ||
         result.errors.find("nvdisasm fatal") != std::string::npos;
}

}  // namespace

Word with_plain_control(Word word) {
  return (word & ~control_mask) | Word{Control{}.bits()} << control_shift;
}

Word nop_word(Arch arch) { return with_plain_control(arch.inline_control() ? 0x7918 : 0x50b0000000070f00); }

std::string code_of(Arch arch, std::vector<Word> words) {
  while (words.size() % 3 != 0) words.push_back(nop_word(arch));
  return pack_words(arch, words);
}

bool Nvdisasm::presumed_fatal(Word word) const {
  // nvdisasm rejects empty words without saying where they stand.
  if (opcode_key(arch_, word) == 0 || low_half(word) << 1 == 0) return true;
  const auto found = fatal_.find(opcode_key(arch_, word));
  return found != fatal_.end() && found->second.count >= 4 &&
         ((word ^ found->second.bits) & found->second.common_mask) == 0;
}

// A few ambiguous words end nvdisasm's run without its naming them. With an illegal word after each word,
// its last complaint shows how far it came. Each costs a run, so words like several such are taken as
// illegal.
void Nvdisasm::drop_fatal_words(std::span<const Word> words, std::vector<size_t>& pending) {
  const Word illegal = with_plain_control(arch_.inline_control() ? 1 : ~uint64_t{0});
  constexpr size_t stride = 20'000;
  for (size_t next = 0; next < pending.size();) {
    std::vector<Word> marked;
    for (size_t i = next; i < std::min(pending.size(), next + stride); ++i) {
      marked.insert(marked.end(), {presumed_fatal(words[pending[i]]) ? illegal : words[pending[i]], illegal});
    }
    const ProcessResult result = run(program_, arch_, marked);
    if (!gave_up(result)) {
      next += stride;
      continue;
    }
    const std::vector<size_t> seen = rejected(arch_, result.errors);
    next += seen.empty() ? 0 : (seen.back() + 1) / 2;
    if (next >= pending.size())
      throw Error("nvdisasm failed: " + result.errors.substr(result.errors.size() / 2));
    const Word word = words[pending[next]];
    Fatal& fatal = fatal_[opcode_key(arch_, word)];
    if (fatal.count++ == 0) fatal.bits = word;
    fatal.common_mask &= ~(fatal.bits ^ word);
    pending.erase(pending.begin() + static_cast<ptrdiff_t>(next));
  }
}

// nvdisasm prints no listing while any word is illegal, but names those that are.
void Nvdisasm::print_batch(std::span<const Word> words, std::span<Printed> printed) {
  std::vector<size_t> pending(words.size());
  for (size_t i = 0; i < words.size(); ++i) pending[i] = i;
  for (int attempt = 0;; ++attempt) {
    std::erase_if(pending, [&](size_t index) { return index == SIZE_MAX || presumed_fatal(words[index]); });
    if (pending.empty()) return;
    std::vector<Word> batch;
    batch.reserve(pending.size());
    for (const size_t index : pending) batch.push_back(words[index]);
    const ProcessResult result = run(program_, arch_, std::move(batch));
    if (attempt > 8) throw Error("nvdisasm failed: " + result.errors.substr(0, 500));
    if (gave_up(result)) {
      drop_fatal_words(words, pending);
      continue;
    }
    for (const size_t index : rejected(arch_, result.errors)) pending.at(index) = SIZE_MAX;
    if (!result.succeeded()) continue;
    for (std::string_view output = result.output; !output.empty();) {
      std::string_view line = trim(take_until(output, '\n'));
      if (!line.starts_with("/*") || !line.ends_with(';')) continue;
      line = line.substr(2, line.size() - 3);
      const auto offset = static_cast<uint32_t>(parse_hex(take_until(line, '*')).value());
      const size_t index = instruction_index(arch_, offset);
      if (index < pending.size()) printed[pending[index]] = {std::string(trim(line.substr(1))), offset};
    }
    return;
  }
}

std::vector<Printed> Nvdisasm::print(std::span<const Word> words) {
  constexpr size_t batch_size = 200'000;
  std::vector<Printed> printed(words.size());
  for (size_t first = 0; first < words.size(); first += batch_size) {
    const size_t count = std::min(batch_size, words.size() - first);
    print_batch(words.subspan(first, count), std::span(printed).subspan(first, count));
  }
  return printed;
}

}  // namespace warpsmith::learn
