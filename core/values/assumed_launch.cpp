#include "core/values/assumed_launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/cubin/resources.hpp"
#include "core/program/parameters.hpp"
#include "core/values/trace.hpp"

namespace warpsmith {
namespace {

constexpr uint32_t usual_threads = 256, most_threads = 1024;
constexpr uint32_t small_size = 4096, large_size = 1U << 22, odd_excess = 3;
constexpr uint64_t probe_work = 40'000;

// What the code shows of its launch.
struct Usage {
  int thread_axes = 1, block_axes = 0;
  uint32_t block_width = 0;        // from `blockIdx.x * 16 + threadIdx.x`
  std::set<uint32_t> words;        // of the parameters that it reads, by offset
  std::set<uint32_t> upper_words;  // of 64-bit numbers
  std::set<uint32_t> pointers;     // those that reach an address without being scaled
};

// The sources that an operation adds unscaled, as bits.
unsigned summands(const Operation& operation) {
  switch (operation.op) {
    case Op::move:
    case Op::to_uniform:
    case Op::shuffle:
      return 1;
    case Op::add:
      return 7;
    case Op::select:
      return 3;
    case Op::scaled_add:
      return 2;
    case Op::multiply_add:
      return operation.sources[1].kind == Input::Kind::number && operation.sources[1].value == 1 ? 5 : 4;
    case Op::half_multiply_add:
      return 4;
    default:
      return 0;
  }
}

uint32_t find_block_width(const std::vector<Operation>& operations) {
  std::vector<Symbol> holds(first_predicate_location);
  const auto is = [&](const Input& input, std::string_view name) {
    return input.kind == Input::Kind::reg && holds[input.value].view().starts_with(name);
  };
  for (const Operation& operation : operations) {
    const auto& in = operation.sources;
    const bool multiplies = (operation.op == Op::multiply_add || operation.op == Op::half_multiply_add) &&
                            in[1].kind == Input::Kind::number;
    if ((multiplies || operation.op == Op::scaled_add) && is(in[0], "SR_CTAID") &&
        is(in[multiplies ? 2 : 1], "SR_TID.X"))
      return multiplies ? static_cast<uint32_t>(in[1].value) : 1U << operation.amount % 32;
    if (operation.result_count != 0)
      holds[operation.result] = operation.op == Op::move ? in[0].name : Symbol();
  }
  return 0;
}

// One pass in the order of the text. Each register has the parameter words that it may be a sum of.
Usage find_usage(const KernelAnalysis& analysis) {
  using Origins = SmallList<uint16_t, 7>;
  const uint32_t base = parameter_base(analysis.kernel());
  Usage usage{.block_width = find_block_width(operations_of(analysis))};
  std::vector<Origins> registers(first_predicate_location + 32);
  std::map<int64_t, Origins> spilled;
  const auto add = [&](Origins& to, const Input& source, uint32_t word) {
    const auto insert = [&](uint16_t offset) {
      if (!to.full() && std::ranges::count(to, offset) == 0) to.push_back(offset);
    };
    if (source.kind == Input::Kind::reg && !source.negated)
      std::ranges::for_each(registers[source.value + word], insert);
    if (source.kind == Input::Kind::constant && source.bank == 0 && source.value >= base)
      insert(source.value + 4 * uint64_t{word} - base);
  };
  for (const Operation& operation : operations_of(analysis)) {
    std::array<Origins, 4> results;
    Origins upper;
    for (size_t at = 0; at < operation.sources.size(); ++at) {
      Input source = operation.sources[at];
      const bool loads = operation.op == Op::load_constant && at == 1;
      if (loads) source = {.kind = Input::Kind::constant, .bank = operation.amount, .value = source.value};
      const std::string_view name = source.name.view();
      if (name.starts_with("SR_TID.")) usage.thread_axes = std::max(usage.thread_axes, name.back() - 'X' + 1);
      if (name.starts_with("SR_CTAID.")) usage.block_axes = std::max(usage.block_axes, name.back() - 'X' + 1);
      for (uint32_t word = 0; word < (loads         ? std::min<uint32_t>(operation.result_count, 4)
                                      : source.pair ? 2
                                                    : 1);
           ++word) {
        if (source.kind == Input::Kind::constant && source.bank == 0 && source.value >= base)
          usage.words.insert(static_cast<uint32_t>(source.value - base) / 4 * 4 + 4 * word);
        if (operation.has(mode_extended) || (word == 1 && !loads && operation.op != Op::move))
          add(upper, source, word);
        if (loads || (summands(operation) >> at & 1) != 0) add(results[word], source, word);
      }
    }
    for (const uint16_t offset : upper) {
      if (offset % 8 == 4) usage.upper_words.insert(offset);
    }
    for (const Address& address : operation.memory ? operation.memory->addresses : SmallList<Address, 2>()) {
      Origins origins;
      if (address.space == MemorySpace::local && operation.memory->effect == Effect::load) {
        results[0] = spilled[address.offset];
      } else if (address.space == MemorySpace::local && !operation.sources.empty()) {
        add(spilled[address.offset] = {}, operation.sources[0], 0);
      } else if (address.base.pair || address.uniform.pair) {
        add(origins, address.uniform.pair ? address.uniform : address.base, 0);
      }
      for (const uint16_t offset : origins) {
        if (offset % 8 == 0) usage.pointers.insert(offset);
      }
    }
    for (uint32_t word = 0; word < std::min<uint32_t>(operation.result_count, 4); ++word) {
      if (!operation.guard.is_constant())
        add(results[word], {.kind = Input::Kind::reg, .value = operation.result}, word);
      registers[operation.result + word] = results[word];
    }
  }
  if (const auto& parameters = analysis.kernel().parameters) {
    for (const Parameter& parameter : *parameters) {
      if (parameter.size < 8) usage.pointers.erase(parameter.offset);
    }
  }
  for (const uint32_t offset : usage.pointers) {
    usage.words.erase(offset);
    usage.words.erase(offset + 4);
  }
  return usage;
}

void assume_arguments(const Kernel& kernel, const Usage& usage, uint32_t size, Launch& launch) {
  std::string bytes(std::max(usage.words.empty() ? 0 : *usage.words.rbegin(),
                             usage.pointers.empty() ? 0 : *usage.pointers.rbegin()) +
                        8,
                    '\0');
  for (const uint32_t offset : usage.words) {
    if (!usage.upper_words.contains(offset)) std::memcpy(&bytes[offset], &size, sizeof size);
  }
  for (const Parameter& parameter : kernel.parameters.value_or(std::vector<Parameter>())) {
    if (parameter.size == 8 && parameter.offset + 8 <= bytes.size())
      std::memset(&bytes[parameter.offset + 4], 0, 4);
  }
  launch.parameters = std::move(bytes);
  launch.buffers.clear();
  for (const uint32_t offset : usage.pointers) launch.buffers.push_back({offset});
}

// Whether enough warps get past the kernel's bounds checks to touch global memory.
bool keeps_busy(const KernelAnalysis& analysis, const Launch& launch) {
  const Environment environment(analysis.kernel(), launch);
  const Trace trace = trace_launch(analysis, environment, {.work = probe_work});
  return !trace.complete || std::ranges::any_of(trace.accesses, [&](const AccessTrace& access) {
    return access.space == MemorySpace::global &&
           2 * access.requests >= static_cast<double>(volume(environment.grid()));
  });
}

std::string sizes_text(const Dimensions& sizes) {
  return fmt::format("{}", fmt::join(sizes.begin(),
                                     sizes.end() - (sizes[2] > 1   ? 0
                                                    : sizes[1] > 1 ? 1
                                                                   : 2),
                                     "×"));
}

void check_sizes(const Launch& given, const Resources& resources) {
  if (given.grid &&
      ((*given.grid)[0] > INT32_MAX || std::max((*given.grid)[1], (*given.grid)[2]) > UINT16_MAX))
    throw Error("a grid may have at most 2147483647×65535×65535 blocks");
  if (!given.block) return;
  const bool huge = std::ranges::max(*given.block) > most_threads;
  if (huge || volume(*given.block) > most_threads)
    throw Error(fmt::format("a block of {} threads is more than the {} that any GPU allows",
                            sizes_text(*given.block), most_threads));
  if (resources.required_block && *resources.required_block != *given.block)
    throw Error(fmt::format("the kernel requires blocks of {} threads, not {}",
                            sizes_text(*resources.required_block), sizes_text(*given.block)));
  if (resources.block_threads.value != 0 && volume(*given.block) > resources.block_threads.value)
    throw Error(fmt::format("a block of {} threads is more than the kernel's launch bounds of {}",
                            sizes_text(*given.block), resources.block_threads.value));
}

Dimensions assumed_block(const Usage& usage, uint32_t threads, uint32_t width) {
  if (usage.thread_axes == 1 || threads <= width) return {threads, 1, 1};
  const uint32_t depth = usage.thread_axes == 3 && threads >= 4 * width ? 2 : 1;
  return {width, threads / width / depth, depth};
}

}  // namespace

AssumedLaunch complete_launch(const KernelAnalysis& analysis, const Launch& given) {
  const Kernel& kernel = analysis.kernel();
  const Resources resources = stated_resources(kernel);
  check_sizes(given, resources);
  AssumedLaunch result{given};
  Launch& launch = result.launch;
  if (!launch.block) launch.block = resources.required_block;
  result.exact = launch.grid && launch.block && launch.parameters;
  if (result.exact) return result;

  const Usage usage = find_usage(analysis);
  result.exact = launch.grid && launch.block && usage.words.empty();
  Launch other = launch;
  if (!launch.block) {
    const auto threads = static_cast<uint32_t>(
        resources.block_threads.value == 0 ? usual_threads
                                           : std::min<uint64_t>(resources.block_threads.value, most_threads));
    const bool shown = usage.block_width >= 4 && usage.block_width <= warp_size;
    launch.block = assumed_block(usage, threads, shown ? usage.block_width : warp_size);
    other.block = assumed_block(usage, threads, shown ? usage.block_width : warp_size / 2);
    result.assumptions.push_back(fmt::format("blocks of {} threads", sizes_text(*launch.block)));
  }
  if (!launch.grid) {
    other.grid = launch.grid = usage.block_axes < 2 ? Dimensions{4096, 1, 1} : Dimensions{64, 64, 1};
    result.assumptions.push_back(fmt::format("a grid of {} blocks", sizes_text(*launch.grid)));
  }
  if (!launch.parameters) {
    // Where all blocks do the same, the work is in their loops.
    uint32_t size = small_size;
    assume_arguments(kernel, usage, size, launch);
    if (!usage.words.empty() && (usage.block_axes == 0 || !keeps_busy(analysis, launch)))
      assume_arguments(kernel, usage, size = large_size, launch);
    assume_arguments(kernel, usage, size + odd_excess, other);
    if (!usage.words.empty())
      result.assumptions.push_back(fmt::format("{} for each argument that is no pointer", size));
  }
  if (other != launch) result.other = std::move(other);
  return result;
}

}  // namespace warpsmith
