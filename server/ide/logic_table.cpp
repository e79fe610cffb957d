#include "server/ide/logic_table.hpp"

namespace warpsmith::ide {
namespace {

constexpr std::array<uint8_t, 3> input_tables{0xf0, 0xcc, 0xaa};

struct Formula {
  int cost = 1000;
  char operation = 0;  // none for an input, whose number is `left`
  uint8_t left = 0;
  uint8_t right = 0;
};
using Formulas = std::array<Formula, 256>;

Formulas shortest_formulas() {
  Formulas best;
  for (size_t input = 0; input < input_tables.size(); ++input)
    best[input_tables[input]] = {0, 0, static_cast<uint8_t>(input)};
  for (bool improved = true; improved;) {
    improved = false;
    const auto offer = [&](int table, Formula formula) {
      if (formula.cost >= best[table & 0xff].cost) return;
      best[table & 0xff] = formula;
      improved = true;
    };
    // Downwards, so that the inputs come out in their order.
    for (uint8_t a = 254; a > 0; --a) {
      offer(~a, {best[a].cost + 1, '~', a});
      for (uint8_t b = a - 1; b > 0; --b) {
        const int cost = best[a].cost + best[b].cost + 2;
        offer(a & b, {cost, '&', a, b});
        offer(a | b, {cost, '|', a, b});
        offer(a ^ b, {cost, '^', a, b});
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

}  // namespace warpsmith::ide
