#include "core/cubin/insert.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/cubin/carried_records.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/cubin/marks.hpp"
#include "core/cubin/stable_name.hpp"
#include "core/cubin/write.hpp"
#include "core/program/linkage.hpp"
#include "core/program/parameters.hpp"

namespace warpsmith {
namespace {

std::string_view lack_code(Goal goal) {
  return goal == Goal::assemble ? "incomplete-source" : "cubin-mismatch";
}
std::string_view lack_text(Goal goal) {
  return goal == Goal::assemble ? "the source lacks it" : "the cubin lacks it";
}

class Replacement {
 public:
  Replacement(const CubinIndex& index, size_t at, const Kernel& kernel, KernelSource source, Diagnostics& out)
      : index_(index),
        info_(index.kernels[at]),
        kernel_(kernel),
        old_(read_record(index, at, true)),
        source_(std::move(source)),
        facts_(code_facts(kernel)),
        out_(out) {
    record_.code = code_bytes(kernel, source_.pad);
  }

  const KernelRecord& old() const { return old_; }
  const KernelRecord& record() const { return record_; }

  void check_movement() {
    const std::string& obstacle = old_.obstacle.empty() ? record_.obstacle : old_.obstacle;
    if (!obstacle.empty() && code_moves(kernel_.arch, info_.code, record_.code)) {
      kernel_error(
          kernel_, "cannot-move",
          fmt::format("this edit moves the code of '{}', which cannot move: {}", info_.name, obstacle), out_);
    } else if (source_.bare) {
      carry_records(kernel_, info_.code, old_, record_, out_);
    }
  }

  void derive() {
    const auto mentioned = [&](uint8_t id) {
      return find_attribute(record_.attributes, id) != nullptr ||
             std::ranges::count(record_.removed, id) != 0;
    };
    for (const uint8_t id : {exit_instr_offsets, s2rctaid_instr_offsets}) {
      if (mentioned(id) || !marks_of(record_.marks, id).empty()) continue;
      const auto derived = marks_of(facts_.marks, id);
      record_.marks.insert(std::ranges::lower_bound(record_.marks, id, {}, &Mark::id), derived.begin(),
                           derived.end());
    }
    for (const Attribute& attribute : facts_.attributes) {
      if (!mentioned(attribute.id)) record_.attributes.push_back(attribute);
    }
    std::ranges::stable_sort(record_.attributes, {}, &Attribute::id);
    record_.barriers = barrier_count();
    record_.registers = register_count();
  }

  void check_references(Goal goal) {
    check_symbols(index_, record_.pointers, kernel_.name_range, goal, out_);
    for (const DataBlock& block : record_.data)
      check_symbols(index_, block.pointers, block.range, goal, out_);
    for (const Attribute& attribute : record_.attributes) {
      for (const std::string& name : attribute.symbols)
        check_symbols(index_, {{.symbol = name}}, kernel_.name_range, goal, out_);
    }
    if (record_.code == info_.code || index_.elf.header.type != ET_EXEC || !info_.entry) return;
    std::set<int64_t> seen;
    for (const Instruction& instruction : kernel_.instructions) {
      for (const Operand& operand : instruction.operands) {
        const int64_t bank = operand.terms[0].value;
        if (bank < 2 || bank > 4 || operand.space != "c" || !seen.insert(bank).second || has_bank(bank))
          continue;
        out_.error(lack_code(goal), instruction.place(operand.range),
                   fmt::format("constant bank {} is read, but {}; declare it with '.data constant{}'", bank,
                               lack_text(goal), bank))
            .kernel = kernel_.name;
      }
    }
  }

 private:
  bool has_bank(int64_t bank) const {
    const std::string name = "constant" + std::to_string(bank);
    return find_block(record_.data, name) != nullptr || find_block(old_.data, name) != nullptr ||
           std::ranges::any_of(index_.module_data,
                               [&](size_t at) { return index_.elf.sections[at].name.substr(4) == name; });
  }

  int barrier_count() const {
    // Other assemblers record fewer than the code uses. That stays while the code does.
    if (record_.code == info_.code &&
        (record_.barriers == old_.barriers || (source_.bare && record_.barriers == 0)))
      return old_.barriers;
    return std::max(facts_.barriers,
                    facts_.barrier_in_register && record_.barriers == 0 ? all_barriers : record_.barriers);
  }

  int register_count() {
    if (kernel_.registers) return *kernel_.registers;
    if (facts_.sets_register_limit) {
      // The count is what the launch allocates, which the code does not show.
      if (record_.registers == 0 && find_attribute(old_.attributes, reg_reconfig) == nullptr) {
        kernel_error(kernel_, "incomplete-source",
                     "a kernel with USETMAXREG needs '.registers N': the registers of each thread at launch",
                     out_);
      }
      return record_.registers != 0 ? record_.registers : old_.registers;
    }
    // A callee has its registers out of the same count. ptxas leaves a function such as vprintf 24.
    const int callees = facts_.calls_out && record_.registers == 0 && source_.bare
                            ? std::max(old_.registers, kernel_.arch.inline_control() ? 24 : 0)
                            : 0;
    const int unchanged =
        source_.bare && record_.code == info_.code && record_.registers == 0 ? old_.registers : 0;
    return std::max({facts_.registers, record_.registers, callees, unchanged});
  }

  const CubinIndex& index_;
  const KernelInfo& info_;
  const Kernel& kernel_;
  KernelRecord old_;
  KernelSource source_;
  KernelRecord& record_ = source_.record;
  CodeFacts facts_;
  Diagnostics& out_;
};

void check_parameters(const KernelInfo& info, const Kernel& kernel, Diagnostics& out) {
  if (!kernel.parameters || kernel.parameters->empty()) return;
  const std::vector<Parameter>& own = *kernel.parameters;
  const auto [here, there] = std::ranges::mismatch(
      own, info.parameters,
      [](const Parameter& a, const Parameter& b) { return a.size == b.size && a.offset == b.offset; });
  if (here != own.end() && there != info.parameters.end()) {
    out.error("cubin-mismatch", {here->range},
              fmt::format(
                  "parameter '{}' has {} bytes at offset {}, but in the cubin it has {} bytes at offset {}",
                  here->name, here->size, here->offset, there->size, there->offset))
        .kernel = kernel.name;
  } else if (own.size() != info.parameters.size()) {
    kernel_error(kernel, "cubin-mismatch",
                 fmt::format("the source declares {} parameter{}, but '{}' in the cubin has {}", own.size(),
                             own.size() == 1 ? "" : "s", info.name, info.parameters.size()),
                 out);
  } else if (parameter_base(kernel) != info.parameter_base) {
    kernel_error(
        kernel, "cubin-mismatch",
        fmt::format(
            "the parameters of '{}' start at {:#x} in the cubin, not at {:#x}; add '.param_base {:#x}'",
            info.name, info.parameter_base, parameter_base(kernel), info.parameter_base),
        out);
  }
}

// Constants with equal content can change places. The code finds other variables through relocations.
bool same_objects(const DataBlock& block, const DataBlock& other) {
  if (!block.name.starts_with("constant")) return true;
  std::set<std::pair<std::string, uint64_t>> places;
  for (const NamedSymbol& object : other.objects) places.emplace(stable_name(object.name), object.value);
  return std::ranges::all_of(block.objects, [&](const NamedSymbol& object) {
    return object.name.starts_with('@') || places.contains({stable_name(object.name), object.value});
  });
}

// The code has the offsets of this data built in, and the cubin's other kernels depend on it too.
void check_shared_data(const CubinIndex& index, const ModuleRecord& module, Diagnostics& out) {
  if (module.data.empty()) return;
  const ModuleRecord theirs = read_module(index);
  for (const DataBlock& block : module.data) {
    const DataBlock* other = find_block(theirs.data, block.name);
    if (other != nullptr && (block.omitted ? block.size == other->size
                                           : block.same_content(*other) && same_objects(block, *other)))
      continue;
    out.error("cubin-mismatch", {block.range},
              fmt::format("'{}' {} the cubin, and insert does not change what its kernels share; if the "
                          "cubin was compiled again, extract it again, and otherwise use 'assemble'",
                          block.name, other == nullptr ? "is not in" : "differs from that of"));
  }
}

}  // namespace

Diagnostic& kernel_error(const Kernel& kernel, std::string_view code, std::string message, Diagnostics& out) {
  Diagnostic& diagnostic = out.error(code, {kernel.name_range}, std::move(message));
  diagnostic.kernel = kernel.name;
  return diagnostic;
}

void check_symbols(const CubinIndex& index, const std::vector<Pointer>& pointers, Range range, Goal goal,
                   Diagnostics& out) {
  std::set<std::string_view> seen;
  for (const Pointer& pointer : pointers) {
    const bool by_number = goal == Goal::assemble && pointer.symbol.starts_with('@');
    if ((index.find_symbol(pointer.symbol) && !by_number) || !seen.insert(pointer.symbol).second) continue;
    out.error(lack_code(goal), {range},
              fmt::format("symbol '{}' is needed, but {}", pointer.symbol, lack_text(goal)));
  }
}

void replace_kernel(const CubinIndex& index, size_t at, const Kernel& kernel, KernelSource source, Goal goal,
                    CubinWriter& writer, Diagnostics& out) {
  Diagnostics found;
  const KernelOrigin origin = source.origin;
  Replacement replacement(index, at, kernel, std::move(source), found);
  if (goal == Goal::insert) {
    check_origin(index, at, origin, replacement.old(), replacement.record(), found);
    if (!found.has_errors()) replacement.check_movement();
    if (origin.launch && changes_launch(replacement.old(), replacement.record()))
      writer.stamp(launch_stamp(index.kernels[at].name));
  }
  replacement.derive();
  replacement.check_references(goal);
  if (!found.has_errors()) writer.store(at, replacement.old(), replacement.record());
  for (Diagnostic& item : found.items) item.kernel = kernel.name;
  std::ranges::move(found.items, std::back_inserter(out.items));
}

std::string insert_kernels(const Cubin& target, const Program& program, Diagnostics& out) {
  const CubinIndex& index = target.index();
  check_shared_data(index, read_program_directives(program.directives, out), out);
  CubinWriter writer(index);
  std::vector<bool> replaced(index.kernels.size());
  for (const Kernel& kernel : program.kernels) {
    const auto at = target.find_kernel(kernel.name);
    if (kernel.arch.sm != index.arch.sm) {
      kernel_error(
          kernel, "cubin-mismatch",
          fmt::format("the source is for {}, but the cubin is for {}", kernel.arch.name(), index.arch.name()),
          out);
    } else if (!at) {
      kernel_error(kernel, "cubin-mismatch", fmt::format("the cubin has no kernel '{}'", kernel.name), out);
    } else if (replaced[*at]) {
      kernel_error(kernel, "duplicate-kernel", fmt::format("the source has two kernels '{}'", kernel.name),
                   out);
    } else if (is_function(kernel) && index.kernels[*at].entry) {
      kernel_error(kernel, "cubin-mismatch",
                   fmt::format("'{}' is a kernel in the cubin, not a device function", kernel.name), out);
    } else {
      replaced[*at] = true;
      check_parameters(index.kernels[*at], kernel, out);
      Diagnostics faults;
      KernelSource source = read_kernel_directives(kernel, faults);
      if (!faults.has_errors())
        replace_kernel(index, *at, kernel, std::move(source), Goal::insert, writer, out);
      std::ranges::move(faults.items, std::back_inserter(out.items));
    }
  }
  return out.has_errors() ? std::string() : writer.finish();
}

}  // namespace warpsmith
