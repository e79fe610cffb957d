#include "core/schedule/value_names.hpp"

#include <fmt/format.h>

#include <cctype>
#include <utility>

#include "core/analysis/flow.hpp"
#include "core/machine/timing.hpp"
#include "core/program/parameters.hpp"
#include "core/values/operation.hpp"

namespace warpsmith {
namespace {

constexpr int least_family = 4;

// "a" to "z", then "aa".
std::string letters(int number) {
  const char last = static_cast<char>('a' + number % 26);
  return number < 26 ? std::string(1, last) : letters(number / 26 - 1) + last;
}

std::string as_name(std::string_view word) {
  std::string name;
  for (const unsigned char letter : word)
    name += std::isalnum(letter) != 0 ? static_cast<char>(std::tolower(letter)) : '_';
  return name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ? "value" : name;
}

// Empty where the mnemonic says more.
std::string_view noun_for(Op op) {
  switch (op) {
    case Op::move:
    case Op::to_uniform:
      return "copy";
    case Op::add:
    case Op::merged_add:
    case Op::scaled_add:
    case Op::float_add:
    case Op::float_multiply_add:
      return "sum";
    case Op::multiply_add:
    case Op::half_multiply_add:
    case Op::float_multiply:
      return "product";
    case Op::logic:
    case Op::extract:
    case Op::insert:
      return "bits";
    case Op::shift:
      return "shifted";
    case Op::permute:
      return "bytes";
    case Op::select:
    case Op::compare_select:
      return "choice";
    case Op::extreme:
    case Op::float_extreme:
      return "extreme";
    case Op::shuffle:
      return "shuffled";
    case Op::to_float:
      return "real";
    case Op::to_integer:
      return "integer";
    default:
      return {};
  }
}

bool computes_address(Op op) {
  return op == Op::move || op == Op::to_uniform || op == Op::add || op == Op::multiply_add ||
         op == Op::half_multiply_add || op == Op::scaled_add || op == Op::load_constant;
}

// What is known of one web.
struct Meaning {
  std::string wish;                           // from its first write
  bool exact = false;                         // it is a copy of what `wish` names
  bool is_index = false;                      // that is a special register, or the thread's index in the grid
  int pointer = -1;                           // the parameter that it is an offset from
  MemorySpace addresses = MemorySpace::none;  // what it is used to reach
  int sums_in = -1;                           // the outermost loop in which it accumulates
  bool counts = false;                        // a loop adds a number to it
};

class Meanings {
 public:
  Meanings(const KernelAnalysis& analysis, const std::vector<Web>& webs)
      : analysis_(analysis), web_of_(analysis.accesses().all().size(), -1), meanings_(webs.size()) {
    for (int web = 0; web < std::ssize(webs); ++web) {
      for (const auto& [index, mentioned] : webs[web].mentions) {
        for (const Access& access : analysis.accesses()[index]) {
          if (access.operand == mentioned.operand && access.first == mentioned.first &&
              access.write == mentioned.write)
            web_of_[&access - analysis.accesses().all().data()] = web;
        }
      }
    }
    const std::vector<Operation>& operations = operations_of(analysis);
    for (uint32_t index = 0; index < operations.size(); ++index) learn(index, operations[index]);
  }

  const Meaning& operator[](size_t web) const { return meanings_[web]; }

  std::string wish(size_t web) const {
    const Meaning& own = meanings_[web];
    if (own.sums_in >= 0) return "acc";
    if (own.is_index && !own.counts) return own.wish;
    if (own.addresses == MemorySpace::shared) return "shared_at";
    if (own.addresses == MemorySpace::local) return "local_at";
    if (own.addresses != MemorySpace::none)
      return own.pointer < 0 ? "ptr" : parameter_stem(own.pointer) + "_ptr";
    if (own.counts) return "counter";
    return own.wish.empty() ? "value" : own.wish;
  }

 private:
  Meaning* meaning_of(const Access& access) {
    const int web = web_of_[&access - analysis_.accesses().all().data()];
    return web < 0 ? nullptr : &meanings_[web];
  }
  Meaning* meaning_of(uint32_t index, const Input& input) {
    if (input.kind != Input::Kind::reg) return nullptr;
    for (const Access& access : analysis_.accesses()[index]) {
      if (!access.write && location_of(access.first) == input.value) return meaning_of(access);
    }
    return nullptr;
  }

  int parameter_of(const Input& input) const {
    const Kernel& kernel = analysis_.kernel();
    if (input.kind != Input::Kind::constant || input.bank != 0 || !kernel.parameters) return -1;
    const uint64_t offset = input.value - parameter_base(kernel);
    const auto found = std::ranges::find_if(
        *kernel.parameters, [&](const Parameter& own) { return offset - own.offset < own.size; });
    return found == kernel.parameters->end() ? -1 : static_cast<int>(found - kernel.parameters->begin());
  }
  std::string parameter_stem(int parameter) const {
    const std::string& name = (*analysis_.kernel().parameters)[parameter].name;
    return name == fmt::format("param_{}", parameter) ? letters(parameter) : as_name(name);
  }

  // Empty unless the input has a name that a copy of it can take over.
  std::string name_of(uint32_t index, const Input& input) {
    if (input.kind == Input::Kind::special) {
      const std::string_view name = input.name.view();
      return as_name(name.starts_with("SR_") ? name.substr(3) : name);
    }
    if (input.kind == Input::Kind::number) return input.value == 0 ? "zero" : "number";
    if (const int parameter = parameter_of(input); parameter >= 0) return parameter_stem(parameter) + "_arg";
    if (input.kind == Input::Kind::constant) {
      for (uint32_t size = 0; size < 6 && input.bank == 0; ++size) {
        if (input.value == launch_size_offset(analysis_.kernel().arch, size))
          return fmt::format("{}_{}", size < 3 ? "ntid" : "nctaid", "xyz"[size % 3]);
      }
      return "constant";
    }
    const Meaning* source = meaning_of(index, input);
    return source != nullptr && source->exact ? source->wish : "";
  }

  // The axis of `ctaid * ntid + tid`, or 0.
  char index_axis(uint32_t index, const Operation& operation) {
    if (operation.op != Op::multiply_add || operation.sources.size() != 3) return 0;
    const std::string added = name_of(index, operation.sources[2]);
    if (!added.starts_with("tid_")) return 0;
    const std::string block = "cta" + added.substr(1);
    return name_of(index, operation.sources[0]) == block || name_of(index, operation.sources[1]) == block
               ? added.back()
               : '\0';
  }

  std::string loaded_name(uint32_t index, const Operation& operation) {
    const Address& address = operation.memory->addresses.back();
    if (address.space == MemorySpace::shared) return "shared_val";
    if (address.space == MemorySpace::local) return "local_val";
    const Meaning* base = meaning_of(index, address.base);
    return base != nullptr && base->pointer >= 0 ? parameter_stem(base->pointer) + "_val" : "loaded";
  }

  std::string predicate_name(uint32_t index, const Operation& operation) const {
    const Instruction& instruction = analysis_[index];
    if ((operation.op == Op::compare || operation.op == Op::float_compare) && !instruction.modifiers.empty())
      return "is_" + as_name(instruction.modifiers[0].view());
    return computes_address(operation.op) ? "carry" : "flag";
  }

  void describe(uint32_t index, const Operation& operation, Meaning& result) {
    const Instruction& instruction = analysis_[index];
    if (operation.op == Op::move && !operation.sources.empty())
      result.wish = name_of(index, operation.sources[0]);
    if (const char axis = index_axis(index, operation)) result.wish = fmt::format("index_{}", axis);
    result.exact = !result.wish.empty();
    result.is_index =
        result.exact && (operation.op != Op::move || operation.sources[0].kind == Input::Kind::special);
    if (result.exact) return;
    if (operation.memory && !operation.memory->addresses.empty()) {
      result.wish = loaded_name(index, operation);
    } else if (instruction.mnemonic == "MUFU" && !instruction.modifiers.empty()) {
      result.wish = as_name(instruction.modifiers[0].view());
    } else {
      const std::string_view noun = noun_for(operation.op);
      result.wish = as_name(noun.empty() ? instruction.mnemonic.view() : noun);
    }
  }

  int pointer_of(uint32_t index, const Operation& operation) {
    // The base is the addend, which comes last.
    for (size_t at = computes_address(operation.op) ? operation.sources.size() : 0; at-- > 0;) {
      const int parameter = parameter_of(operation.sources[at]);
      if (parameter >= 0 && (*analysis_.kernel().parameters)[parameter].size >= 8) return parameter;
      const Meaning* source = meaning_of(index, operation.sources[at]);
      if (source != nullptr && source->pointer >= 0) return source->pointer;
    }
    return -1;
  }

  void note_update(uint32_t index, const Operation& operation, Meaning& result) {
    const FlowGraph& flow = analysis_.flow();
    int loop = flow.blocks[flow.block_of[index]].loop;
    const auto is_own = [&](const Access& access) { return !access.write && meaning_of(access) == &result; };
    if (loop < 0 || std::ranges::none_of(analysis_.accesses()[index], is_own)) return;
    while (flow.loops[loop].parent >= 0) loop = flow.loops[loop].parent;
    const Instruction& instruction = analysis_[index];
    if (is_running_sum(analysis_.kernel().arch, instruction) ||
        traits(analysis_.kernel().arch, instruction).pipe == Pipe::tensor)
      result.sums_in = loop;
    result.counts |=
        operation.op == Op::add && std::ranges::any_of(operation.sources, [](const Input& input) {
          return input.kind == Input::Kind::number && !input.is_zero();
        });
  }

  void learn(uint32_t index, const Operation& operation) {
    if (operation.memory) {
      for (const Address& address : operation.memory->addresses) {
        if (Meaning* base = meaning_of(index, address.base)) base->addresses = address.space;
      }
    }
    for (const Access& access : analysis_.accesses()[index]) {
      Meaning* result = access.write ? meaning_of(access) : nullptr;
      if (result == nullptr) continue;
      if (access.first.file >= RegisterFile::predicate) {
        if (result->wish.empty()) result->wish = predicate_name(index, operation);
        continue;
      }
      if (result->pointer < 0) result->pointer = pointer_of(index, operation);
      note_update(index, operation, *result);
      // A value that is written again is named for what it becomes, not for the number that it starts with.
      if (result->wish.empty() || result->wish == "zero" || result->wish == "number") {
        result->wish.clear();
        describe(index, operation, *result);
      }
    }
  }

  const KernelAnalysis& analysis_;
  std::vector<int> web_of_;  // by access
  std::vector<Meaning> meanings_;
};

}  // namespace

NameSupply::NameSupply(const Kernel& kernel, std::set<std::string> taken) : taken_(std::move(taken)) {
  for (const Variable& variable : kernel.variables) taken_.emplace(variable.name.view());
  for (const Label& label : kernel.labels) taken_.emplace(label.name.view());
  for (const std::string& name : constant_names(kernel)) taken_.insert(name);
  for (const Instruction& instruction : kernel.instructions) {
    for (const Operand& operand : instruction.operands) {
      for (const Term& term : operand.terms) {
        if (!term.name.empty()) taken_.emplace(term.name.view());
      }
    }
  }
}

bool NameSupply::is_free(const std::string& name, int size) const {
  const auto is_taken = [&](const std::string& word) {
    return taken_.contains(word) || parse_register(word);
  };
  for (int member = 0; size > 1 && member < size; ++member) {
    if (is_taken(name + std::to_string(member))) return false;
  }
  return !is_taken(name);
}

std::string NameSupply::fresh(const std::string& wish, int size) {
  // The numbers of a vector's members must stand out from its stem.
  const bool lettered = size > 1;
  int& tries = tries_[{wish, lettered}];
  if (tries == 0 && lettered && std::isdigit(static_cast<unsigned char>(wish.back())) != 0) tries = 1;
  std::string name;
  do {
    name = tries == 0 ? wish : wish + '_' + (lettered ? letters(tries) : std::to_string(tries + 1));
    ++tries;
  } while (!is_free(name, size));
  taken_.insert(name);
  for (int member = 0; lettered && member < size; ++member) taken_.insert(name + std::to_string(member));
  return name;
}

std::string WebName::member(int offset) const {
  return in_family || web->size > 1 ? stem + std::to_string(in_family.value_or(0) + offset) : stem;
}

std::string WebName::word(const Access& access) const {
  const int offset = access.first.number - web->first.number;
  return access.count > 1 && offset == 0 && !in_family && web->first.number % 2 == 0 ? stem : member(offset);
}

std::vector<WebName> name_webs(const KernelAnalysis& analysis, const std::vector<Web>& webs,
                               const std::vector<bool>& chosen, NameSupply& supply) {
  const Meanings meanings(analysis, webs);
  std::map<int, std::vector<const Web*>> families;  // by loop
  for (size_t web = 0; web < webs.size(); ++web) {
    if (chosen[web] && meanings[web].sums_in >= 0 && webs[web].first.file == RegisterFile::general)
      families[meanings[web].sums_in].push_back(&webs[web]);
  }
  std::vector<bool> done(webs.size());
  std::vector<WebName> names;
  for (size_t web = 0; web < webs.size(); ++web) {
    if (!chosen[web] || done[web]) continue;
    std::vector<const Web*> family;
    if (webs[web].first.file == RegisterFile::general)
      family = std::exchange(families[meanings[web].sums_in], {});
    int size = 0;
    for (const Web* own : family) size += own->size;
    if (family.size() < 2 || size < least_family) {
      names.push_back({&webs[web], supply.fresh(meanings.wish(web), webs[web].size)});
      continue;
    }
    std::ranges::stable_sort(family, {}, [](const Web* own) { return own->first.number; });
    const std::string stem = supply.fresh(meanings.wish(web), size);
    for (int next = 0; const Web* own : family) {
      names.push_back({own, stem, next});
      next += own->size;
      done[own - webs.data()] = true;
    }
  }
  return names;
}

}  // namespace warpsmith
