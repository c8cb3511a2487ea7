#include "mapper/bounds/unrolling_bound.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/energy/energy.h"
#include "model/timing/bandwidth_timing.h"

namespace tilewright::mapper {
namespace {

template <class Value, class Combine>
void zip(const std::vector<Value>& a, const std::vector<Value>& b, std::vector<Value>& result,
         Combine combine) {
  result.resize(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) result[i] = combine(a[i], b[i]);
}

// These lists are short, so it pays to promise that `product` is neither of the others.
template <class Value>
void multiply_each(const std::vector<Value>& a, const std::vector<Value>& b,
                   std::vector<Value>& product) {
  if (product.size() != a.size()) [[unlikely]]
    product.resize(a.size());
  Value* __restrict out = product.data();
  for (std::size_t i = 0; i < a.size(); ++i) out[i] = a[i] * b[i];
}

// Keeps the side of each figure on which a bound needs it.
void widen(Measures& extreme, const Measures& other) {
  const auto least = [](double a, double b) { return std::min(a, b); };
  const auto most = [](double a, double b) { return std::max(a, b); };
  zip(extreme.lower_bounds, other.lower_bounds, extreme.lower_bounds,
      [](Counts a, Counts b) { return a.lower_to(b); });
  zip(extreme.once, other.once, extreme.once, [](Counts a, Counts b) { return a.raise_to(b); });
  zip(extreme.instances, other.instances, extreme.instances, most);
  zip(extreme.footprints, other.footprints, extreme.footprints, least);
  zip(extreme.top_footprints, other.top_footprints, extreme.top_footprints, least);
  zip(extreme.lanes, other.lanes, extreme.lanes, most);
  zip(extreme.reducing, other.reducing, extreme.reducing, most);
  zip(extreme.distinct, other.distinct, extreme.distinct, most);
  extreme.steps = least(extreme.steps, other.steps);
  extreme.points = least(extreme.points, other.points);
  extreme.outputs = most(extreme.outputs, other.outputs);
}

double product_over(const std::vector<int>& array_groups, std::span<const double> lanes) {
  double product = 1;
  for (const int array_group : array_groups) product *= lanes[array_group];
  return product;
}

bool overfills(const Space& space, const UnrollingBound& unrolling_bound,
               const BypassChoice& bypass) {
  bool partial = false;
  for (const PricedLink& link : bypass.links) {
    const int memory = link.link.child;
    if (memory != kComputeUnit &&
        unrolling_bound.measures.footprints[link.footprint] * link.weights[partial ? 1 : 0] >
            space.capacities[memory]) {
      return true;
    }
    partial = link.widths(unrolling_bound.measures.lower_bounds[link.shape],
                          unrolling_bound.measures.outputs) == 2;
  }
  return false;
}

}  // namespace

[[gnu::flatten]] void multiply(const Measures& a, const Measures& b, Measures& product) {
  multiply_each(a.lower_bounds, b.lower_bounds, product.lower_bounds);
  multiply_each(a.once, b.once, product.once);
  multiply_each(a.instances, b.instances, product.instances);
  multiply_each(a.footprints, b.footprints, product.footprints);
  multiply_each(a.top_footprints, b.top_footprints, product.top_footprints);
  multiply_each(a.lanes, b.lanes, product.lanes);
  multiply_each(a.reducing, b.reducing, product.reducing);
  multiply_each(a.distinct, b.distinct, product.distinct);
  product.steps = a.steps * b.steps;
  product.points = a.points * b.points;
  product.outputs = a.outputs * b.outputs;
}

BoundContext UnrollingBound::context_of(const Space& space, const PricedLink& link) const {
  BoundContext context{.outputs = measures.outputs};
  if (!link.monotone) {
    context.points = measures.points;
    for (int g = 0; g < std::ssize(space.array_groups); ++g) {
      if (space.shares(link.link, g, true)) context.lanes *= measures.reducing[g];
      if (pays_short_tiles_in_full(space.problem)) context.points *= measures.lanes[g];
    }
  }
  return context;
}

CostVector UnrollingBound::lower_bound_of(const Space& space, const PricedLink& link) const {
  return link.lower_bound(measures.lower_bounds[link.shape], context_of(space, link));
}

CostVector UnrollingBound::first_write_saving_of(const BypassChoice& bypass) const {
  CostVector first_write_saving;
  for (const PricedLink& link : bypass.links) {
    if (!link.output) break;
    link.add_first_write_saving(measures.once[link.shape], first_write_saving);
  }
  return first_write_saving;
}

double UnrollingBound::distinct_lanes(const Space& space, int operand, int memory) const {
  double lanes = 1;
  for (int g = 0; g < std::ssize(space.array_groups); ++g) {
    if (!space.serves(memory, g))
      lanes *= measures.distinct[operand * space.array_groups.size() + g];
  }
  return lanes;
}

UnrollingBounder::UnrollingBounder(const Space& space, Objective objective)
    : space_(space),
      scorer_{cycle_bound_of(space.problem), objective, space.least_leakage},
      order_(space.groups.size()) {
  // What has no choice comes first, then windows, whose halos the open bound knows least about.
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](int s) {
    return std::pair{space.unrollings[s].size() > 1, !space.groups[s].windowed};
  });
  const std::size_t shapes = space.bypasses.shapes.size();
  ones_ = {.lower_bounds = std::vector<Counts>(shapes),
           .once = std::vector<Counts>(shapes),
           .instances = std::vector(space.problem.memories.size(), 1.0),
           .footprints = std::vector(space.bypasses.footprints.size(), 1.0),
           .top_footprints = std::vector(space.operands(), 1.0),
           .lanes = std::vector(space.array_groups.size(), 1.0),
           .reducing = std::vector(space.array_groups.size(), 1.0),
           .distinct = std::vector(space.operands() * space.array_groups.size(), 1.0)};
  for (const LinkShape& shape : space.bypasses.shapes) {
    auto& [down, up] = sharing_.emplace_back();
    for (int g = 0; g < std::ssize(space.array_groups); ++g) {
      // Below a stuck mark, lanes within the child's tile save transfers too.
      const bool within = shape.stuck && space.serves(shape.link.child, g);
      if (within || space.shares(shape.link, g, false)) down.push_back(g);
      if (within || space.shares(shape.link, g, true)) up.push_back(g);
    }
  }
  for (int d = 0; space.bypasses.follows_stuck && d < space.dimensions(); ++d) {
    std::uint32_t operands = 0;
    for (int o = 0; o < space.operands(); ++o) operands |= (~space.ignored[o] >> d & 1U) << o;
    if (space.problem.layer.dimensions[d].size > 1 && std::ranges::count(indexed_, operands) == 0) {
      indexed_.push_back(operands);
    }
  }
  if (space.problem.compute.in_memory) macro_ = macro_lower_bound(space.problem);
  open_.assign(order_.size() + 1, {ones_, ones_.lower_bounds, ones_.once});
  for (int depth = static_cast<int>(order_.size()) - 1; depth >= 0; --depth) {
    const Open own = extremes_of(order_[depth]);
    const Open& rest = open_[depth + 1];
    multiply(own.extreme, rest.extreme, open_[depth].extreme);
    multiply_each(own.unshared, rest.unshared, open_[depth].unshared);
    multiply_each(own.lanes_per_once, rest.lanes_per_once, open_[depth].lanes_per_once);
  }
}

UnrollingBounder::Open UnrollingBounder::extremes_of(int group) const {
  const std::vector<GroupUnrolling>& unrollings = space_.unrollings[group];
  const Counts infinite{kInfinity, kInfinity, kInfinity};
  Open open{unrollings.front(), std::vector(sharing_.size(), infinite),
            std::vector(sharing_.size(), infinite)};
  for (const GroupUnrolling& unrolling : unrollings) {
    widen(open.extreme, unrolling);
    const double lanes =
        std::accumulate(unrolling.lanes.begin(), unrolling.lanes.end(), 1.0, std::multiplies{});
    for (std::size_t i = 0; i < sharing_.size(); ++i) {
      open.unshared[i].lower_to(unrolling.lower_bounds[i] *
                                Counts{1, product_over(sharing_[i][0], unrolling.lanes),
                                       product_over(sharing_[i][1], unrolling.lanes)});
      open.lanes_per_once[i].lower_to({lanes / unrolling.once[i].arrivals,
                                       lanes / unrolling.once[i].down,
                                       lanes / unrolling.once[i].up});
    }
  }
  return open;
}

// p lanes share a read at most p ways and cut the steps at most p times, and no open dimension
// group moves less than under the unrolling that suits that one link best.
void UnrollingBounder::bound_node(const Measures& fixed, int depth,
                                  std::span<const double> lanes_left,
                                  UnrollingBound& unrolling_bound) const {
  const Open& open = open_[depth];
  Measures& measures = unrolling_bound.measures;
  multiply(fixed, open.extreme, measures);
  if (depth < std::ssize(order_)) {
    std::array<double, kMaxArrays> left{};
    double all_left = 1;
    for (std::size_t g = 0; g < lanes_left.size(); ++g) {
      left[g] = std::min(lanes_left[g], open.extreme.lanes[g]);
      all_left *= left[g];
      measures.lanes[g] = fixed.lanes[g] * left[g];
      measures.reducing[g] = std::min(measures.reducing[g], fixed.reducing[g] * left[g]);
      for (std::size_t i = g; i < measures.distinct.size(); i += lanes_left.size()) {
        measures.distinct[i] = std::min(measures.distinct[i], fixed.distinct[i] * left[g]);
      }
    }
    for (std::size_t i = 0; i < sharing_.size(); ++i) {
      measures.lower_bounds[i].raise_to(fixed.lower_bounds[i] * open.unshared[i] *
                                        Counts{1, 1 / product_over(sharing_[i][0], left),
                                               1 / product_over(sharing_[i][1], left)});
      const Counts& per_lane = open.lanes_per_once[i];
      measures.once[i].lower_to(fixed.once[i] * Counts{all_left / per_lane.arrivals,
                                                       all_left / per_lane.down,
                                                       all_left / per_lane.up});
      // No fewer than no sums return to the instances, so their first writes save at most what the
      // bound charges for. A price may stand on another count that equals its own.
      const Counts& least = measures.lower_bounds[i];
      const double down = std::max(least.down, least.up);
      measures.once[i].lower_to({std::max(least.arrivals, down), down, kInfinity});
    }
    measures.steps = std::max(
        measures.steps, fixed.steps * std::ceil(open.extreme.points / all_left * (1 - kRounding)));
    for (const PortId& port : space_.bypasses.ports) {
      double most = fixed.instances[port.memory];
      for (int g = 0; g < std::ssize(space_.array_groups); ++g) {
        if (!space_.serves(port.memory, g)) most *= left[g];
      }
      measures.instances[port.memory] = std::min(measures.instances[port.memory], most);
    }
  }
  unrolling_bound.repriced.clear();
  unrolling_bound.scorer = scorer_;
  unrolling_bound.scorer.weight = space_.weight_of_idling(
      std::accumulate(measures.lanes.begin(), measures.lanes.end(), 1.0, std::multiplies{}));
  unrolling_bound.scorer.compute_cycles = measures.steps * space_.problem.compute.cycles;
  for (int p = 0; p < std::ssize(space_.bypasses.ports); ++p) {
    unrolling_bound.scorer.per_instance.load(p) =
        1 / measures.instances[space_.bypasses.ports[p].memory];
  }
  unrolling_bound.fixed_energy = measures.points * space_.problem.compute.pj;
  if (space_.problem.compute.in_memory)
    unrolling_bound.fixed_energy += least_macro_energy(measures);
  price(unrolling_bound);
}

// The computation's cycles, and the energy of the links whose prices need only their counts. Open
// dimension groups may use all lanes at once, and no unit counts as idle.
Score UnrollingBounder::glance(const Measures& fixed, const Measures& last, int depth) const {
  const Measures& open = open_[depth].extreme;
  const double outputs = fixed.outputs * last.outputs * open.outputs;
  double energy = fixed.points * last.points * open.points * space_.problem.compute.pj;
  for (int o = 0; o < space_.operands(); ++o) {
    double least = kInfinity;
    for (const BypassChoice& bypass : space_.bypasses.of[o]) {
      double own = 0;
      for (const PricedLink& link : bypass.links) {
        if (!link.monotone || (link.output && !reads_first_sums(space_.problem))) {
          own = 0;
          break;
        }
        own += link.least_energy(fixed.lower_bounds[link.shape] * last.lower_bounds[link.shape] *
                                     open.lower_bounds[link.shape],
                                 {outputs});
      }
      least = std::min(least, own - bypass.freed.energy());
    }
    energy += least;
  }
  const double cycles = fixed.steps * last.steps * open.steps * space_.problem.compute.cycles;
  // It must not pass for a tie, where the full bound would not.
  constexpr double kMargin = 1 - 8 * kRounding;
  return scorer_.score((std::max(0.0, energy) + scorer_.leakage * cycles) * kMargin,
                       cycles * kMargin);
}

// A column serves at most as many points as there are rows in use, and a row likewise.
double UnrollingBounder::least_macro_energy(const Measures& measures) const {
  const auto lanes = [&](int axis) {
    int g = 0;
    while (axis >= space_.array_groups[g].first + space_.array_groups[g].count) ++g;
    return std::min(measures.lanes[g], static_cast<double>(space_.problem.arrays[axis].size));
  };
  return macro_.step_pj * measures.steps +
         measures.points * (macro_.point_pj + macro_.column_pj / lanes(macro_.row_axis) +
                            macro_.row_pj / lanes(macro_.column_axis));
}

CostVector UnrollingBounder::least_when_stuck(const UnrollingBound& unrolling_bound,
                                              int operand) const {
  const Measures& measures = unrolling_bound.measures;
  CostVector least;
  least.values.fill(kInfinity);
  for (std::size_t p = 0; p < unrolling_bound.lower_bounds[operand].size(); ++p) {
    CostVector lower_bound = unrolling_bound.lower_bounds[operand][p];
    if (lower_bound.energy() == kInfinity) continue;
    const BypassChoice& bypass = space_.bypasses.of[operand][p];
    bool partial = false;
    // With a first-write saving, a lower bound may have been raised to 0, so nothing can be added
    // to it.
    for (const PricedLink& link : bypass.links) {
      const int stuck = link.stuck[partial ? 1 : 0];
      const Counts& free = measures.lower_bounds[link.shape];
      if (stuck >= 0 && link.monotone && (operand > 0 || reads_first_sums(space_.problem))) {
        lower_bound
            .add(link.cost(Counts(free).raise_to(measures.lower_bounds[stuck]), measures.outputs))
            .add(link.cost(free, measures.outputs), -1);
      }
      partial = link.widths(free, measures.outputs) == 2;
    }
    least.lower_to(lower_bound);
  }
  return least;
}

// Whichever loop is innermost, the operands that it indexes have stuck marks.
CostVector UnrollingBounder::stuck_excess(const UnrollingBound& unrolling_bound) const {
  SmallVector<CostVector, 3> own;
  for (int o = 0; o < space_.operands(); ++o) {
    own.push_back(least_when_stuck(unrolling_bound, o) - unrolling_bound.least[o]);
  }
  CostVector least;
  least.values.fill(kInfinity);
  for (const std::uint32_t operands : indexed_) {
    CostVector excess;
    for (int o = 0; o < space_.operands(); ++o) {
      if (has(operands, o)) excess.add(own[o]);
    }
    least.lower_to(excess);
  }
  return least;
}

double UnrollingBounder::never_freed(const UnrollingBound& unrolling_bound) const {
  double energy = 0;
  for (const std::vector<BypassChoice>& bypasses : space_.bypasses.of) {
    if (!space_.by_transfer || bypasses.size() > 1) continue;
    energy += bypasses.front().never_freed(unrolling_bound.measures.lower_bounds,
                                           unrolling_bound.measures.outputs);
  }
  return energy;
}

[[gnu::flatten]] void UnrollingBounder::price(UnrollingBound& unrolling_bound) const {
  const Measures& measures = unrolling_bound.measures;
  unrolling_bound.lower_bounds.resize(space_.operands());
  unrolling_bound.least.resize(space_.operands());
  CostVector total;
  total.energy() = unrolling_bound.fixed_energy;
  for (int o = 0; o < space_.operands(); ++o) {
    unrolling_bound.lower_bounds[o].clear();
    unrolling_bound.least[o].values.fill(kInfinity);
    for (const BypassChoice& bypass :
         (unrolling_bound.repriced.empty() ? space_.bypasses.of : unrolling_bound.repriced)[o]) {
      const bool closed =
          !unrolling_bound.open_bypasses.empty() &&
          unrolling_bound.open_bypasses[o][unrolling_bound.lower_bounds[o].size()] == 0;
      CostVector& lower_bound = unrolling_bound.lower_bounds[o].emplace_back();
      if (closed || overfills(space_, unrolling_bound, bypass)) {
        lower_bound.energy() = kInfinity;
        continue;
      }
      for (const PricedLink& link : bypass.links) {
        if (link.monotone) {
          lower_bound.add(link.cost(measures.lower_bounds[link.shape], measures.outputs));
        } else {
          lower_bound.add(unrolling_bound.lower_bound_of(space_, link));
        }
      }
      if (o == 0 && !reads_first_sums(space_.problem))
        lower_bound.add(unrolling_bound.first_write_saving_of(bypass), -1);
      if (o == 0) lower_bound.raise_to({});
      if (space_.by_transfer) lower_bound.add(bypass.freed, -1);
      unrolling_bound.least[o].lower_to(lower_bound);
    }
    total.add(unrolling_bound.least[o]);
  }
  if (!indexed_.empty() && total.energy() < kInfinity) {
    CostVector excess = stuck_excess(unrolling_bound);
    excess.energy() = std::max(excess.energy(), never_freed(unrolling_bound));
    total.add(excess);
  }
  unrolling_bound.bound =
      total.energy() < kInfinity ? unrolling_bound.scorer.score(total) : Score{};
}

void UnrollingBounder::settle(std::span<const NestLoop> unrolled,
                              UnrollingBound& unrolling_bound) const {
  const Problem& problem = space_.problem;
  unrolling_bound.scorer.leakage = leakage_per_cycle(problem, unrolled);
  if (problem.compute.in_memory) {
    unrolling_bound.fixed_energy = unrolling_bound.measures.points * problem.compute.pj +
                                   total_of(macro_energy(problem, unrolled));
  }
}

}  // namespace tilewright::mapper
