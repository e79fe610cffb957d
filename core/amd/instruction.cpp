#include "core/amd/instruction.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/amd/table.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"

namespace warpsmith::amd {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr int first_ttmp = first_named_sgpr + 16;

struct NamedRegisters {
  std::string_view name;
  Registers registers;
};
constexpr std::array<NamedRegisters, 5> named_registers{
    {{"vcc", vcc},
     {"exec", exec},
     {"m0", m0},
     {"flat_scratch", Registers::whole(File::scalar, first_named_sgpr + 6, 2)},
     {"xnack_mask", Registers::whole(File::scalar, first_named_sgpr + 8, 2)}}};

struct Prefix {
  std::string_view text;
  File file;
  int first = 0;
};
constexpr std::array<Prefix, 5> prefixes{{{"v", File::vector},
                                          {"s", File::scalar},
                                          {"a", File::accumulator},
                                          {"acc", File::accumulator},
                                          {"ttmp", File::scalar, first_ttmp}}};

// By their numbers.
constexpr std::array<std::string_view, 8> hardware_registers{"",
                                                             "HW_REG_MODE",
                                                             "HW_REG_STATUS",
                                                             "HW_REG_TRAPSTS",
                                                             "HW_REG_HW_ID",
                                                             "HW_REG_GPR_ALLOC",
                                                             "HW_REG_LDS_ALLOC",
                                                             "HW_REG_IB_STS"};

uint8_t as_count(int64_t value, int limit) {
  return static_cast<uint8_t>(std::clamp<int64_t>(value, 0, limit));
}

class OperandReader {
 public:
  OperandReader(Instruction& instruction, std::string_view operands, std::string_view text, const Chip& chip,
                const Symbols& symbols)
      : instruction_(instruction),
        traits_(instruction.opcode.traits),
        operands_(operands),
        rest_(operands),
        text_(text),
        chip_(chip),
        symbols_(symbols) {}

  void read() {
    if (traits_.has(Trait::wait)) return read_wait();
    if (traits_.has(Trait::nop)) {
      instruction_.wait_states = 1 + static_cast<int>(value_of(operands_, 15) & 15);
      return;
    }
    if (instruction_.opcode.name == "s_waitcnt_depctr") {
      const bool is_named = operands_.find("depctr_") != nowhere;
      if (is_named ? operands_.find("va_vdst(0)") != nowhere : (value_of(operands_, 0) & 0xf000) == 0)
        traits_.add(Trait::valu_wait);
      return;
    }
    scan();
    if (traits_.has(Trait::jump, Trait::branch) || instruction_.opcode.name.starts_with("s_call"))
      read_target();
    if (traits_.has(Trait::message)) {
      if (operands_.find("MSG_DEALLOC_VGPRS") != nowhere) traits_.add(Trait::dealloc);
    }
    assign_roles();
  }

 private:
  // What cannot be worked out takes the value that causes no false error.
  int64_t value_of(std::string_view expression, int64_t otherwise) {
    const std::optional<int64_t> value = evaluate(expression, symbols_);
    instruction_.is_exact &= value.has_value();
    return value.value_or(otherwise);
  }

  std::string_view last_operand() const { return trim(operands_.substr(operands_.rfind(',') + 1)); }

  void read_target() {
    if (const std::optional<int64_t> words = evaluate(last_operand(), symbols_)) {
      instruction_.distance = static_cast<int16_t>(*words);
    } else if (!last_operand().empty() && std::ranges::all_of(last_operand(), is_word_character)) {
      instruction_.target = last_operand();
    }
  }

  void set_wait(Counter counter, int64_t count) {
    instruction_.waits[counter] = as_count(count, chip_.counter_limit(counter));
  }

  std::optional<Counter> counter_named(std::string_view name) const {
    for (size_t i = 0; i < counter_count && !name.empty(); ++i) {
      if (chip_.counter_name(static_cast<Counter>(i)) == name) return static_cast<Counter>(i);
    }
    return std::nullopt;
  }

  void read_wait() {
    std::string_view name = instruction_.opcode.name;
    if (name == "s_wait_idle" || (name == "s_waitcnt" && chip_.family == Family::rdna4)) {
      instruction_.waits = Waits::for_all();
    } else if (name == "s_waitcnt") {
      operands_.find("cnt") != nowhere && !evaluate(operands_, symbols_) ? read_named_counts()
                                                                         : read_packed_counts();
    } else {
      name.remove_prefix(name.find('_', 2) + 1);
      const int64_t count = value_of(last_operand(), 0);
      const bool is_pair = name.find('_') != nowhere;
      if (const auto counter = counter_named(take_until(name, '_')))
        set_wait(*counter, is_pair ? count >> 8 : count);
      if (is_pair) set_wait(Counter::ds, count & 63);
      // In a pair, the highest count stands for no wait.
      if (is_pair) std::ranges::replace(instruction_.waits.counts, 63, Waits::none);
    }
  }

  void read_named_counts() {
    for (skip_blanks(rest_); !rest_.empty(); take_token(rest_, "&"), take_token(rest_, ",")) {
      std::string_view name = take_word(rest_);
      const std::optional<Counter> counter = counter_named(take_until(name, '_'));
      const std::optional<int64_t> count =
          counter && take_token(rest_, "(") ? take_expression(rest_, symbols_) : std::nullopt;
      if (!count || !take_token(rest_, ")")) {
        instruction_.is_exact = false;
        instruction_.waits = Waits::for_all();
        return;
      }
      set_wait(*counter, *count);
    }
  }

  void read_packed_counts() {
    const int64_t bits = value_of(operands_, 0);
    const auto field = [&](Counter counter, int64_t shifted) {
      const int limit = chip_.counter_limit(counter);
      if ((shifted & limit) != limit) set_wait(counter, shifted & limit);
    };
    const bool is_gfx11 = chip_.family == Family::rdna3;
    field(Counter::load, is_gfx11 ? bits >> 10 : (bits & 15) | ((bits >> 10) & 48));
    field(Counter::ds, bits >> (is_gfx11 ? 4 : 8));
    field(Counter::exports, is_gfx11 ? bits : bits >> 4);
  }

  void scan() {
    constexpr size_t max_accesses = 32;
    std::vector<Access>& accesses = instruction_.accesses;
    accesses.reserve(4);
    for (int depth = 0; skip_blanks(rest_), !rest_.empty() && accesses.size() < max_accesses;) {
      const std::string_view word = take_word(rest_);
      if (word.empty()) {
        const char mark = rest_[0];
        rest_.remove_prefix(1);
        depth += static_cast<int>(mark == '(' || mark == '[') - static_cast<int>(mark == ')' || mark == ']');
        if (mark == ',' && depth == 0) ++operand_;
      } else if (const std::optional<Registers> registers = take_registers(word)) {
        // The assembler lets commas be left out.
        if (depth == 0 && !accesses.empty() && accesses.back().operand == operand_) ++operand_;
        const auto begin = static_cast<uint32_t>(word.data() - text_.data());
        accesses.push_back(
            {*registers, {begin, static_cast<uint32_t>(rest_.data() - text_.data())}, operand_});
      } else if (!is_digit(word[0])) {
        read_modifier(word);
      }
    }
  }

  std::optional<Registers> take_registers(std::string_view word) {
    const std::string_view letters = word.substr(0, std::ranges::find_if(word, is_digit) - word.begin());
    const auto* const prefix = std::ranges::find(prefixes, letters, &Prefix::text);
    if (prefix == prefixes.end()) return find_named(word);
    // After an image's descriptor, this says that addresses have 16 bits.
    if (word == "a16" && traits_.has(Trait::image) && operand_ > 1) return std::nullopt;
    if (letters.size() == word.size())
      return take_token(rest_, "[") ? std::optional(take_span(*prefix)) : std::nullopt;
    std::string_view half = word.substr(letters.size());
    const std::string_view digits = take_until(half, '.');
    if (digits.size() > 3 || !std::ranges::all_of(digits, is_digit)) return std::nullopt;
    Registers registers = Registers::whole(prefix->file, prefix->first + number_in(digits), 1);
    if (half == "l") --registers.end;
    if (half == "h") ++registers.begin;
    return registers;
  }

  static std::optional<Registers> find_named(std::string_view word) {
    for (const auto& [name, registers] : named_registers) {
      if (!word.starts_with(name)) continue;
      const std::string_view half = word.substr(name.size());
      if (half.empty()) return registers;
      if (half == "_lo" || half == "_hi")
        return Registers::whole(File::scalar, half == "_lo" ? registers.first() : registers.last(), 1);
    }
    return std::nullopt;
  }

  Registers take_span(const Prefix& prefix) {
    const std::optional<int64_t> first = take_expression(rest_, symbols_);
    const std::optional<int64_t> last = take_token(rest_, ":") ? take_expression(rest_, symbols_) : first;
    const bool is_closed = rest_.starts_with(']');
    take_until(rest_, ']');
    if (is_closed && first && last && *first >= 0 && *first <= *last && *last < first_named_sgpr)
      return Registers::whole(prefix.file, prefix.first + *first, *last - *first + 1);
    instruction_.is_exact = false;
    return {};
  }

  void read_modifier(std::string_view word) {
    if (traits_.has(Trait::valu)) {
      if (word.starts_with("row_") || word.starts_with("wave_") || word == "quad_perm" || word == "dpp8")
        traits_.add(Trait::dpp);
      if (word == "dst_sel" && take_token(rest_, ":") && take_word(rest_) != "DWORD")
        traits_.add(Trait::part_write);
      if (word == "op_sel") read_op_sel();
      if (word == "op_sel_hi" && take_token(rest_, ":[0")) traits_.remove(Trait::packed);
      if (word == "op_sel_hi" && take_token(rest_, ":[1")) traits_.add(Trait::packed);
    } else if (word == "hwreg") {
      take_token(rest_, "(");
      const std::string_view name = take_word(rest_);
      const auto* const known = std::ranges::find(hardware_registers, name);
      const int64_t number = known != hardware_registers.end() ? known - hardware_registers.begin()
                                                               : evaluate(name, symbols_).value_or(0);
      const bool writes = traits_.has(Trait::setreg);
      if (number > 0 && number < 64)
        implied_.push_back({Registers::whole(File::hardware, number, 1), {}, 0, !writes, writes});
      take_until(rest_, ')');
    } else if (traits_.has(Trait::atomic) && (word == "glc" || word == "sc0" || word.ends_with("_RETURN"))) {
      traits_.add(Trait::result);
    } else if (word == "lds" && traits_.has(Trait::vmem)) {
      traits_.remove(Trait::result);
      traits_.add(Trait::lds_dma);
    } else if (word == "gds") {
      traits_.add(Trait::gds);
    }
  }

  // The flag after those of the sources selects the half of the result.
  void read_op_sel() {
    const std::string_view flags = take_until(rest_, ']');
    const bool is_packed = matches_any("v_pk_* v_*_mix* v_dot*", instruction_.opcode.name);
    if (!is_packed && std::ranges::count(flags, ',') >= operand_ && trim(flags).ends_with('1'))
      traits_.add(Trait::part_write);
  }

  void assign_roles() {
    std::vector<Access>& accesses = instruction_.accesses;
    const Registers mask = chip_.is_rdna() ? Registers::whole(File::scalar, vcc.first(), 1) : vcc;
    const auto imply = [&](Registers registers, bool writes) {
      implied_.push_back({registers, {}, UINT8_MAX, !writes, writes, !writes});
    };
    if (traits_.has(Trait::compare) && operand_ < 2) {
      traits_.remove(Trait::result);
      if (!(traits_.has(Trait::cmpx) && chip_.is_rdna())) imply(mask, true);
    }
    if (traits_.has(Trait::writes_exec)) imply(exec, true);
    if (traits_.has(Trait::reads_vcc) || (traits_.has(Trait::select) && operand_ < 3)) imply(mask, false);
    if (traits_.has(Trait::needs_m0, Trait::gds, Trait::lds_dma) && !chip_.is_rdna()) imply(m0, false);
    for (Access& access : accesses) {
      access.is_shuffled =
          traits_.has(Trait::dpp) && access.operand == (traits_.has(Trait::carry_out) ? 2 : 1);
      access.is_mask = traits_.has(Trait::select) ? access.operand == 3
                                                  : traits_.has(Trait::carry_in) && access.operand == 4;
      if (access.operand == 0 ? !traits_.has(Trait::result) : access.operand > 1 || !writes_second(access))
        continue;
      access.writes = true;
      access.reads = traits_.has(Trait::swaps) || reads_result();
      if (access.registers.file == File::unknown) continue;
      if (traits_.has(Trait::low_half)) access.registers.end = access.registers.begin + 1;
      if (traits_.has(Trait::high_half)) access.registers.begin = access.registers.end - 1;
    }
    if (traits_.has(Trait::vmem)) find_wide_store();
    accesses.insert(accesses.end(), implied_.begin(), implied_.end());
  }

  bool writes_second(const Access& access) const {
    return traits_.has(Trait::swaps) ||
           (traits_.has(Trait::carry_out) && access.registers.file != File::vector);
  }

  bool reads_result() const {
    return traits_.has(Trait::accumulates) ||
           (traits_.has(Trait::atomic) && traits_.has(Trait::buffer, Trait::image, Trait::smem));
  }

  // A buffer store with its offset in an SGPR has read its data in time.
  void find_wide_store() {
    if (!traits_.has(Trait::store, Trait::atomic) || traits_.has(Trait::image)) return;
    bool is_wide = false;
    for (const Access& access : instruction_.accesses) {
      if (access.registers.file != File::scalar) {
        is_wide |= access.registers.last() - access.registers.first() >= 2;
      } else if (traits_.has(Trait::buffer) && access.operand == 3) {
        return;
      }
    }
    if (is_wide) traits_.add(Trait::wide_store);
  }

  Instruction& instruction_;
  Traits& traits_;
  std::string_view operands_, rest_, text_;
  const Chip& chip_;
  const Symbols& symbols_;
  uint8_t operand_ = 0;
  std::vector<Access> implied_;
};

}  // namespace

std::string to_string(Registers registers) {
  int first = registers.first(), last = registers.last();
  if (registers.file == File::hardware)
    return first < std::ssize(hardware_registers) ? std::string(hardware_registers[first])
                                                  : fmt::format("hwreg({})", first);
  for (const auto& [name, named] : named_registers) {
    if (named.holds(registers))
      return fmt::format("{}{}", name, named == registers ? "" : first == named.first() ? "_lo" : "_hi");
  }
  const Prefix& prefix = registers.file == File::scalar && first >= first_ttmp
                             ? prefixes.back()
                             : prefixes[registers.file == File::vector   ? 0
                                        : registers.file == File::scalar ? 1
                                                                         : 2];
  first -= prefix.first;
  last -= prefix.first;
  return first == last ? fmt::format("{}{}", prefix.text, first)
                       : fmt::format("{}[{}:{}]", prefix.text, first, last);
}

void Waits::include(const Waits& other) {
  for (size_t i = 0; i < counter_count; ++i) counts[i] = std::min(counts[i], other.counts[i]);
}

std::vector<std::string> wait_instructions(const Chip& chip, const Waits& waits) {
  std::vector<std::string> lines;
  std::string joined;
  for (const Counter counter : {Counter::load, Counter::exports, Counter::ds, Counter::store, Counter::scalar,
                                Counter::sample, Counter::bvh}) {
    const std::string_view name = chip.counter_name(counter);
    if (waits[counter] == Waits::none || name.empty()) continue;
    if (chip.family == Family::rdna4) {
      lines.push_back(fmt::format("s_wait_{} {:#x}", name, waits[counter]));
    } else if (counter != Counter::store) {
      joined += fmt::format(" {}({})", name, waits[counter]);
    } else if (chip.is_rdna()) {
      lines.push_back(fmt::format("s_waitcnt_vscnt null, {:#x}", waits[counter]));
    }
  }
  if (!joined.empty()) lines.insert(lines.begin(), "s_waitcnt" + joined);
  return lines;
}

Registers Instruction::result() const {
  if (accesses.empty() || !accesses[0].writes) return {};
  Registers registers = accesses[0].registers;
  // Its data is a pair, of which only the first half comes back.
  if (accesses[0].reads && opcode.name.find("cmpswap") != nowhere)
    registers.end -= (registers.end - registers.begin) / 2;
  return registers;
}

void read_operands(Instruction& instruction, std::string_view operands, std::string_view text,
                   const Chip& chip, const Symbols& symbols) {
  OperandReader(instruction, operands, text, chip, symbols).read();
}

}  // namespace warpsmith::amd
