#include "mapper/tables/overhead.h"

#include <algorithm>

#include "model/link/transfer_overhead.h"

namespace tilewright::mapper {
namespace {

void add_gathered_side(const Space& space, const Link& link, const SidePrices& prices, bool partial,
                       double elements, std::span<const GroupShapes* const> shapes,
                       CostVector& cost) {
  const int memory = side_of(link, prices.direction);
  const auto side = memory == link.parent ? &GroupShapes::parent : &GroupShapes::child;
  double copies = 1;
  for (const GroupShapes* own : shapes) copies *= static_cast<double>((own->*side).copies);
  thread_local std::vector<const AxisShapes*> axes;
  axes.clear();
  for (const Index& index : space.problem.layer.operands[link.operand].indices) {
    const int group =
        space.positions[index.terms.empty() ? 0 : index.terms.front().dimension].group;
    axes.push_back(&(shapes[group]->*side).axes[axes.size()]);
  }
  add_side(space.problem, link, prices, partial, elements, copies, axes, cost);
}

}  // namespace

CostVector overhead_of(const Space& space, const PricedLink& link, const Counts& counts,
                       double outputs, std::span<const GroupShapes* const> shapes) {
  const TransferOverhead& overhead = *link.overhead;
  const int widths = link.widths(counts, outputs);
  CostVector cost;
  const bool known = std::ranges::all_of(shapes, &GroupShapes::are_least);
  if (known && overhead.parent) {
    add_gathered_side(space, link.link, *overhead.parent, widths == 2,
                      link.output ? counts.up : counts.down, shapes, cost);
    cost.add(link.rounding(counts, outputs), -1);
  }
  if (known && overhead.child) {
    add_gathered_side(space, link.link, *overhead.child, widths > 0, counts.arrivals, shapes, cost);
  }
  if (overhead.pass) {
    double count = 1;
    for (const GroupShapes* own : shapes) count *= own->passes;
    cost.add(*overhead.pass, count);
  }
  return cost;
}

// Each step of a dimension that is not swept starts a pass, and a pass brings at most a full
// memory.
CostVector least_overhead(const Space& space, const PricedLink& link,
                          const UnrollingBound& unrolling_bound,
                          std::span<TileTable* const> tables) {
  const Problem& problem = space.problem;
  if (!link.overhead->pass) return {};
  const auto [operand, parent, child] = link.link;
  double count = 1;
  for (int d = 0; d < space.dimensions(); ++d) {
    if (has(problem.arrangement_in(child, operand).swept, d)) continue;
    const Position& position = space.positions[d];
    count *=
        static_cast<double>(tables[position.group]->unrolling().dimensions[position.member]->trips);
  }
  const double each = least_footprint_per_element(problem, child, operand, false);
  if (each > 0 && !transfers_boxes(problem.memories[child])) {
    count = std::max(count, unrolling_bound.measures.lower_bounds[link.shape].arrivals /
                                unrolling_bound.measures.instances[child] /
                                std::floor(space.capacities[child] / each));
  }
  return CostVector{}.add(*link.overhead->pass, count);
}

}  // namespace tilewright::mapper
