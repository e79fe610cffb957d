#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/machine/chip.hpp"
#include "core/machine/timing.hpp"
#include "core/program/labels.hpp"
#include "core/program/print.hpp"
#include "server/ide/hover_text.hpp"
#include "server/ide/markdown.hpp"
#include "server/ide/wait_history.hpp"

namespace warpsmith::ide {
namespace {

constexpr size_t max_cited = 6;

std::vector<uint32_t> waiters_of(const Cursor& cursor, uint32_t index, ControlField field) {
  std::vector<uint32_t> waiters;
  for (const ScoreboardLink& link : links_of(cursor.analysis(), index, field)) waiters.push_back(link.waiter);
  return waiters;
}

std::string cite_all(const Cursor& cursor, const std::set<uint32_t>& indexes) {
  return cite(cursor, std::vector(indexes.begin(), indexes.end()));
}

// Why a wait has nothing to wait for.
std::string idle_text(const Cursor& cursor, uint32_t index, int scoreboard, const WaitHistory& history) {
  if (((cursor.analysis().hazards().busy_scoreboards[index] >> scoreboard) & 1) != 0 &&
      history.earlier_waits.empty())
    return ", which code outside this may have set";
  if (!history.earlier_waits.empty())
    return ", already awaited by " + cite_all(cursor, history.earlier_waits);
  return cursor.view.built().partial ? "" : ", which nothing has set";
}

std::string wait_text(const Cursor& cursor, uint32_t index) {
  const ScoreboardWaits waits = scoreboard_waits(cursor.kernel().arch, cursor.analysis()[index]);
  std::string text;
  for (int scoreboard = 0; scoreboard < Control::scoreboard_count; ++scoreboard) {
    const bool in_mask = ((waits.mask >> scoreboard) & 1) != 0;
    if (!in_mask && waits.counted != scoreboard) continue;
    const WaitHistory history = wait_history(cursor.analysis(), index, scoreboard);
    const auto label = scoreboard_label(scoreboard, cursor.kernel().notation);
    if (in_mask || waits.remaining == 0) {
      text += fmt::format("- **Waits** for barrier {}{}.\n", label,
                          history.awaited.empty() ? idle_text(cursor, index, scoreboard, history)
                                                  : ", set by " + cite_all(cursor, history.awaited));
      continue;
    }
    text += fmt::format("- **Waits** until barrier {} counts at most {}", label, int{waits.remaining});
    if (!history.awaited.empty()) text += ", and so for " + cite_all(cursor, history.awaited);
    if (!history.left_running.empty()) {
      const bool both = std::ranges::any_of(history.left_running,
                                            [&](uint32_t own) { return history.awaited.contains(own); });
      text += fmt::format(". It does not wait for {}{}", both ? "the latest from " : "",
                          cite_all(cursor, history.left_running));
    }
    text += ".\n";
  }
  return text.empty() ? "- **Waits** for no barrier.\n" : text;
}

std::string scoreboard_text(const Cursor& cursor, uint32_t index, ControlField field) {
  const bool read = field == ControlField::read;
  const Control control = cursor.analysis()[index].control;
  const int scoreboard = read ? control.read_scoreboard : control.write_scoreboard;
  const std::string title = fmt::format("- **{} barrier**: ", read ? "Read" : "Write");
  if (scoreboard == Control::no_scoreboard) return title + "none.\n";
  std::string text =
      fmt::format("{}sets barrier {} until {}", title, scoreboard_label(scoreboard, cursor.kernel().notation),
                  read ? "the sources have been read" : "the result has arrived");
  const std::vector<uint32_t> waiters = waiters_of(cursor, index, field);
  if (!waiters.empty()) return text + "; awaited by " + cite(cursor, waiters) + ".\n";
  return text + (cursor.view.built().partial ? ".\n" : "; nothing waits for it.\n");
}

std::string stall_text(Arch arch, Control control) {
  const int stall = control.stall;
  if (stall == 0 && chip(arch).dual_issue)
    return "0: dual issue, the next instruction issues in the same cycle";
  if (stall_needs_yield(arch, stall) && !control.yield) {
    return fmt::format("{}, which {} without the yield flag", stall,
                       chip(arch).faults_on_bad_control ? "is illegal" : "does not count in full");
  }
  if (stall == 0) return "0, which on this architecture is a long wait";
  return fmt::format("{} cycle{} until the next instruction may issue", stall, stall == 1 ? "" : "s");
}

std::string one_control_text(const Cursor& cursor, uint32_t index) {
  const Instruction& instruction = cursor.analysis()[index];
  if (instruction.control_origin == ControlOrigin::unknown) return {};
  const Control control = instruction.control;
  std::string text =
      fmt::format("**Control code** {} of {}\n\n", as_code(to_string(control, cursor.kernel().notation)),
                  as_code(opcode_text(instruction)));
  text += wait_text(cursor, index);
  text += scoreboard_text(cursor, index, ControlField::read);
  text += scoreboard_text(cursor, index, ControlField::write);
  text += control.yield ? "- **Yield**: set, so the scheduler prefers another warp next.\n"
                        : "- **Yield**: not set, so the scheduler prefers to stay with this warp.\n";
  text += fmt::format("- **Stall**: {}.\n\n", stall_text(cursor.kernel().arch, control));
  if (instruction.control_origin == ControlOrigin::worked_out)
    text += "The scheduler chose this control code.\n\n";
  return text;
}

}  // namespace

std::string cite(const Cursor& cursor, const std::vector<uint32_t>& indexes) {
  const DocumentPtr& here = cursor.view.document();
  std::vector<std::string> cited;
  for (size_t i = 0; i < std::min(indexes.size(), max_cited); ++i) {
    const Instruction& instruction = cursor.analysis()[indexes[i]];
    const Site site = cursor.view.site(instruction.source.whole);
    cited.push_back(fmt::format("line {}{} ({})", site.line() + 1,
                                site.document == here ? "" : " of " + as_code(file_name(*site.document)),
                                as_code(to_string(with_written_addresses(instruction, cursor.view.text()),
                                                  {.register_names = true}))));
  }
  // Perl can make one line many times.
  cited.erase(std::unique(cited.begin(), cited.end()), cited.end());
  if (indexes.size() > max_cited) cited.push_back(fmt::format("{} more", indexes.size() - max_cited));
  return join_words(cited, "and");
}

std::string control_text(const Cursor& cursor, const FileContext& context) {
  std::string text;
  for (const uint32_t index : cursor.indexes) text += one_control_text(cursor, index);
  if (text.empty()) return text;
  switch (cursor.kernel().notation) {
    case Notation::listing:
      return text + "Decoded from the hex words and shown in maxas's notation, where barriers count from 1.";
    case Notation::cuassembler:
      return text + "Read in CuAssembler's notation, where barriers count from 0.";
    default:
      return text + "Read in " + as_prose(describe_notation(context)) + ".";
  }
}

}  // namespace warpsmith::ide
