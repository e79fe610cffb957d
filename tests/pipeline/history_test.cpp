// A build that takes over from the last version gives exactly what a fresh one gives.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <map>
#include <random>
#include <regex>
#include <thread>

#include "core/analysis/banks.hpp"
#include "core/analysis/hazards.hpp"
#include "core/base/error.hpp"
#include "core/base/line_index.hpp"
#include "core/base/strings.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/lift.hpp"
#include "core/expand/names.hpp"
#include "core/pipeline/build.hpp"
#include "core/pipeline/kernel_history.hpp"
#include "core/pipeline/mapping_text.hpp"
#include "core/pipeline/name_values.hpp"
#include "core/program/print.hpp"
#include "core/program/source_text.hpp"
#include "server/host/files.hpp"
#include "server/host/perl.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

std::string text_of(Range range) { return fmt::format(" {}-{}", range.begin, range.end); }

// All that a build gives, a line for each thing.
std::vector<std::string> results_of(const BuiltKernel& built) {
  std::vector<std::string> lines{text_of(built.kernel.range) + text_of(built.kernel.name_range) +
                                 (built.vouched_for ? " vouched for" : "")};
  const Hazards& hazards = built.analysis->hazards();
  for (size_t index = 0; const Instruction& own : built.kernel.instructions) {
    const BankUse bank = built.analysis->banks()[index];
    std::string& line = lines.emplace_back(
        fmt::format("{} {} {} {} line {} at {}, slack {} {} {}, banks {} {} {} {}", to_string(own.control),
                    static_cast<int>(own.control_origin), to_string(own),
                    own.form == nullptr ? "" : to_hex(final_word(own)), own.source.line, own.offset,
                    hazards.slack[index].spare_stall, hazards.slack[index].needless_waits,
                    hazards.busy_scoreboards[index], bank.cost.cycles, bank.cached_operands, bank.stale_flags,
                    bank.unused_flags));
    for (const Range range : {own.source.whole, own.source.control, own.source.guard, own.source.opcode})
      line += text_of(range);
    for (const Operand& operand : own.operands) line += text_of(operand.range);
    for (const Directive& annotation : own.annotations) line += text_of(annotation.range);
    ++index;
  }
  for (const Label& label : built.kernel.labels)
    lines.push_back(fmt::format("{}: {}{}", label.name.view(), label.index, text_of(label.range)));
  for (const Variable& own : built.kernel.variables)
    lines.push_back(fmt::format("{} is {}{}", own.name.view(), own.number.value_or(255), text_of(own.range)));
  for (const ScheduleBlock& block : built.kernel.blocks)
    lines.push_back(fmt::format("block {}-{}{}", block.span.begin, block.span.end, text_of(block.range)));
  for (const Hazard& own : hazards.hazards) {
    lines.push_back(fmt::format("hazard {} from {} by {} to {}", static_cast<int>(own.kind), own.producer,
                                own.previous, own.consumer));
  }
  return lines;
}

std::vector<std::string> results_of(const Source& source) {
  std::vector<std::string> lines{std::string(source.text())};
  for (const PieceText& piece : source.pieces())
    lines.push_back(fmt::format("piece from line {}{}", piece.first_line, text_of(piece.range)));
  const Expansion* expansion = source.expansion();
  if (expansion == nullptr) return lines;
  for (uint32_t position = 0; position < source.text().size(); position += 29) {
    const SourceOrigin origin = source.origin({position, position + 1});
    lines.push_back(
        fmt::format("{} is from{} {}", position, text_of(origin.location.range), origin.editable));
  }
  for (const MappedName& name : index_names(*expansion)) {
    lines.push_back(name.name + text_of(name.definition.range));
    for (const FileRange use : name.uses) lines.back() += text_of(use.range);
  }
  for (const FileRange script : expansion->scripts) lines.push_back("script" + text_of(script.range));
  return lines;
}

std::vector<std::string> results_of(const Source& source, const Build& build) {
  std::vector<std::string> lines = results_of(source);
  for (const auto& built : build.kernels) std::ranges::move(results_of(*built), std::back_inserter(lines));
  for (const Finding& finding : build.findings) {
    const Diagnostic& item = finding.diagnostic;
    std::string& line = lines.emplace_back(fmt::format("{} {}{} {}", static_cast<int>(item.severity),
                                                       item.code, text_of(item.place.range), item.message));
    for (const Note& note : item.notes) line += text_of(note.place.range) + note.message;
    for (const Fix& fix : item.fixes) {
      for (const TextEdit& edit : fix.edits) line += fix.title + text_of(edit.range) + edit.text;
    }
  }
  return lines;
}

class Session {
 public:
  // With a `top`, the text is that of any file which this includes.
  explicit Session(std::string text, std::string top = {}, std::vector<Define> defines = {})
      : text_(std::move(text)),
        top_(std::move(top)),
        options_{std::move(defines), [this](const std::string&) { return text_; }, remembering_perl()} {}

  std::string& text() { return text_; }

  // Returns whether the history of the last kernel served.
  bool build_and_compare(bool holds_last) {
    if (!holds_last) last_ = {};
    const std::shared_ptr<const Source> source = next_source();
    if (source->pieces().empty()) return false;
    KernelHistory& history = history_.of(source->pieces().size() - 1);
    last_ = {source, build_source(*source, {}, &history_)};
    const Source fresh_source(top_file(), options_);
    const std::vector<std::string> ours = results_of(*source, last_.second),
                                   fresh = results_of(fresh_source, build_source(fresh_source, {}));
    const auto [own, theirs] = std::ranges::mismatch(ours, fresh);
    INFO(text_);
    REQUIRE((own == ours.end() ? "" : *own) == (theirs == fresh.end() ? "" : *theirs));
    return history.memo() != nullptr && history.memo()->versions() > 1;
  }

  void build_cancelled() {
    const std::shared_ptr<const Source> source = next_source();
    if (source->pieces().empty()) return;
    const std::stop_source stop;
    stop.request_stop();
    const CancellationScope scope(stop.get_token());
    CHECK_THROWS_AS(build_source(*source, {}, &history_), Cancelled);
  }

  // Wherever that strikes, later builds must be right.
  void build_cancelled(std::chrono::microseconds delay) {
    const std::shared_ptr<const Source> source = next_source();
    const std::stop_source stop;
    const std::jthread canceller([&] {
      std::this_thread::sleep_for(delay);
      stop.request_stop();
    });
    const CancellationScope scope(stop.get_token());
    try {
      build_source(*source, {}, &history_);
    } catch (const Cancelled&) {
      CHECK(stop.stop_requested());
    }
  }

 private:
  SourceFile top_file() const { return {"test.sass", top_.empty() ? text_ : top_}; }
  std::shared_ptr<const Source> next_source() { return history_.next_source(top_file(), options_); }

  std::string text_;
  std::string top_;
  ExpandOptions options_;
  SourceHistory history_;
  std::pair<std::shared_ptr<const Source>, Build> last_;
};

// `plain` leaves out tags, macros and edits above the code, after which the whole kernel is often built
// again.
void edit(std::string& text, std::mt19937& random, bool plain) {
  static const std::vector<std::string> scraps = {"",
                                                  " ",
                                                  ";",
                                                  "1",
                                                  "R",
                                                  ".",
                                                  "@P0 ",
                                                  "\n",
                                                  "\r\n",
                                                  ".reuse",
                                                  "-",
                                                  "é",
                                                  "// allow(missing-wait) ",
                                                  ":",
                                                  "[",
                                                  "extra:\n",
                                                  "BRA extra;\n",
                                                  "--:-:-:-:1 FADD R2, R2, R2;\n",
                                                  "EXIT;\n",
                                                  ".shared 4\n",
                                                  "<SCHEDULE_BLOCK>\n",
                                                  "</SCHEDULE_BLOCK>\n",
                                                  "<ORDERED>\n",
                                                  "// FORCE ",
                                                  "four",
                                                  "4x<four>",
                                                  "<",
                                                  "[+ 1 +]",
                                                  "...\n"};
  const size_t usable =
      plain ? std::ranges::find(scraps, "<SCHEDULE_BLOCK>\n") - scraps.begin() : scraps.size();
  const auto code = static_cast<uint32_t>(!plain && random() % 16 == 0 ? 0 : text.find("\n\n") + 2);
  const auto any_line = [&] {
    const uint32_t position = code + random() % (text.size() - code);
    return Range{line_around(text, position).begin, next_line_start(text, position)};
  };
  const Range line = any_line();
  const size_t inside = line.begin + random() % line.size();
  const size_t kind = random() % 10;
  if (kind < 5) {
    // Registers, predicates, numbers, labels and control codes all have digits.
    const size_t digit = text.find_first_of("0123456789", inside);
    if (digit != std::string::npos) text[digit] = static_cast<char>('0' + random() % 7);
  } else if (kind == 5) {
    text.erase(line.begin, line.size());
  } else if (kind == 6) {
    text.insert(line.begin, std::string(slice(text, any_line())));
  } else if (kind == 7) {
    text.insert(line.begin, scraps[random() % usable]);
  } else {
    text.replace(inside, random() % 3, scraps[random() % usable]);
  }
}

// Each line loses its control code with that chance in four.
std::string stripped(const std::string& text, unsigned quarters, std::mt19937& random) {
  std::string result;
  for (Range line; line.end < text.size();) {
    line = {line.end, next_line_start(text, line.end)};
    const std::string_view own = slice(text, line);
    result +=
        own.size() > 10 && own[2] == ':' && own[4] == ':' && random() % 4 < quarters ? own.substr(10) : own;
  }
  return result;
}

// Puts most runs of lines between branches and labels in blocks.
std::string in_blocks(const std::string& text, std::mt19937& random) {
  static const std::regex transfer(R"(\b(BRA|BRX|CALL?|RET|EXIT|B?SSY|B?SYNC|PBK|BRK|WARPSYNC)\b)");
  std::string result;
  bool is_open = false;
  for (const std::string_view line : split(text, '\n')) {
    const bool moves = line.find(';') != std::string_view::npos &&
                       !std::regex_search(line.begin(), line.end(), transfer) && random() % 32 != 0;
    if (std::exchange(is_open, moves) != moves)
      result += moves ? "<SCHEDULE_BLOCK>\n" : "</SCHEDULE_BLOCK>\n";
    result.append(line) += '\n';
  }
  return result;
}

enum Shape : unsigned {
  blocks = 1,
  names = 2,
  macros = 4,
  twice = 8,
  undeclared = 16,
  included = 32,
  plain_edits = 64
};

std::string source_of(const Kernel& lifted, unsigned traits, unsigned quarters, std::mt19937& random) {
  std::string text;
  try {
    const std::optional named =
        (traits & names) != 0 ? std::optional(name_values(KernelAnalysis(lifted))) : std::nullopt;
    print_kernel(text, named ? named->kernel : lifted, {.register_names = named.has_value()});
    if (named) text.insert(text.find("\n\n") + 1, mapping_block(named->mapping));
  } catch (const Error&) {
    print_kernel(text, lifted, {});
  }
  text = stripped(text.substr(1), quarters, random);
  if ((traits & blocks) != 0) text = in_blocks(text, random);
  if ((traits & macros) != 0) {
    text = std::regex_replace(text, std::regex(" 0x4([,;])"), " four$1");
    text = std::regex_replace(text, std::regex(" 0x1([,;])"), " [+ $$one +]$1");
  }
  if ((traits & undeclared) != 0) text.replace(0, 7, "# Kernel:");
  if ((traits & twice) != 0) text += std::string(text).insert(text.find('\n'), "_again");
  return fmt::format(
      ".arch {}\n.reuse_flags {}\n{}{}", lifted.arch.name(),
      quarters == 0 || random() % 4 == 0 ? "written" : "automatic",
      (traits & macros) == 0 ? "" : "[- our $one = 1 -]\n<CONSTANT_MAPPING>\nfour : 4\n</CONSTANT_MAPPING>\n",
      text);
}

// Returns how many builds the history served.
int edit_at_random(Session& session, int rounds, std::mt19937& random, bool plain = false) {
  int served = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string before = session.text();
    if (round > 0) edit(session.text(), random, plain);
    if (round % 8 == 7) session.build_cancelled();
    if (random() % 6 == 0) session.build_cancelled(std::chrono::microseconds(random() % 1000));
    served += session.build_and_compare(random() % 4 == 0) ? 1 : 0;
    // Faults that pile up would keep most checks from running.
    if (random() % 4 != 0) session.text() = before;
  }
  return served;
}

// WARPSMITH_SEEDS=100 makes a longer run.
unsigned seed_count(unsigned usual) {
  const char* seeds = std::getenv("WARPSMITH_SEEDS");
  return seeds == nullptr ? usual : std::stoul(seeds);
}

// WARPSMITH_CUBIN takes the longest kernel of that file.
TEST_CASE("seeded random edits give what a fresh build gives") {
  const char* given = std::getenv("WARPSMITH_CUBIN");
  std::vector<std::string> paths;
  for (const char* name : {"moves.sm_50", "moves.sm_75", "records.sm_80", "softmax.triton.sm_90",
                           "moves.sm_120", "tma/product.sm_90"})
    paths.push_back(source_path(fmt::format("tests/fixtures/{}.cubin", name)));
  if (given != nullptr) paths = {given};
  constexpr int rounds = 24;
  const std::array<unsigned, 10> forms{0,
                                       0,
                                       blocks,
                                       names,
                                       macros | twice,
                                       blocks | names,
                                       blocks | names | macros | undeclared,
                                       blocks | twice,
                                       names | macros | included,
                                       plain_edits};
  std::map<unsigned, std::pair<int, int>> counts;
  for (unsigned file = 0; const std::string& path : paths) {
    const std::string bytes = read_file(path);
    const Cubin cubin(bytes);
    const auto longest =
        std::ranges::max_element(cubin.kernels(), {}, [](const KernelInfo& own) { return own.code.size(); });
    const Kernel lifted = lift_kernel(cubin, longest - cubin.kernels().begin(), Lift::source);
    for (unsigned seed = 0; seed < seed_count(forms.size()); ++seed) {
      INFO(path, ", seed ", seed);
      std::mt19937 random(seed);
      const unsigned form = forms[seed % forms.size()];
      Session session(source_of(lifted, form, std::array{0, 4, 2}[(seed + file) % 3], random),
                      (form & included) != 0 ? "// Top\n<INCLUDE file=\"a\"/>\n" : "");
      counts[form].first += edit_at_random(session, rounds, random, form == plain_edits);
      counts[form].second += rounds;
    }
    ++file;
  }
  int builds = 0, served = 0;
  for (const auto& [form, count] : counts) {
    INFO("form ", form);
    CHECK(count.first > count.second / (form == plain_edits ? 2 : 3));
    served += count.first;
    builds += count.second;
  }
  CHECK(served > builds / 2);
}

TEST_CASE("an edit that bears on the expansion of other lines is seen") {
  const std::string start = R"(.kernel k
<CONSTANT_MAPPING>
  width : 4

</CONSTANT_MAPPING>
MOV R0, 0x1; // [+ is no Perl until it is closed
MOV R1, 0x2; // TILES
NOP;
<CODE>
our $TILE;
"MOV R2, 0x3;\n"
</CODE>
NOP;
MOV R3, 0x4;
MOV R4, 0x5;
MOV R5, width;
EXIT;
)";
  for (const std::string top :
       {"<INCLUDE file=\"a\"/>\n", "<INCLUDE file=\"a\"/>\n<INCLUDE file=\"a\"/>\n"}) {
    for (const auto& [old, replacement] :
         std::vector<std::pair<std::string, std::string>>{{"0x4", "0x44"},
                                                          {"0x4", "width"},
                                                          {"0x4", "4x<2>"},
                                                          {"0x4", "1 +]"},
                                                          {"4\n\n", "4\nR3 : R9\n\n"},
                                                          {"TILES", "none"},
                                                          {"MOV R4", ".kernel other\nMOV R4"},
                                                          {"MOV R4", "#if 0\nMOV R4"},
                                                          {"0x3", "0x33"}}) {
      INFO(top, replacement);
      Session session(start, ".arch sm_90\n" + top, {{"TILES", "1"}});
      session.build_and_compare(false);
      session.text().replace(session.text().find(old), old.size(), replacement);
      session.build_and_compare(false);
    }
  }
}

// WARPSMITH_SOURCE takes that file.
TEST_CASE("so do edits of a source whose Perl makes its code") {
  const char* given = std::getenv("WARPSMITH_SOURCE");
  int served = 0;
  for (unsigned seed = 0; seed < seed_count(1); ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    Session session(read_file(given != nullptr ? given : source_path("docs/examples/sgemm.sass")));
    served += edit_at_random(session, 16, random);
  }
  CHECK(served > 0);
}

TEST_CASE("edits of one long block give what a fresh build gives") {
  unsigned served = 0;
  for (unsigned seed = 0; seed < seed_count(2); ++seed) {
    std::mt19937 random(seed);
    std::string text = ".arch sm_90\n.kernel long\n.shared 4096\n\nagain:\n<SCHEDULE_BLOCK>\n";
    for (int step = 0; step < 100; ++step) {
      const uint32_t number = 2 + random() % 40, address = 0x400 + 4 * (random() % 64);
      text +=
          fmt::format("LDS R{0}, [{1:#x}];\nFFMA R{2}, R{0}, R{0}, R{2};\n", number, address, 42 + step % 8);
      if (step % 4 == 0) text += fmt::format("STS [{:#x}], R42;\n", address);
    }
    Session session(text + "</SCHEDULE_BLOCK>\n@P0 BRA again;\nEXIT;\n");
    served += edit_at_random(session, 24, random, true);
  }
  CHECK(served > 8 * seed_count(2));
}

TEST_CASE(
    "a long kernel whose branches skip the uses of many loads is scheduled whole, and alike after edits") {
  std::string text = ".kernel skips\n.shared 4096\n\nISETP.EQ.AND P0, PT, RZ, c[0x0][0x0], PT;\n";
  for (int step = 0; step < 900; ++step) {
    text += fmt::format(
        "@P0 BRA load{0};\nLDS R{1}, [{2:#x}];\nload{0}:\nISETP.EQ.AND P0, PT, R2, c[0x0][0x0], PT;\n"
        "@P0 BRA use{0};\nFADD R2, R{1}, R2;\nuse{0}:\n",
        step, 4 + step % 200, 0x400 + 4 * step);
  }
  text += "EXIT;\n";
  const auto built =
      build_kernel({text, {0, static_cast<uint32_t>(text.size())}, 1, {.arch = parse_arch("sm_90")}}, {});
  CHECK(built->kernel.instructions.size() > 4500);
  CHECK(built->analysis->hazard_list().empty());

  std::mt19937 random(1);
  Session session(".arch sm_90\n" + text);
  int served = 0;
  for (int round = 0; round < 4; ++round) {
    served += session.build_and_compare(false) ? 1 : 0;
    edit(session.text(), random, true);
  }
  CHECK(served > 0);
}

}  // namespace
}  // namespace warpsmith::test
