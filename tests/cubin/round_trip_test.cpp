// Extracted text gives its cubin back, and edits that move code take every address along.
#include <algorithm>
#include <random>

#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/container/bytes.hpp"
#include "core/cubin/decode_cache.hpp"
#include "core/cubin/lift.hpp"
#include "core/cubin/record.hpp"
#include "tests/cubin/editing.hpp"

using namespace warpsmith;
using namespace warpsmith::test;

namespace {

const std::vector<std::string> linked = {
    "add.sm_61",    "add.cuda13.sm_90",     "add.clang.sm_80",   "moves.sm_50", "moves.sm_70",
    "moves.sm_75",  "moves.sm_80",          "moves.sm_86",       "moves.sm_90", "moves.sm_100",
    "moves.sm_120", "moves.cuda13.sm_90",   "moves.elf32.sm_50", "data.sm_50",  "data.sm_80",
    "data.sm_90",   "data.sm_120",          "textures.sm_50",    "lines.sm_50", "lines.sm_80",
    "lines.sm_90",  "softmax.triton.sm_90", "data.linked.sm_90"};
const std::vector<std::string> relocatable = {"data.rdc.sm_50", "data.rdc.sm_80", "data.rdc.sm_90"};

std::vector<std::string> all_fixtures() {
  std::vector<std::string> names = linked;
  names.insert(names.end(), relocatable.begin(), relocatable.end());
  return names;
}

const std::string marked_nop = "--:-:-:-:7  NOP;";
bool is_marked_nop(const Instruction& instruction) {
  return instruction.mnemonic == "NOP" && instruction.control.stall == 7;
}

// Adds NOPs before instructions, but not into a dual-issued pair, before an entry or after the closing
// branch.
std::string with_random_nops(const std::string& text, unsigned seed) {
  std::mt19937 random(seed);
  std::string out;
  bool allowed = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool is_instruction = line.size() > 10 && line[2] == ':' && line[8] == ':';
    const bool closes = line.starts_with("--:-:-:-:f       BRA ");
    if (is_instruction && allowed && line[9] != '0' && !closes && random() % 4 == 0) out += marked_nop + '\n';
    if (is_instruction || line.empty()) allowed = is_instruction && line[9] != '0';
    out += std::string(line) + '\n';
  }
  return out;
}

// Numbers a kernel's instructions as they were before the NOPs came. A NOP counts as the instruction after
// it.
struct OldNumbers {
  OldNumbers(Arch arch, std::string_view code) : arch(arch), instructions(decode_code(arch, code)) {
    size_t count = 0;
    for (const Instruction& instruction : instructions)
      numbers.push_back(is_marked_nop(instruction) ? count : count++);
  }
  size_t at(uint64_t offset) const { return numbers.at(instruction_index(arch, offset)); }
  // The instruction itself, which must not be one of the NOPs.
  size_t exactly_at(uint64_t offset) const {
    CHECK_FALSE(is_marked_nop(instructions.at(instruction_index(arch, offset))));
    return at(offset);
  }

  Arch arch;
  std::vector<Instruction> instructions;
  std::vector<size_t> numbers;
};

// Every address of the kernel, in its code and around it, as the number of the instruction that it names.
std::vector<size_t> addresses(const Cubin& cubin, size_t kernel) {
  const OldNumbers numbers(cubin.arch(), cubin.kernels()[kernel].code);
  const KernelRecord record = read_record(cubin.index(), kernel, true);
  std::vector<size_t> found;
  for (const Instruction& instruction : numbers.instructions) {
    for (const Operand& operand : instruction.operands) {
      if (operand.is(TermKind::label)) found.push_back(numbers.at(operand.terms[0].value));
    }
    if (instruction.mnemonic == "BRX") {
      CHECK(instruction.operands.back().terms[0].value + instruction.offset ==
            (cubin.arch().inline_control() ? -16 : -8));
    }
    if (instruction.mnemonic != "CALL" || !instruction.has_modifier("REL")) continue;
    const bool loads_return = std::ranges::any_of(numbers.instructions, [&](const Instruction& move) {
      return move.mnemonic == "MOV" && move.operands[1].terms[0].value == instruction.offset + 16;
    });
    CHECK(loads_return);
  }
  for (const Mark& mark : record.marks) {
    found.insert(found.end(), {mark.id, numbers.exactly_at(mark.offset)});
    for (size_t at = 0; at < mark.words.size(); ++at) {
      found.push_back(mark.id == indirect_branch_targets && at > 0 ? numbers.at(mark.words[at])
                                                                   : mark.words[at]);
    }
  }
  for (const Pointer& pointer : record.pointers) {
    found.push_back(numbers.exactly_at(pointer.offset));
    if (pointer.symbol == cubin.kernels()[kernel].name) found.push_back(numbers.at(*pointer.addend));
  }
  for (const InnerSymbol& symbol : record.symbols) found.push_back(numbers.at(symbol.offset));
  for (const auto& [number, offset] : record.anchors) found.push_back(numbers.at(offset));
  for (const Frame& frame : cubin.index().debug(kernel).frames)
    found.push_back(numbers.at(frame.start.offset));
  for (const auto& rows : record.lines) {
    for (const LineRow& row : rows) {
      found.push_back(numbers.exactly_at(row.offset));
      for (const SourcePosition& position : row.positions)
        found.insert(found.end(), {position.line, position.callee});
    }
  }
  const std::string_view name = cubin.kernels()[kernel].name;
  if (const DataBlock* bank = find_block(record.data, "constant2");
      bank != nullptr && (name == "jump_table" || name == "pointers")) {
    const std::vector<uint32_t> words = to_words(bank->bytes);
    for (const uint32_t word : words) found.push_back(word > 1 && word < 0x10000 ? numbers.at(word) : word);
  }
  return found;
}

}  // namespace

TEST_CASE("extract then insert gives the same file") {
  std::vector<std::string> names = all_fixtures();
  names.emplace_back("add.debug.sm_90");
  for (const std::string& name : names) {
    CAPTURE(name);
    const std::string cubin = fixture(name + ".cubin");
    CHECK(bool(inserted(extracted(cubin), cubin) == cubin));
  }
}

TEST_CASE("kernels from the decode cache print as whole ones do") {
  for (const std::string& name : all_fixtures()) {
    CAPTURE(name);
    const std::string bytes = read_source("tests/fixtures/" + name + ".cubin");
    const Cubin cubin(bytes);
    for (const bool plain : {false, true}) {
      DecodeCache cache(cubin, plain);
      for (size_t at = 0; at < cubin.kernels().size(); ++at) {
        std::string whole, cached;
        print_kernel(whole, lift_kernel(cubin, at, Lift::source), {.plain = plain});
        Statements statements;
        const Kernel kernel = lift_cached(cubin, at, cache, statements);
        print_kernel(cached, kernel, {.plain = plain, .statements = statements.texts});
        CHECK(cached == whole);
        DecodeCache fresh(cubin, plain, true);
        const Kernel shared = lift_cached(cubin, at, fresh, statements, 2);
        cached.clear();
        print_kernel(cached, shared, {.plain = plain, .statements = statements.texts});
        CHECK(cached == whole);
      }
    }
  }
}

TEST_CASE("plain text gives the same file too") {
  for (const std::string name : {"add.sm_50", "moves.sm_80", "add.sm_90"}) {
    const std::string cubin = fixture(name + ".cubin");
    const std::string text = extracted(cubin, {.plain = true});
    CHECK(contains(text, "c[0x0][0x"));
    CHECK_FALSE(contains(text, "param_0["));
    CHECK(bool(inserted(text, cubin) == cubin));
  }
}

TEST_CASE("the text alone restores code that was zeroed") {
  for (const std::string name : {"add.sm_50", "moves.sm_50", "add.sm_90", "moves.sm_90"}) {
    CAPTURE(name);
    const std::string cubin = fixture(name + ".cubin");
    const Cubin original(cubin);
    std::string zeroed = cubin;
    for (const KernelInfo& kernel : original.kernels()) {
      std::fill_n(zeroed.begin() + (kernel.code.data() - cubin.data()), kernel.code.size(), '\0');
    }
    CHECK(bool(inserted(extracted(cubin), zeroed) == cubin));
  }
}

TEST_CASE("extract then assemble gives the same code and attributes") {
  for (const std::string& name : linked) {
    CAPTURE(name);
    const std::string bytes = fixture(name + ".cubin");
    const std::string rebuilt = inserted(extracted(bytes), "");
    const Cubin before(bytes);
    const Cubin after(rebuilt);
    CHECK(after.arch() == before.arch());
    REQUIRE(after.kernels().size() == before.kernels().size());
    for (size_t at = 0; at < before.kernels().size(); ++at) {
      const KernelRecord old = read_record(before.index(), at, false);
      const KernelRecord now = read_record(after.index(), at, false);
      CHECK(bool(after.kernels()[at].code == before.kernels()[at].code));
      CHECK(now.registers == old.registers);
      CHECK(now.barriers == old.barriers);
      CHECK(now.shared_bytes == old.shared_bytes);
      CHECK(now.attributes == old.attributes);
      CHECK(now.marks == old.marks);
      CHECK(now.symbols == old.symbols);
      CHECK(now.data.size() == old.data.size());
      for (const DataBlock& block : old.data) CHECK(find_block(now.data, block.name)->same_content(block));
    }
    const ModuleRecord module = read_module(after.index());
    for (const DataBlock& block : read_module(before.index()).data)
      CHECK(find_block(module.data, block.name)->same_content(block));
  }
}

TEST_CASE("after NOPs at random places, each address names the same instruction as before") {
  unsigned seed = 1;
  for (const std::string& name : all_fixtures()) {
    CAPTURE(name);
    const std::string bytes = fixture(name + ".cubin");
    const std::string text = with_random_nops(extracted(bytes), seed++);
    const std::string edited = inserted(text, bytes);
    const Cubin before(bytes);
    const Cubin after(edited);
    CHECK(bool(edited != bytes));
    for (size_t at = 0; at < before.kernels().size(); ++at) {
      CAPTURE(before.kernels()[at].name);
      CHECK(addresses(after, at) == addresses(before, at));
      CHECK(after.index().symbols[after.index().parts[at].symbol].size == after.kernels()[at].code.size());
    }
    CHECK(bool(inserted(text, edited) == edited));
    CHECK(bool(inserted(extracted(edited), edited) == edited));
  }
}

TEST_CASE("the two addresses of a printf call before sm_90 stay with its LEPC and its return") {
  const std::string bytes = fixture("moves.sm_80.cubin");
  const std::string text =
      with_line(with_line(extracted(bytes, {.kernel = "print"}), "LEPC", nop), "CALL.ABS", nop);
  const std::string edited = inserted(text, bytes);
  const Cubin cubin(edited);
  const auto code = decode_code(cubin.arch(), cubin.kernels()[*cubin.find_kernel("print")].code);
  const auto lepc = std::ranges::find(code, Symbol("LEPC"), &Instruction::mnemonic);
  const auto call = std::ranges::find(code, Symbol("CALL"), &Instruction::mnemonic);
  CHECK(lepc[1].operands[1].terms[0].value == call->offset + 16);
  CHECK(lepc[2].operands[1].terms[0].value == lepc->offset);
}

TEST_CASE("laying a cubin out afresh gives the segments of ptxas") {
  for (const std::string name : {"add.sm_50", "moves.sm_80", "data.sm_80", "moves.sm_90"}) {
    CAPTURE(name);
    const std::string bytes = fixture(name + ".cubin");
    const std::string grown = inserted(with_line(extracted(bytes), "EXIT", nops(12)), bytes);
    const Elf before = read_elf(bytes);
    const Elf after = read_elf(grown);
    CHECK(Cubin(grown).kernels()[0].code.size() > Cubin(bytes).kernels()[0].code.size());
    REQUIRE(std::ranges::equal(before.segments, after.segments, {}, &Segment::flags, &Segment::flags));
    for (const Section& section : after.sections) {
      if ((section.flags & SHF_ALLOC) == 0) continue;
      CHECK(section.offset % section.alignment == 0);
      CHECK(std::ranges::any_of(after.segments, [&](const Segment& segment) {
        return segment.offset <= section.offset &&
               section.offset + section.data.size() <= segment.offset + segment.file_size;
      }));
    }
  }
}

TEST_CASE("cubins of unusual shapes are written back unchanged, and can be edited") {
  std::string bytes = fixture("add.sm_90.cubin");
  const ElfHeader header = read_elf_header(bytes);
  SUBCASE("no program headers") { store_number(bytes, offsetof(Elf64_Ehdr, e_phnum), 2, 0); }
  SUBCASE("a segment that ends between sections") {
    store_number(bytes, header.segment_table + 2 * sizeof(Elf64_Phdr) + offsetof(Elf64_Phdr, p_filesz), 8,
                 0x1f4);
  }
  SUBCASE("several unnamed symbols") {
    const Elf elf = read_elf(bytes);
    for (const int symbol : {1, 4, 5, 7})
      store_number(bytes, elf.sections[3].offset + symbol * sizeof(Elf64_Sym), 4, 0);
  }
  SUBCASE("bytes after the end") { bytes += "trailer"; }
  const std::string text = extracted(bytes);
  CHECK(bool(inserted(text, bytes) == bytes));
  CHECK(contains(extracted(inserted(with_line(text, "FADD", nop), bytes)), "NOP;"));
}

TEST_CASE("the same kernel from CUDA 12 and 13 reads as the same chip") {
  CHECK(Cubin(fixture("add.sm_90.cubin")).arch() == Arch{90});
  CHECK(Cubin(fixture("add.cuda13.sm_90.cubin")).arch() == Arch{90});
  CHECK(Cubin(fixture("moves.cuda13.sm_90.cubin")).arch() == Arch{90, 'a'});
}

TEST_CASE("the cubins of other tools and releases are right as they are, and come back unchanged") {
  const TemporaryFolder folder;
  const std::string source = folder.path("k.sass");
  for (const std::string name :
       {"plain-sm90-wgmma", "wrong-symbol-index", "no-barrier-count", "texture-handle.sm_50"}) {
    CAPTURE(name);
    const std::string cubin = source_path("tests/fixtures/unusual/" + name + ".cubin");
    REQUIRE(run_warpsmith({"extract", cubin, "-o", source}).succeeded());
    for (const std::string& file : {cubin, source})
      CHECK(run_warpsmith({"check", "--level", "warning", file}).output == "checked 1 kernel: no problems\n");
    CHECK(bool(run_warpsmith({"insert", source, cubin, "-o", "-"}).output == read_file(cubin)));
    const std::string edited = inserted(with_line(read_file(source), "EXIT", nop), read_file(cubin));
    CHECK(contains(extracted(edited), "NOP;"));
    CHECK(Cubin(edited).kernels()[0].barriers == (name == "no-barrier-count" ? 1 : 0));
  }
}
