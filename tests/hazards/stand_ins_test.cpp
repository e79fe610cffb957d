// `extract` looks for hazards in kernels of which most instructions are stand-ins.
#include <doctest/doctest.h>

#include <random>

#include "core/analysis/hazards.hpp"
#include "core/analysis/hazards/steps.hpp"
#include "core/checks/checks.hpp"
#include "core/checks/doubts.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/decode_cache.hpp"
#include "core/cubin/lift.hpp"
#include "core/values/sync/operation.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

// About one line in `rarity` gets a shorter stall, and as many lose their waits.
std::string weakened(const std::string& bytes, unsigned rarity, std::minstd_rand& dice) {
  std::string copy = bytes;
  const Cubin cubin(bytes);
  for (const KernelInfo& kernel : cubin.kernels()) {
    std::vector<Word> words = unpack_words(cubin.arch(), kernel.code);
    for (Word& word : words) {
      Control control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
      if (dice() % rarity == 0 && control.stall > 1) control.stall = 1 + dice() % control.stall;
      if (dice() % rarity == 0) control.wait_mask = 0;
      word = (word & ~control_mask) | Word{control.bits()} << control_shift;
    }
    copy.replace(kernel.code.data() - bytes.data(), kernel.code.size(), pack_words(cubin.arch(), words));
  }
  return copy;
}

bool is_same(const Hazard& a, const Hazard& b) {
  return a.kind == b.kind && a.producer == b.producer && a.consumer == b.consumer && a.reg == b.reg &&
         a.given == b.given && a.certainty == b.certainty;
}

}  // namespace

TEST_CASE("stand-ins and the quick search show the hazards of randomly weakened kernels") {
  std::minstd_rand dice(1);
  size_t doubts = 0;
  for (const std::string name : {"moves.sm_50", "moves.sm_80", "moves.sm_90", "moves.sm_120",
                                 "tma/product.sm_90", "tma/attention.sm_100"}) {
    CAPTURE(name);
    const std::string bytes = weakened(read_source("tests/fixtures/" + name + ".cubin"), 4, dice);
    const Cubin cubin(bytes);
    DecodeCache cache(cubin, false, true);
    size_t hazards = 0;
    for (size_t at = 0; at < cubin.kernels().size(); ++at) {
      Statements statements;
      const Kernel cached = lift_cached(cubin, at, cache, statements);
      const Kernel whole = lift_kernel(cubin, at, Lift::analysis);
      const FlowGraph flow = build_flow(cached);
      const Steps steps(cached, statements.accesses, flow);
      const Hazards found = find_hazards(steps, {.hazards_only = true});
      CHECK(std::ranges::equal(found.hazards, KernelAnalysis(whole).hazards().hazards, is_same));
      const Hazards fewer = find_hazards(steps, {.hazards_only = true, .doubts_only = true});
      for (const Hazard& hazard : found.hazards) {
        if (hazard.certainty != Certainty::doubtful) continue;
        ++doubts;
        CHECK(std::ranges::any_of(fewer.hazards, [&](const Hazard& own) { return is_same(own, hazard); }));
      }
      hazards += found.hazards.size();
    }
    CHECK(hazards > 10);
  }
  CHECK(doubts > 3);
}

// One hazard is enough for the quick search, so it has something to miss only where there are few.
TEST_CASE("the quick search on stand-ins misses no doubt in randomly weakened kernels") {
  std::minstd_rand dice(1);
  size_t doubted = 0, spared = 0;
  for (const std::string name : {"moves.sm_50", "moves.sm_80", "moves.sm_90", "moves.sm_120",
                                 "softmax.triton.sm_90", "tma/product.sm_90", "tma/attention.sm_100"}) {
    CAPTURE(name);
    const std::string original = read_source("tests/fixtures/" + name + ".cubin");
    size_t stand_ins = 0;
    for (int round = 0; round < (name.starts_with("tma") ? 1 : 60); ++round) {
      CAPTURE(round);
      const std::string bytes = weakened(original, 4U << round % 6, dice);
      const Cubin cubin(bytes);
      DecodeCache cache(cubin, false, true);
      for (size_t at = 0; at < cubin.kernels().size(); ++at) {
        Statements statements;
        const Kernel cached = lift_cached(cubin, at, cache, statements);
        const Kernel whole = lift_kernel(cubin, at, Lift::analysis);
        const bool searches = may_have_doubts(cached, statements.accesses);
        const bool has_doubts = !doubts_of(KernelAnalysis(whole)).items.empty();
        CHECK((searches || !has_doubts));
        doubted += has_doubts ? 1 : 0;
        spared += searches ? 0 : 1;
        stand_ins += std::ranges::count(cached.instructions, nullptr, &Instruction::form);
        const auto starts_work = [](const Kernel& kernel, size_t index) {
          return sync::works_asynchronously(
              KernelAnalysis({.arch = kernel.arch, .instructions = {kernel.instructions[index]}}));
        };
        for (size_t index = 0; index < whole.instructions.size() && round == 0; ++index) {
          if (starts_work(whole, index) != starts_work(cached, index)) FAIL_CHECK(index);
        }
      }
    }
    CHECK(stand_ins > 10);
  }
  CHECK(doubted > 20);
  CHECK(spared > 30);
}

}  // namespace warpsmith::test
