// Gives the register names of a parsed kernel their meaning.
#pragma once

#include <unordered_map>

#include "core/expand/expand.hpp"
#include "core/program/kernel.hpp"

namespace warpsmith {

// The names that the kernel can use.
RegisterScope scope_of(const Kernel& kernel, const Expansion& expansion);

class NameBinder {
 public:
  explicit NameBinder(RegisterScope scope);

  // Whether the two differ only in where they are written.
  bool serves(const RegisterScope& scope) const;
  // Turns each name term that is a mapped name into a register term. One with no number yet gets a stand-in.
  // Other names are left for the encoder to report. The instructions' ranges lie in `text`.
  void bind(std::span<Instruction> code, std::string_view text, Diagnostics& out) const;
  // The same for a whole kernel, which also gets its variables and pools.
  void bind(Kernel& kernel, std::string_view text, Diagnostics& out) const;

 private:
  void add(VectorAlias name);
  void bind_guard(Instruction& instruction, std::string_view text) const;
  void make_register(Term& term, const VectorAlias& name) const;
  void bind_name(Operand& operand, Term& term) const;
  void bind_lookalike(Operand& operand, Term& term, std::string_view text, Diagnostics& out) const;
  void check_slip(std::string_view word, Range range, Diagnostics& out) const;

  RegisterScope scope_;
  std::unordered_map<std::string_view, VectorAlias> names_;
  // Of names that look like registers, with one of them.
  std::unordered_map<std::string_view, std::string_view> stems_;
  bool has_lookalikes_ = false;
};

// After encoding: reports a name that stands for several registers but starts no vector of that size.
void check_vectors(const Kernel& kernel, const Instruction& instruction, Diagnostics& out);

}  // namespace warpsmith
