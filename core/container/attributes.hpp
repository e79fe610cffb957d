// The records of `.nv.info` sections, and what each kind holds. The names are cuobjdump's, in lower case and
// without "EIATTR_".
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/isa/arch.hpp"

namespace warpsmith {

constexpr uint32_t attribute_section_type = 0x70000000;

// The kinds that the code refers to.
enum AttributeId : uint8_t {
  ctaidz_used = 0x04,
  max_threads = 0x05,
  param_cbank = 0x0a,
  externs = 0x0f,
  reqntid = 0x10,
  frame_size = 0x11,
  min_stack_size = 0x12,
  kparam_info = 0x17,
  cbank_param_size = 0x19,
  maxreg_count = 0x1b,
  exit_instr_offsets = 0x1c,
  s2rctaid_instr_offsets = 0x1d,
  coop_group_instr_offsets = 0x28,
  coop_group_mask_regids = 0x29,
  atom16_emul_instr_reg_map = 0x2e,
  regcount = 0x2f,
  indirect_branch_targets = 0x34,
  mbarrier_instr_offsets = 0x39,
  cta_per_cluster = 0x3d,
  explicit_cluster = 0x3e,
  max_cluster_rank = 0x3f,
  instr_reg_map = 0x40,
  kparam_info_v2 = 0x45,
  syscall_offsets = 0x46,
  num_barriers = 0x4c,
  reg_reconfig = 0x54,
  instruction_annotations = 0x55,
};

enum class AttributeFormat : uint8_t { flag = 1, byte = 2, half = 3, words = 4 };

struct Attribute {
  uint8_t id = 0;
  AttributeFormat format = AttributeFormat::flag;
  std::vector<uint32_t> words;  // one for a byte or a half; none for a flag
  // Outside the ELF, the names of the symbols whose numbers belong in `words`, which has zeros for them.
  std::vector<std::string> symbols;

  friend bool operator==(const Attribute&, const Attribute&) = default;
};

enum class AttributeRole : uint8_t {
  value,     // holds no code address and no symbol
  symbols,   // every word is a symbol
  bindings,  // pairs of a symbol and a value
  function,  // in the cubin's own `.nv.info`, after the symbol of the function that it describes
  offsets,   // records that each hold the offset of an instruction
  derived,   // follows from the parameters or the code
  unknown,
};

struct AttributeKind {
  uint8_t id = 0;
  std::string_view name;
  AttributeFormat format = AttributeFormat::words;
  AttributeRole role = AttributeRole::value;
  std::string_view annotation;  // of `offsets`: what marks the instruction in a source
  uint8_t record_words = 1;
  uint8_t offset_word = 0;

  bool is_symbol(size_t word) const {
    return role == AttributeRole::symbols || (role == AttributeRole::bindings && word % 2 == 0);
  }
};

std::span<const AttributeKind> attribute_kinds();
// One with no name and the role `unknown` if it is not in the table.
const AttributeKind& attribute_kind(uint8_t id);
// The name, or the number in hex.
std::string attribute_name(uint8_t id);

std::vector<Attribute> read_attributes(std::string_view section);
// A list that is too long for one record becomes several.
std::string attribute_bytes(std::span<const Attribute> attributes);
const Attribute* find_attribute(std::span<const Attribute> attributes, uint8_t id);
// Its word number `index`, or 0 if there is no such attribute or word.
uint32_t attribute_word(std::span<const Attribute> attributes, uint8_t id, size_t index = 0);
// With the format that the table gives it.
Attribute make_attribute(uint8_t id, std::vector<uint32_t> words = {});

// What ptxas gives every kernel, or every device function, of the architecture.
std::vector<Attribute> default_attributes(Arch arch, bool entry);
// The same for the section `.nv.compat`, which has records of the same shape.
std::vector<Attribute> default_compatibility();

}  // namespace warpsmith
