#include "core/cubin/directives.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/strings.hpp"
#include "core/codec/code_addresses.hpp"
#include "core/container/elf.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/cubin/data_directives.hpp"
#include "core/cubin/recorded_registers.hpp"
#include "core/cubin/write.hpp"
#include "core/program/directives.hpp"
#include "core/program/labels.hpp"

namespace warpsmith {
namespace {

using enum DirectivePlace;

const AttributeKind* list_of_annotation(std::string_view name) {
  const auto kinds = attribute_kinds();
  const auto found = std::ranges::find(kinds, name, &AttributeKind::annotation);
  return found == kinds.end() ? nullptr : &*found;
}

// The words that an entry has beside its offset.
size_t extra_words(const AttributeKind& list) {
  return list.id == instruction_annotations ? 0 : list.record_words - 1;
}

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known,
                       std::string_view prefix) {
  const std::string_view closest = closest_word(word, known);
  return closest.empty() ? "" : fmt::format("; did you mean '{}{}'?", prefix, closest);
}

// The directive's kind if it may stand at `where`; else it is reported.
const DirectiveKind* kind_at(const Directive& directive, DirectivePlace where, Place place,
                             Diagnostics& out) {
  const std::string_view name = directive.name.view();
  const DirectiveKind* found = find_directive(name);
  if (found == nullptr) {
    std::vector<std::string_view> known;
    for (const DirectiveKind& kind : all_directives()) known.push_back(kind.name);
    out.error("bad-directive", place,
              fmt::format("unknown directive '.{}'{}", name, suggestion(name, known, ".")));
    return nullptr;
  }
  if (found->place == where || (found->place == program_or_kernel && where != instruction)) return found;
  static constexpr auto homes =
      std::to_array<std::string_view>({"before the first kernel", "on a line of its own in a kernel",
                                       "on a line of its own", "after an instruction's ';'"});
  out.error("bad-directive", place,
            fmt::format("'.{}' belongs {}", name, homes[static_cast<int>(found->place)]));
  return nullptr;
}

class KernelReader {
 public:
  KernelReader(const Kernel& kernel, Diagnostics& out)
      : kernel_(kernel), labels_(label_offsets(kernel)), out_(out) {}

  KernelSource read() {
    const size_t faults = out_.items.size();
    for (const Directive& directive : kernel_.directives) {
      apply(directive, kernel, {directive.range},
            [&](Arguments& arguments) { read_directive(directive.name.view(), arguments); });
    }
    for (const Instruction& owner : kernel_.instructions) {
      for (const Directive& annotation : owner.annotations) {
        source_.bare = false;
        apply(annotation, instruction, owner.place(annotation.range),
              [&](Arguments& arguments) { read_annotation(owner, annotation.name.view(), arguments); });
      }
    }
    check_bases();
    if (out_.items.size() == faults)
      source_.rests_on_code = follow_registers(kernel_, tracked_, record_.marks, out_);
    finish_blocks(record_.data, out_);
    record_.shared_bytes = kernel_.shared_bytes;
    std::ranges::sort(record_.marks);
    std::ranges::sort(record_.pointers);
    std::ranges::sort(record_.symbols);
    std::ranges::stable_sort(record_.attributes, {}, &Attribute::id);
    return std::move(source_);
  }

 private:
  template <class Read>
  void apply(const Directive& directive, DirectivePlace where, Place place, const Read& read) {
    const DirectiveKind* kind = kind_at(directive, where, place, out_);
    if (kind == nullptr) return;
    Arguments arguments(directive, kind->usage, labels_, place, out_);
    read(arguments);
    arguments.finish();
  }

  // A label in a MOV or a table is an offset from the kernel's start, so that is what it must be added to.
  void check_bases() {
    const auto moves_label = [](const Instruction& own) {
      return own.operands.size() > 1 && own.operands[1].is(TermKind::label) && own.mnemonic == "MOV";
    };
    std::optional<bool> returns_by_label;
    for (const Instruction& branch : kernel_.instructions) {
      if (base_address(kernel_.arch, branch).value_or(0) == 0) continue;
      if (!returns_by_label) returns_by_label = std::ranges::any_of(kernel_.instructions, moves_label);
      const bool has_table =
          branch.annotation("targets") != nullptr && find_block(record_.data, "constant2") != nullptr;
      if (!(branch.mnemonic == "RET" ? *returns_by_label : has_table)) continue;
      out_.error(
          "cannot-move", branch.place(branch.operands.back().range),
          "the register holds an offset from the kernel's start, but this base lies elsewhere; use a label "
          "named 'kernel_start', which stays at offset 0");
    }
  }

  void read_directive(std::string_view name, Arguments& arguments) {
    if (read_data_directive(name, arguments, record_.data)) {
      if (name != "data" || arguments.failed()) return;
      const std::string& block = record_.data.back().name;
      if (block.find('.') != std::string::npos || (!block.starts_with("constant") && block != "local")) {
        arguments.fail(
            "a kernel has only constant banks such as 'constant2'; other data goes before the first kernel");
      }
    } else if (name == "relocatable") {
      source_.relocatable = true;
    } else if (name == "image") {
      source_.image = arguments.number(1, UINT32_MAX);
    } else if (name == "origin") {
      read_origin(arguments, source_.origin);
    } else if (name == "stack") {
      const uint32_t bytes = arguments.number(0, UINT32_MAX);
      record_.attributes.push_back(make_attribute(frame_size, {bytes}));
      record_.attributes.push_back(make_attribute(min_stack_size, {bytes}));
    } else if (name == "min_registers") {
      record_.registers = arguments.number(0, 255);
    } else if (name == "barriers") {
      record_.barriers = arguments.number(0, all_barriers);
    } else if (name == "attribute") {
      read_attribute(arguments);
    } else if (name == "param_base") {
      if (!parse_hex(arguments.text())) arguments.fail("the offset must be in hex");
    } else if (name == "param_flags") {
      const uint32_t flags = arguments.word();
      while (arguments.more()) source_.parameter_flags[arguments.number(0, UINT16_MAX)] = flags;
    } else if (name == "symbol") {
      read_symbol(arguments);
    } else if (name == "past_control") {
      while (arguments.more()) arguments.label();
    } else if (name == "padding") {
      if (!arguments.accept("none")) arguments.fail("padding can only be turned off");
      source_.pad = false;
    } else if (name == "pinned") {
      read_pin(arguments);
    }
  }

  void read_symbol(Arguments& arguments) {
    InnerSymbol& symbol = record_.symbols.emplace_back(InnerSymbol{.offset = arguments.label()});
    symbol.name = arguments.text();
    symbol.info = arguments.more() ? arguments.number(0, 255) : STT_FUNC;
    symbol.frame = arguments.more() ? arguments.word() : 0;
    source_.bare = false;
  }

  void read_pin(Arguments& arguments) {
    const size_t count = arguments.number(0, UINT32_MAX);
    record_.obstacle = arguments.text();
    if (arguments.failed() || count == kernel_.instructions.size()) return;
    out_.error("cannot-move", arguments.place(),
               fmt::format("the kernel has {} instructions in place of {}, but its code cannot move: {}",
                           kernel_.instructions.size(), count, record_.obstacle));
  }

  std::optional<uint8_t> read_attribute_id(Arguments& arguments) {
    if (arguments.next_is_number()) return arguments.number(0, 255);
    const std::string name = arguments.text();
    std::vector<std::string_view> known;
    for (const AttributeKind& kind : attribute_kinds()) {
      if (equal_ignoring_case(kind.name, name)) return kind.id;
      known.push_back(kind.name);
    }
    const std::string_view closest = closest_word(name, known);
    arguments.fail(fmt::format("there is no attribute '{}'{}", name,
                               closest.empty() ? "" : fmt::format(" (but '{}')", closest)));
    return {};
  }

  void read_attribute(Arguments& arguments) {
    const auto id = read_attribute_id(arguments);
    if (!id) return;
    const AttributeKind& kind = attribute_kind(*id);
    if (kind.role == AttributeRole::derived)
      arguments.fail(fmt::format("'{}' is worked out from the kernel", kind.name));
    if (arguments.accept("none")) {
      record_.removed.push_back(*id);
      return;
    }
    using enum AttributeFormat;
    const AttributeFormat format = arguments.accept("flag")    ? flag
                                   : arguments.accept("byte")  ? byte
                                   : arguments.accept("half")  ? half
                                   : arguments.accept("words") ? words
                                                               : kind.format;
    Attribute& attribute = record_.attributes.emplace_back(*id, format);
    if (format == byte || format == half) attribute.words.push_back(arguments.number(0, UINT16_MAX));
    while (format == words && arguments.more()) {
      const bool is_symbol = kind.is_symbol(attribute.words.size());
      if (is_symbol) attribute.symbols.push_back(arguments.text());
      attribute.words.push_back(is_symbol ? 0 : arguments.word());
    }
  }

  void read_annotation(const Instruction& owner, std::string_view name, Arguments& arguments) {
    const uint32_t offset = owner.offset;
    auto& [source_rows, ptx_rows] = record_.lines;
    if (name == "targets") {
      Mark mark{indirect_branch_targets, offset, {0, arguments.label()}};
      while (arguments.more()) mark.words.push_back(arguments.label());
      // The cubin does not list where a call may go.
      if (owner.mnemonic != "CALL" && owner.annotation("indirect_call") == nullptr)
        record_.marks.push_back(std::move(mark));
    } else if (name == "indirect_call") {
      record_.marks.push_back({indirect_branch_targets, offset, {indirect_call_flag}});
    } else if (name == "returns" || name == "here") {
      arguments.label();
    } else if (name == "reloc") {
      read_pointer(arguments, record_.pointers.emplace_back(Pointer{offset}));
      if (arguments.accept("at")) record_.pointers.back().offset += arguments.number(-8, 15);
    } else if (name == "tracks") {
      if (const auto tracked = read_tie(owner, arguments)) tracked_.push_back(*tracked);
    } else if (name == "loc") {
      source_rows.push_back({offset, {{arguments.text(), arguments.word()}}});
    } else if (name == "inlined_at") {
      if (source_rows.empty() || source_rows.back().offset != offset)
        return arguments.fail("'.loc' must come first");
      source_rows.back().positions.push_back({arguments.text(), arguments.word(), arguments.word()});
    } else if (name == "ptx_line") {
      ptx_rows.push_back({offset, {{"?", arguments.word()}}});
    } else if (name == "anchor") {
      while (arguments.more()) record_.anchors[arguments.word()] = offset;
    } else if (const AttributeKind* list = list_of_annotation(name)) {
      Mark& mark = record_.marks.emplace_back(Mark{list->id, offset});
      const size_t count = list->id == coop_group_instr_offsets && arguments.more() ? 1 : extra_words(*list);
      while (mark.words.size() < count) mark.words.push_back(arguments.word());
    }
  }

  const Kernel& kernel_;
  LabelOffsets labels_;
  Diagnostics& out_;
  std::vector<Tracked> tracked_;
  KernelSource source_;
  KernelRecord& record_ = source_.record;
};

}  // namespace

KernelSource read_kernel_directives(const Kernel& kernel, Diagnostics& out) {
  const size_t first = out.items.size();
  KernelSource source = KernelReader(kernel, out).read();
  for (size_t at = first; at < out.items.size(); ++at) out.items[at].kernel = kernel.name;
  return source;
}

ModuleRecord read_program_directives(const std::vector<Directive>& directives, Diagnostics& out) {
  const LabelOffsets no_labels;
  ModuleRecord module;
  for (const Directive& directive : directives) {
    const DirectiveKind* kind = kind_at(directive, program, {directive.range}, out);
    if (kind == nullptr) continue;
    Arguments arguments(directive, kind->usage, no_labels, {directive.range}, out);
    if (kind->name == "extern") {
      NamedSymbol& symbol = module.externs.emplace_back(
          NamedSymbol{.name = arguments.text(), .info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)});
      if (arguments.more()) {
        symbol.value = arguments.word();
        symbol.size = arguments.word();
        symbol.info = arguments.number(0, 255);
        symbol.other = arguments.number(0, 255);
      }
    } else if (kind->name == "compat") {
      Attribute& attribute =
          module.compatibility.emplace_back(arguments.number(0, 255), AttributeFormat::byte);
      attribute.words.push_back(arguments.number(0, UINT16_MAX));
    } else {
      read_data_directive(kind->name, arguments, module.data);
    }
    arguments.finish();
  }
  finish_blocks(module.data, out);
  return module;
}

std::optional<size_t> image_number(const Kernel& kernel) {
  const auto found = std::ranges::find(kernel.directives, Symbol("image"), &Directive::name);
  if (found == kernel.directives.end()) return {};
  Diagnostics ignored;
  return Arguments(*found, "", {}, {}, ignored).number(1, UINT32_MAX);
}

bool check_kernel_directives(const Kernel& kernel, Diagnostics& out) {
  const size_t faults = out.items.size();
  return !read_kernel_directives(kernel, out).rests_on_code && out.items.size() == faults;
}

void check_program_directives(const std::vector<Directive>& directives, Diagnostics& out) {
  read_program_directives(directives, out);
}

}  // namespace warpsmith
