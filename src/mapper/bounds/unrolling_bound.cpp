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

// Keeps the side of each figure on which a bound needs it.
void widen(Measures& extreme, const Measures& other) {
  const auto least = [](double a, double b) { return std::min(a, b); };
  const auto most = [](double a, double b) { return std::max(a, b); };
  zip(extreme.floors, other.floors, extreme.floors,
      [](Counts a, Counts b) { return a.lower_to(b); });
  zip(extreme.once, other.once, extreme.once, [](Counts a, Counts b) { return a.raise_to(b); });
  zip(extreme.instances, other.instances, extreme.instances, most);
  zip(extreme.rooms, other.rooms, extreme.rooms, least);
  zip(extreme.top_rooms, other.top_rooms, extreme.top_rooms, least);
  zip(extreme.lanes, other.lanes, extreme.lanes, most);
  zip(extreme.reducing, other.reducing, extreme.reducing, most);
  zip(extreme.distinct, other.distinct, extreme.distinct, most);
  extreme.steps = least(extreme.steps, other.steps);
  extreme.points = least(extreme.points, other.points);
  extreme.outputs = most(extreme.outputs, other.outputs);
}

double product_over(const std::vector<int>& groups, std::span<const double> lanes) {
  double product = 1;
  for (const int group : groups) product *= lanes[group];
  return product;
}

Pace pace_of(const Space& space, Objective objective) {
  Pace pace{.objective = objective,
            .leakage = space.least_leakage,
            .exposed = 1 - space.problem.compute.overlap,
            .start_cycles = start_cycles_of(space.problem),
            .passes = works_in_passes(space.problem)};
  pace.waits = pace.exposed > 0 || pace.start_cycles > 0 || pace.passes;
  return pace;
}

bool overfills(const Space& space, const Outlook& outlook, const Path& path) {
  bool partial = false;
  for (const PricedLink& link : path.links) {
    const int memory = link.link.child;
    if (memory != kComputeUnit &&
        outlook.measures.rooms[link.room] * link.weights[partial ? 1 : 0] >
            space.capacities[memory]) {
      return true;
    }
    partial = link.widths(outlook.measures.floors[link.shape], outlook.measures.outputs) == 2;
  }
  return false;
}

}  // namespace

void multiply(const Measures& a, const Measures& b, Measures& product) {
  zip(a.floors, b.floors, product.floors, std::multiplies{});
  zip(a.once, b.once, product.once, std::multiplies{});
  zip(a.instances, b.instances, product.instances, std::multiplies{});
  zip(a.rooms, b.rooms, product.rooms, std::multiplies{});
  zip(a.top_rooms, b.top_rooms, product.top_rooms, std::multiplies{});
  zip(a.lanes, b.lanes, product.lanes, std::multiplies{});
  zip(a.reducing, b.reducing, product.reducing, std::multiplies{});
  zip(a.distinct, b.distinct, product.distinct, std::multiplies{});
  product.steps = a.steps * b.steps;
  product.points = a.points * b.points;
  product.outputs = a.outputs * b.outputs;
}

FloorContext Outlook::context_of(const Space& space, const PricedLink& link) const {
  FloorContext context{.outputs = measures.outputs};
  if (!link.monotone) {
    context.points = measures.points;
    for (int g = 0; g < std::ssize(space.groups); ++g) {
      if (space.shares(link.link, g, true)) context.lanes *= measures.reducing[g];
      if (space.problem.assume.short_tiles_in_full) context.points *= measures.lanes[g];
    }
  }
  return context;
}

CostVector Outlook::floor_of(const Space& space, const PricedLink& link) const {
  return link.floor(measures.floors[link.shape], context_of(space, link));
}

CostVector Outlook::rebate_of(const Path& path) const {
  CostVector rebate;
  for (const PricedLink& link : path.links) {
    if (!link.output) break;
    const Counts& once = measures.once[link.shape];
    rebate.add(link.rebate.arrivals, once.arrivals)
        .add(link.rebate.down, once.down)
        .add(link.rebate.up, once.up);
  }
  return rebate;
}

Forecaster::Forecaster(const Space& space, Objective objective)
    : space_(space), pace_(pace_of(space, objective)), order_(space.strands.size()) {
  // What has no choice comes first, then windows, whose halos the open bound knows least about.
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](int s) {
    return std::pair{space.unrollings[s].size() > 1, !space.strands[s].windowed};
  });
  const std::size_t shapes = space.paths.shapes.size();
  ones_ = {.floors = std::vector<Counts>(shapes),
           .once = std::vector<Counts>(shapes),
           .instances = std::vector(space.problem.memories.size(), 1.0),
           .rooms = std::vector(space.paths.rooms.size(), 1.0),
           .top_rooms = std::vector(space.operands(), 1.0),
           .lanes = std::vector(space.groups.size(), 1.0),
           .reducing = std::vector(space.groups.size(), 1.0),
           .distinct = std::vector(space.operands() * space.groups.size(), 1.0)};
  for (const LinkShape& shape : space.paths.shapes) {
    auto& [down, up] = sharing_.emplace_back();
    for (int g = 0; g < std::ssize(space.groups); ++g) {
      // Below a stuck mark, lanes within the child's tile save transfers too.
      const bool within = shape.stuck && space.serves(shape.link.child, g);
      if (within || space.shares(shape.link, g, false)) down.push_back(g);
      if (within || space.shares(shape.link, g, true)) up.push_back(g);
    }
  }
  for (int d = 0; space.paths.follows_stuck && d < space.dimensions(); ++d) {
    std::uint32_t operands = 0;
    for (int o = 0; o < space.operands(); ++o) operands |= (~space.ignored[o] >> d & 1U) << o;
    if (space.problem.layer.dimensions[d].size > 1 && std::ranges::count(indexed_, operands) == 0) {
      indexed_.push_back(operands);
    }
  }
  if (space.problem.compute.in_memory) macro_ = macro_floor(space.problem);
  open_.assign(order_.size() + 1, {ones_, ones_.floors, ones_.once});
  for (int depth = static_cast<int>(order_.size()) - 1; depth >= 0; --depth) {
    const Open own = extremes_of(order_[depth]);
    const Open& rest = open_[depth + 1];
    multiply(own.extreme, rest.extreme, open_[depth].extreme);
    zip(own.unshared, rest.unshared, open_[depth].unshared, std::multiplies{});
    zip(own.lanes_per_once, rest.lanes_per_once, open_[depth].lanes_per_once, std::multiplies{});
  }
}

Forecaster::Open Forecaster::extremes_of(int strand) const {
  const std::vector<StrandUnrolling>& unrollings = space_.unrollings[strand];
  const Counts infinite{kInfinity, kInfinity, kInfinity};
  Open open{unrollings.front(), std::vector(sharing_.size(), infinite),
            std::vector(sharing_.size(), infinite)};
  for (const StrandUnrolling& unrolling : unrollings) {
    widen(open.extreme, unrolling);
    const double lanes =
        std::accumulate(unrolling.lanes.begin(), unrolling.lanes.end(), 1.0, std::multiplies{});
    for (std::size_t i = 0; i < sharing_.size(); ++i) {
      open.unshared[i].lower_to(unrolling.floors[i] *
                                Counts{1, product_over(sharing_[i][0], unrolling.lanes),
                                       product_over(sharing_[i][1], unrolling.lanes)});
      open.lanes_per_once[i].lower_to({lanes / unrolling.once[i].arrivals,
                                       lanes / unrolling.once[i].down,
                                       lanes / unrolling.once[i].up});
    }
  }
  return open;
}

// p lanes share a read at most p ways and cut the steps at most p times, and no open strand moves
// less than under the unrolling that suits that one link best.
void Forecaster::forecast(const Measures& fixed, int depth, std::span<const double> lanes_left,
                          Outlook& outlook) const {
  const Open& open = open_[depth];
  Measures& measures = outlook.measures;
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
      measures.floors[i].raise_to(fixed.floors[i] * open.unshared[i] *
                                  Counts{1, 1 / product_over(sharing_[i][0], left),
                                         1 / product_over(sharing_[i][1], left)});
      const Counts& per_lane = open.lanes_per_once[i];
      measures.once[i].lower_to(fixed.once[i] * Counts{all_left / per_lane.arrivals,
                                                       all_left / per_lane.down,
                                                       all_left / per_lane.up});
    }
    measures.steps = std::max(
        measures.steps, fixed.steps * std::ceil(open.extreme.points / all_left * (1 - kRounding)));
    for (const PortId& port : space_.paths.ports) {
      double most = fixed.instances[port.memory];
      for (int g = 0; g < std::ssize(space_.groups); ++g) {
        if (!space_.serves(port.memory, g)) most *= left[g];
      }
      measures.instances[port.memory] = std::min(measures.instances[port.memory], most);
    }
  }
  outlook.repriced.clear();
  outlook.pace = pace_;
  outlook.pace.weight = space_.weight_of_idling(
      std::accumulate(measures.lanes.begin(), measures.lanes.end(), 1.0, std::multiplies{}));
  outlook.pace.compute_cycles = measures.steps * space_.problem.compute.cycles;
  for (int p = 0; p < std::ssize(space_.paths.ports); ++p) {
    outlook.pace.per_instance.load(p) = 1 / measures.instances[space_.paths.ports[p].memory];
  }
  outlook.fixed_energy = measures.points * space_.problem.compute.pj;
  if (space_.problem.compute.in_memory) outlook.fixed_energy += least_macro_energy(measures);
  price(outlook);
}

// A column serves at most as many points as there are rows in use, and a row likewise.
double Forecaster::least_macro_energy(const Measures& measures) const {
  const auto lanes = [&](int axis) {
    int g = 0;
    while (axis >= space_.groups[g].first + space_.groups[g].count) ++g;
    return std::min(measures.lanes[g], static_cast<double>(space_.problem.arrays[axis].size));
  };
  return macro_.step_pj * measures.steps +
         measures.points * (macro_.point_pj + macro_.column_pj / lanes(macro_.row_axis) +
                            macro_.row_pj / lanes(macro_.column_axis));
}

CostVector Forecaster::least_when_stuck(const Outlook& outlook, int operand) const {
  const Measures& measures = outlook.measures;
  CostVector least;
  least.values.fill(kInfinity);
  for (std::size_t p = 0; p < outlook.floors[operand].size(); ++p) {
    CostVector floor = outlook.floors[operand][p];
    if (floor.energy() == kInfinity) continue;
    const Path& path = space_.paths.of[operand][p];
    bool partial = false;
    // With a rebate, a floor may have been raised to 0, so nothing can be added to it.
    for (const PricedLink& link : path.links) {
      const int stuck = link.stuck[partial ? 1 : 0];
      const Counts& free = measures.floors[link.shape];
      if (stuck >= 0 && link.monotone &&
          (operand > 0 || space_.problem.assume.first_accumulation_reads)) {
        floor.add(link.cost(Counts(free).raise_to(measures.floors[stuck]), measures.outputs))
            .add(link.cost(free, measures.outputs), -1);
      }
      partial = link.widths(free, measures.outputs) == 2;
    }
    least.lower_to(floor);
  }
  return least;
}

// Whichever loop is innermost, the operands that it indexes have stuck marks.
CostVector Forecaster::stuck_excess(const Outlook& outlook) const {
  std::array<CostVector, kMaxOperands> own;
  for (int o = 0; o < space_.operands(); ++o) {
    own[o] = least_when_stuck(outlook, o) - outlook.least[o];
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

double Forecaster::never_freed(const Outlook& outlook) const {
  double energy = 0;
  for (const std::vector<Path>& paths : space_.paths.of) {
    if (!space_.by_transfer || paths.size() > 1) continue;
    energy += paths.front().never_freed(outlook.measures.floors, outlook.measures.outputs);
  }
  return energy;
}

void Forecaster::price(Outlook& outlook) const {
  outlook.floors.resize(space_.operands());
  outlook.least.resize(space_.operands());
  CostVector total;
  total.energy() = outlook.fixed_energy;
  for (int o = 0; o < space_.operands(); ++o) {
    outlook.floors[o].clear();
    outlook.least[o].values.fill(kInfinity);
    for (const Path& path : (outlook.repriced.empty() ? space_.paths.of : outlook.repriced)[o]) {
      const bool closed =
          !outlook.open_paths.empty() && outlook.open_paths[o][outlook.floors[o].size()] == 0;
      CostVector& floor = outlook.floors[o].emplace_back();
      if (closed || overfills(space_, outlook, path)) {
        floor.energy() = kInfinity;
        continue;
      }
      for (const PricedLink& link : path.links) floor.add(outlook.floor_of(space_, link));
      if (o == 0) floor.add(outlook.rebate_of(path), -1).raise_to({});
      if (space_.by_transfer) floor.add(path.freed, -1);
      outlook.least[o].lower_to(floor);
    }
    total.add(outlook.least[o]);
  }
  if (!indexed_.empty() && total.energy() < kInfinity) {
    CostVector excess = stuck_excess(outlook);
    excess.energy() = std::max(excess.energy(), never_freed(outlook));
    total.add(excess);
  }
  outlook.bound = total.energy() < kInfinity ? outlook.pace.score(total) : Score{};
}

void Forecaster::settle(std::span<const NestLoop> unrolled, Outlook& outlook) const {
  const Problem& problem = space_.problem;
  outlook.pace.leakage = leakage_per_cycle(problem, unrolled);
  if (problem.compute.in_memory) {
    outlook.fixed_energy =
        outlook.measures.points * problem.compute.pj + total_of(macro_energy(problem, unrolled));
  }
}

}  // namespace tilewright::mapper
