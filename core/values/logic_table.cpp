#include "core/values/logic_table.hpp"

namespace warpsmith {
namespace {

constexpr std::array<uint8_t, 3> input_tables{0xf0, 0xcc, 0xaa};

struct Formula {
  int cost = 1000;
  char operation = 0;  // none for an input, whose number is `left`
  uint8_t left = 0;
  uint8_t right = 0;
  uint8_t first_input = 0;  // as it is read
  uint8_t last_input = 0;
};
using Formulas = std::array<Formula, 256>;

Formulas shortest_formulas() {
  Formulas best;
  for (uint8_t input = 0; size_t{input} < input_tables.size(); ++input)
    best[input_tables[input]] = {0, 0, input, 0, input, input};
  for (bool improved = true; improved;) {
    improved = false;
    const auto offer = [&](int table, Formula formula) {
      if (formula.cost >= best[table & 0xff].cost) return;
      best[table & 0xff] = formula;
      improved = true;
    };
    for (uint8_t a = 1; a < 255; ++a) {
      const Formula left = best[a];
      offer(~a, {left.cost + 4, '~', a, 0, left.first_input, left.last_input});
      for (uint8_t b = 1; b < 255; ++b) {
        const Formula right = best[b];
        // Of equally short ones, that with its inputs in order wins.
        const int cost = left.cost + right.cost + 8 + (left.last_input > right.first_input ? 1 : 0);
        offer(a & b, {cost, '&', a, b, left.first_input, right.last_input});
        offer(a | b, {cost, '|', a, b, left.first_input, right.last_input});
        offer(a ^ b, {cost, '^', a, b, left.first_input, right.last_input});
      }
    }
  }
  return best;
}

std::string spell(const Formulas& formulas, uint8_t table, char outer,
                  const std::array<std::string, 3>& inputs) {
  const Formula& formula = formulas[table];
  if (formula.operation == 0) return inputs[formula.left];
  const std::string left = spell(formulas, formula.left, formula.operation, inputs);
  if (formula.operation == '~') return '~' + left;
  const std::string both =
      left + ' ' + formula.operation + ' ' + spell(formulas, formula.right, formula.operation, inputs);
  return outer == 0 || outer == formula.operation ? both : '(' + both + ')';
}

}  // namespace

std::string logic_formula(uint8_t table, const std::array<std::string, 3>& inputs) {
  if (table == 0) return "0";
  if (table == 0xff) return "~0";
  static const Formulas formulas = shortest_formulas();
  return spell(formulas, table, 0, inputs);
}

}  // namespace warpsmith
