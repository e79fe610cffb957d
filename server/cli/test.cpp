#include "server/cli/test.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/analysis/banks.hpp"
#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/lift.hpp"
#include "core/program/print.hpp"
#include "core/program/source_text.hpp"
#include "server/cli/frame.hpp"
#include "server/host/binary_file.hpp"

namespace warpsmith {
namespace {

struct Tally {
  std::string lines;
  size_t passed = 0;
  size_t failed = 0;
  size_t with_hidden_bits = 0;
  size_t conflicts = 0;
  size_t sources = 0;
  size_t reused = 0;

  // Prints the other's lines.
  void take(const Tally& other) {
    fmt::print("{}", other.lines);
    passed += other.passed;
    failed += other.failed;
    with_hidden_bits += other.with_hidden_bits;
    conflicts += other.conflicts;
    sources += other.sources;
    reused += other.reused;
  }
};

// `expected` has a word for each instruction that can be judged.
Tally grade(const BuiltKernel& built, std::string_view text, const std::vector<std::optional<Word>>& expected,
            const TestOptions& options) {
  const Kernel& kernel = built.kernel;
  const std::vector<BankUse>& banks = built.analysis->banks();
  Tally tally;
  for (size_t index = 0; index < std::min(kernel.instructions.size(), expected.size()); ++index) {
    if (!expected[index]) continue;
    const Instruction& instruction = kernel.instructions[index];
    const auto list = [&](std::string_view verdict, const std::string& detail) {
      const std::string written = instruction.form != nullptr
                                      ? to_string(instruction) + ";"
                                      : std::string(slice(text, instruction.source.whole));
      tally.lines += fmt::format("{:8} 0x{:04x}  {}{}\n", verdict, instruction.offset, written, detail);
    };
    const Word difference = instruction.form == nullptr ? 0 : final_word(instruction) ^ *expected[index];
    if (instruction.form == nullptr || difference != 0) {
      ++tally.failed;
      list("FAIL", difference == 0 ? "  cannot be encoded" : "  differs in the bits 0x" + to_hex(difference));
      continue;
    }
    ++tally.passed;
    tally.with_hidden_bits += instruction.hidden_bits.has_value();
    if (options.all) list("PASS", "");

    const Accesses own = accesses(instruction);
    tally.sources += bank_sources(kernel, instruction, {own.begin(), own.end()}).size();
    tally.reused += std::popcount(banks[index].cached_operands);
    const BankCost& cost = banks[index].cost;
    tally.conflicts += cost.avoidable() > 0;
    if (options.reg && cost.avoidable() > 0) list("CONFLICT", fmt::format("  in bank {}", cost.bank));
  }
  if (!tally.lines.empty()) tally.lines.insert(0, fmt::format("{} ({})\n", kernel.name, kernel.arch.name()));
  return tally;
}

// Decodes, prints, parses and encodes.
Tally test_kernel(const Cubin& cubin, size_t index, const TestOptions& options) {
  std::string text;
  print_source_header(text, cubin.arch(), {});
  print_kernel(text, lift_kernel(cubin, index, Lift::source), {.plain = true});
  const Source source({"", std::move(text)}, {});
  const std::vector<Word> words = unpack_words(cubin.arch(), cubin.kernels()[index].code);
  return grade(*build_kernel(source.pieces().back(), {.purpose = Purpose::expand}), source.text(),
               {words.begin(), words.end()}, options);
}

Tally test_binary(const BinaryFile& binary, const TestOptions& options) {
  Tally total;
  const auto test_cubin = [&](size_t, const Cubin& cubin) -> std::function<void()> {
    std::vector<Tally> tallies;
    tallies.reserve(cubin.kernels().size());
    for (size_t index = 0; index < cubin.kernels().size(); ++index) {
      tallies.push_back(test_kernel(cubin, index, options));
    }
    return [&total, tallies = std::move(tallies)] {
      for (const Tally& tally : tallies) total.take(tally);
    };
  };
  binary.for_each_cubin(binary.cubins(arch_argument(options.arch)), test_cubin, terminal_progress("testing"));
  return total;
}

std::vector<std::optional<Word>> listed_words(const Kernel& kernel, std::string_view text) {
  std::vector<std::optional<Word>> words;
  Range shared_control;
  int slot = 0;
  for (const Instruction& instruction : kernel.instructions) {
    slot = instruction.source.control == shared_control ? slot + 1 : 0;
    shared_control = instruction.source.control;
    const auto first = parse_hex(slice(text, instruction.source.hex));
    const auto second = parse_hex(slice(text, instruction.source.control));
    std::optional<Word>& word = words.emplace_back();
    if (!first || !second) continue;
    word =
        *first | (kernel.arch.inline_control() ? *second << 64
                                               : (*second >> 21 * slot & bit_span(0, 21)) << control_shift);
  }
  return words;
}

Tally test_listing(SourceFile file, const TestOptions& options) {
  LoadedSource loaded = load_source(std::move(file), {.arch = options.arch});
  const Source& source = *loaded.source;
  Tally total;
  if (print_findings(source, source.findings())) return total;
  const std::optional<Arch> wanted = loaded.options.arch;
  loaded.options.purpose = Purpose::expand;
  for (const PieceText& piece : source.pieces()) {
    if (wanted && piece.context.arch && piece.context.arch->sm != wanted->sm) continue;
    const auto built = build_kernel(piece, loaded.options);
    total.take(grade(*built, source.text(), listed_words(built->kernel, source.text()), options));
  }
  return total;
}

}  // namespace

int run_test(const TestOptions& options) {
  const MappedFile file(options.input);
  const Tally total = is_binary(file.bytes())
                          ? test_binary(BinaryFile(options.input, file.bytes()), options)
                          : test_listing({options.input, std::string(file.bytes())}, options);
  if (total.passed + total.failed == 0) {
    throw Error(options.input +
                " has no instructions with their bits: give a binary, or a listing from "
                "`cuobjdump -sass` or `nvdisasm -hex`");
  }
  fmt::print("Register bank conflicts: {}, reuse: {:.1f}% ({}/{})\n", total.conflicts,
             100.0 * total.reused / std::max<size_t>(total.sources, 1), total.reused, total.sources);
  fmt::print(
      "Pass: {} Fail: {}{}\n", total.passed, total.failed,
      total.with_hidden_bits == 0 ? "" : fmt::format(" ({} pass only with .bits)", total.with_hidden_bits));
  return total.failed == 0 ? 0 : 1;
}

}  // namespace warpsmith
