#include "core/syntax/parse.hpp"

#include <fmt/format.h>

#include <bit>
#include <cctype>
#include <unordered_map>
#include <unordered_set>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/program/labels.hpp"
#include "core/program/parameters.hpp"
#include "core/syntax/allow_comment.hpp"
#include "core/syntax/characters.hpp"
#include "core/syntax/control_text.hpp"
#include "core/syntax/instruction_reader.hpp"
#include "core/syntax/listing.hpp"
#include "core/syntax/operand_reader.hpp"
#include "core/syntax/remarks.hpp"

namespace warpsmith {
namespace {

constexpr uint64_t most_shared_bytes = 1 << 20;
constexpr uint64_t most_registers = 255;

bool is_identifier(std::string_view word) {
  return !word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) == 0 &&
         std::ranges::all_of(word,
                             [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

bool is_data(Symbol directive) {
  return directive == "byte" || directive == "short" || directive == "word" || directive == "dword" ||
         directive == "zero";
}

class PieceParser {
 public:
  PieceParser(std::string_view text, Range range, uint32_t first_line, const FileContext& context,
              Diagnostics& out)
      : text_(text), context_(context), out_(out), line_(first_line), counted_(range.begin) {
    kernel().range = range;
    kernel().notation = context.notation;
    piece_.dumped = context.listing || context.notation_reason == NotationReason::function_line;
    kernel().reuse_written = context.reuse_written || piece_.dumped;
  }

  ParsedPiece parse() {
    // The instructions then never move. The other bound is for text that is no code.
    constexpr size_t short_line = 16, spare = 16;
    const std::string_view own = slice(text_, kernel().range);
    kernel().instructions.reserve(std::min<size_t>(count_line_ends(own), own.size() / short_line) + spare);
    parse_lines(text_, kernel().range, Macros::expanded, [this](const Lines& lines) {
      for (const Node& node : lines.top()) {
        if (node.range.begin < faulty_until_) continue;
        const size_t faults = out_.items.size();
        read(node);
        if (out_.items.size() > faults && node.kind != NodeKind::label)
          faulty_until_ = line_of(node.range).end;
      }
      for (const Node& extra : lines.extras) read_extra(extra);
    });
    if (open_block_) fail_block(*open_block_, "this <SCHEDULE_BLOCK> is not closed");
    close_block();
    mark_forced();
    if (!piece_.dumped) check_label_names();
    piece_.has_kernel = piece_.has_kernel || count() > 0;
    if (!piece_.has_kernel) finish_header();
    return std::move(piece_);
  }

  std::optional<ParsedPiece> parse_body(bool declared) {
    piece_.has_kernel = true;
    piece_.declared = declared;
    ParsedPiece piece = parse();
    if (has_structure_) return {};
    return piece;
  }

 private:
  Kernel& kernel() { return piece_.kernel; }
  uint32_t count() const { return static_cast<uint32_t>(piece_.kernel.instructions.size()); }
  std::string_view text_of(const Node& node) const { return slice(text_, node.range); }

  void read(const Node& node) {
    has_structure_ |= node.kind == NodeKind::directive || node.kind == NodeKind::kernel_header;
    switch (node.kind) {
      case NodeKind::instruction:
        // An instruction's offset column tells it from the data or PTX that may come before it.
        if (in_data_ && node.children().front().kind != NodeKind::offset) return;
        if (late_arch_)
          fail_directive(*std::exchange(late_arch_, {}),
                         "stands among a kernel's instructions; start a new kernel with `.kernel`");
        read_instruction(text_, node, context_, piece_, out_);
        if (const Node& last = *(&node + node.descendants); last.kind == NodeKind::remark)
          read_comment(last.range);
        return number_line(node);
      case NodeKind::hex_line:
        return read_hex_line(node.children());
      case NodeKind::label:
        return read_label(node);
      case NodeKind::directive:
        return read_directive_line(node.children());
      case NodeKind::kernel_header:
        return read_header(node);
      case NodeKind::tag:
        return read_tag(node);
      case NodeKind::include:
      case NodeKind::code_block:
      case NodeKind::comment_block:
      case NodeKind::mapping:
        return fail_block(node.children().front().range,
                          "this tag was not expanded; Perl cannot produce it here");
      default:
        if (in_data_ || read_surroundings(node)) return;
        read_invalid_line(text_, node.range, piece_, out_);
        return number_line(node);
    }
  }

  // What stands around code and between its parts. False if the node is not that, or may not stand here.
  bool read_surroundings(const Node& node) {
    const std::string_view line = text_of(node);
    switch (node.kind) {
      case NodeKind::banner:
        // cuobjdump may print PTX between two kernels.
        in_data_ =
            context_.listing && line.starts_with("Fatbin ") && line.find(" ptx ") != std::string_view::npos;
        return context_.listing;
      case NodeKind::aside:
        return !holds_instruction(line.substr(std::min(line.find(' '), line.size())));
      case NodeKind::gap:
        if (piece_.declared || trim(slice(text_, line_of(node.range))) != line) return false;
        // cuobjdump ends each kernel with a row of dots.
        if (!context_.listing || !line.starts_with("......")) read_gap(node);
        return true;
      default:
        return false;
    }
  }

  void read_gap(const Node& node) {
    piece_.fragment = true;
    piece_.refusals.error("syntax", {node.range},
                          "lines are left out here, so this excerpt can be read but not assembled");
    add_gap(node.range, piece_);
    number_line(node);
  }

  void number_line(const Node& node) {
    line_ += count_line_ends(slice(text_, {counted_, node.range.begin}));
    counted_ = node.range.begin;
    kernel().instructions.back().source.line = line_;
  }

  void read_extra(const Node& extra) {
    if (extra.kind == NodeKind::inline_perl) {
      out_.error("syntax", {extra.range}, "Perl that Perl has produced is not run");
    } else {
      read_comment(extra.range);
    }
  }

  void read_comment(Range range) {
    const std::string_view comment = slice(text_, range);
    if (comment.starts_with('#') && !piece_.has_kernel && kernel().name.empty()) read_kernel_comment(range);
    // A hex word with a stray character in it would pass for a comment, and its control code would be lost.
    if (context_.listing && comment.starts_with("/*") && comment.find("0x") < 8)
      report_odd_character(text_, range, out_);
    if (comment.find("FORCE") != std::string_view::npos) forced_lines_.insert(line_of(range).begin);
    for (const std::string_view code : allowed_codes(comment))
      piece_.allowances.push_back({line_of(range), std::string(code)});
  }

  // Remembered, because a line may be long and hold any number of nodes.
  Range line_of(Range range) {
    if (!last_line_.contains(range.begin)) last_line_ = line_around(text_, range.begin);
    return last_line_;
  }

  // maxas's `# Kernel: name`.
  void read_kernel_comment(Range range) {
    const auto name = comment_value(slice(text_, range), "Kernel");
    if (!name || (count() > 0 && kernel().instructions[0].source.whole.begin < range.begin)) return;
    kernel().name = *name;
    const auto begin = static_cast<uint32_t>(name->data() - text_.data());
    kernel().name_range = {begin, begin + static_cast<uint32_t>(kernel().name.size())};
  }

  void read_hex_line(Nodes parts) {
    piece_.words.push_back(read_hex_word(text_, parts.take()));
    if (!parts.empty()) report_invalid(text_, parts.front().range, out_);
  }

  void read_label(const Node& node) {
    if (in_data_) return;
    const std::string_view name = trim(text_of(node).substr(0, node.range.size() - 1));
    const Range range{node.range.begin, node.range.begin + static_cast<uint32_t>(name.size())};
    if (open_block_) fail_block(range, "a <SCHEDULE_BLOCK> cannot hold a label");
    kernel().labels.push_back({Symbol(name), count(), range});
  }

  // An operand that is spelled as such a label is would be read as a register or a number.
  void check_label_names() {
    std::unordered_map<std::string_view, Range> doubtful;
    for (const Label& label : kernel().labels) {
      if (reads_as_value(label.name.view())) doubtful.emplace(label.name.view(), label.range);
    }
    for (size_t index = 0; index < count() && !doubtful.empty(); ++index) {
      for (const Operand& operand : kernel().instructions[index].operands) {
        const auto found = doubtful.find(slice(text_, operand.range));
        if (found == doubtful.end()) continue;
        out_.error("syntax", {operand.range},
                   fmt::format("`{}` is both a label and a {}; give the label another name", found->first,
                               operand.is(TermKind::reg) ? "register" : "number"))
            .note({found->second}, "the label is defined here");
      }
    }
  }

  void read_header(const Node& node) {
    Nodes parts = node.children();
    const Range first = parts.front().range;
    if (line_around(text_, first.begin).begin != kernel().range.begin || !kernel().labels.empty()) {
      out_.error("syntax", {first}, "a kernel's header must start its line");
      return;
    }
    const HeaderKind kind = header_kind(text_, node);
    piece_.has_kernel = true;
    piece_.declared = kind == HeaderKind::source;
    kernel().name_range = first;
    const bool has_keyword = parts.take(NodeKind::kernel_keyword) != nullptr;
    if (parts.empty() || parts.front().kind == NodeKind::invalid) {
      out_.error("bad-directive", {first}, "the kernel's name must follow");
      return;
    }
    kernel().name_range = parts.front().range;
    const Node& name = parts.take();
    kernel().name = argument_text(text_, name);
    if (kind == HeaderKind::bare_listing && name.kind != NodeKind::string) {
      // A demangled name has blanks and commas. A colon or the table's separator follows it.
      const uint32_t end = has_keyword ? line_of(first).end : name.range.end;
      const std::string_view rest = slice(text_, {name.range.begin, end});
      kernel().name = rest.substr(0, rest.find_last_not_of(" \t:;,") + 1);
      kernel().name_range.end = name.range.begin + static_cast<uint32_t>(kernel().name.size());
    }
    // Such a header is the label that a return counts from.
    if (!has_keyword) kernel().labels.push_back({Symbol(kernel().name), 0, kernel().name_range});
    if ((piece_.declared || !has_keyword) && !parts.empty()) report_invalid(text_, parts.front().range, out_);
  }

  // Schedule blocks

  void fail_block(Range range, std::string message) { out_.error("bad-block", {range}, std::move(message)); }

  void read_tag(const Node& node) {
    const std::string_view tag = text_of(node);
    if (tag == "<SCHEDULE_BLOCK>") {
      if (open_block_) return fail_block(node.range, "a <SCHEDULE_BLOCK> cannot hold another");
      open_block_ = node.range;
      kernel().blocks.push_back({.span = {count(), count()}, .range = node.range});
    } else if (tag == "</SCHEDULE_BLOCK>") {
      if (!open_block_) return fail_block(node.range, "no <SCHEDULE_BLOCK> is open");
      kernel().blocks.back().range.end = node.range.end;
      close_block();
    } else if (tag == "<ORDERED>") {
      if (!open_block_) return fail_block(node.range, "<ORDERED> must stand inside a <SCHEDULE_BLOCK>");
      if (open_order_) return fail_block(node.range, "an <ORDERED> cannot hold another");
      open_order_ = node.range;
      kernel().blocks.back().ordered.push_back({count(), count()});
    } else if (tag == "</ORDERED>") {
      if (!open_order_) return fail_block(node.range, "no <ORDERED> is open");
      kernel().blocks.back().ordered.back().end = count();
      open_order_.reset();
    } else {
      fail_block(node.range, fmt::format("{} is no tag here; tags are upper case and come in pairs", tag));
    }
  }

  // As in maxas, the end of a block also ends its last <ORDERED>.
  void close_block() {
    if (!open_block_) return;
    ScheduleBlock& block = kernel().blocks.back();
    block.span.end = count();
    if (open_order_) block.ordered.back().end = count();
    open_block_.reset();
    open_order_.reset();
  }

  void mark_forced() {
    if (forced_lines_.empty()) return;
    for (ScheduleBlock& block : kernel().blocks) {
      for (uint32_t index = block.span.begin; index < block.span.end; ++index) {
        const uint32_t position = kernel().instructions[index].source.whole.begin;
        if (forced_lines_.contains(line_around(text_, position).begin)) block.forced.push_back(index);
      }
    }
  }

  // Directives

  void fail_directive(const Directive& directive, std::string_view rule) {
    if (report_odd_character(text_, directive.range, out_)) return;
    out_.error("bad-directive", {directive.range}, fmt::format("`.{}` {}", directive.name.view(), rule));
  }

  void read_directive_line(Nodes parts) {
    parts.take(NodeKind::offset);
    const std::string_view name = text_of(parts.front()).substr(1);
    if (name == "section" && context_.listing) in_data_ = true;
    if (in_data_ && name != "arch") return;
    Directive directive = read_directive(text_, parts, out_);
    const std::string_view only =
        directive.arguments.size() == 1 ? directive.arguments[0] : std::string_view();
    if (name == "arch") {
      const auto arch = parse_arch(only);
      if (!arch)
        fail_directive(directive, "takes one architecture from sm_50 to sm_121, as in `.arch sm_90`");
      if (arch && count() > 0 && arch != context_.arch) late_arch_ = directive;
    } else if (name == "notation") {
      read_notation(directive, only);
    } else if (name == "reuse_flags") {
      if (only != "written" && only != "automatic")
        fail_directive(directive, "takes `written` or `automatic`");
      kernel().reuse_written = only == "written";
    } else if (name == "param") {
      read_parameter(directive);
    } else if (name == "shared") {
      read_count(directive, most_shared_bytes, kernel().shared_bytes);
    } else if (name == "registers") {
      read_count(directive, most_registers, kernel().registers);
    } else if (!context_.listing) {
      kernel().directives.push_back(std::move(directive));
    } else if (!is_data(directive.name) && !directive.arguments.empty() &&
               directive.arguments[0] == kernel().name) {
      // nvdisasm gives every function a `.type`, and marks a kernel in its `.other`.
      if (name == "type" && !piece_.entry) piece_.entry = false;
      if (name == "other" && directive.arguments.back().find("STO_CUDA_ENTRY") != std::string::npos)
        piece_.entry = true;
    } else if (is_data(directive.name) && piece_.has_kernel) {
      piece_.refusals.error(
          "unfollowed-address", {directive.range},
          "a listing with data among its code cannot be assembled; use `warpsmith extract`");
    }
  }

  void read_notation(const Directive& directive, std::string_view name) {
    const auto notation = parse_notation(name);
    if (!notation) {
      fail_directive(directive, "takes `maxas`, `triton`, `turingas` or `cuassembler`");
    } else if (*notation != context_.notation) {
      fail_directive(directive, "holds for the whole file, and another one says otherwise");
    }
  }

  template <class Count>
  void read_count(const Directive& directive, uint64_t most, std::optional<Count>& count) {
    kernel_directives_.push_back(directive);
    const auto value =
        directive.arguments.size() == 1 ? parse_unsigned(directive.arguments[0]) : std::nullopt;
    if (!value || *value > most)
      return fail_directive(directive, fmt::format("takes one number up to {}", most));
    if (count) return fail_directive(directive, "is given twice for this kernel");
    count = static_cast<Count>(*value);
  }

  void read_parameter(const Directive& directive) {
    kernel_directives_.push_back(directive);
    const std::vector<std::string>& arguments = directive.arguments;
    const uint64_t size = arguments.size() >= 2 ? parse_unsigned(arguments[1]).value_or(0) : 0;
    const bool placed = arguments.size() == 4 && arguments[2] == "at";
    if (size == 0 || (arguments.size() > 3 && !placed) || !is_identifier(arguments[0])) {
      return fail_directive(directive,
                            "takes a name, a size in bytes and perhaps an alignment, as in `.param data 8`");
    }
    const std::string& name = arguments[0];
    const auto bytes = static_cast<uint32_t>(std::min<uint64_t>(size, most_parameter_bytes + 1));
    const uint64_t last = arguments.size() > 2 ? parse_unsigned(arguments.back()).value_or(UINT64_MAX)
                                               : default_alignment(bytes);
    if (last > most_parameter_bytes || (!placed && !std::has_single_bit(last))) {
      return fail_directive(
          directive,
          fmt::format("takes {} up to {}", placed ? "an offset" : "an alignment that is a power of two",
                      most_parameter_bytes));
    }
    if (reads_as_value(name) || name == "c")
      return fail_directive(directive, fmt::format("cannot be named `{}`", name));
    if (!parameter_names_.insert(name).second)
      return fail_directive(directive, fmt::format("declares `{}` twice", name));
    std::vector<Parameter>& parameters =
        kernel().parameters ? *kernel().parameters : kernel().parameters.emplace();
    const auto begin = static_cast<uint32_t>(text_.find(name, directive.range.begin + 6));
    const Range range = begin < directive.range.end ? Range{begin, begin + static_cast<uint32_t>(name.size())}
                                                    : directive.range;
    Parameter& parameter = parameters.emplace_back(Parameter{.name = name, .size = bytes, .range = range});
    (placed ? parameter.offset : parameter.alignment) = static_cast<uint32_t>(last);
  }

  // What stands before the first kernel belongs to the program.
  void finish_header() {
    piece_.directives = std::exchange(kernel().directives, {});
    for (const Directive& directive : kernel_directives_)
      fail_directive(directive, "must follow a `.kernel` line");
    if (context_.listing) return;
    for (const Label& label : kernel().labels)
      out_.error("syntax", {label.range}, "this label is outside any kernel");
  }

  std::string_view text_;
  const FileContext& context_;
  Diagnostics& out_;
  ParsedPiece piece_;
  uint32_t line_;
  uint32_t counted_;  // the position that lies in `line_`
  bool has_structure_ = false;
  bool in_data_ = false;       // in a part of a listing that holds no code
  uint32_t faulty_until_ = 0;  // the rest of a line is not read after a fault
  Range last_line_;
  std::optional<Directive> late_arch_;  // it is for the next kernel, so no instruction may follow it
  std::optional<Range> open_block_;
  std::optional<Range> open_order_;
  std::unordered_set<uint32_t> forced_lines_;  // by their starts
  std::unordered_set<std::string> parameter_names_;
  std::vector<Directive> kernel_directives_;
};

}  // namespace

ParsedPiece parse_piece(std::string_view text, Range range, uint32_t first_line, const FileContext& context,
                        Diagnostics& out) {
  return PieceParser(text, range, first_line, context, out).parse();
}

bool has_independent_lines(std::string_view text, const FileContext& context, const ParsedPiece& piece,
                           const Diagnostics& faults) {
  const Kernel& kernel = piece.kernel;
  const std::string_view own = slice(text, kernel.range);
  // A source with no `.kernel` line has the file's header too.
  const size_t header = piece.declared || kernel.instructions.empty()
                            ? 0
                            : kernel.instructions[0].source.whole.begin - kernel.range.begin;
  const auto is_doubtful = [](const Label& label) {
    return is_address_label(label.name) || reads_as_value(label.name.view());
  };
  const auto has_numeric_address = [&](const Instruction& instruction) {
    if (instruction.operands.empty()) return false;
    const Operand& last = instruction.operands.back();
    return !last.is_address() && last.terms[0].is_number() && takes_code_address(kernel.arch, instruction);
  };
  return !piece.dumped && !piece.fragment && piece.listed.empty() && piece.words.empty() &&
         piece.reuse_fields.empty() && kernel.notation == context.notation &&
         std::ranges::count(faults.items, "bad-block", &Diagnostic::code) == 0 && !may_span_lines(own) &&
         own.find(".arch", header) == std::string_view::npos &&
         std::ranges::none_of(kernel.labels, is_doubtful) &&
         std::ranges::none_of(kernel.instructions, has_numeric_address);
}

std::optional<ParsedPiece> parse_body(std::string_view text, Range range, uint32_t first_line,
                                      const FileContext& context, Arch arch, bool declared,
                                      Diagnostics& out) {
  std::optional<ParsedPiece> piece = PieceParser(text, range, first_line, context, out).parse_body(declared);
  if (piece) piece->kernel.arch = arch;
  return piece && has_independent_lines(text, context, *piece, out) ? piece : std::nullopt;
}

}  // namespace warpsmith
