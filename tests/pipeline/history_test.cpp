// A build that takes over from the last version gives exactly what a fresh one gives.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

#include "core/analysis/banks.hpp"
#include "core/analysis/hazards.hpp"
#include "core/base/line_index.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/lift.hpp"
#include "core/pipeline/kernel_history.hpp"
#include "core/program/print.hpp"
#include "core/program/source_text.hpp"
#include "server/host/files.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

std::string text_of(Range range) { return fmt::format(" {}-{}", range.begin, range.end); }

// All that a build gives, a line for each thing.
std::vector<std::string> results_of(const BuiltKernel& built) {
  std::vector<std::string> lines{text_of(built.kernel.range) + (built.vouched_for ? " vouched for" : "")};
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
  for (const Hazard& own : hazards.hazards) {
    lines.push_back(fmt::format("hazard {} from {} by {} to {}", static_cast<int>(own.kind), own.producer,
                                own.previous, own.consumer));
  }
  for (const Diagnostic& item : built.diagnostics.items) {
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
  Session(std::string text, Arch arch, bool reuse_written)
      : text_(std::move(text)), context_{.arch = arch, .reuse_written = reuse_written} {}

  std::string& text() { return text_; }

  // Returns whether the history served.
  bool build_and_compare(bool holds_last) {
    if (!holds_last) last_.reset();
    const KernelMemo* memo = history_->memo();
    const size_t ids = memo == nullptr ? 0 : memo->id_count();
    last_ = build_kernel(piece(), {}, history_.get());
    const std::vector<std::string> ours = results_of(*last_), fresh = results_of(*build_kernel(piece(), {}));
    const auto [own, theirs] = std::ranges::mismatch(ours, fresh);
    INFO(text_);
    REQUIRE((own == ours.end() ? "" : *own) == (theirs == fresh.end() ? "" : *theirs));
    // A fresh start has no id to spare.
    memo = history_->memo();
    return memo != nullptr && memo->id_count() >= ids && memo->id_count() > memo->size();
  }

  void build_cancelled() {
    const std::stop_source source;
    source.request_stop();
    const CancellationScope scope(source.get_token());
    CHECK_THROWS_AS(build_kernel(piece(), {}, history_.get()), Cancelled);
  }

 private:
  PieceText piece() const { return {text_, {0, static_cast<uint32_t>(text_.size())}, 1, context_}; }

  std::string text_;
  FileContext context_;
  std::shared_ptr<KernelHistory> history_ = std::make_shared<KernelHistory>();
  std::unique_ptr<BuiltKernel> last_;
};

void edit(std::string& text, std::mt19937& random) {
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
                                                  ".shared 4\n"};
  const auto code = static_cast<uint32_t>(text.find("\n\n") + 2);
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
    text.insert(line.begin, scraps[random() % scraps.size()]);
  } else {
    text.replace(inside, random() % 3, scraps[random() % scraps.size()]);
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

// WARPSMITH_SEEDS=100 makes a longer run, and WARPSMITH_CUBIN takes the longest kernel of that file.
TEST_CASE("seeded random edits give what a fresh build gives") {
  const char* seeds = std::getenv("WARPSMITH_SEEDS");
  const char* given = std::getenv("WARPSMITH_CUBIN");
  std::vector<std::string> paths;
  for (const char* name : {"moves.sm_50", "moves.sm_75", "records.sm_80", "softmax.triton.sm_90",
                           "moves.sm_120", "tma/product.sm_90"})
    paths.push_back(source_path(fmt::format("tests/fixtures/{}.cubin", name)));
  if (given != nullptr) paths = {given};
  int builds = 0, served = 0;
  for (const std::string& path : paths) {
    const std::string bytes = read_file(path);
    const Cubin cubin(bytes);
    const auto longest =
        std::ranges::max_element(cubin.kernels(), {}, [](const KernelInfo& own) { return own.code.size(); });
    std::string source;
    print_kernel(source, lift_kernel(cubin, longest - cubin.kernels().begin(), Lift::source), {});
    for (unsigned seed = 0; seed < (seeds == nullptr ? 3 : std::stoul(seeds)); ++seed) {
      INFO(path, ", seed ", seed);
      std::mt19937 random(seed);
      const unsigned quarters = std::array{0, 4, 2}[seed % 3];
      Session session(stripped(source.substr(1), quarters, random), cubin.arch(),
                      quarters == 0 || seed % 4 == 3);
      for (int round = 0; round < 30; ++round) {
        const std::string before = session.text();
        if (round > 0) edit(session.text(), random);
        if (random() % 8 == 0) session.build_cancelled();
        served += session.build_and_compare(random() % 4 == 0) ? 1 : 0;
        ++builds;
        // Faults that pile up would keep most checks from running.
        if (random() % 3 != 0) session.text() = before;
      }
    }
  }
  CHECK(served > builds / 2);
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
  Session session(text, built->kernel.arch, false);
  int served = 0;
  for (int round = 0; round < 4; ++round) {
    served += session.build_and_compare(false) ? 1 : 0;
    edit(session.text(), random);
  }
  CHECK(served > 0);
}

}  // namespace
}  // namespace warpsmith::test
