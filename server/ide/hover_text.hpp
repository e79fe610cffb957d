// The texts of hovers, as Markdown. Each is empty where there is nothing to say.
#pragma once

#include "server/ide/cursor.hpp"

namespace warpsmith::ide {

std::string control_text(const Cursor& cursor, const FileContext& context);
// On a mnemonic or a modifier.
std::string opcode_hover_text(const Cursor& cursor);
std::string operand_text(const Cursor& cursor);
// What the register of that access holds, as a paragraph to append.
std::string value_text(const Cursor& cursor, const Access& access);
// What the instruction takes in the operand under the cursor, with the values of its fields. Whole
// paragraphs.
std::string meaning_text(const Cursor& cursor);
// What a later instruction makes of the register that this access writes, as a paragraph to append.
std::string later_meaning_text(const Cursor& cursor, const Access& access);
// Of a memory instruction: its address, and how its lanes fall on banks or sectors. Whole paragraphs.
std::string lanes_text(const Cursor& cursor);
// Of a number in the instruction's operand, read as the instruction reads it.
std::string number_text(const Instruction& instruction, size_t operand, const Term& term);

// What the driver puts in constant bank 0 before the parameters, apart from the launch's sizes.
struct DriverConstant {
  uint32_t offset = 0;
  uint32_t bytes = 0;
  std::string_view name;
  std::string_view use;  // a sentence, or empty
};
std::vector<DriverConstant> driver_constants(Arch arch);

// "line 12 (`LDG.E R0, [R2]`) and line 3 of tail.sass (…)", for the first few.
std::string cite(const Cursor& cursor, const std::vector<uint32_t>& indexes);

}  // namespace warpsmith::ide
