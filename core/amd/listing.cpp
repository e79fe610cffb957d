#include "core/amd/listing.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "core/amd/table.hpp"
#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"

namespace warpsmith::amd {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

std::string without_comments(std::string_view text) {
  std::string code(text);
  const auto line_end = [&](size_t at) -> size_t {
    return std::find_if(text.begin() + at, text.end(), is_line_end) - text.begin();
  };
  const auto blank = [&](size_t begin, size_t end) {
    std::replace_if(code.begin() + begin, code.begin() + end, [](char c) { return !is_line_end(c); }, ' ');
    return end - 1;
  };
  if (text.starts_with(byte_order_mark)) blank(0, byte_order_mark.size());
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == ';' || (c == '/' && text.substr(at, 2) == "//")) {
      at = blank(at, line_end(at));
    } else if (c == '/' && text.substr(at, 2) == "/*") {
      at = blank(at, std::min(text.find("*/", at + 2), text.size() - 2) + 2);
    } else if (c == '"') {
      for (++at; at < text.size() && text[at] != '"' && !is_line_end(text[at]); ++at)
        at += text[at] == '\\' ? 1 : 0;
    }
  }
  return code;
}

std::optional<uint64_t> take_hex(std::string_view& text) {
  skip_blanks(text);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  text.remove_prefix(end - text.data());
  return error == std::errc{} ? std::optional(value) : std::nullopt;
}

std::string_view unquoted(std::string_view text) {
  return take_token(text, "\"") ? take_until(text, '"') : take_word(text);
}

class Reader {
 public:
  Reader(std::string_view text, const Chip& chip, Symbols predefined)
      : text_(text), chip_(&chip), symbols_(std::move(predefined)) {
    listing_.code = std::make_unique<const std::string>(without_comments(text));
    code_ = *listing_.code;
  }

  Listing read() {
    for (size_t begin = 0; begin < code_.size();) {
      const size_t end = std::find_if(code_.begin() + begin, code_.end(), is_line_end) - code_.begin();
      written_ = text_.substr(begin, end - begin);
      read_line(trim(code_.substr(begin, end - begin)));
      begin = end + 1;
    }
    listing_.is_compiled |= listing_.is_disassembly || text_.find("; %bb.") != nowhere;
    settle_symbols();
    find_functions();
    return std::move(listing_);
  }

 private:
  Range range_of(std::string_view part) const {
    const auto begin = static_cast<uint32_t>(part.data() - code_.data());
    return {begin, begin + static_cast<uint32_t>(part.size())};
  }
  uint32_t next_index() const { return static_cast<uint32_t>(listing_.instructions.size()); }
  bool in_macro() const { return !open_macros_.empty(); }

  Definition& define(Definition::Kind kind, std::string_view name) {
    return listing_.definitions.emplace_back(Definition{kind, name, range_of(name), next_index()});
  }

  void read_line(std::string_view line) {
    if (line.find("__CLANG_OFFLOAD_BUNDLE____START__") != nowhere)
      is_foreign_ = line.find("amdgcn") == nowhere;
    if (line.empty() || is_foreign_ || line.starts_with("```")) return;
    if (!block_end_.empty()) return read_in_block(line);
    if (line[0] == '#') return read_preprocessor_line(line);
    if (read_heading(line)) return;
    take_labels(line);
    // Compiler Explorer shows a function's name demangled.
    if (line.ends_with("):") && !in_macro()) {
      function_names_.insert(define(Definition::Kind::label, line.substr(0, line.size() - 1)).name);
      return;
    }
    if (line.empty()) return;
    listing_.statements.push_back(range_of(line));
    std::string_view rest = line;
    const std::string_view word = take_word(rest);
    if (!word.empty() && take_token(rest, "=")) return assign(word, rest);
    skip_blanks(rest);
    if (word.starts_with('.') && !macros_.contains(word) && read_directive(word, rest, line)) return;
    if (in_macro()) {
      listing_.macro_mnemonics.push_back(word);
    } else if (macros_.contains(word) || (word.starts_with('.') && listing_.has_includes)) {
      add_unexpanded(line);
    } else if (line == "..." || line == "\xe2\x80\xa6") {
      if (falls_through_) add_opaque(line);
    } else if (!word.starts_with('.')) {
      read_instruction(word, rest, line);
    }
  }

  // The assembler takes these for comments, but in a .S file the C preprocessor has seen them first.
  void read_preprocessor_line(std::string_view line) {
    std::string_view rest = line.substr(1);
    if (!rest.empty() && is_blank(rest[0])) return;
    const std::string_view word = take_word(rest);
    if (!is_one_of(word, {"include", "define", "if", "ifdef", "ifndef", "elif", "else", "endif"})) return;
    listing_.has_includes |= word == "include" || word == "define";
    add_unexpanded(line);
  }

  // What llvm-objdump prints around the code.
  bool read_heading(std::string_view line) {
    if (line.starts_with("Disassembly of section") || line.find("file format ") != nowhere) {
      if (listing_.object_name.empty()) listing_.object_name = take_until(line, ':');
      return listing_.is_disassembly = true;
    }
    if (!line.ends_with(">:")) return false;
    take_hex(line);
    if (!take_token(line, "<")) return false;
    line.remove_suffix(2);
    define(Definition::Kind::label, line);
    return listing_.is_disassembly = true;
  }

  void take_labels(std::string_view& line) {
    for (std::string_view rest = line; !rest.empty(); line = rest) {
      const auto is_of_name = [](char c) { return is_word_character(c) || c == '\\' || c == '@'; };
      std::string_view name = rest.substr(0, std::ranges::find_if_not(rest, is_of_name) - rest.begin());
      if (rest[0] == '"') {
        name = unquoted(rest);
        rest.remove_prefix(std::min(rest.size(), name.size() + 2));
      } else {
        rest.remove_prefix(name.size());
      }
      if (name.empty() || !take_token(rest, ":")) return;
      if (in_text_ && !in_macro()) define(Definition::Kind::label, name);
      after_label_ = true;
      if (!name.ends_with("$local")) last_label_ = name;
      skip_blanks(rest);
    }
  }

  void assign(std::string_view name, std::string_view expression) {
    if (in_macro()) changed_by_macros_.insert(name);
    const bool is_sure = !in_macro() && open_conditions_ == 0 && !changed_by_macros_.contains(name);
    const std::optional<int64_t> value = is_sure ? evaluate(expression, symbols_) : std::nullopt;
    define(Definition::Kind::symbol, name).value = value;
    if (value) {
      symbols_[name] = *value;
    } else {
      symbols_.erase(name);
      if (is_sure) unsettled_.emplace_back(name, expression);
    }
  }

  // False if it is none that we know.
  bool read_directive(std::string_view word, std::string_view rest, std::string_view line) {
    if (is_one_of(word, {".set", ".equ", ".equiv"})) {
      const std::string_view name = take_word(rest);
      if (!name.empty() && take_token(rest, ",")) assign(name, rest);
    } else if (word == ".macro") {
      const std::string_view name = take_word(rest);
      macros_.insert(name);
      open_macros_.push_back(listing_.definitions.size());
      define(Definition::Kind::macro, name).body = {range_of(line).begin,
                                                    static_cast<uint32_t>(code_.size())};
    } else if (word == ".endm" || word == ".endmacro") {
      if (in_macro()) listing_.definitions[open_macros_.back()].body.end = range_of(line).end;
      if (in_macro()) open_macros_.pop_back();
    } else if (is_one_of(word, {".amdhsa_kernel", ".amdgpu_metadata", ".amd_kernel_code_t",
                                ".amdgpu_pal_metadata", ".amd_amdgpu_hsa_metadata"})) {
      listing_.blocks.push_back(range_of(line));
      block_end_ = ".end_" + std::string(word.substr(1));
      const bool is_old = word == ".amd_kernel_code_t" && !last_label_.empty();
      descriptor_ = (is_old || word == ".amdhsa_kernel") && !in_macro()
                        ? &listing_.descriptors[is_old ? last_label_ : unquoted(rest)]
                        : nullptr;
    } else if (word == ".include") {
      define(Definition::Kind::include, unquoted(rest));
      listing_.has_includes = true;
      add_unexpanded(line);
    } else {
      return !in_macro() &&
             (read_condition(word, line) || read_data(word, rest, line) || read_other(word, rest));
    }
    return true;
  }

  bool read_condition(std::string_view word, std::string_view line) {
    const bool opens = word.starts_with(".if") || is_one_of(word, {".rept", ".rep", ".irp", ".irpc"});
    const bool closes = word == ".endif" || word == ".endr";
    if (!opens && !closes && !word.starts_with(".else")) return false;
    open_conditions_ = std::max(0, open_conditions_ + static_cast<int>(opens) - static_cast<int>(closes));
    if (opens) {
      add_unexpanded(line);
    } else {
      add_opaque(line);
    }
    return true;
  }

  bool read_data(std::string_view word, std::string_view rest, std::string_view line) {
    const int size = is_one_of(word, {".long", ".int", ".4byte"}) ? 4
                     : word == ".quad"                            ? 8
                     : word == ".short"                           ? 2
                     : word == ".byte"                            ? 1
                                                                  : 0;
    const bool is_filler = is_one_of(word, {".fill", ".zero", ".space", ".skip", ".incbin"});
    if (size == 0 && !is_filler) return false;
    if (!in_text_) return true;
    if (falls_through_ || (after_label_ && !is_filler)) {
      listing_.raw.push_back(range_of(line));
      add_opaque(line).address = address_;
    }
    // No branch reaches over a gap of unknown size.
    address_ += is_filler ? 1 << 20 : size * (1 + std::ranges::count(rest, ','));
    return true;
  }

  bool read_other(std::string_view word, std::string_view rest) {
    if (is_one_of(word, {".text", ".data", ".rodata", ".bss", ".section"})) {
      in_text_ = (word == ".section" ? unquoted(rest) : word).starts_with(".text");
    } else if (word.starts_with(".p2align")) {
      const uint64_t unit = uint64_t{1} << (take_expression(rest, symbols_).value_or(0) & 15);
      const uint64_t padding = in_text_ ? (unit - address_ % unit) % unit : 0;
      address_ += padding;
    } else if (word == ".type" || word == ".amdgpu_hsa_kernel") {
      if (word != ".type" || rest.ends_with("function")) function_names_.insert(unquoted(rest));
    } else if (word == ".amdgcn_target" || word == ".amd_amdgpu_isa") {
      if (open_conditions_ == 0) set_target(unquoted(rest));
    } else if (word == ".ident") {
      read_ident(rest);
    } else {
      return is_one_of(word,
                       {".globl", ".global", ".protected", ".hidden", ".weak", ".size", ".align", ".balign",
                        ".error", ".end", ".print", ".altmacro", ".noaltmacro", ".purgem"}) ||
             word.starts_with(".amdhsa_") || word.starts_with(".hsa_");
    }
    return true;
  }

  void read_ident(std::string_view rest) {
    if (!take_token(rest, mark_prefix)) {
      listing_.is_compiled |= rest.find("clang version") != nowhere;
      return;
    }
    const auto file = static_cast<uint32_t>(number_in(take_word(rest)));
    listing_.marks.push_back({file, static_cast<uint32_t>(number_in(take_word(rest))), next_index()});
  }

  void set_target(std::string_view triple) {
    if (triple.find("gfx") == nowhere) return;
    std::string_view target = triple.substr(triple.find("gfx"));
    target = target.substr(0, target.find_first_of("'\""));
    if (!listing_.target.empty()) {
      is_foreign_ = block_end_.empty() && find_chip(target) != find_chip(listing_.target);
      if (is_foreign_) listing_.foreign.push_back(range_of(target));
      return;
    }
    listing_.target = target;
    listing_.target_range = range_of(target);
    if (const Chip* named = find_chip(listing_.target)) chip_ = named;
    opcodes_.clear();
  }

  void read_in_block(std::string_view line) {
    listing_.blocks.back().end = range_of(line).end;
    const bool starts_item = take_token(line, "-");
    const std::string_view word = take_word(line);
    if (word == block_end_) return block_end_.clear();
    skip_blanks(line);
    if (descriptor_ != nullptr && word.starts_with(".amdhsa_")) {
      (*descriptor_)[word.substr(8)] = {range_of(line), evaluate(line, symbols_)};
    } else if (descriptor_ != nullptr && take_token(line, "=")) {
      skip_blanks(line);
      // The settings of code object 2, under today's names.
      const std::string_view name = word == "workitem_vgpr_count"                 ? "next_free_vgpr"
                                    : word == "workgroup_group_segment_byte_size" ? "group_segment_fixed_size"
                                                                                  : word;
      (*descriptor_)[name] = {range_of(line), evaluate(line, symbols_)};
    } else if (!in_macro() && take_token(line, ":")) {
      read_metadata(word, trim(line), starts_item);
    }
  }

  void read_metadata(std::string_view key, std::string_view value, bool starts_item) {
    if (key == "amdhsa.target") set_target(value);
    if (key == ".symbol" && value.ends_with(".kd")) metadata_kernel_ = value.substr(0, value.size() - 3);
    if (key == ".max_flat_workgroup_size") group_size_ = Setting{range_of(value), evaluate(value, {})};
    if (starts_item && key == ".name") metadata_kernel_ = {};
    const auto kernel = listing_.descriptors.find(metadata_kernel_);
    if (kernel == listing_.descriptors.end() || !group_size_) return;
    kernel->second["max_flat_workgroup_size"] = *std::exchange(group_size_, {});
    metadata_kernel_ = {};
  }

  Instruction& add_opaque(std::string_view line) {
    falls_through_ = true;
    const Opcode opaque{.traits = {Traits::bit(Trait::opaque)}};
    return listing_.instructions.emplace_back(Instruction{.range = range_of(line), .opcode = opaque});
  }

  void add_unexpanded(std::string_view line) {
    listing_.unexpanded.push_back(range_of(line));
    if (!in_macro()) add_opaque(line);
  }

  Instruction instruction_of(std::string_view mnemonic, std::string_view operands) {
    auto known = opcodes_.find(mnemonic);
    if (known == opcodes_.end()) known = opcodes_.emplace(mnemonic, find_opcode(*chip_, mnemonic)).first;
    Instruction instruction{.mnemonic = range_of(mnemonic), .opcode = known->second};
    if (!instruction.is(Trait::opaque)) read_operands(instruction, operands, code_, *chip_, symbols_);
    return instruction;
  }

  void read_instruction(std::string_view word, std::string_view rest, std::string_view line) {
    if (word.empty() || is_digit(word[0])) {
      (open_conditions_ > 0 ? listing_.unexpanded : listing_.unreadable).push_back(range_of(line));
      add_opaque(line);
      return;
    }
    // The two halves of a dual instruction are joined by `::`.
    const size_t joint = rest.find("::");
    Instruction instruction = instruction_of(word, rest.substr(0, joint));
    if (instruction.is(Trait::opaque) && (listing_.has_includes || open_conditions_ > 0))
      return add_unexpanded(line);
    if (joint != nowhere) {
      rest.remove_prefix(joint + 2);
      const std::string_view second_word = take_word(rest);
      const Instruction second = instruction_of(second_word, rest);
      instruction.accesses.insert(instruction.accesses.end(), second.accesses.begin(), second.accesses.end());
      instruction.is_exact &= second.is_exact && !second.is(Trait::opaque);
    }
    instruction.range = range_of(line);
    instruction.address =
        read_address(written_.substr(instruction.range.end - (written_.data() - text_.data())));
    if (instruction.is(Trait::indirect)) instruction.target = long_branch_target();
    if (instruction.distance && !instruction.address) listing_.unexpanded.push_back(instruction.range);
    // Padding follows the end of a function.
    if (!instruction.is(Trait::nop))
      falls_through_ = !instruction.is(Trait::jump, Trait::indirect, Trait::end);
    after_label_ = false;
    listing_.instructions.push_back(std::move(instruction));
  }

  // From `// 000000001600: C00A0002`, or from the sizes in `; encoding: [0x02,0x00]`.
  std::optional<uint64_t> read_address(std::string_view comment) {
    if (take_token(comment, "; encoding: [")) {
      return std::exchange(address_, address_ + 1 + std::ranges::count(take_until(comment, ']'), ','));
    }
    constexpr size_t least_digits = 8;
    if (!take_token(comment, "//") || comment.find(':') <= least_digits) return std::nullopt;
    const std::optional<uint64_t> address = take_hex(comment);
    if (!address || !comment.starts_with(':')) return std::nullopt;
    listing_.is_disassembly = true;
    return address;
  }

  // LLVM jumps far with s_getpc_b64, then s_add_u32 of (label-here), s_addc_u32 and s_setpc_b64.
  std::string_view long_branch_target() const {
    const std::vector<Instruction>& code = listing_.instructions;
    for (size_t back = 1; back <= std::min<size_t>(4, code.size()); ++back) {
      std::string_view text = listing_.text(code[code.size() - back].range);
      if (!text.starts_with("s_add")) continue;
      take_until(text, '(');
      const std::string_view label = take_word(text);
      if (take_token(text, "-")) return label;
    }
    return {};
  }

  // Compilers define the counts of registers after the descriptor that uses them.
  void settle_symbols() {
    constexpr int most_rounds = 4;
    for (int round = 0; round < most_rounds; ++round) {
      for (const auto& [name, expression] : unsettled_) {
        if (const std::optional<int64_t> value = evaluate(expression, symbols_))
          symbols_.emplace(name, *value);
      }
    }
    for (auto& [kernel, descriptor] : listing_.descriptors) {
      for (auto& [name, setting] : descriptor) {
        if (!setting.value) setting.value = evaluate(listing_.text(setting.range), symbols_);
      }
    }
  }

  // A disassembly shows every label alike, so there a function is one that nothing falls or branches into.
  std::vector<bool> entered_from_inside() const {
    std::set<std::string_view> names;
    std::set<uint64_t> addresses;
    for (const Instruction& instruction : listing_.instructions) {
      names.insert(instruction.target);
      if (instruction.distance && instruction.address)
        addresses.insert(*instruction.address + 4 + 4 * int64_t{*instruction.distance});
    }
    std::vector<bool> entered(listing_.instructions.size() + 1);
    bool falls = false;
    for (size_t i = 0; i < listing_.instructions.size(); ++i) {
      const Instruction& own = listing_.instructions[i];
      entered[i] = falls || (own.address && addresses.contains(*own.address));
      if (!own.is(Trait::nop)) falls = !own.is(Trait::jump, Trait::indirect, Trait::end);
    }
    for (const Definition& label : listing_.definitions)
      entered[label.index] = entered[label.index] || names.contains(label.name);
    return entered;
  }

  void find_functions() {
    std::vector<Function>& functions = listing_.functions;
    const std::vector<bool> entered = listing_.is_disassembly ? entered_from_inside() : std::vector<bool>();
    functions.emplace_back();
    for (const Definition& label : listing_.definitions) {
      if (label.kind != Definition::Kind::label) continue;
      const auto descriptor = listing_.descriptors.find(label.name);
      const bool is_kernel = descriptor != listing_.descriptors.end();
      if (!is_kernel && !function_names_.contains(label.name) && (entered.empty() || entered[label.index]))
        continue;
      functions.back().end = label.index;
      functions.push_back(
          {label.name, label.range, label.index, 0, is_kernel ? &descriptor->second : nullptr});
    }
    functions.back().end = next_index();
    std::erase_if(functions, [](const Function& own) { return own.begin == own.end; });
    constexpr Registers return_address = Registers::whole(File::scalar, 30, 2);
    for (Function& function : functions) {
      if (function.name.empty() || function.descriptor != nullptr) continue;
      for (uint32_t i = function.begin; i < function.end; ++i) {
        const Instruction& own = listing_.instructions[i];
        if (own.opcode.name == "s_endpgm") {
          function.is_callable = false;
          break;
        }
        function.is_callable |=
            own.is(Trait::indirect) && !own.accesses.empty() && own.accesses[0].registers == return_address;
      }
    }
  }

  std::string_view text_, code_;
  std::string_view written_;  // this line, with its comments
  const Chip* chip_;
  Symbols symbols_;
  Listing listing_;
  std::unordered_map<std::string_view, Opcode> opcodes_;
  std::set<std::string_view> macros_, function_names_, changed_by_macros_;
  std::vector<std::pair<std::string_view, std::string_view>> unsettled_;
  std::vector<size_t> open_macros_;  // in the definitions
  int open_conditions_ = 0;
  std::string block_end_;  // the directive that ends the block that we are in
  Descriptor* descriptor_ = nullptr;
  std::string_view metadata_kernel_;
  std::optional<Setting> group_size_;
  uint64_t address_ = 0;
  std::string_view last_label_;
  bool is_foreign_ = false;  // in the part of a bundle for the host or another chip
  bool in_text_ = true;
  bool falls_through_ = true;
  bool after_label_ = false;
};

}  // namespace

std::optional<int> Function::declared(std::string_view setting) const {
  if (descriptor == nullptr) return std::nullopt;
  const auto found = descriptor->find(setting);
  if (found == descriptor->end() || !found->second.value) return std::nullopt;
  return static_cast<int>(std::clamp<int64_t>(*found->second.value, 0, 1 << 24));
}

const Function& Listing::function_of(uint32_t index) const {
  return *std::ranges::upper_bound(functions, index, {}, &Function::end);
}

Listing read_listing(std::string_view text, const Chip& chip, const Symbols& predefined) {
  if (text.size() > max_listing_size)
    throw Error("this text is past the limit of " + std::to_string(max_listing_size >> 20) +
                " MiB for AMD GPU assembly");
  return Reader(text, chip, predefined).read();
}

bool looks_like_assembly(std::string_view text) {
  constexpr size_t bytes_read = 1 << 16;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  for (text = text.substr(0, bytes_read); !text.empty();) {
    std::string_view line = trim(take_until(text, '\n'));
    // Most SASS shows itself at once.
    for (const std::string_view start :
         {".arch ", ".kernel ", ".headerflags", "code for sm_", "# Kernel:", "--:", "<REGISTER_"}) {
      if (line.starts_with(start)) return false;
    }
    if (line.ends_with("file format elf64-amdgpu") ||
        (line.starts_with(".if") && line.find(".amdgcn.") != nowhere))
      return true;
    std::string_view word = take_word(line);
    if (take_token(line, ":")) word = take_word(line);
    if (word.find('_') == nowhere) continue;
    if (matches_any(".amdgcn_target .amdhsa_* .amdgpu_* .hsa_code_object_*", word)) return true;
    if (!take_token(line, "=") && !take_token(line, "(") && !find_opcode(all_chips()[0], word).name.empty())
      return true;
  }
  return false;
}

}  // namespace warpsmith::amd
