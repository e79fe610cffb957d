#include "core/syntax/instruction_reader.hpp"

#include <fmt/format.h>

#include <cctype>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/syntax/characters.hpp"
#include "core/syntax/control_text.hpp"
#include "core/syntax/listing.hpp"
#include "core/syntax/operand_reader.hpp"
#include "core/syntax/remarks.hpp"

namespace warpsmith {
namespace {

constexpr size_t most_operands = 16;
constexpr size_t most_annotations = 64;
// In place of a control code that cannot be read: the next lines then show no hazard that is this line's
// doing.
constexpr Control cautious_control{.stall = Control::max_stall, .yield = true, .wait_mask = 63};

Symbol unreadable_mnemonic() {
  static const Symbol mnemonic("?");
  return mnemonic;
}

Range trimmed(std::string_view text, Range range) {
  return {range.begin, range.begin + static_cast<uint32_t>(trim(slice(text, range)).size())};
}

// The first word of what could not be read.
std::string_view first_word(std::string_view text) {
  return text.substr(0, std::min<size_t>(text.find_first_of(" \t\r\n,", 1), 24));
}

// The tables spell nearly all words in upper case, and the encoder finds the others in any case.
Symbol upper_symbol(std::string_view word) {
  const bool lower = std::ranges::any_of(word, [](char letter) { return letter >= 'a'; });
  return lower ? Symbol(to_upper(word)) : Symbol(word);
}

void add_stand_in(Symbol mnemonic, Range range, ParsedPiece& piece) {
  Instruction& instruction = piece.kernel.instructions.emplace_back();
  instruction.mnemonic = mnemonic;
  instruction.control = cautious_control;
  instruction.source.whole = range;
}

class InstructionReader {
 public:
  InstructionReader(std::string_view text, const FileContext& context, ParsedPiece& piece, Diagnostics& out)
      : text_(text),
        context_(context),
        piece_(piece),
        out_(out),
        instruction_(piece.kernel.instructions.emplace_back()) {}

  void read(const Node& node) {
    Nodes parts = node.children();
    const auto first_word = static_cast<uint32_t>(piece_.words.size());
    if (const Node& last = *(&node + node.descendants); last.kind == NodeKind::invalid) invalid_ = last.range;
    if (parts.front().kind == NodeKind::address_column) {
      offset_ = take_address_column(text_, node, parts, piece_);
      needs_semicolon_ = false;
    }
    read_prefix(parts);
    if (const Node* opcode = parts.take(NodeKind::opcode)) {
      cover(opcode->range);
      instruction_.source.opcode = opcode->range;
      if (text_of(*opcode) == ".inst") {
        read_raw_word(parts);
      } else {
        read_opcode(text_of(*opcode), opcode->range);
        read_operands(parts);
      }
    } else if (parts.empty() || parts.front().kind != NodeKind::invalid) {
      cover(trimmed(text_, node.range));
      fail({instruction_.source.whole, "the instruction is missing from this line"});
    }
    read_ending(parts);

    InstructionSource& source = instruction_.source;
    if (source.control.empty()) {
      source.control = {source.whole.begin, source.whole.begin};
      instruction_.control_origin = ControlOrigin::missing;
    }
    if (offset_ || piece_.words.size() > first_word) {
      const auto index = static_cast<uint32_t>(piece_.kernel.instructions.size() - 1);
      piece_.listed.push_back({index, offset_, first_word, closes_pair_});
    }
    if (failed_) {
      instruction_.mnemonic = unreadable_mnemonic();
      instruction_.modifiers.clear();
      instruction_.operands.clear();
    }
  }

 private:
  std::string_view text_of(const Node& node) const { return slice(text_, node.range); }
  void cover(Range range) {
    Range& whole = instruction_.source.whole;
    whole = {whole.empty() ? range.begin : whole.begin, range.end};
  }
  // One fault a line: the rest usually follow from it.
  void fail(SyntaxFault fault) {
    if (std::exchange(failed_, true)) return;
    // A character that only looks like one of ours cuts the line short, and so is the cause.
    if (!invalid_.empty() && !is_plain(text_[invalid_.begin])) return report_invalid(text_, invalid_, out_);
    out_.error("syntax", {fault.range}, std::move(fault.message));
  }

  void read_prefix(Nodes& parts) {
    for (; !parts.empty(); parts.take()) {
      const Node& part = parts.front();
      if (part.kind == NodeKind::control) {
        read_control_code(part);
      } else if (part.kind == NodeKind::guard) {
        read_guard(part);
      } else if (part.kind == NodeKind::offset) {
        offset_ =
            static_cast<uint32_t>(parse_hex(text_of(part).substr(2, part.range.size() - 4)).value_or(0));
      } else if (text_[part.range.begin] != '{') {
        return;
      }
    }
  }

  void read_control_code(const Node& node) {
    cover(node.range);
    instruction_.source.control = node.range;
    const std::string_view text = text_of(node);
    if (text[0] == '[') piece_.kernel.notation = Notation::cuassembler;
    const ControlReading reading = read_control(text, context_.notation);
    instruction_.control = reading.fault.empty() ? reading.control : cautious_control;
    if (reading.reuse != 0) {
      piece_.reuse_fields.push_back(
          {static_cast<uint32_t>(piece_.kernel.instructions.size() - 1), reading.reuse});
    }
    if (reading.fault.empty()) return;
    failed_ = true;
    const Notation other = context_.notation == Notation::triton ? Notation::maxas : Notation::triton;
    if (context_.notation_reason == NotationReason::assumed || !read_control(text, other).fault.empty()) {
      out_.error("bad-control", {node.range}, reading.fault);
      return;
    }
    out_.error("mixed-notation", {node.range},
               fmt::format("this control code is in {} notation, but the file is read in {}: {}",
                           other == Notation::maxas ? "maxas's" : "Triton's", describe_notation(context_),
                           reading.fault));
  }

  void read_guard(const Node& node) {
    cover(node.range);
    instruction_.source.guard = node.range;
    const std::string_view text = text_of(node);
    const std::string_view name = text.substr(text.find_first_not_of("@! \t"));
    const auto reg = parse_register(name);
    if (reg && reg->file < RegisterFile::predicate) {
      return fail(
          {node.range, fmt::format("a guard is a predicate, such as P0 or PT, and `{}` is none", name)});
    }
    // A mapping may define any other word; resolve_piece() reports it if none does.
    if (!reg) instruction_.guard_name = Symbol(name);
    instruction_.guard = {reg.value_or(Register{RegisterFile::predicate, 0}),
                          text.find('!') != std::string_view::npos};
  }

  void read_opcode(std::string_view opcode, Range range) {
    if (opcode.ends_with('.') || opcode.find("..") != std::string_view::npos) {
      return fail({range, "a modifier must follow each `.`"});
    }
    instruction_.mnemonic = upper_symbol(take_until(opcode, '.'));
    while (!opcode.empty()) {
      if (instruction_.modifiers.full()) return fail({range, "no instruction has this many modifiers"});
      const std::string_view modifier = take_until(opcode, '.');
      // The shape in `HGMMA.64x8x16` keeps its case.
      instruction_.modifiers.push_back(modifier[0] >= 'a' ? upper_symbol(modifier) : Symbol(modifier));
    }
  }

  void read_raw_word(Nodes& parts) {
    const Node* number = parts.take(NodeKind::number);
    const bool hex = number != nullptr && equal_ignoring_case(text_of(*number).substr(0, 2), "0x");
    const auto word = hex ? parse_hex(text_of(*number).substr(2)) : std::nullopt;
    if (number != nullptr) cover(number->range);
    if (!word || !instruction_.source.guard.empty() || (!parts.empty() && !ends_operands(parts.front()))) {
      fail({instruction_.source.whole, "`.inst` takes one hex word of up to 128 bits, and no guard"});
    }
    instruction_.word = word.value_or(0);
    while (!parts.empty() && !ends_operands(parts.front())) parts.take();
  }

  bool ends_operands(const Node& node) const {
    return node.kind == NodeKind::semicolon || node.kind == NodeKind::punctuation ||
           node.kind == NodeKind::hex_word || node.kind == NodeKind::invalid ||
           node.kind == NodeKind::other_columns;
  }

  void read_operands(Nodes& parts) {
    size_t count = 0;
    for (const Node& part : parts) {
      if (ends_operands(part)) break;
      count += part.kind == NodeKind::comma ? 0 : 1;
    }
    std::vector<Operand>& operands = instruction_.operands;
    operands.reserve(std::min(count, most_operands));
    const std::string_view mnemonic = instruction_.mnemonic.view();
    const bool floating = mnemonic.starts_with('F') || mnemonic.starts_with('D') || mnemonic.starts_with('H');

    const Node* comma = nullptr;
    while (!parts.empty() && !ends_operands(parts.front())) {
      const Node& part = parts.take();
      cover(part.range);
      if (failed_) continue;
      if (part.kind == NodeKind::listed_note) {
        read_listed_note(text_of(part), part.range);
      } else if (part.kind == NodeKind::comma) {
        if (comma != nullptr || operands.empty()) fail({part.range, "an operand must come before this `,`"});
        comma = &part;
      } else if (comma == nullptr && !operands.empty() && part.kind == NodeKind::name &&
                 text_[part.range.begin] == '.' && !omits_comma()) {
        // nvdisasm puts a blank after a special float, also before its suffix: `-QNAN .H1`.
        add_suffixes(operands.back(), text_of(part).substr(1));
        operands.back().range.end = part.range.end;
      } else if (operands.size() == most_operands) {
        fail({part.range, "no instruction has this many operands"});
      } else {
        if (comma == nullptr && !operands.empty() && !omits_comma()) {
          fail({part.range, "a `,` must come before this operand"});
        }
        if (auto fault = read_operand(text_, part, floating, operands.emplace_back()))
          fail(std::move(*fault));
        comma = nullptr;
      }
    }
    if (comma != nullptr && (parts.empty() || parts.front().kind != NodeKind::invalid)) {
      fail({comma->range, "an operand must follow this `,`"});
    }
  }

  // nvdisasm writes no comma between the register and the address of an indirect jump.
  bool omits_comma() const {
    const std::string_view mnemonic = instruction_.mnemonic.view();
    return mnemonic.starts_with("BRX") || mnemonic.starts_with("JMX") || mnemonic == "RET" ||
           mnemonic == "CALL";
  }

  // (*"BRANCH_TARGETS .L_x_1,.L_x_2"*)
  void read_listed_note(std::string_view note, Range range) {
    note = note.substr(3, note.size() - 6);
    if (take_until(note, ' ') != "BRANCH_TARGETS") return;
    Directive& targets = instruction_.annotations.emplace_back(Directive{Symbol("targets"), {}, range});
    for (const std::string_view label : split(note, ',')) targets.arguments.emplace_back(trim(label));
  }

  void read_ending(Nodes& parts) {
    bool ended = false;
    size_t annotations = 0;
    const uint32_t end = instruction_.source.whole.end;
    for (const Node& part : parts) {
      switch (part.kind) {
        case NodeKind::semicolon:
          if (!ended) cover(part.range);
          ended = true;
          break;
        case NodeKind::hex_word:
          piece_.words.push_back(read_hex_word(text_, part));
          break;
        case NodeKind::annotation:
          if (++annotations > most_annotations)
            return fail({part.range, "this line has too many annotations"});
          read_annotation(read_directive(text_, part.children(), out_));
          break;
        case NodeKind::remark:
          if (holds_instruction(text_of(part), text_of_opcode())) fail_second(part.range);
          break;
        case NodeKind::other_columns:
        case NodeKind::invalid:
          cover(trimmed(text_, part.range));
          if (!std::exchange(failed_, true)) report_invalid(text_, part.range, out_);
          break;
        default:
          ended = closes_pair_ = true;
      }
    }
    if (ended || failed_ || !needs_semicolon_) return;
    out_.error("syntax", {{end - 1, end}}, "the instruction must end with `;`")
        .fix("Add `;`", {{{end, end}, ";"}});
  }

  std::string_view text_of_opcode() const { return slice(text_, instruction_.source.opcode); }

  void fail_second(Range range) {
    out_.error("syntax", {trimmed(text_, range)},
               "a line holds one instruction; put this one on a line of its own, or `//` before it");
  }

  void read_annotation(Directive annotation) {
    const std::string_view only =
        annotation.arguments.size() == 1 ? annotation.arguments[0] : std::string_view();
    if (annotation.name == "inst") {
      fail_second(annotation.range);
    } else if (annotation.name == "bits") {
      const auto bits =
          equal_ignoring_case(only.substr(0, 2), "0x") ? parse_hex(only.substr(2)) : std::nullopt;
      if (!bits || instruction_.hidden_bits) {
        out_.error("bad-directive", {annotation.range},
                   "`.bits` takes one hex word of up to 128 bits, once a line");
      }
      instruction_.hidden_bits = bits;
    } else if (annotation.name == "desc") {
      const auto reg = parse_register(only);
      const bool is_name = !reg && !only.empty() && std::isalpha(static_cast<unsigned char>(only[0])) != 0;
      if (!is_name && (!reg || reg->file != RegisterFile::uniform)) {
        out_.error("bad-directive", {annotation.range},
                   "`.desc` takes one uniform register, as in `.desc UR4`");
      } else if (!failed_ &&
                 !attach_descriptor(instruction_, reg.value_or(Register{RegisterFile::uniform, 0}))) {
        out_.error("bad-directive", {annotation.range},
                   "`.desc` needs an address such as `[R2.64]` with no descriptor");
      } else if (is_name) {
        for (Operand& operand : instruction_.operands) {
          if ((operand.style & hidden_descriptor) != 0)
            operand.terms[0] = {.kind = TermKind::name, .bracket = 1, .name = Symbol(only)};
        }
      }
    } else {
      instruction_.annotations.push_back(std::move(annotation));
    }
  }

  std::string_view text_;
  const FileContext& context_;
  ParsedPiece& piece_;
  Diagnostics& out_;
  Instruction& instruction_;
  std::optional<uint32_t> offset_;
  Range invalid_;  // the end of the line, if that fits no shape
  bool needs_semicolon_ = !context_.bare;
  bool closes_pair_ = false;
  bool failed_ = false;
};

}  // namespace

bool is_unreadable(const Instruction& instruction) { return instruction.mnemonic == unreadable_mnemonic(); }

void read_instruction(std::string_view text, const Node& node, const FileContext& context, ParsedPiece& piece,
                      Diagnostics& out) {
  InstructionReader(text, context, piece, out).read(node);
}

void report_invalid(std::string_view text, Range range, Diagnostics& out) {
  range.end = std::min(range.end, line_around(text, range.begin).end);
  range = trimmed(text, {range.begin, std::max(range.begin, range.end)});
  const std::string_view rest = slice(text, range);
  if (report_odd_character(text, {range.begin, range.begin + static_cast<uint32_t>(first_word(rest).size())},
                           out))
    return;
  const bool second_guard = rest.starts_with('@') &&
                            text.substr(0, range.begin).rfind('@') + 1 > line_around(text, range.begin).begin;
  out.error("syntax", {range},
            second_guard             ? "an instruction takes only one guard"
            : rest.starts_with("/*") ? "a `/* */` comment must end on its own line"
                                     : fmt::format("`{}` cannot stand here", first_word(rest)));
}

void read_invalid_line(std::string_view text, Range range, ParsedPiece& piece, Diagnostics& out) {
  report_invalid(text, range, out);
  add_stand_in(unreadable_mnemonic(), out.items.back().place.range, piece);
}

void add_gap(Range range, ParsedPiece& piece) {
  piece.gaps.push_back(range.begin);
  add_stand_in(Symbol("EXIT"), range, piece);
  piece.kernel.instructions.back().control.wait_mask = 0;
}

HeaderKind header_kind(std::string_view text, const Node& header) {
  const Node& first = header.children().front();
  const std::string_view keyword = first.kind == NodeKind::kernel_keyword ? slice(text, first.range) : "";
  if (keyword == ".kernel") return HeaderKind::source;
  if (keyword == "Function:") return HeaderKind::triton;
  return keyword.starts_with('F') || keyword.starts_with('.') ? HeaderKind::listing
                                                              : HeaderKind::bare_listing;
}

std::optional<std::string_view> comment_value(std::string_view comment, std::string_view key) {
  if (!comment.starts_with('#') || comment.find(':') == std::string_view::npos) return {};
  comment.remove_prefix(1);
  if (trim(take_until(comment, ':')) != key) return {};
  comment = trim(comment);
  return comment.substr(0, comment.find_first_of(" \t"));
}

std::string argument_text(std::string_view text, const Node& node) {
  const std::string_view written = slice(text, node.range);
  if (node.kind != NodeKind::string) return std::string(written);
  std::string value;
  for (size_t i = 1; i + 1 < written.size(); ++i) {
    const bool escaped = written[i] == '\\';
    i += escaped ? 1 : 0;
    value += escaped && written[i] == 'n' ? '\n' : written[i];
  }
  return value;
}

Directive read_directive(std::string_view text, Nodes parts, Diagnostics& out) {
  const Range name = parts.take().range;
  Directive directive{Symbol(slice(text, name).substr(1)), {}, name};
  for (const Node& part : parts) {
    if (part.kind == NodeKind::invalid) {
      report_invalid(text, part.range, out);
    } else if (part.kind != NodeKind::comma) {
      directive.arguments.push_back(argument_text(text, part));
      directive.range.end = part.range.end;
    }
  }
  return directive;
}

ListedWord read_hex_word(std::string_view text, const Node& node) {
  const std::string_view number = trim(slice(text, node.range).substr(2, node.range.size() - 4));
  const auto begin = static_cast<uint32_t>(number.data() - text.data());
  return {parse_unsigned(number).value_or(0), {begin, begin + static_cast<uint32_t>(number.size())}};
}

}  // namespace warpsmith
