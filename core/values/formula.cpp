#include "core/values/formula.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "core/analysis/definitions.hpp"
#include "core/analysis/flow.hpp"
#include "core/machine/chip.hpp"
#include "core/program/parameters.hpp"
#include "core/values/logic_table.hpp"
#include "core/values/polynomial.hpp"
#include "core/values/semantics.hpp"

namespace warpsmith {
namespace {

// Each step back may take a pass over the kernel, and a longer formula helps nobody.
constexpr int most_steps = 160;
constexpr size_t most_terms = 12, longest_text = 200;

struct Value {
  Polynomial sum;
  bool high = false;

  Polynomial word() const { return high ? Polynomial("high(" + sum.text() + ')') : sum; }
};

Value named(std::string name) { return {Polynomial(std::move(name))}; }

std::string special_name(std::string_view name) {
  const auto axis = static_cast<char>(std::tolower(name.back()));
  if (name.starts_with("SR_TID.")) return std::string("threadIdx.") + axis;
  if (name.starts_with("SR_CTAID.")) return std::string("blockIdx.") + axis;
  return name == "SR_LANEID" ? "laneId" : std::string(name);
}

Value constant_value(const Kernel& kernel, int bank, uint32_t offset) {
  const std::string name = bank == 0 ? constant_name(kernel, offset) : "";
  if (bank == 0 && std::cmp_equal(offset, chip(kernel.arch).stack_top_constant)) return named("stack_start");
  if (name.empty()) return named(fmt::format("c[{:#x}][{:#x}]", bank, offset));
  if (offset < parameter_base(kernel))
    return named(
        fmt::format("{}.{}", name.substr(0, name.size() - 1), static_cast<char>(std::tolower(name.back()))));
  for (const Parameter& parameter : kernel.parameters.value_or(std::vector<Parameter>())) {
    const uint32_t inside = offset - parameter_base(kernel) - parameter.offset;
    if (parameter.size == 8 && inside < 8) return {Polynomial(parameter.name), inside == 4};
  }
  return named(name);
}

class FormulaFinder {
 public:
  explicit FormulaFinder(const KernelAnalysis& analysis) : analysis_(analysis), kernel_(analysis.kernel()) {}

  Value before(uint32_t index, Location location) {
    if (--steps_left_ < 0) return unknown(location, Unknown::Kind::merged, {});
    const std::vector<uint32_t> writers = analysis_.definitions().writers(index, location);
    if (writers.size() == 1 && !open_.contains({writers, location}))
      return guarded(writers, location, [&] { return after(writers[0], location); });
    if (writers.size() == 2) {
      if (std::optional<Value> counter = induction(index, writers, location)) return *counter;
    }
    return unknown(location, Unknown::Kind::merged, writers);
  }

  Value after(uint32_t index, Location location) {
    const Operation operation = operation_at(index);
    std::optional<Value> value;
    if (location >= first_predicate_location)
      value = condition(index, operation, location - first_predicate_location);
    else if (operation.op != Op::opaque)
      value = compute(index, operation, location - operation.result);
    if (value && value->sum.size() <= most_terms && value->sum.text().size() <= longest_text) return *value;
    return unknown(location, operation.memory ? Unknown::Kind::loaded : Unknown::Kind::computed, {index});
  }

  Value read(uint32_t index, const Input& source, uint32_t word = 0) {
    Value value;
    if (source.kind == Input::Kind::reg) value = before(index, static_cast<Location>(source.value) + word);
    if (source.kind == Input::Kind::constant)
      value = constant_value(kernel_, source.bank, static_cast<uint32_t>(source.value) + 4 * word);
    if (source.kind == Input::Kind::special) value = named(special_name(source.name.view()));
    if (source.kind == Input::Kind::number)
      value.sum = Polynomial(source.pair ? static_cast<int64_t>(source.value) >> 32 * word
                                         : static_cast<int32_t>(source.value));
    if (source.bits != 0)
      value = named(fmt::format("{}{}({})", source.bits == 16 ? "half" : "byte",
                                source.first_bit / source.bits, value.word().text()));
    if (source.absolute) value = named("abs(" + value.word().text() + ')');
    if (source.negated || source.inverted) value = {-value.word() + Polynomial(source.inverted ? -1 : 0)};
    return value;
  }

  std::optional<Formula> finish(const Value& value) const {
    Formula formula{value.sum.text(), value.high};
    if (const std::optional<int64_t> number = value.sum.number())
      formula.number = static_cast<uint32_t>(*number >> (value.high ? 32 : 0));
    if (formula.text.starts_with('(') && value.sum.operand_text() == formula.text)
      formula.text = formula.text.substr(1, formula.text.size() - 2);
    for (const Unknown& own : unknowns_) {
      if (own.name == formula.text && own.kind != Unknown::Kind::iteration) return {};
      if (mentions(formula.text, own.name)) formula.unknowns.push_back(own);
    }
    return formula;
  }

 private:
  using Join = std::pair<std::vector<uint32_t>, Location>;

  static bool mentions(const std::string& text, const std::string& name) {
    const auto in_name = [&](size_t at) {
      return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 ||
                                  text[at] == '_' || text[at] == '\'' || text[at] == '.');
    };
    for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
      if (!in_name(at - 1) && !in_name(at + name.size())) return true;
    }
    return false;
  }

  Operation operation_at(uint32_t index) const {
    return decode_operation(kernel_.arch, analysis_[index], analysis_.accesses()[index]);
  }

  // A value that depends on itself is met again while it is being worked out.
  template <class Compute>
  Value guarded(const std::vector<uint32_t>& writers, Location location, Compute compute) {
    open_.emplace(Join{writers, location});
    Value value = compute();
    open_.erase({writers, location});
    return value;
  }

  Value unknown(Location location, Unknown::Kind kind, const std::vector<uint32_t>& instructions) {
    std::string name = kind == Unknown::Kind::iteration ? "i" : location_name(kernel_, location);
    for (;;) {
      const auto same = std::ranges::find(unknowns_, name, &Unknown::name);
      if (same == unknowns_.end())
        return named(unknowns_.emplace_back(Unknown{name, kind, instructions}).name);
      if (same->instructions == instructions) return named(name);
      if (kind == Unknown::Kind::iteration && name.size() == 1 && name != "n") {
        ++name[0];
      } else {
        name += '\'';
      }
    }
  }

  // One write before a loop, and one in it that adds the same each time.
  std::optional<Value> induction(uint32_t index, const std::vector<uint32_t>& writers, Location location) {
    const FlowGraph& flow = analysis_.flow();
    const auto inside = [&](int loop, uint32_t at) {
      return loop >= 0 && loop_holds(flow, loop, flow.block_of[at]);
    };
    const auto loop_of = [&](uint32_t at) { return flow.blocks[flow.block_of[at]].loop; };
    const bool second_steps = inside(loop_of(writers[1]), index) && !inside(loop_of(writers[1]), writers[0]);
    const uint32_t first = writers[second_steps ? 0 : 1], step = writers[second_steps ? 1 : 0];
    const int loop = loop_of(step);
    if (!inside(loop, index) || inside(loop, first) || !analysis_[step].guard.always() ||
        open_.contains({writers, location}))
      return {};
    const Value itself = unknown(location, Unknown::Kind::merged, writers);
    const Value next = guarded(writers, location, [&] { return after(step, location); });
    const Polynomial stride = next.sum + -itself.sum;
    const std::vector<uint32_t> header{flow.loops[loop].span.begin};
    const std::string text = stride.text();
    const bool steady = !next.high && std::ranges::none_of(unknowns_, [&](const Unknown& own) {
      return mentions(text, own.name) &&
             (own.instructions.empty() ||
              std::ranges::any_of(own.instructions, [&](uint32_t at) { return inside(loop, at); }));
    });
    // The upper word of a pointer that moves is that of the lower word's formula.
    if (next.high && !mentions(next.sum.text(), itself.sum.text()) && location > 0)
      return Value{before(index, location - 1).sum, true};
    if (!steady) return {};
    const Value start = guarded(writers, location, [&] { return after(first, location); });
    return Value{start.word() + stride * unknown(location, Unknown::Kind::iteration, header).sum};
  }

  // The sum whose lower word made the carry that this instruction takes.
  std::optional<Value> upper_word(uint32_t index, const Operation& operation) {
    if (operation.conditions.empty() || operation.conditions[0].flag > carry_flag ||
        operation.result_count > 1)
      return {};
    const std::vector<uint32_t> writers =
        analysis_.definitions().writers(index, first_predicate_location + operation.conditions[0].flag);
    if (writers.size() != 1 || --steps_left_ < 0) return {};
    const Operation lower = operation_at(writers[0]);
    if (lower.result_count != 1 || lower.has(mode_extended | mode_high) || lower.op > Op::scaled_add ||
        lower.op < Op::add)
      return {};
    return Value{after(writers[0], lower.result).sum, true};
  }

  // Before sm_70, three XMADs multiply words. The last adds the upper halves' part to the first's result.
  std::optional<Value> full_product(uint32_t index, const Operation& operation) {
    const Input& rest = operation.sources[2];
    if (!operation.has(mode_left) || operation.sources[0].first_bit == 0 || rest.kind != Input::Kind::reg)
      return {};
    const std::vector<uint32_t> writers =
        analysis_.definitions().writers(index, static_cast<Location>(rest.value));
    if (writers.size() != 1) return {};
    const Operation first = operation_at(writers[0]);
    const bool same_factor = first.sources.size() == 3 &&
                             first.sources[0].value == operation.sources[0].value &&
                             first.sources[0].bits == 0;
    if (first.op != Op::half_multiply_add || first.modes != 0 || !same_factor || first.sources[1].bits != 0)
      return {};
    if (operation.variant != addend_and_b && (first.sources[1].kind != Input::Kind::number ||
                                              first.sources[1].value != operation.sources[1].value))
      return {};
    const auto source = [&](size_t at) { return read(writers[0], first.sources[at]).word(); };
    return Value{source(0) * source(1) + source(2)};
  }

  std::string flag_text(uint32_t index, FlagUse own) {
    if (own.flag >= carry_flag)
      return own.is_constant() && !own.negated ? "true" : own.is_constant() ? "false" : "CC";
    return (own.negated ? "!" : "") + before(index, first_predicate_location + own.flag).sum.operand_text();
  }

  std::optional<Value> condition(uint32_t index, const Operation& operation, uint32_t flag) {
    static constexpr auto signs = std::to_array<std::string_view>({"", "<", "==", "<=", ">", "!=", ">=", ""});
    if (operation.op != Op::compare || operation.has(mode_extended) || operation.flags[0] != flag ||
        signs[operation.outcomes & 7].empty())
      return {};
    std::string text =
        fmt::format("({} {} {})", read(index, operation.sources[0]).word().text(),
                    signs[operation.outcomes & 7], read(index, operation.sources[1]).word().text());
    if (operation.conditions[0].is_constant() && operation.table[0] == 0xc0 &&
        !operation.conditions[0].negated)
      return named(text);
    return named(
        '(' + logic_formula(operation.table[0], {text, flag_text(index, operation.conditions[0]), ""}) + ')');
  }

  static std::optional<Value> folded(const Operation& operation, const std::array<Polynomial, 3>& inputs) {
    std::array<uint32_t, 3> words{};
    for (size_t at = 0; at < words.size(); ++at) {
      const Input& source = operation.sources[at];
      const std::optional<int64_t> number = inputs[at].number();
      if (!number || source.negated || source.inverted || source.bits != 0 || source.pair || source.absolute)
        return {};
      words[at] = static_cast<uint32_t>(*number);
    }
    return Value{
        Polynomial(static_cast<int32_t>(compute_lane(operation, {words[0], words[1], words[2]}).value))};
  }

  static std::optional<Value> shifted(const Operation& operation, const std::array<Polynomial, 3>& in) {
    const std::optional<int64_t> count = in[1].number();
    const bool left = operation.has(mode_left), high = operation.has(mode_high);
    if (left && count && *count >= 0 && *count < 32 && (!high || operation.types[0].bits == 64))
      return Value{in[0] * Polynomial(int64_t{1} << *count), high};
    if (left == high) return {};
    return named(
        fmt::format("({} {} {})", in[left ? 0 : 2].operand_text(), left ? "<<" : ">>", in[1].operand_text()));
  }

  std::optional<Value> compute(uint32_t index, const Operation& operation, uint32_t word) {
    if (operation.has(mode_extended)) return upper_word(index, operation);
    if (operation.op == Op::move || operation.op == Op::to_uniform)
      return read(index, operation.sources[0], word);
    if (operation.op == Op::half_multiply_add) return full_product(index, operation);
    if (operation.op == Op::load_constant && operation.sources[0].is_zero() && operation.types[0].bits == 32)
      return constant_value(kernel_, operation.amount,
                            static_cast<uint32_t>(operation.sources[1].value) + 4 * word);
    if (operation.op < Op::add || operation.op > Op::select) return {};
    const std::array<Polynomial, 3> in{read(index, operation.sources[0]).word(),
                                       read(index, operation.sources[1]).word(),
                                       read(index, operation.sources[2]).word()};
    if (std::optional<Value> number =
            operation.conditions.empty() || operation.op == Op::logic ? folded(operation, in) : std::nullopt;
        number && word == 0)
      return number;
    switch (operation.op) {
      case Op::add:
        return operation.has(mode_left | mode_right) ? std::nullopt
                                                     : std::optional(Value{in[0] + in[1] + in[2], word == 1});
      case Op::multiply_add:
        return operation.has(mode_high) ? std::nullopt
                                        : std::optional(Value{in[0] * in[1] + in[2], word == 1});
      case Op::scaled_add:
        if (!operation.has(mode_high))
          return Value{in[0] * Polynomial(int64_t{1} << (operation.amount & 31)) + in[1]};
        if (!operation.sources[2].is_zero()) return {};
        return Value{Polynomial(fmt::format("({} >> {})", in[0].operand_text(), 32 - operation.amount)) +
                     in[1]};
      case Op::shift:
        return shifted(operation, in);
      case Op::logic:
        return named('(' +
                     logic_formula(operation.table[0],
                                   {in[0].operand_text(), in[1].operand_text(), in[2].operand_text()}) +
                     ')');
      case Op::absolute:
        return named("abs(" + in[0].text() + ')');
      case Op::extreme:
        if (operation.conditions.empty() || !operation.conditions[0].is_constant()) return {};
        return named(fmt::format("{}({}, {}{})", operation.conditions[0].negated ? "max" : "min",
                                 in[0].text(), in[1].text(),
                                 in[1].text() == in[2].text() ? "" : ", " + in[2].text()));
      case Op::select:
        if (operation.conditions.empty() || operation.has(mode_wide) ||
            analysis_[index].mnemonic.view().ends_with("FSEL"))
          return {};
        return named(fmt::format("({} ? {} : {})", flag_text(index, operation.conditions[0]), in[0].text(),
                                 in[1].text()));
      default:
        return {};
    }
  }

  const KernelAnalysis& analysis_;
  const Kernel& kernel_;
  std::vector<Unknown> unknowns_;
  std::set<Join> open_;
  int steps_left_ = most_steps;
};

}  // namespace

std::optional<Formula> formula_of(const KernelAnalysis& analysis, uint32_t index, Location location,
                                  bool after) {
  if (is_variable(location)) return {};
  FormulaFinder finder(analysis);
  return finder.finish(after ? finder.after(index, location) : finder.before(index, location));
}

std::optional<Formula> formula_of(const KernelAnalysis& analysis, uint32_t index, const Address& address) {
  FormulaFinder finder(analysis);
  const Polynomial base = finder.read(index, address.base).word() * Polynomial(address.scale);
  return finder.finish({base + finder.read(index, address.uniform).word() + Polynomial(address.offset)});
}

}  // namespace warpsmith
