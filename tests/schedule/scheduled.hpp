// A kernel built from a few lines, with ways to ask what became of each.
#pragma once

#include <doctest/doctest.h>

#include "core/cost/cost.hpp"
#include "core/program/print.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith::test {

inline std::string kernel_text(int sm, std::string_view body) {
  return ".arch sm_" + std::to_string(sm) + "\n.kernel k\n.shared 4096\n" + std::string(body) +
         "\n--:-:-:Y:f EXIT;\n";
}

class Scheduled {
 public:
  // The kernel must have no errors.
  Scheduled(int sm, std::string_view body, const BuildOptions& options = {})
      : built_(build_text(kernel_text(sm, body), options)) {
    INFO(built_.report());
    REQUIRE(built_.codes(Severity::error).empty());
  }

  const Built& built() const { return built_; }
  const std::vector<Instruction>& lines() const { return built_.kernel().instructions; }
  size_t conflicts() const { return cost_of(built_.analysis()).whole.conflicts; }

  // Of the first instruction whose text, with the author's names and no reuse flags, contains `part`.
  size_t place(std::string_view part) const {
    for (size_t index = 0; index < lines().size(); ++index) {
      Instruction plain = lines()[index];
      for (Operand& operand : plain.operands) operand.reuse = false;
      if (to_string(plain, {.register_names = true}).find(part) != std::string::npos) return index;
    }
    FAIL("no instruction has ", std::string(part));
    return 0;
  }
  const Instruction& operator[](std::string_view part) const { return lines()[place(part)]; }
  Control control(std::string_view part) const { return (*this)[part].control; }

  int cycles(std::string_view from, std::string_view to) const {
    int sum = 0;
    for (size_t index = place(from), end = place(to); index < end; ++index)
      sum += lines()[index].control.stall;
    return sum;
  }

  int number(std::string_view name) const {
    const auto& variables = built_.kernel().variables;
    return std::ranges::find(variables, Symbol(name), &Variable::name)->number.value();
  }

 private:
  Built built_;
};

}  // namespace warpsmith::test
