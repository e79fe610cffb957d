#include "core/values/warp_paths.hpp"

#include <utility>

namespace warpsmith {
namespace {

constexpr size_t deepest_call = 32;

}  // namespace

void WarpPaths::start(LaneMask threads) {
  running_ = threads_ = threads;
  lost_ = false;
  ready_.assign(1, {.lanes = threads});
  waiting_.clear();
}

std::optional<Path> WarpPaths::next() {
  if (ready_.empty() && !waiting_.empty()) release();
  if (ready_.empty()) return {};
  Path path = std::move(ready_.back());
  ready_.pop_back();
  return path;
}

// Once all paths wait, the innermost meeting is the one that can go on.
void WarpPaths::release() {
  const auto first = std::ranges::min_element(
      waiting_, {}, [](const Path& path) { return std::pair(-std::ssize(path.calls), path.stretch); });
  Path merged = *first;
  std::erase_if(waiting_, [&](const Path& path) {
    if (path.stretch != merged.stretch || path.calls != merged.calls) return false;
    merged.lanes |= path.lanes;
    return true;
  });
  if (merged.lanes == threads_) merged.narrowed_by = no_instruction;
  ready_.push_back(std::move(merged));
}

bool WarpPaths::leave(Path& path, LaneMask taking, const Lanes& table_offsets, double weight) {
  const Stretch& stretch = stretches_[path.stretch];
  path.from = stretch.block;
  if (taking == 0) {
    ++path.stretch;
    if (!stretch.gathers || path.lanes == running_) return true;
    waiting_.push_back(std::move(path));
    return false;
  }
  if (taking != path.lanes) {
    Path& rest = ready_.emplace_back(path);
    rest.lanes &= ~taking;
    ++rest.stretch;
    path.lanes = taking;
  }
  return jump(path, stretch, table_offsets, weight);
}

void WarpPaths::rejoin(Path& path) {
  while (!ready_.empty() && ready_.back().stretch == path.stretch && ready_.back().calls == path.calls) {
    path.lanes |= ready_.back().lanes;
    ready_.pop_back();
  }
}

void WarpPaths::put_aside(Path& path, LaneMask taking, const Lanes& table_offsets) {
  Path other = path;
  other.lanes = taking;
  path.lanes &= ~taking;
  if (leave(other, taking, table_offsets)) ready_.push_back(std::move(other));
}

bool WarpPaths::jump(Path& path, const Stretch& stretch, const Lanes& table_offsets, double weight) {
  if (stretch.outside) return ++path.stretch, true;
  if (stretch.kind == FlowKind::ret && !path.calls.empty()) {
    const Path::Call call = path.calls.back();
    path.calls.pop_back();
    path.stretch = call.stretch + 1;
    path.from = stretches_[call.stretch].block;
    path.weight = call.weight;
    return true;
  }
  const bool ends = stretch.kind == FlowKind::exit || stretch.kind == FlowKind::ret;
  if (ends || stretch.targets.empty() || path.calls.size() == deepest_call) {
    lost_ |= !ends;
    running_ &= ~path.lanes;
    return false;
  }
  if (stretch.kind == FlowKind::call) {
    path.calls.push_back({path.stretch, std::exchange(path.weight, weight)});
    path.from = no_instruction;
  }
  path.stretch = stretch.targets[0];
  if (stretch.kind == FlowKind::pop && path.lanes != running_)
    return waiting_.push_back(std::move(path)), false;
  if (stretch.targets.size() == 1) return true;

  const bool by_data = jumps_by_data(stretch, table_offsets, path.lanes);
  const auto target_of = [&](int lane) {
    return stretch.targets[table_offsets.words[lane] / 4 % stretch.targets.size()];
  };
  for (LaneMask left = path.lanes; left != 0;) {
    Path& part = ready_.emplace_back(path);
    part.stretch = target_of(std::countr_zero(left));
    for_each_lane(path.lanes,
                  [&](int lane) { part.lanes &= ~(LaneMask{target_of(lane) != part.stretch} << lane); });
    left &= ~part.lanes;
    if (part.lanes == path.lanes || part.narrowed_by != no_instruction) continue;
    part.narrowed_by = stretch.end - 1;
    part.narrowed_by_data = by_data;
  }
  return false;
}

}  // namespace warpsmith
