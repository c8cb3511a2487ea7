#include "mapper/driver/diagnosis.h"

#include <fmt/format.h>

#include "mapper/space/nest_writer.h"
#include "model/traffic/capacity.h"
#include "model/traffic/traffic.h"

namespace tilewright::mapper {
namespace {

[[noreturn]] void refuse(const Space& space, const std::string& cause, const std::string& remedy,
                         bool proven = true) {
  const Layer& layer = space.problem.layer;
  const std::string text = fmt::format("layer '{}' has no mapping: {}", layer.name, cause);
  if (proven) throw Infeasible(layer.where, text, remedy);
  throw Undecided(layer.where, text, remedy);
}

// The least unrolling that the rules allow.
std::vector<NestLoop> least_unrolling(const Space& space) {
  std::vector<NestLoop> loops;
  for (int a = 0; a < std::ssize(space.problem.arrays); ++a) {
    const Array& array = space.problem.arrays[a];
    Count lanes = 1;
    for (int d = 0; d < space.dimensions(); ++d) {
      const FactorRange& range = space.rules.axes[a].factors[d];
      if (range.least > range.most) {
        refuse(space,
               fmt::format("'{}' must unroll '{}' at least {} times, and at most {}", array.name,
                           space.problem.layer.dimensions[d].name, range.least, range.most),
               "loosen the constraint, or enlarge the array");
      }
      if (range.least > 1) loops.push_back({d, range.least, a});
      lanes = times(lanes, range.least);
    }
    if (lanes > array.size) {
      refuse(space,
             fmt::format("the unrolling on '{}' needs {} positions, but it has {}", array.name,
                         lanes, array.size),
             "unroll less, or enlarge the array");
    }
  }
  return loops;
}

// The nest with the smallest tiles: reductions innermost, and no memory that may be bypassed.
Nest smallest_nest(const Space& space, const std::vector<NestLoop>& unrolled) {
  NestOutline outline{.unrolled = unrolled};
  std::vector<Count> trips;
  for (const Dimension& dimension : space.problem.layer.dimensions) trips.push_back(dimension.size);
  for (const NestLoop& loop : unrolled)
    trips[loop.dimension] = ceil_div(trips[loop.dimension], loop.factor);
  const auto add_loop = [&](int d, Count factor) {
    factor = std::min(factor, trips[d]);
    if (factor > 1) outline.loops.push_back({d, factor});
    trips[d] = ceil_div(trips[d], factor);
  };
  std::vector<int> loops_below{0};
  for (const PinnedLoop& loop : space.rules.loops) {
    add_loop(loop.dimension, loop.factor.least);
    loops_below.push_back(static_cast<int>(outline.loops.size()));
  }
  const bool pinned = !outline.loops.empty();
  for (int d = 0; d < space.dimensions(); ++d) {
    if (has(space.ignored[0], d)) add_loop(d, kUnlimited);
  }
  const int reductions = static_cast<int>(outline.loops.size());
  for (int d = 0; d < space.dimensions(); ++d) add_loop(d, kUnlimited);
  for (int o = 0; o < space.operands(); ++o) {
    int below = o == 0 && !pinned ? reductions : 0;
    for (const PricedLink& link : space.bypasses.of[o].back().links) {
      if (link.link.child == kComputeUnit) continue;
      const std::optional<int> pin = space.rules.holds[o][link.link.child].loops_below;
      below = std::max(below, loops_below[pin.value_or(0)]);
      outline.marks.push_back({o, link.link.child, below});
    }
  }
  return write_nest(space, outline);
}

}  // namespace

void explain_failure(const Space& space, bool exhausted, double cutoff) {
  const Problem& problem = space.problem;
  const Traffic traffic = count_traffic(problem, smallest_nest(space, least_unrolling(space)));
  if (const std::optional<int> memory = overfilled(problem, traffic)) {
    refuse(space,
           "even with the smallest tiles, " +
               describe_shortfall(problem.memories[*memory],
                                  footprint_needed(problem, traffic, *memory)),
           "enlarge that memory, let operands bypass it, or put a larger one above it", exhausted);
  }
  if (!exhausted) refuse(space, "none was found in the time given", "raise the time limit", false);
  if (cutoff < kInfinity) refuse(space, "none is below the cutoff", "raise the cutoff");
  refuse(space, "none meets the constraints and fits the memories", "loosen the constraints");
}

}  // namespace tilewright::mapper
