// REGISTER_MAPPING
#include "core/expand/mappings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "core/base/strings.hpp"
#include "core/expand/scan.hpp"
#include "core/expand/steps.hpp"

namespace warpsmith {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr unsigned highest_register = 254;
constexpr unsigned highest_predicate = 6;

struct BadMapping {
  std::string_view where;
  std::string message;
};

struct NumberRange {
  unsigned first = 0;
  unsigned last = 0;
  size_t width = 0;  // that leading zeros ask for
};

NumberRange read_range(std::string_view text, unsigned highest) {
  const auto read = [&](std::string_view digits) {
    unsigned number = 0;
    const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), number);
    if (fault != std::errc() || end != digits.end()) {
      throw BadMapping{text, fmt::format("'{}' is no number and no range such as 8-15", text)};
    }
    if (number > highest) throw BadMapping{text, fmt::format("numbers here end at {}", highest)};
    return number;
  };
  const size_t dash = text.find('-');
  const std::string_view first = trim(text.substr(0, dash));
  const NumberRange range{read(first), read(dash == npos ? first : trim(text.substr(dash + 1))),
                          first.starts_with('0') ? first.size() : 0};
  if (range.last < range.first) throw BadMapping{text, fmt::format("the range {} does not ascend", text)};
  return range;
}

// Trimmed. A separator may follow the last.
std::vector<std::string_view> items_of(std::string_view list, char separator) {
  std::vector<std::string_view> items = split(list, separator);
  while (!items.empty() && trim(items.back()).empty()) items.pop_back();
  for (std::string_view& item : items) item = trim(item).empty() ? list : trim(item);
  return items;
}

// One item on the right of a line: `tid`, `slot[2]`, `v<0-3>`, `at_<x|y>`.
struct NameGroup {
  std::string_view text;
  std::vector<std::string> names;
  std::string stem;  // empty without `<…>`
  std::optional<uint8_t> bank;
};

NameGroup read_group(std::string_view text) {
  const auto malformed = [&] {
    return BadMapping{text,
                      fmt::format("'{}' is no name; names read like tid, v<0-3>, w<0|2>b or slot[2]", text)};
  };
  NameGroup group{text};
  std::string_view rest = text;
  const std::string_view prefix = take_word(rest);
  if (prefix.empty()) throw malformed();
  if (rest.starts_with('<')) {
    if (rest.find('>') == npos) throw malformed();
    const std::string_view members = take_until(rest, '>').substr(1);
    const std::string_view suffix = take_word(rest);
    group.stem = fmt::format("{}{}", prefix, suffix);
    const auto add = [&](std::string_view member) {
      if (group.names.size() == max_register_names) throw BadMapping{text, "this makes too many names"};
      group.names.push_back(fmt::format("{}{}{}", prefix, member, suffix));
    };
    for (const std::string_view item : items_of(members, '|')) {
      if (!is_digit(item[0]) && std::ranges::all_of(item, is_word_character)) {
        add(item);
        continue;
      }
      const NumberRange range = read_range(item, 999'999);
      for (unsigned number = range.first; number <= range.last; ++number)
        add(fmt::format("{:0{}}", number, range.width));
    }
  } else {
    group.names.emplace_back(prefix);
  }
  if (rest.size() == 3 && rest[0] == '[' && rest[1] >= '0' && rest[1] <= '3' && rest[2] == ']') {
    group.bank = rest[1] - '0';
    group.text.remove_suffix(3);
  } else if (!rest.empty() || group.names.empty()) {
    throw malformed();
  }
  return group;
}

struct MappingLine {
  char sign = 0;
  std::vector<uint8_t> numbers;  // none after `auto`
  std::vector<NameGroup> groups;
  RegisterFile file = RegisterFile::general;
};

// Removes the `UR` of `UR 4-7`, `UR4-7` or `UR auto`, and its kin.
RegisterFile take_file(std::string_view& text) {
  for (const RegisterFile file :
       {RegisterFile::uniform, RegisterFile::predicate, RegisterFile::uniform_predicate}) {
    if (!text.starts_with(register_prefix(file))) continue;
    const std::string_view rest = trim(text.substr(register_prefix(file).size()));
    if (rest.empty())
      throw BadMapping{text, fmt::format("numbers or `auto` must follow, as in `{} auto`", text)};
    text = rest;
    return file;
  }
  return RegisterFile::general;
}

MappingLine read_line(std::string_view text) {
  const size_t sign = text.find_first_of(":=~");
  std::string_view left = trim(text.substr(0, sign));
  if (sign == npos || left.empty()) {
    throw BadMapping{text, "a mapping has numbers or `auto`, then one of : = ~, then names"};
  }
  MappingLine line{.sign = text[sign], .file = take_file(left)};
  if (left != "auto") {
    for (const std::string_view item : items_of(left, ',')) {
      // R255 is RZ. A pool may reach it, as in `240-255 ~ a`, but never hands it out.
      const NumberRange range =
          read_range(item, line.file >= RegisterFile::predicate ? highest_predicate : highest_register + 1);
      for (unsigned number = range.first; number <= range.last; ++number) {
        const bool is_spare = number > highest_register || std::ranges::count(line.numbers, number) != 0;
        if (line.sign != '~' || !is_spare) line.numbers.push_back(number);
      }
      if (line.numbers.size() > max_register_names) throw BadMapping{left, "these are too many numbers"};
    }
  }
  size_t count = 0;
  for (const std::string_view item : items_of(text.substr(sign + 1), ',')) {
    count += line.groups.emplace_back(read_group(item)).names.size();
    if (count > max_register_names) throw BadMapping{item, "this makes too many names"};
  }
  if (line.sign == '=' && line.numbers.size() != 1) {
    throw BadMapping{left, "`=` gives its names one register, so it takes one number"};
  }
  if (line.sign != '=' && left != "auto" && count > line.numbers.size()) {
    throw BadMapping{text,
                     fmt::format("{} names need more than these {} registers", count, line.numbers.size())};
  }
  if (line.sign != '~' && !line.numbers.empty()) {
    line.numbers.resize(line.sign == ':' ? count : 1);
    if (std::ranges::count(line.numbers, Register::constant) != 0) {
      throw BadMapping{left, fmt::format("the highest register is {}", highest_register)};
    }
  }
  return line;
}

class ScopeBuilder {
 public:
  explicit ScopeBuilder(Workspace& workspace) : workspace_(&workspace) {}

  void add_line(std::string_view text) {
    try {
      define(read_line(text));
    } catch (const BadMapping& fault) {
      workspace_->report(Severity::error, "bad-mapping", range(fault.where), fault.message);
      workspace_->expansion().complete = false;
    }
  }

  RegisterScope finish(Range kernel) const {
    RegisterScope scope = scope_;
    scope.kernel = kernel;
    // As in maxas, the first line of nothing but consecutive numbers has the first claim to a stem.
    std::unordered_map<Symbol, int> taken = known_;
    for (const auto* candidates : {&stems_, &lesser_stems_}) {
      for (const VectorAlias& stem : *candidates) {
        if (taken.emplace(stem.name, stem.variable).second) scope.aliases.push_back(stem);
      }
    }
    return scope;
  }

 private:
  Range range(std::string_view part) const { return range_of(workspace_->text(), part); }

  void define(const MappingLine& line) {
    std::vector<Variable>& variables = scope_.variables;
    const size_t first = variables.size();
    const bool pooled = line.sign == '~' && !line.numbers.empty();
    if (pooled) scope_.pools.push_back(line.numbers);
    for (const NameGroup& group : line.groups) {
      if (variables.size() + group.names.size() > max_register_names) {
        throw PastLimit{"bad-mapping", workspace_->map().origin(range(group.text)).location,
                        fmt::format("a kernel may have {} register names", max_register_names)};
      }
      const bool fixed = line.sign != '~' && !line.numbers.empty();
      if (group.bank && line.file != RegisterFile::general)
        throw BadMapping{group.text, "only general registers have banks"};
      if (group.bank && fixed) {
        workspace_->report(Severity::warning, "bad-mapping", range(group.text),
                           "the number fixes this register's bank, so the request for one has no effect");
      }
      for (const std::string& name : group.names) {
        Variable variable{.name = Symbol(name), .range = range(group.text), .file = line.file};
        if (fixed) variable.number = line.numbers[line.sign == ':' ? variables.size() - first : 0];
        if (pooled) variable.pool = static_cast<int>(scope_.pools.size()) - 1;
        if (line.sign == '~' || (!fixed && name == group.names[0])) variable.bank = group.bank;
        add(variable);
      }
    }
    if (line.sign == ':' && line.file < RegisterFile::predicate) find_vectors(line, first);
  }

  void add(const Variable& variable) {
    const auto [earlier, is_new] = known_.try_emplace(variable.name, scope_.variables.size());
    scope_.variables.push_back(variable);
    if (is_new) return;
    const FileRange first = workspace_->map().origin(scope_.variables[earlier->second].range).location;
    Diagnostic& diagnostic = workspace_->report(Severity::error, "bad-mapping", variable.range,
                                                fmt::format("'{}' is defined twice", variable.name.view()));
    if (first.file == workspace_->map().origin(variable.range).location.file) {
      diagnostic.note({first.range}, "first defined here");
    }
  }

  // A vector is a run of consecutive numbers, or after `auto`, the names of one `<…>`.
  void find_vectors(const MappingLine& line, size_t first) {
    std::vector<Variable>& variables = scope_.variables;
    const auto continues = [&](size_t index) {
      const Variable& variable = variables[index];
      const Variable& before = variables[index - 1];
      return variable.number ? *variable.number == *before.number + 1 : variable.range == before.range;
    };
    size_t runs = 0;
    for (size_t begin = first, end = 0; begin < variables.size(); begin = end, ++runs) {
      for (end = begin + 1; end < variables.size() && continues(end);) ++end;
      if (end - begin > highest_register + 1) {
        throw BadMapping{line.groups[0].text, "this line has a vector longer than the register file"};
      }
      for (size_t index = begin; index < end && end - begin > 1; ++index) {
        variables[index].vector = static_cast<int>(begin);
        variables[index].vector_size = end - begin;
      }
    }
    size_t index = first;
    for (const NameGroup& group : line.groups) {
      const size_t end = index + group.names.size();
      for (; index < end && !group.stem.empty(); ++index) {
        const bool has_next = index + 1 < variables.size() && continues(index + 1);
        if (!has_next || variables[index].number.value_or(0) % 2 != 0) continue;
        (runs == 1 ? stems_ : lesser_stems_).push_back({Symbol(group.stem), static_cast<int>(index)});
        break;
      }
      index = end;
    }
  }

  Workspace* workspace_;
  RegisterScope scope_;
  std::unordered_map<Symbol, int> known_;
  std::vector<VectorAlias> stems_;
  std::vector<VectorAlias> lesser_stems_;
};

}  // namespace

void collect_register_names(Workspace& workspace) {
  const std::vector<TaggedBlock> blocks = find_blocks(workspace, "REGISTER_MAPPING");
  if (blocks.empty()) return;
  const KernelFinder kernels(workspace.text());
  Mappings& mappings = workspace.expansion().mappings;
  ScopeBuilder shared(workspace);
  for (auto block = blocks.begin(); block != blocks.end();) {
    const size_t kernel = kernels.at(block->tag.begin);
    ScopeBuilder builder = shared;
    for (; block != blocks.end() && kernels.at(block->tag.begin) == kernel; ++block) {
      for (const std::string_view line : statement_lines(workspace.text(), *block)) builder.add_line(line);
    }
    (kernel == 0 ? mappings.shared : mappings.scopes.emplace_back()) = builder.finish(kernels.range(kernel));
    if (kernel == 0) shared = std::move(builder);
  }
  for (const TaggedBlock& block : blocks) workspace.blank(mappings.blocks.emplace_back(block.whole));
}

const RegisterScope& Mappings::scope_at(uint32_t position) const {
  const auto found = std::ranges::upper_bound(scopes, position, {},
                                              [](const RegisterScope& scope) { return scope.kernel.end; });
  return found != scopes.end() && found->kernel.contains(position) ? *found : shared;
}

}  // namespace warpsmith
