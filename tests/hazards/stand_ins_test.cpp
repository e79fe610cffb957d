// `extract` looks for hazards in kernels of which most instructions are stand-ins.
#include <doctest/doctest.h>

#include <random>

#include "core/analysis/hazards.hpp"
#include "core/analysis/locations.hpp"
#include "core/codec/codec.hpp"
#include "core/cubin/decode_cache.hpp"
#include "core/cubin/lift.hpp"
#include "core/values/sync/operation.hpp"
#include "tests/support/paths.hpp"

namespace warpsmith::test {
namespace {

// With shorter stalls and fewer waits.
std::string weakened(const std::string& bytes, std::minstd_rand& dice) {
  std::string copy = bytes;
  const Cubin cubin(bytes);
  for (const KernelInfo& kernel : cubin.kernels()) {
    std::vector<Word> words = unpack_words(cubin.arch(), kernel.code);
    for (Word& word : words) {
      Control control = Control::from_bits(static_cast<uint32_t>(word >> control_shift));
      if (dice() % 4 == 0 && control.stall > 1) control.stall = 1 + dice() % control.stall;
      if (dice() % 4 == 0) control.wait_mask = 0;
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
    const std::string bytes = weakened(read_source("tests/fixtures/" + name + ".cubin"), dice);
    const Cubin cubin(bytes);
    DecodeCache cache(cubin, false, true);
    size_t hazards = 0, stand_ins = 0;
    for (size_t at = 0; at < cubin.kernels().size(); ++at) {
      Statements statements;
      const Kernel cached = lift_cached(cubin, at, cache, statements);
      const Kernel whole = lift_kernel(cubin, at, Lift::analysis);
      const AccessTable accesses(std::span(statements.accesses).first(cached.instructions.size()));
      const Hazards found = find_hazards(cached, accesses, build_flow(cached), {.hazards_only = true});
      CHECK(std::ranges::equal(found.hazards, KernelAnalysis(whole).hazards().hazards, is_same));
      const Hazards fewer =
          find_hazards(cached, accesses, build_flow(cached), {.hazards_only = true, .doubts_only = true});
      for (const Hazard& hazard : found.hazards) {
        if (hazard.certainty != Certainty::doubtful) continue;
        ++doubts;
        CHECK(std::ranges::any_of(fewer.hazards, [&](const Hazard& own) { return is_same(own, hazard); }));
      }
      for (size_t index = 0; index < whole.instructions.size(); ++index) {
        if (cached.instructions[index].form != nullptr) continue;
        ++stand_ins;
        if (sync::role_of(whole.arch, whole.instructions[index]) != sync::Role::none) FAIL_CHECK(index);
      }
      hazards += found.hazards.size();
    }
    CHECK(hazards > 10);
    CHECK(stand_ins > 10);
  }
  CHECK(doubts > 3);
}

}  // namespace warpsmith::test
