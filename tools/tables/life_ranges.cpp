#include "tools/tables/life_ranges.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/strings.hpp"
#include "server/host/files.hpp"
#include "server/host/process.hpp"
#include "tools/tables/sampling.hpp"

namespace warpsmith::learn {
namespace {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The least that nvdisasm takes for a cubin. The assembler's own writer needs the tables being learned.
std::string bare_cubin(Arch arch, const std::string& code) {
  const std::string names("\0.strtab\0.symtab\0.text.k\0k\0\0\0\0\0\0", 32);
  const std::array<Elf64_Sym, 2> symbols{
      {{}, {25, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0x10, 3, 0, code.size()}}};
  constexpr uint64_t names_at = sizeof(Elf64_Ehdr) + 4 * sizeof(Elf64_Shdr);
  constexpr uint64_t code_at = 512;
  const std::array<Elf64_Shdr, 4> sections{
      {{},
       {1, SHT_STRTAB, 0, 0, names_at, names.size(), 0, 0, 1, 0},
       {9, SHT_SYMTAB, 0, 0, names_at + names.size(), sizeof symbols, 1, 1, 8, sizeof symbols[0]},
       {17, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 0, code_at, code.size(), 2,
        arch.sm < 90 ? 0xf0000001 : 1, 128, 0}}};
  const auto sm = static_cast<uint32_t>(arch.sm);
  const bool abi8 = sm == 88 || sm >= 100;
  Elf64_Ehdr header{{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT}, ET_EXEC, EM_CUDA};
  header.e_ident[EI_OSABI] = abi8 ? 0x41 : 0x33;
  header.e_ident[EI_ABIVERSION] = abi8 ? 8 : 7;
  header.e_version = abi8 ? 1 : 129;
  header.e_flags = abi8 ? sm << 8 | (sm < 100 ? 4 : 2) : sm << 16 | 0x500 | sm;
  header.e_shoff = header.e_ehsize = sizeof header;
  header.e_shentsize = sizeof sections[0];
  header.e_shnum = sections.size();
  header.e_shstrndx = 1;
  std::string file = bytes_of(header) + bytes_of(sections) + names + bytes_of(symbols);
  file.resize(code_at);
  return file + code;
}

// The columns right of the comment mark. A file's title is followed by rows with the digits of each number.
class Columns {
 public:
  void read_heading(std::string_view row) {
    const std::vector<std::string_view> titles = {"GPR", "UGPR", "PRED", "UPRED"};
    size_t column = 0;
    numbers_.resize(row.size(), -1);
    files_.resize(row.size(), -1);
    for (const std::string_view cell : split(row, '|')) {
      const auto title = std::ranges::find(titles, trim(cell));
      for (const char letter : cell) {
        if (title != titles.end()) files_[column] = static_cast<int>(title - titles.begin());
        if (std::isdigit(letter) != 0) numbers_[column] = std::max(numbers_[column], 0) * 10 + (letter - '0');
        ++column;
      }
      ++column;
    }
  }

  Usage read_marks(std::string_view row) const {
    Usage usage;
    for (size_t column = 0; column < std::min(row.size(), numbers_.size()); ++column) {
      if (files_[column] < 0 || numbers_[column] < 0) continue;
      usage.reads[files_[column]][numbers_[column]] = row[column] == 'v' || row[column] == 'x';
      usage.writes[files_[column]][numbers_[column]] = row[column] == '^' || row[column] == 'x';
    }
    return usage;
  }

 private:
  std::vector<int> files_;
  std::vector<int> numbers_;
};

void print_batch(const Nvdisasm& nvdisasm, std::span<const Word> words, std::span<Usage> usages) {
  const Arch arch = nvdisasm.arch();
  std::vector<Word> code(words.begin(), words.end());
  code.push_back(
      with_plain_control(arch.inline_control() ? Word{7} << 87 | 0x794d : 0xe30000000007000f));  // EXIT
  const TemporaryFolder folder;
  write_file(folder.path("cubin"), bare_cubin(arch, code_of(arch, code)));
  const ProcessResult result =
      run_process({nvdisasm.program(), "-c", "-novliw", "-lrm", "narrow", folder.path("cubin")});
  if (!result.succeeded()) {
    const size_t half = words.size() / 2;
    if (half == 0) {
      throw Error(fmt::format("no life ranges for {:x}: {}", words[0], result.errors));
    }
    print_batch(nvdisasm, words.first(half), usages.first(half));
    print_batch(nvdisasm, words.subspan(half), usages.subspan(half));
    return;
  }
  Columns columns;
  for (std::string_view output = result.output; !output.empty();) {
    std::string_view line = trim(take_until(output, '\n'));
    const size_t mark = line.find("// |");
    if (mark == 0) columns.read_heading(line);
    if (mark == std::string_view::npos || !line.starts_with("/*")) continue;
    const Word offset = parse_hex(line.substr(2, line.find("*/") - 2)).value();
    const size_t index = instruction_index(arch, static_cast<uint32_t>(offset));
    if (index < usages.size()) usages[index] = columns.read_marks(line.substr(mark));
  }
}

}  // namespace

bool is_one_of(Symbol mnemonic, std::string_view names) {
  return std::ranges::count(split(names, ' '), mnemonic.view()) != 0;
}

bool transfers_control(Symbol mnemonic) {
  return is_one_of(mnemonic,
                   "BRA BRX BRXU JMP JMX JMXU CALL RET EXIT KILL KIL BPT RTT BSSY BSYNC BREAK WARPSYNC LEPC "
                   "SSY SYNC PBK BRK PCNT CONT CAL JCAL PRET PEXIT LONGJMP PLONGJMP NANOTRAP");
}

Word unguarded(const Form& form, Word word) {
  return form.guard_file ? replace(word, bit_span(form.guard_bit, 4), Word{7} << form.guard_bit) : word;
}

std::vector<Usage> print_usage(const Nvdisasm& nvdisasm, std::span<const Word> words) {
  // nvdisasm's time grows faster than the size of the function.
  constexpr size_t batch_size = 4000;
  std::vector<Usage> usages(words.size());
  for (size_t first = 0; first < words.size(); first += batch_size) {
    const size_t count = std::min(batch_size, words.size() - first);
    print_batch(nvdisasm, words.subspan(first, count), std::span(usages).subspan(first, count));
  }
  return usages;
}

}  // namespace warpsmith::learn
