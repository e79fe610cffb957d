// Reads forms from the text of an instruction table. docs/tables.md describes the format.
#pragma once

#include <array>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "core/isa/arch.hpp"
#include "core/isa/form.hpp"

namespace warpsmith {

// The table's names for Site::Part and for the ValueTypes after `reg`, in the order of the enums.
constexpr std::array<std::string_view, 8> site_keys = {"sign", "abs", "reuse", "suffix",
                                                       "tail", "is",  "role",  "mod"};
constexpr std::array<std::string_view, 7> type_keys = {"", "int", "rel", "f16", "f32", "f64", "name"};

// The number that encodes RZ, URZ, PT or UPT.
uint8_t constant_number(Arch arch, RegisterFile file);
inline uint8_t guard_position(Arch arch) { return arch.inline_control() ? 12 : 16; }

struct FixedBits {
  Word bits = 0;
  Word mask = 0;
};

// The texts that it is given must outlive it. The tables are our own, so a malformed one is a bug.
// Once all is defined, threads may share one.
class FormReader {
 public:
  explicit FormReader(Arch arch) : arch_(arch) {}

  // Takes a `$name entries` line.
  void define(std::string_view line);
  // Whether a form's line is for this architecture.
  bool applies(std::string_view line) const;
  // Takes the start of a form's line, which is far quicker than reading all of it.
  static FixedBits read_fixed(std::string_view& line);
  // Nothing if the line is for other architectures.
  std::optional<Form> read(Symbol mnemonic, std::string_view line);

 private:
  Choice read_choice(Site site, std::string_view text);
  void read_item(Form& form, std::string_view item);

  Arch arch_;
  std::unordered_map<std::string_view, std::string_view> definitions_;
  std::mutex mutex_;  // for the next
  std::unordered_map<std::string_view, std::shared_ptr<const Alternatives>> alternatives_;
};

}  // namespace warpsmith
