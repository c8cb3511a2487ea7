#include "mapper/even/divisor_grid.h"

#include <algorithm>

#include "mapper/even/level_counter.h"

namespace tilewright::mapper {
namespace {

std::vector<Count> divisors_of(Count size) { return factors_of(size, {}, true); }

std::vector<Count> primes_of(Count size) {
  std::vector<Count> primes;
  for (const Count divisor : divisors_of(size)) {
    const auto divides = [&](Count prime) { return divisor % prime == 0; };
    if (divisor > 1 && std::ranges::none_of(primes, divides)) primes.push_back(divisor);
  }
  return primes;
}

}  // namespace

int DivisorGrid::Axis::digit_of(Count divisor) const {
  return static_cast<int>(std::ranges::lower_bound(divisors, divisor) - divisors.begin());
}

double DivisorGrid::count_points(const Layer& layer) {
  double points = 1;
  for (const Dimension& dimension : layer.dimensions)
    points *= static_cast<double>(divisors_of(dimension.size).size());
  return points;
}

DivisorGrid::DivisorGrid(const Space& space)
    : traffic_(space.operands(), {1.0}), footprints_(space.bypasses.footprints.size(), {1.0}) {
  for (const DimensionGroup& group : space.groups) add_group(space, group);
}

// Every figure is a product over dimension groups.
void DivisorGrid::add_group(const Space& space, const DimensionGroup& group) {
  const int before = points_;
  std::vector<Axis> members;
  std::vector<DimensionUnrolling> in_time;
  for (const int d : group.dimensions) {
    const Count size = space.problem.layer.dimensions[d].size;
    const Axis& axis = members.emplace_back(Axis{d, points_, divisors_of(size), primes_of(size)});
    points_ *= axis.last() + 1;
    if (size > 1) axes_.push_back(axis);
    in_time.push_back({std::vector<Count>(space.array_groups.size(), 1), {}, size, size});
  }
  std::vector<const DimensionUnrolling*> unrolling;
  unrolling.reserve(in_time.size());
  for (const DimensionUnrolling& own : in_time) unrolling.push_back(&own);
  GroupCounter counter(space, group, unrolling);
  LevelCounter rooms(space, group, unrolling);
  std::vector<Count> extents(members.size());
  // From the back, as the first block is the source of all.
  for (int first = points_ - before; first >= 0; first -= before) {
    const auto scale = [&](std::vector<double>& figures, double factor) {
      figures.resize(points_);
      for (int i = 0; i < before; ++i) figures[first + i] = figures[i] * factor;
    };
    for (std::size_t i = 0; i < members.size(); ++i)
      extents[i] = members[i].divisors[first / members[i].stride % (members[i].last() + 1)];
    const Cut cut = counter.cut(extents, counter.adjacent(), {});
    for (int o = 0; o < space.operands(); ++o) {
      const Link& link = space.bypasses.of[o].front().links.back().link;
      scale(traffic_[o], counts_of(count_link(space.problem, link, cut, true)).arrivals);
    }
    for (std::size_t shape = 0; shape < footprints_.size(); ++shape)
      scale(footprints_[shape], rooms.footprint(space.bypasses.footprints[shape], extents));
  }
}

}  // namespace tilewright::mapper
