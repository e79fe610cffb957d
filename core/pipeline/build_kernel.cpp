#include "core/pipeline/build_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/base/line_index.hpp"
#include "core/checks/checks.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/code_facts.hpp"
#include "core/cubin/origin.hpp"
#include "core/cubin/write.hpp"
#include "core/expand/bind.hpp"
#include "core/expand/respell.hpp"
#include "core/isa/variants.hpp"
#include "core/pipeline/allowances.hpp"
#include "core/pipeline/infer_arch.hpp"
#include "core/pipeline/kernel_history.hpp"
#include "core/schedule/schedule.hpp"
#include "core/syntax/parse.hpp"

namespace warpsmith {
namespace {

// What cannot be told from a part of a kernel.
constexpr auto need_whole_kernel =
    std::to_array<std::string_view>({"runs-off-end", "undefined-label", "uninitialized-read", "needless-wait",
                                     "unused-reuse", "long-stall", "uninitialized-mbarrier", "endless-wait"});

bool is_supported(Arch arch) { return parse_arch(arch.name()).has_value(); }

// Maxwell and Pascal share their encoding, and maxas's sources go into cubins of either.
bool same_family(Arch a, Arch b) {
  return a.family() == b.family() || (!a.inline_control() && !b.inline_control());
}

class KernelBuilder {
 public:
  KernelBuilder(const PieceText& text, const BuildOptions& options, KernelHistory* history,
                BuiltKernel& built)
      : text_(text), options_(options), history_(history), built_(built), out_(built.diagnostics) {}

  void build() {
    const bool usable = reread() || read();
    built_.has_kernel = piece_.has_kernel;
    built_.directives = std::move(piece_.directives);
    if (usable) {
      complete();
    } else {
      piece_.kernel.instructions.clear();
      piece_.kernel.labels.clear();
      piece_.kernel.blocks.clear();
      piece_.kernel.arch = all_archs().front();
    }
    built_.kernel = std::move(piece_.kernel);
    memo_ = history_ == nullptr ? nullptr : history_->memo();
    if (memo_ != nullptr) built_.loan = history_->lend(built_.kernel);
    const size_t parser_faults = out_.items.size();
    check_program_directives(built_.directives, out_);
    if (usable) encode();
    built_.analysis = std::make_unique<KernelAnalysis>(built_.kernel, text_.text, memo_);
    if (usable && options_.purpose != Purpose::expand) check();
    built_.analysis->drop_memo();
    if (memo_ != nullptr) memo_->end_version();
    forget_assumptions();
    drop_follow_ups(parser_faults);
    soften();
    finish();
  }

 private:
  // These two return whether there is a kernel that can be built.
  bool reread() {
    std::optional<ParsedPiece> piece =
        history_ == nullptr ? std::nullopt : history_->reread(text_, options_, out_);
    if (!piece) return false;
    piece_ = std::move(*piece);
    if (text_.expansion != nullptr) number_lines();
    if (choose_arch() && !is_excerpt()) return true;
    history_->stop();
    out_ = {};
    return false;
  }

  bool read() {
    piece_ = parse_piece(text_.text, text_.range, text_.first_line, text_.context, out_);
    NameBinder names(text_.expansion == nullptr ? RegisterScope()
                                                : scope_of(piece_.kernel, *text_.expansion));
    names.bind(piece_.kernel, text_.text, out_);
    if (text_.expansion != nullptr) number_lines();
    if (!piece_.has_kernel || !choose_arch()) return false;
    piece_.fragment = piece_.fragment || is_excerpt();
    respell(piece_.kernel, out_);
    resolve_piece(piece_, out_);
    throw_if_cancelled();
    if (history_ != nullptr && built_.arch_origin != ArchOrigin::inferred)
      history_->start(text_, options_, piece_, std::move(names), out_);
    return true;
  }

  // Where to say something about the kernel as a whole.
  Place heading() const {
    const Kernel& kernel = piece_.kernel;
    if (!kernel.name_range.empty() || kernel.instructions.empty()) return {kernel.name_range};
    return {kernel.instructions[0].source.whole};
  }

  void number_lines() {
    bool includes_code = false;
    std::vector<Symbol> paths;
    for (const SourceFile& file : text_.expansion->map.files()) paths.emplace_back(file.path);
    if (paths.size() == 1) paths[0] = {};
    uint32_t line = 0;
    for (Instruction& instruction : piece_.kernel.instructions) {
      const FileRange where = text_.expansion->map.place_of(instruction.source.whole.begin);
      line = text_.file_lines[where.file].line_of(where.range.begin, line);
      instruction.source.line = line + 1;
      instruction.source.file = paths[where.file];
      includes_code |= where.file != 0;
    }
    if (includes_code || paths.size() == 1) return;
    for (Instruction& instruction : piece_.kernel.instructions) instruction.source.file = {};
  }

  bool use(Arch arch, ArchOrigin origin) {
    piece_.kernel.arch = arch;
    built_.arch_origin = origin;
    return true;
  }

  bool choose_arch() {
    const FileContext& file = text_.context;
    // A listing's hex words mean something for its own chip only.
    if (options_.arch && !(file.listing && file.arch)) return use(*options_.arch, ArchOrigin::option);
    if (file.arch && is_supported(*file.arch)) return use(*file.arch, ArchOrigin::file);
    if (file.arch) {
      if (file.listing) {
        out_.error(
            "no-arch", heading(),
            fmt::format("this code is for {}, and warpsmith reads sm_50 to sm_121", file.arch->name()));
      }
      return false;
    }
    if (options_.target_arch) {
      if (!file.default_arch || same_family(*file.default_arch, *options_.target_arch)) {
        return use(*options_.target_arch, ArchOrigin::target);
      }
      out_.error("no-arch", heading(),
                 fmt::format("the source is for {}, but the cubin is for {}", file.default_arch->name(),
                             options_.target_arch->name()));
      return false;
    }
    if (file.default_arch) return use(*file.default_arch, ArchOrigin::file);
    if (options_.default_arch) return use(*options_.default_arch, ArchOrigin::setting);
    if (options_.purpose == Purpose::assemble) {
      out_.error("no-arch", heading(),
                 "the architecture is not known; add a line such as `.arch sm_90`, or pass --arch");
      return false;
    }
    return use(infer_arch(piece_), ArchOrigin::inferred);
  }

  // Lines with nothing around them that would make them a kernel.
  bool is_excerpt() const {
    const Kernel& kernel = piece_.kernel;
    if (options_.purpose == Purpose::assemble || !kernel.name.empty() || piece_.declared ||
        text_.context.arch || !kernel.variables.empty() || kernel.parameters) {
      return false;
    }
    return built_.arch_origin == ArchOrigin::inferred ||
           std::ranges::count(kernel.instructions, Symbol("EXIT"), &Instruction::mnemonic) == 0;
  }

  void complete() {
    Kernel& kernel = piece_.kernel;
    kernel.reuse_written = kernel.reuse_written || !options_.automatic_reuse;
    // In a cubin, what the source leaves out stays as the cubin has it.
    const bool stands_alone = piece_.declared || (piece_.dumped && options_.purpose == Purpose::assemble);
    if (stands_alone && !options_.target_arch) {
      assumed_no_shared_ = !kernel.shared_bytes;
      if (!kernel.shared_bytes) kernel.shared_bytes = 0;
      assumed_no_parameters_ = !kernel.parameters;
      if (!kernel.parameters) kernel.parameters.emplace();
    }
    if (options_.purpose != Purpose::check) {
      std::ranges::move(piece_.refusals.items, std::back_inserter(out_.items));
    }
    say_what_is_unknown();
  }

  // In one note, for a listing that has neither control codes nor an architecture.
  void say_what_is_unknown() {
    Kernel& kernel = piece_.kernel;
    const std::string guess =
        built_.arch_origin != ArchOrigin::inferred
            ? ""
            : fmt::format(
                  "no architecture is named, so the code is taken to be for {}; `.arch` or --arch sets it",
                  kernel.arch.name());
    if (kernel.instructions.empty() || kernel.instructions[0].control_origin != ControlOrigin::unknown) {
      if (!guess.empty()) out_.hint("inferred-arch", heading(), guess);
      return;
    }
    const bool checks = options_.purpose == Purpose::check;
    Diagnostic& warning =
        out_.warning("no-control-codes", heading(),
                     checks ? "this listing has no hex words, so hazards cannot be checked; use `nvdisasm "
                              "-hex` or `cuobjdump -sass`"
                            : "this listing has no hex words, so its control codes are worked out afresh");
    if (!guess.empty()) warning.message += ". Also, " + guess;
    if (checks) return;
    for (Instruction& instruction : kernel.instructions) instruction.control_origin = ControlOrigin::missing;
  }

  void encode() {
    Kernel& kernel = built_.kernel;
    schedule_kernel(kernel,
                    {options_.automatic_reuse, options_.bank_aware, options_.trace ? &built_.trace : nullptr,
                     memo_, options_.least},
                    out_);
    encode_changes(kernel, memo_, Encoded::words, out_);
    if (!kernel.variables.empty()) report_short_vectors();
    if (text_.context.listing) {
      adopt_family_variant();
    } else {
      check_once_per_layout(kernel, memo_, [&] { return check_kernel_directives(kernel, out_); });
    }
  }

  void report_short_vectors() {
    const Kernel& kernel = built_.kernel;
    const auto has_one = [&](const Instruction& own) {
      throw_if_cancelled();
      Diagnostics faults;
      check_vectors(kernel, own, faults);
      return !faults.items.empty();
    };
    for (const uint32_t index : select(kernel, memo_, has_one))
      check_vectors(kernel, kernel.instructions[index], out_);
  }

  // The listing of a cubin for an `f` variant names the plain chip.
  void adopt_family_variant() {
    Arch& arch = built_.kernel.arch;
    for (const Instruction& instruction : built_.kernel.instructions) {
      if (arch.variant == 0 && variant_need(arch, instruction.mnemonic, instruction.modifiers).variant == 'f')
        arch.variant = 'f';
    }
  }

  void check() {
    const bool inserts = options_.purpose == Purpose::assemble && options_.target_arch;
    const bool dumped = piece_.dumped || text_.context.notation_reason == NotationReason::function_line;
    built_.vouched_for = is_for_maxas() || is_as_extracted();
    // An insertion is judged later, against the code that it replaces.
    const Author author = dumped || options_.compiled     ? Author::compiler
                          : built_.vouched_for || inserts ? Author::vouched_person
                                                          : Author::person;
    run_checks(*built_.analysis, out_, options_.least, author);
  }

  // Such a source cannot carry `allow` comments and still serve maxas, which lets everything pass.
  bool is_for_maxas() const {
    return !built_.kernel.arch.inline_control() && !piece_.declared && !text_.context.arch &&
           (text_.expansion != nullptr || text_.context.default_arch);
  }

  bool is_as_extracted() const {
    const std::optional<uint32_t> code = origin_of(built_.kernel).code;
    if (!code || out_.has_errors()) return false;
    const bool padded =
        std::ranges::count(built_.kernel.directives, Symbol("padding"), &Directive::name) == 0;
    return code_fingerprint(code_bytes(built_.kernel, padded)) == code;
  }

  // The cubin writers must see only what the author said. An explicit `.shared 0` makes a section, and a
  // kernel with annotations is taken to list all that points at its code, which a listing does not.
  void forget_assumptions() {
    Kernel& kernel = built_.kernel;
    if (assumed_no_shared_) kernel.shared_bytes.reset();
    if (assumed_no_parameters_ && !piece_.declared) kernel.parameters.reset();
    if (!text_.context.listing || options_.purpose != Purpose::assemble) return;
    for (Instruction& instruction : kernel.instructions) {
      std::erase_if(instruction.annotations, [](const Directive& own) { return own.name == "targets"; });
    }
  }

  // What only follows from a line that cannot be read, or from text that is not there.
  void drop_follow_ups(size_t first) {
    std::set<uint32_t> unreadable;
    for (const uint32_t index :
         select(built_.kernel, memo_, [](const Instruction& own) { return is_unreadable(own); }))
      unreadable.insert(built_.kernel.instructions[index].offset);
    const bool incomplete = text_.expansion != nullptr && !text_.expansion->complete;
    const bool hides_bits = options_.purpose != Purpose::assemble &&
                            (piece_.dumped || built_.kernel.notation == Notation::triton ||
                             built_.arch_origin == ArchOrigin::inferred);
    const auto follows = [&](const Diagnostic& item) {
      if (incomplete || std::ranges::binary_search(piece_.gaps, item.place.range.begin)) return true;
      if (item.place.offset && unreadable.contains(*item.place.offset)) return true;
      if (!unreadable.empty() && item.severity == Severity::hint) return true;
      const bool excused =
          piece_.fragment && (options_.purpose == Purpose::check || item.code != "undefined-label");
      if (excused && std::ranges::count(need_whole_kernel, item.code) != 0) return true;
      // Each family has banks of its own, and a few lines hardly show the chip.
      if (piece_.fragment && built_.arch_origin == ArchOrigin::inferred && item.code == "bank-conflict")
        return true;
      return hides_bits && item.code == "hidden-bits";
    };
    std::vector<Diagnostic>& items = out_.items;
    items.erase(std::remove_if(items.begin() + static_cast<std::ptrdiff_t>(first), items.end(), follows),
                items.end());
  }

  // Comments and --force override only what still encodes.
  void soften() {
    Allowances allowances;
    allowances.add(piece_.allowances);
    std::erase_if(out_.items, [&](const Diagnostic& item) { return allowances.waive(text_.text, item); });
    for (Diagnostic& item : out_.items) {
      // A source with no `.param` may be meant for a cubin that has some.
      const bool unknown = assumed_no_parameters_ && item.code == "constant-past-parameters";
      if (item.severity == Severity::error && item.hazard && (options_.force || unknown))
        item.severity = Severity::warning;
    }
  }

  void finish() {
    std::erase_if(out_.items, [&](const Diagnostic& item) { return item.severity > options_.least; });
    const auto start = [](const Diagnostic& item) { return item.place.range.begin; };
    if (!std::ranges::is_sorted(out_.items, {}, start)) std::ranges::stable_sort(out_.items, {}, start);
    for (Diagnostic& item : out_.items) item.kernel = built_.kernel.name;
    built_.allowances = std::move(piece_.allowances);
  }

  const PieceText& text_;
  const BuildOptions& options_;
  KernelHistory* history_;
  KernelMemo* memo_ = nullptr;
  BuiltKernel& built_;
  Diagnostics& out_;
  ParsedPiece piece_;
  bool assumed_no_shared_ = false;
  bool assumed_no_parameters_ = false;
};

}  // namespace

std::unique_ptr<BuiltKernel> build_kernel(const PieceText& piece, const BuildOptions& options,
                                          KernelHistory* history) {
  const auto turn = history == nullptr ? std::unique_lock<WorkMutex>() : std::unique_lock(history->building);
  auto built = std::make_unique<BuiltKernel>();
  KernelBuilder(piece, options, history, *built).build();
  return built;
}

}  // namespace warpsmith
