#include "model/figures.h"

#include <algorithm>
#include <cmath>

#include "model/energy/energy.h"
#include "model/traffic/traffic.h"

namespace tilewright {
namespace {

// Room in an operand's memory, were one instance to serve these axes.
Count room_over(Problem problem, int operand, int memory, AxisSet served, const Cut& cut) {
  problem.serves[memory] = served;
  return tile_footprint(problem, operand, memory, cut);
}

Count block_of(const Problem& problem, const Nest& nest, int operand, int level) {
  const NestMark& mark = nest.marks[operand][level];
  const AxisSet pooled =
      level == 0 ? problem.all_axes() : problem.serves[nest.marks[operand][level - 1].memory];
  const AxisSet between = pooled & ~problem.serves[mark.memory];
  const std::vector<Count> sizes = paid_sizes(problem, nest.loops);
  Count block =
      room_over(problem, operand, mark.memory, pooled, {nest.loops, sizes, mark.position});
  for (const NestLoop& loop : nest.loops) {
    if (loop.array != kInTime && has(between, loop.array) &&
        problem.layer.operands[operand].index_with(loop.dimension) == nullptr) {
      block = times(block, loop.factor);
    }
  }
  return block;
}

}  // namespace

double spatial_utilization(const Problem& problem, const Traffic& traffic) {
  return real(traffic.units) / real(problem.units());
}

double wart_of(const Problem& problem, const LayerCost& cost, double exponent) {
  return 2 * real(problem.layer.points()) *
         std::pow(spatial_utilization(problem, cost.traffic), exponent) / edp_of(cost);
}

double ideal_cycles(const Problem& problem) {
  return real(ceil_div(problem.layer.points(), problem.units())) * problem.compute.cycles;
}

Count tensor_elements(const Problem& problem, int operand, std::optional<int> memory) {
  std::vector<NestLoop> loops;
  std::vector<Count> sizes;
  for (const Dimension& dimension : problem.layer.dimensions) {
    if (dimension.size > 1) loops.push_back({static_cast<int>(sizes.size()), dimension.size});
    sizes.push_back(dimension.size);
  }
  return tile_footprint(problem, operand, memory.value_or(problem.holders(operand).front()),
                        {loops, sizes});
}

std::vector<std::vector<TileFigures>> tile_figures(const Problem& problem, const Nest& nest,
                                                   const Traffic& traffic) {
  std::vector<std::vector<TileFigures>> all(nest.marks.size());
  for (int o = 0; o < std::ssize(all); ++o) {
    const Count tensor = std::max<Count>(1, tensor_elements(problem, o));
    for (int level = 0; level < std::ssize(nest.marks[o]); ++level) {
      const Holding& holding = traffic.operands[o][level];
      double moved = 0;
      for (const Flow& flow : holding.flows.values) {
        if (flow.accesses > 0) moved += real(flow.elements);
      }
      all[o].push_back({holding.tile, block_of(problem, nest, o, level), moved / real(tensor)});
    }
  }
  return all;
}

std::vector<LevelFigures> level_figures(const Problem& problem, const Nest& nest,
                                        const LayerCost& cost) {
  std::vector<LevelFigures> levels;
  for (const Pace& pace : pace_levels(problem, nest, cost.timing)) {
    const std::size_t m = levels.size();
    const double leak =
        problem.memories[m].leakage_pj * powered_instances(problem, nest.loops, problem.serves[m]);
    levels.push_back(
        {.pace = pace, .stall_cycles = pace.stall(), .leakage_pj = leak * cost.timing.cycles});
  }
  for (const std::vector<Holding>& holdings : cost.traffic.operands) {
    for (const Holding& holding : holdings) {
      LevelFigures& level = levels[holding.memory];
      const double cycles = real(cost.traffic.instances[holding.memory]) * level.pace.inner;
      for (const Direction direction : kDirections) {
        const Flow& flow = holding.flows[direction];
        if (flow.accesses == 0) continue;
        level.needed_bandwidth[direction] += real(flow.elements) * flow.bits / cycles;
      }
    }
  }
  if (!cost.timing.ports) return levels;
  for (const PortUse& port : cost.timing.ports->ports) {
    LevelFigures& level = levels[port.memory];
    level.stall_cycles = std::max(level.stall_cycles, level.pace.stall() + port.stall);
  }
  return levels;
}

}  // namespace tilewright
