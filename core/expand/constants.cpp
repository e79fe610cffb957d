// CONSTANT_MAPPING and `Nx<…>`, which go together because each may hold the other.
#include <fmt/format.h>

#include <bitset>
#include <cmath>
#include <map>
#include <unordered_map>

#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/expand/arithmetic.hpp"
#include "core/expand/scan.hpp"
#include "core/expand/steps.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr int max_nesting = 16;
constexpr size_t max_expression_size = 4096;
constexpr size_t max_suggestions = 20;  // each takes a pass over all constants
constexpr size_t sketch_side = 64;

struct BadExpression {
  std::string message;
};

// Perl would read `010` as octal.
std::string without_leading_zeros(std::string_view expression) {
  std::string out;
  for (size_t at = 0; at < expression.size(); ++at) {
    const bool leads = out.empty() || !(is_word_character(out.back()) || out.back() == '.');
    const bool more = at + 1 < expression.size() && is_digit(expression[at + 1]);
    if (!(leads && more && expression[at] == '0')) out += expression[at];
  }
  return out;
}

class Substituter {
 public:
  Substituter(Workspace& workspace, Scripts& scripts)
      : workspace_(workspace),
        scripts_(scripts),
        text_(workspace.text()),
        kernels_(text_),
        blocks_(find_blocks(workspace, "CONSTANT_MAPPING")),
        scopes_(kernels_.count()) {}

  void run() {
    for (const TaggedBlock& block : blocks_) {
      for (const std::string_view line : statement_lines(text_, block)) define(line);
    }
    // The first pass is the only one, unless it meets expressions that need Perl.
    for (int pass = 0;; ++pass) {
      Rewriter rewriter(workspace_);
      Moved moved = rewrite(rewriter);
      if (unanswered_.empty() || pass == max_nesting) return finish(rewriter, moved);
      const std::vector<std::string> values = scripts_.evaluate(unanswered_);
      for (size_t index = 0; index < values.size(); ++index)
        answers_[unanswered_[index].text] = values[index];
      unanswered_.clear();
    }
  }

 private:
  // Ranges of the new text.
  struct Moved {
    std::vector<Range> blocks;
    std::vector<std::pair<size_t, Range>> uses;
  };

  std::vector<Constant>& constants() { return workspace_.expansion().mappings.constants; }

  void define(std::string_view line) {
    std::string_view rest = line;
    const std::string_view name = trim(take_until(rest, ':'));
    const std::string_view value = trim(take_until(rest, ':'));
    std::string_view after_word = name;
    const std::string_view word = take_word(after_word);
    const Range range = range_of(text_, line);
    if (word.empty() || with_index(word, after_word) != name || line.find(':') == npos) {
      workspace_.report(Severity::warning, "bad-mapping", range,
                        "this line defines nothing: a constant reads `name : text` or `name[0] : text`");
      return;
    }
    scopes_[kernels_.at(range.begin)][name] = constants().size();
    may_be_constant_.set(sketch(name));
    constants().push_back({std::string(name), std::string(value), range_of(text_, name)});
  }

  // Tells most words of the code from the constants, for far less than a hash.
  static size_t sketch(std::string_view name) {
    return (static_cast<uint8_t>(name[0]) % sketch_side) * sketch_side + name.size() % sketch_side;
  }

  std::optional<size_t> find_constant(std::string_view name) const {
    if (!may_be_constant_[sketch(name)]) return std::nullopt;
    for (const size_t scope : {kernel_, size_t{0}}) {
      if (const auto found = scopes_[scope].find(name); found != scopes_[scope].end()) return found->second;
    }
    return std::nullopt;
  }

  // Visits the constants and scaled expressions of `text`, each with the constant's index if it is one.
  void for_each_token(std::string_view text, auto visit) const {
    for (std::string_view word; !(word = take_next_word(text)).empty();) {
      if (starts_scaled(word, text)) {
        const size_t size = std::min(text.find('>'), text.size() - 1) + 1;
        text.remove_prefix(size);
        visit(std::string_view(word.data(), word.size() + size), std::optional<size_t>());
        continue;
      }
      const std::string_view name = with_index(word, text);
      text.remove_prefix(name.size() - word.size());
      if (const auto constant = find_constant(name)) visit(name, constant);
    }
  }

  // `text` with its scaled expressions evaluated, and inside one, its constants replaced too.
  std::string resolve(std::string_view text, bool in_expression, int depth) {
    if (depth > max_nesting)
      throw BadExpression{fmt::format(
          "its constants are defined by one another in a circle, or more than {} deep", max_nesting)};
    std::string out;
    size_t done = 0;
    for_each_token(text, [&](std::string_view token, std::optional<size_t> constant) {
      const Range range = range_of(text, token);
      const bool is_variable = range.begin > 0 && text[range.begin - 1] == '$';
      if (constant && (!in_expression || is_variable)) return;
      out += text.substr(done, range.begin - done);
      out += constant ? resolve(constants()[*constant].value, true, depth + 1) : evaluate(token, depth + 1);
      done = range.end;
      if (out.size() > max_expression_size || ++steps_ > max_expression_size) {
        throw BadExpression{fmt::format("it grows beyond {} characters", max_expression_size)};
      }
    });
    return out.append(text.substr(done));
  }

  std::string evaluate(std::string_view scaled, int depth) {
    if (!scaled.ends_with('>')) throw BadExpression{"no > closes it on this line"};
    const std::string_view factor = take_digits(scaled);
    const std::string expression = resolve(scaled.substr(2, scaled.size() - 3), true, depth);
    std::optional<double> value = evaluate_arithmetic(expression, scripts_.numbers());
    if (!value) value = ask_perl(expression);
    const double product = evaluate_arithmetic(factor).value_or(INFINITY) * *value;
    if (product != std::floor(product)) throw BadExpression{fmt::format("{} is no whole number", product)};
    if (!(std::abs(product) < 0x1p53)) throw BadExpression{"it is too large"};
    if (product < 0) {
      throw BadExpression{fmt::format("{} is negative; write the sign before it, as in -4x<1>", product)};
    }
    return std::to_string(static_cast<int64_t>(product));
  }

  // Gives 0 until Perl has answered.
  double ask_perl(std::string_view expression) {
    // Without scripts there are no subs and no variables but the defines, so a stray word is a slip.
    if (!scripts_.any() && expression.find('?') == npos) refuse_unknown_names(expression);
    const auto [answer, is_new] = answers_.try_emplace(without_leading_zeros(expression));
    if (is_new) unanswered_.push_back({answer->first, token_});
    if (!answer->second) return 0;
    const auto value = evaluate_arithmetic(answer->second->empty() ? "0" : *answer->second);
    if (!value) throw BadExpression{fmt::format("its value '{:.40}' is no number", *answer->second)};
    return *value;
  }

  void refuse_unknown_names(std::string_view expression) {
    if (trim(expression).empty()) throw BadExpression{"it is empty"};
    std::string_view rest = expression;
    for (std::string_view word; !(word = take_next_word(rest)).empty();) {
      if (is_digit(word[0]) || trim(rest).starts_with('(')) continue;
      if (word.data() != expression.data() && word.data()[-1] == '$') {
        if (evaluate_arithmetic(fmt::format("${}", word), scripts_.numbers())) continue;
        throw BadExpression{fmt::format("${0} holds no number; define it with -D {0}=VALUE", word)};
      }
      std::vector<std::string_view> names;
      if (workspace_.expansion().diagnostics.size() < max_suggestions) {
        for (const Constant& constant : constants()) names.push_back(constant.name);
      }
      const std::string_view meant = closest_word(word, names);
      throw BadExpression{fmt::format("'{}' is no constant{}", word,
                                      meant.empty() ? "" : fmt::format("; did you mean '{}'?", meant))};
    }
  }

  void note_uses(std::string_view text, Range range, Moved& moved) const {
    for (std::string_view word; !(word = take_next_word(text)).empty();) {
      if (const auto constant = find_constant(with_index(word, text)))
        moved.uses.emplace_back(*constant, range);
    }
  }

  void rewrite_line(std::string_view line, Rewriter& rewriter, Moved& moved) {
    const size_t statement_end = line.find(';');
    for_each_token(line, [&](std::string_view token, std::optional<size_t> constant) {
      token_ = range_of(text_, token);
      steps_ = 0;
      // What follows a `;` may be prose.
      const bool is_code = range_of(line, token).begin < statement_end;
      if (!is_code && !constant) return;
      std::string value = "0";
      try {
        value = constant ? resolve(constants()[*constant].value, false, 0) : evaluate(token, 0);
      } catch (const BadExpression& fault) {
        // A missing include or script may have held the definition.
        if (is_code && workspace_.expansion().complete) {
          workspace_.report(Severity::error, "bad-expression", token_,
                            fmt::format("cannot evaluate {:.80}: {}", token, fault.message));
        }
      }
      rewriter.remove(token_);
      const uint32_t begin = rewriter.size();
      rewriter.substitute(token_, value);
      note_uses(token, {begin, rewriter.size()}, moved);
    });
  }

  Moved rewrite(Rewriter& rewriter) {
    Moved moved;
    auto block = blocks_.begin();
    for (uint32_t at = 0; at < text_.size();) {
      const std::string_view line = text_.substr(at, text_.find('\n', at) - at);
      if (block != blocks_.end() && block->tag.begin < at + line.size()) {
        rewriter.remove({block->whole.begin, block->whole.begin});
        moved.blocks.push_back({rewriter.size(), rewriter.size() + block->whole.size()});
        at = block++->whole.end;
        continue;
      }
      kernel_ = kernels_.at(at);
      if (!constants().empty() || line.find('<') != npos)
        rewrite_line(without_comment(line), rewriter, moved);
      at += line.size() + 1;
    }
    return moved;
  }

  void finish(Rewriter& rewriter, Moved& moved) {
    size_t block = 0;
    for (Constant& constant : constants()) {
      while (!blocks_[block].whole.contains(constant.range.begin)) ++block;
      const uint32_t begin = moved.blocks[block].begin + constant.range.begin - blocks_[block].whole.begin;
      const uint32_t value =
          begin + text_.substr(constant.range.end).find(constant.value) + constant.range.size();
      kernel_ = kernels_.at(constant.range.begin);
      note_uses(constant.value, {value, static_cast<uint32_t>(value + constant.value.size())}, moved);
      constant.range = {begin, begin + constant.range.size()};
    }
    for (const auto& [constant, range] : moved.uses) constants()[constant].uses.push_back(range);
    rewriter.finish();
    for (const Range range : moved.blocks)
      workspace_.blank(workspace_.expansion().mappings.blocks.emplace_back(range));
  }

  Workspace& workspace_;
  Scripts& scripts_;
  std::string_view text_;
  KernelFinder kernels_;
  std::vector<TaggedBlock> blocks_;
  std::vector<std::unordered_map<std::string_view, size_t>> scopes_;  // one for each kernel
  std::bitset<sketch_side * sketch_side> may_be_constant_;
  std::map<std::string, std::optional<std::string>> answers_;  // Perl's, by expression
  std::vector<Scripts::Expression> unanswered_;

  // The token at hand: its kernel, its range, and the work that its value has taken.
  size_t kernel_ = 0;
  Range token_;
  size_t steps_ = 0;
};

}  // namespace

void substitute_constants(Workspace& workspace, Scripts& scripts) { Substituter(workspace, scripts).run(); }

}  // namespace warpsmith
