#include "core/amd/module.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/amd/table.hpp"
#include "core/base/demangle.hpp"
#include "core/base/error.hpp"
#include "core/base/path_text.hpp"
#include "core/base/strings.hpp"

namespace warpsmith::amd {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr size_t max_files = 256;
constexpr std::string_view file_prefix = "warpsmith-";

Symbols symbols_of(const std::vector<Define>& defines) {
  Symbols symbols;
  for (const Define& define : defines) {
    if (const std::optional<int64_t> value = evaluate(define.value, {})) symbols[define.name] = *value;
  }
  return symbols;
}

// Whether the operands are of a kind that the chip lacks, although it has the mnemonic.
bool has_foreign_operands(const Instruction& own, const Chip& chip) {
  if (own.accesses.empty()) return false;
  const auto is_agpr = [](const Access& access) { return access.registers.file == File::accumulator; };
  if (own.is(Trait::mfma)) return chip.agprs == AgprFile::separate && !is_agpr(own.accesses[0]);
  if (own.is(Trait::vmem, Trait::ds))
    return chip.agprs != AgprFile::unified && std::ranges::any_of(own.accesses, is_agpr);
  const Access& mask = own.accesses[0];
  return own.is(Trait::compare) && !chip.is_rdna() && mask.writes &&
         mask.registers.first() == mask.registers.last();
}

bool shows_wave64(const Listing& listing) {
  for (const Function& own : listing.functions) {
    if (const std::optional<int> narrow = own.declared("wavefront_size32")) return *narrow == 0;
  }
  // A lane mask in a pair of registers shows it.
  return std::ranges::any_of(listing.instructions, [](const Instruction& own) {
    return own.is(Trait::compare) && !own.accesses.empty() && own.accesses[0].writes &&
           own.accesses[0].registers.file == File::scalar &&
           own.accesses[0].registers.last() > own.accesses[0].registers.first();
  });
}

// The first chip against which the fewest lines speak.
const Chip& infer_chip(const std::vector<Listing>& listings) {
  const std::string_view name = listings[0].object_name;
  if (std::string_view rest = name.substr(std::min(name.find("gfx"), name.size())); !rest.empty()) {
    if (const Chip* named = find_chip(rest.substr(0, rest.find_first_of(".-_ ")))) return *named;
  }
  std::map<std::string_view, size_t> uses;  // by the sets that have the mnemonic
  bool has_accum_offset = false, has_wave_size = false;
  for (const Listing& listing : listings) {
    for (const Instruction& own : listing.instructions) ++uses[own.opcode.sets];
    std::map<std::string_view, size_t> words;
    for (const std::string_view word : listing.macro_mnemonics) ++words[word];
    for (const auto& [word, count] : words) uses[find_opcode(all_chips()[0], word).sets] += count;
    for (const auto& [kernel, descriptor] : listing.descriptors) {
      has_accum_offset |= descriptor.contains("accum_offset");
      has_wave_size |= descriptor.contains("wavefront_size32");
    }
  }
  std::map<char, size_t> known;
  const auto objections = [&](const Chip& chip) {
    auto [found, is_new] = known.try_emplace(chip.instruction_set);
    size_t& count = found->second;
    if (!is_new) return count;
    for (const auto& [sets, times] : uses) count += sets.find(chip.instruction_set) == nowhere ? times : 0;
    for (const Instruction& own : listings[0].instructions) count += has_foreign_operands(own, chip) ? 1 : 0;
    count +=
        (has_accum_offset && chip.agprs != AgprFile::unified) || (has_wave_size && !chip.is_rdna()) ? 1 : 0;
    return count;
  };
  return *std::ranges::min_element(all_chips(), {}, objections);
}

}  // namespace

Module::Module(SourceFile file, const ModuleOptions& options)
    : files_{std::move(file)}, defines_(options.defines) {
  const Chip* given = find_chip(options.target.empty() ? options.default_target : options.target);
  chip_ = given != nullptr ? given : all_chips().data();
  listings_.push_back(read_listing(text(), *chip_, symbols_of(defines_)));
  if (options.read_include) read_includes(options);
  for (const SourceFile& own : files_) lines_.emplace_back(own.text);
  choose_chip(options);
  is_wave64_ = !chip_->is_rdna() || std::ranges::any_of(listings_, shows_wave64);
  if (!written().unexpanded.empty() && options.expand && find_chip(target_) != nullptr) expand(options);
  flow_ = flow_of(code());
  counters_.emplace(code(), flow_, *chip_);
}

void Module::read_includes(const ModuleOptions& options) {
  const std::string folder(folder_part(files_[0].path));
  for (size_t file = 0; file < files_.size(); ++file) {
    std::vector<std::string> names;
    for (const Definition& own : listings_[file].definitions) {
      if (own.kind == Definition::Kind::include) names.emplace_back(own.name);
    }
    for (const std::string& name : names) {
      if (included_.contains(name) || files_.size() == max_files) continue;
      // Beside the top file, as with -I, or else beside the one that includes it.
      for (const std::string& place : {folder, std::string(folder_part(files_[file].path))}) {
        const std::string path = is_absolute_path(name) ? name : place + name;
        std::optional<std::string> content = options.read_include(path);
        if (!content) continue;
        included_.emplace(name, files_.size());
        listings_.push_back(read_listing(*content, *chip_));
        files_.push_back({path, std::move(*content)});
        break;
      }
    }
  }
}

void Module::choose_chip(const ModuleOptions& options) {
  const auto naming = std::ranges::find_if(listings_, [](const Listing& own) { return !own.target.empty(); });
  if (naming != listings_.end()) {
    target_ = naming->target;
  } else {
    target_ = options.target.empty() ? options.default_target : options.target;
    chip_origin_ = target_.empty() ? ChipOrigin::inferred : ChipOrigin::setting;
    if (target_.empty()) target_ = infer_chip(listings_).name;
  }
  const Chip* chosen = find_chip(target_);
  if (chosen == nullptr || chosen == chip_) return;
  chip_ = chosen;
  // The reader follows a directive that comes before the code.
  const Listing& top = written();
  if (top.target.empty() ||
      (!top.instructions.empty() && top.instructions[0].range.begin < top.target_range.begin))
    listings_[0] = read_listing(text(), *chip_, symbols_of(defines_));
}

void Module::expand(const ModuleOptions& options) {
  try {
    AssemblerOutput output = options.expand(assembler_input(true));
    // A kernel that reserves no XNACK mask says that it is for the chip without that.
    if (output.messages.find("reserve_xnack_mask does not match") != nowhere &&
        chip_origin_ != ChipOrigin::file && target_.find("xnack") == nowhere) {
      target_ += ":xnack-";
      output = options.expand(assembler_input(true));
    }
    if (!output.succeeded) {
      // What is meant to be included lacks the symbols of its parent.
      const bool is_fragment = files_[0].path.ends_with(".inc");
      if (!is_fragment) assembler_errors_ = errors_in(output.messages);
      obstacle_ = is_fragment ? "it does not assemble alone; check the file that includes it"
                              : "LLVM's assembler refused the file";
      return;
    }
    expanded_ = read_listing(output.product, *chip_);
  } catch (const Error& error) {
    obstacle_ = error.what();
    return;
  }
  expanded_->is_compiled = written().is_compiled;
  find_origins();
}

// Each line gets one before it, which is its mark or empty.
AssemblerInput Module::assembler_input(bool with_marks) const {
  AssemblerInput input{
      .folder = std::string(folder_part(files_[0].path)), .target = target_, .defines = defines_};
  input.wave64 = is_wave64_;
  for (uint32_t file = 0; file < files_.size(); ++file) {
    const std::string_view own = files_[file].text;
    const std::vector<Range>& statements = listings_[file].statements;
    std::vector<TextEdit> edits;
    for (uint32_t begin = 0, next = 0; begin < own.size(); begin = next_line_start(own, begin)) {
      while (next < statements.size() && statements[next].begin < begin) ++next;
      const bool is_marked =
          with_marks && next < statements.size() && statements[next].begin < next_line_start(own, begin);
      const uint32_t mark_size = begin == 0 && own.starts_with("\xef\xbb\xbf") ? 3 : 0;
      edits.push_back({{begin, begin + mark_size},
                       is_marked ? fmt::format(".ident {}{} {}\"\n", mark_prefix, file, next) : "\n"});
    }
    for (const Definition& include : listings_[file].definitions) {
      const auto found =
          include.kind == Definition::Kind::include ? included_file(include.name) : std::nullopt;
      if (found) edits.push_back({include.range, fmt::format("{}{}.s", file_prefix, *found)});
    }
    input.files.push_back(
        {fmt::format("{}{}.s", file_prefix, file), apply_edits(own, std::move(edits)) + '\n'});
  }
  return input;
}

std::vector<AssemblerError> Module::errors_in(std::string_view messages) const {
  constexpr size_t most_errors = 20;
  std::vector<AssemblerError> errors;
  Range includer;
  for (std::string_view line : split(messages, '\n')) {
    const size_t error = line.find("error: ");
    const bool is_error = error != nowhere && (error == 0 || line[error - 1] == ' ');
    if (is_error && errors.size() == most_errors) break;
    if (is_error) errors.push_back({{}, includer, std::string(trim(line.substr(error + 7)))});
    // An error in a macro has no place of its own, but notes that lead out to the call.
    const size_t name = line.substr(0, error).rfind(file_prefix);
    if (name == nowhere) continue;
    line.remove_prefix(name + file_prefix.size());
    const auto file = static_cast<uint32_t>(number_in(take_until(line, ':')));
    if (file >= files_.size()) continue;
    const LineIndex& lines = lines_[file];
    const uint32_t number = std::clamp<int64_t>((number_in(line) - 1) / 2, 0, lines.line_count() - 1);
    const FileRange place{file, line_around(files_[file].text, lines.line_start(number))};
    const bool is_note = line.find("note: ") != nowhere;
    if (!is_error && !is_note) {
      if (file == 0) includer = place.range;
      if (!errors.empty() && errors.back().shown.empty()) errors.back().shown = includer;
    } else if (!errors.empty()) {
      if (errors.back().place.range.empty()) errors.back().place = place;
      if (file == 0) errors.back().shown = place.range;
    }
  }
  if (errors.empty()) errors.push_back({{}, {}, std::string(trim(messages.substr(0, 400)))});
  return errors;
}

void Module::find_origins() {
  const std::vector<Range>& statements = written().statements;
  std::vector<bool> in_macro(statements.size());
  uint32_t covered = 0;
  for (const Definition& own : written().definitions) {
    if (own.body.end <= covered) continue;
    covered = own.body.end;
    auto inside = std::ranges::lower_bound(statements, own.body.begin, {}, &Range::begin);
    for (; inside != statements.end() && inside->begin < covered; ++inside)
      in_macro[inside - statements.begin()] = true;
  }
  Origin origin;
  const auto count = static_cast<uint32_t>(expanded_->instructions.size());
  const auto fill_to = [&](uint32_t end) {
    for (; origins_.size() < end; origin.is_first = false) origins_.push_back(origin);
  };
  for (const Mark& mark : expanded_->marks) {
    if (mark.file >= files_.size() || mark.statement >= listings_[mark.file].statements.size()) continue;
    fill_to(mark.index);
    origin.statement = {mark.file, listings_[mark.file].statements[mark.statement]};
    if (mark.file == 0 && !in_macro[mark.statement]) origin = {origin.statement, origin.statement.range};
  }
  fill_to(count);
}

std::optional<uint32_t> Module::included_file(std::string_view name) const {
  const auto found = included_.find(name);
  return found == included_.end() ? std::nullopt : std::optional(found->second);
}

Origin Module::origin(uint32_t index) const {
  if (expanded_) return origins_[index];
  const Range range = written().instructions[index].range;
  return {{0, range}, range};
}

std::string Module::line_name(uint32_t index) const {
  const auto [statement, shown, is_first] = origin(index);
  if (!slice(text(), shown).starts_with(".include"))
    return fmt::format("line {}", lines_[0].line_of(shown.begin) + 1);
  return fmt::format("line {} of {}", lines_[statement.file].line_of(statement.range.begin) + 1,
                     name_part(files_[statement.file].path));
}

std::optional<uint32_t> Module::instruction_at(uint32_t offset) const {
  for (uint32_t index = 0; index < code().instructions.size(); ++index) {
    const FileRange own = origin(index).statement;
    if (own.file == 0 && own.range.begin <= offset && offset <= own.range.end) return index;
  }
  return std::nullopt;
}

std::vector<std::string> kernel_names(const Module& module) {
  const std::vector<Function>& functions = module.code().functions;
  const bool has_descriptors =
      std::ranges::any_of(functions, [](const Function& own) { return own.descriptor != nullptr; });
  const bool has_entries = !std::ranges::all_of(functions, &Function::is_callable);
  std::vector<std::string> names;
  for (const Function& own : functions) {
    if (has_descriptors ? own.descriptor != nullptr : !has_entries || !own.is_callable)
      names.emplace_back(own.name);
  }
  return names;
}

std::string contents(const Module& module) {
  const std::vector<std::string> names = kernel_names(module);
  if (names.size() != 1) return fmt::format("{} kernels", names.size());
  return names[0].empty() ? "the code" : demangle(names[0]);
}

bool Module::is_wave64(const Function& function) const {
  const std::optional<int> narrow = function.declared("wavefront_size32");
  return narrow ? *narrow == 0 : is_wave64_;
}

}  // namespace warpsmith::amd
