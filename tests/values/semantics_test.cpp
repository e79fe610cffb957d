// The semantics against what a Hopper GPU computed. tools/semantics/record.py describes the file.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <set>

#include "core/base/strings.hpp"
#include "core/values/plain_forms.hpp"
#include "core/values/warp.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/sources.hpp"

namespace warpsmith {
namespace {

constexpr size_t rows = 64;
using Words = std::vector<uint64_t>;

Words hex_words(std::string_view line) {
  Words words;
  for (const std::string_view word : split(line, ' '))
    words.push_back(std::stoull(std::string(word), nullptr, 16));
  return words;
}

class Case {
 public:
  Case(std::string_view text, const std::vector<Words>& inputs)
      : text_(std::string(text) + ';'),
        kernel_(test::parse_kernel({90}, text_)),
        analysis_(kernel_),
        inputs_(inputs) {}

  const Operation& operation() const { return operations_of(analysis_)[0]; }

  // What the instruction leaves in that register in each row, or nothing where that is unknown.
  std::vector<std::optional<uint32_t>> results(Register result) const {
    const bool by_row = text_[0] == 'U';
    std::vector<std::optional<uint32_t>> found;
    const Environment environment(kernel_, {.block = Dimensions{32, 1, 1}});
    Warp warp(environment);
    for (size_t row = 0; row < rows; ++row) {
      if (by_row || row % warp_size == 0) run(warp, row, by_row);
      const int lane = by_row ? 0 : static_cast<int>(row % warp_size);
      const Location location = location_of(result);
      const Flag flag = location < first_predicate_location
                            ? Flag{}
                            : warp.flag({static_cast<uint8_t>(location - first_predicate_location)});
      const bool is_word = location < first_predicate_location;
      const bool known = ((is_word ? warp[location].known : flag.known) >> lane & 1) != 0;
      found.push_back(known ? std::optional(is_word ? warp[location].words[lane] : flag.set >> lane & 1)
                            : std::nullopt);
    }
    return found;
  }

 private:
  void run(Warp& warp, size_t first_row, bool by_row) const {
    warp.start({}, 0);
    const auto input = [&](int lane, size_t column) {
      return static_cast<uint32_t>(inputs_[first_row + (by_row ? 0 : lane)][column]);
    };
    for (const Location file : {Location{0}, first_uniform_location}) {
      for (const Location number : {4, 5}) warp.write(file + number, Lanes::of(0), all_lanes);
      for (Location number = 8; number <= 13; ++number) {
        Lanes value{.known = all_lanes, .uniform = by_row};
        for (int lane = 0; lane < warp_size; ++lane) value.words[lane] = input(lane, number - 8);
        warp.write(file + number, value, all_lanes);
      }
    }
    for (uint8_t number = 0; number < 16; ++number) {
      Flag flag{0, all_lanes};
      for (int lane = 0; lane < warp_size && number % 8 / 2 == 1; ++lane)
        flag.set |= (input(lane, 6) >> number % 2 & 1) << lane;
      warp.write_flag(number, flag, all_lanes);
    }
    warp.execute(operation(), all_lanes);
  }

  std::string text_;
  Kernel kernel_;
  KernelAnalysis analysis_;
  const std::vector<Words>& inputs_;
};

TEST_CASE("the plain forms give in each lane what the general ones do") {
  std::mt19937 dice(1);
  size_t plain = 0;
  const std::string recorded = test::read_source("tests/values/recorded/sm_90.txt");
  for (const std::string_view line : split(recorded, '\n')) {
    if (!line.starts_with("= ")) continue;
    const Case own(line.substr(2), {});
    const Operation& operation = own.operation();
    for (uint32_t round = 0; round < 8 && operation.op != Op::opaque; ++round) {
      constexpr std::array<uint32_t, 5> edges{0, 1, 31, 0x80000000, 0xffffffff};
      std::array<LaneWords, 6> words{};
      for (const size_t source : {0, 2, 4}) {
        for (uint32_t& word : words[source]) word = dice() % 2 == 0 ? dice() : edges[dice() % edges.size()];
      }
      if (round % 2 == 0) words[2].fill(dice() % 34);
      for (size_t at = 0; at < operation.sources.size(); ++at) {
        if (operation.sources[at].is_zero()) words[2 * at] = {};
      }
      WarpInput in;
      for (size_t at = 0; at < words.size(); ++at) in.words[at] = &words[at];
      for (size_t at = 0; at < operation.conditions.size(); ++at) in.conditions[at] = dice();
      WarpOutput out;
      if (!compute_plain_form(operation, in, out)) continue;
      ++plain;
      bool same = true;
      for (int lane = 0; lane < warp_size; ++lane) {
        const auto bit = [&](LaneMask lanes) { return (lanes >> lane & 1) != 0; };
        const auto keeps = [&](size_t at) {
          return at < operation.flags.size() && operation.flags[at] != true_flag;
        };
        const LaneOutput general =
            compute_lane(operation, {words[0][lane], words[2][lane], words[4][lane], bit(in.conditions[0]),
                                     bit(in.conditions[1]), bit(in.conditions[2])});
        same &= (operation.result_count == 0 || out.low[lane] == static_cast<uint32_t>(general.value)) &&
                (!keeps(0) || bit(out.first) == general.first) &&
                (!keeps(1) || bit(out.second) == general.second);
      }
      CHECK_MESSAGE(same, line);
    }
  }
  CHECK(plain > 800);
}

TEST_CASE("every result that the evaluator claims to know is the GPU's") {
  const std::string recorded = test::read_source("tests/values/recorded/sm_90.txt");
  std::vector<Words> inputs;
  std::optional<Case> current;
  std::string_view title;
  std::set<Op> confirmed;
  size_t cases = 0, followed = 0;
  for (std::string_view line : split(recorded, '\n')) {
    const std::string_view head = take_until(line, ' ');
    if (head.empty() || head[0] == '#') continue;
    if (head == "in") {
      inputs.push_back(hex_words(line));
    } else if (head == "=") {
      current.emplace(title = line, inputs);
      ++cases;
      followed += current->operation().op == Op::opaque ? 0 : 1;
    } else if (current->operation().op != Op::opaque) {
      const Words expected = hex_words(line);
      const auto found = current->results(*parse_register(head));
      // The table of MUFU.RCP is not public, and its last place may differ.
      const int64_t tolerance = current->operation().op == Op::reciprocal ? 1 : 0;
      for (size_t row = 0; row < rows; ++row) {
        const auto wanted =
            static_cast<int64_t>(expected.size() == 1 ? expected[0] >> row & 1 : expected[row]);
        if (found[row] && std::abs(*found[row] - wanted) <= tolerance) continue;
        FAIL_CHECK(fmt::format("{}: {} is {:x}, not {:x}, for {:x}", title, head, found[row].value_or(0xbad),
                               wanted, fmt::join(inputs[row], " ")));
        break;
      }
      confirmed.insert(current->operation().op);
    }
  }
  MESSAGE(followed, " of ", cases, " recorded instructions are followed");
  CHECK(10 * followed >= 9 * cases);
  const std::set<Op> not_on_hopper{Op::half_constants, Op::load_constant, Op::half_multiply_add,
                                   Op::merged_add,     Op::extract,       Op::insert,
                                   Op::compare_select, Op::elect};
  for (auto op = static_cast<uint8_t>(Op::move); op <= static_cast<uint8_t>(Op::reciprocal); ++op)
    CHECK_MESSAGE((confirmed.contains(Op{op}) || not_on_hopper.contains(Op{op})), int{op});
}

}  // namespace
}  // namespace warpsmith
