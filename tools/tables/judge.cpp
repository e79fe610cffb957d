#include "tools/tables/judge.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/cubin.hpp"
#include "core/isa/instruction_set.hpp"
#include "core/program/print.hpp"
#include "core/syntax/parse.hpp"
#include "server/host/files.hpp"
#include "tools/tables/corpus.hpp"
#include "tools/tables/reading.hpp"

namespace warpsmith::learn {
namespace {

std::vector<const Form*> all_forms(Arch arch) {
  const InstructionSet& set = InstructionSet::of(arch);
  std::vector<const Form*> forms;
  for (const Symbol mnemonic : set.mnemonics()) {
    for (const Form& form : set.forms(mnemonic)) forms.push_back(&form);
  }
  return forms;
}

// The text with each code address as a distance, so that it is the same wherever the word stood.
std::string placeless(const Printed& printed, const Instruction& ours) {
  Reading reading = read_printed(printed);
  for (size_t i = 0; i < std::min(ours.operands.size(), reading.text.operands.size()); ++i) {
    if (ours.operands[i].is(TermKind::label)) reading.text.operands[i].terms[0].value -= printed.offset;
  }
  return reading.valid ? to_string(reading.text) : "";
}

class Judge {
 public:
  Judge(Nvdisasm& nvdisasm, bool compiled)
      : nvdisasm_(nvdisasm), arch_(nvdisasm.arch()), compiled_(compiled) {}

  Verdict run(const WordCounts& counts) {
    std::vector<Word> words;
    for (const auto& [word, count] : counts) words.push_back(word);
    std::vector<Printed> printed = nvdisasm_.print(words);
    for (size_t i = 0; i < words.size(); ++i) {
      if (!read_printed(printed[i]).valid) continue;
      judge_decoding(words[i], printed[i], counts.at(words[i]));
      verdict_.cases.emplace_back(words[i], std::move(printed[i]));
    }
    constexpr size_t batch_size = 2000;
    for (size_t first = 0; first < verdict_.cases.size(); first += batch_size) {
      judge_encoding(first, std::min(first + batch_size, verdict_.cases.size()));
    }
    judge_other_bits();
    return std::move(verdict_);
  }

 private:
  struct Other {
    size_t index;
    Instruction instruction;
  };

  void fault(std::string_view kind, Word word, const Printed& printed, const std::string& detail) {
    const std::string key = fmt::format("{} {}", kind, read_printed(printed).text.mnemonic.view());
    if (!verdict_.faults.contains(key))
      verdict_.faults[key] = fmt::format("{:x} '{}': {}", word, printed.text, detail);
  }

  void judge_decoding(Word word, const Printed& printed, size_t count) {
    const Instruction ours = decode(arch_, word, printed.offset);
    const std::string text = to_string(ours);
    verdict_.words += count;
    if (ours.form == nullptr) verdict_.unknown += count;
    if (trim(text) == printed.text) {
      verdict_.printed_alike += count;
    } else {
      fault("printed", word, printed, text);
    }
  }

  void judge_encoding(size_t first, size_t end) {
    std::string text;
    for (size_t i = first; i < end; ++i) text += verdict_.cases[i].second.text + " ;\n";
    Diagnostics ignored;
    ParsedPiece piece = parse_piece(text, {0, static_cast<uint32_t>(text.size())}, 1, {}, ignored);
    for (Instruction& instruction : piece.kernel.instructions) {
      const size_t index = first + instruction.source.line - 1;
      const auto& [word, printed] = verdict_.cases.at(index);
      instruction.offset = printed.offset;
      const std::optional<EncodeError> error = encode(arch_, instruction);
      const auto hidden = [](const Operand& operand) { return (operand.style & hidden_descriptor) != 0; };
      if ((error && error->code == "hidden-bits") ||
          std::ranges::any_of(decode(arch_, word, 0).operands, hidden))
        continue;
      ++verdict_.texts;
      if (error) {
        ++verdict_.refused;
        fault("refused", word, printed, error->message);
      } else if (((instruction.word ^ word) & (body_bits(arch_) | instruction.form->shown_mask)) == 0) {
        ++verdict_.same_bits;
      } else {
        others_.push_back({index, std::move(instruction)});
      }
    }
  }

  void judge_other_bits() {
    std::vector<Word> words;
    words.reserve(others_.size());
    for (const Other& other : others_) words.push_back(with_plain_control(other.instruction.word));
    const std::vector<Printed> printed = nvdisasm_.print(words);
    for (size_t i = 0; i < words.size(); ++i) {
      const auto& [word, original] = verdict_.cases[others_[i].index];
      const Instruction ours = decode(arch_, words[i], 0);
      const bool alike = placeless(printed[i], ours) == placeless(original, ours);
      ++(alike ? verdict_.same_text : verdict_.misencoded);
      if (!alike) fault("misencoded", word, original, printed[i].text);
      if (alike && compiled_) fault("other bits", word, original, to_hex(word ^ words[i]));
    }
  }

  Nvdisasm& nvdisasm_;
  Arch arch_;
  bool compiled_;
  Verdict verdict_;
  std::vector<Other> others_;
};

}  // namespace

Verdict judge(Nvdisasm& nvdisasm, const WordCounts& words, bool compiled) {
  return Judge(nvdisasm, compiled).run(words);
}

WordCounts blind_words(Arch arch, size_t count, Random& random) {
  const std::vector<const Form*> forms = all_forms(arch);
  WordCounts words;
  const auto noise = [&] {
    return (random() % 2 == 0 ? random_word(random) : patchy_word(random)) & body_bits(arch);
  };
  for (size_t turn = 0; words.size() < count; ++turn) {
    const Form& form = *forms[random() % forms.size()];
    // A known opcode, a known word with other kinds of operand, or nothing known at all.
    Word word = noise();
    if (turn % 4 == 0) word = replace(word, form.fixed_mask & opcode_bits(arch), form.fixed_bits);
    if (turn % 4 == 1)
      word = replace(sample(arch, form, random).value_or(word), variant_bits(arch), random_word(random));
    ++words[with_plain_control(word)];
  }
  return words;
}

WordCounts form_words(Arch arch, size_t count, Random& random) {
  const std::vector<const Form*> forms = all_forms(arch);
  WordCounts words;
  for (size_t i = 0; i < count; ++i) {
    if (const std::optional<Word> word =
            sample(arch, *forms[i % forms.size()], random, {}, random() % 2 == 0))
      ++words[*word];
  }
  return words;
}

WordCounts library_words(const std::vector<std::string>& corpora, Arch arch, size_t count, Random& random) {
  WordCounts words;
  // A package is a folder, but NPP has several.
  std::map<std::string, std::vector<std::string>> packages;
  for (const std::string& path : cubin_paths(corpora, arch)) {
    const std::string folder = std::filesystem::path(path).parent_path().filename();
    packages[folder.starts_with("npp") ? "npp" : folder].push_back(path);
  }
  for (const auto& [package, paths] : packages) {
    std::vector<std::string> kernels;
    for (const std::string& path : paths) {
      const MappedFile file(path);
      const Cubin cubin(file.bytes());
      for (const KernelInfo& kernel : cubin.kernels()) kernels.emplace_back(kernel.code);
    }
    std::ranges::shuffle(kernels, random);
    size_t taken = 0;
    for (auto code = kernels.begin(); code != kernels.end() && taken < count; ++code) {
      for (const Word word : unpack_words(arch, *code)) {
        ++words[with_plain_control(word)];
        ++taken;
      }
    }
  }
  return words;
}

}  // namespace warpsmith::learn
