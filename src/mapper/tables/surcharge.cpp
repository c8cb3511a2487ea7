#include "mapper/tables/surcharge.h"

#include <algorithm>

#include "model/traffic/rows.h"

namespace tilewright::mapper {
namespace {

SidePrices price_side(const Problem& problem, const std::vector<PortId>& ports, const Link& link,
                      Direction direction) {
  const int memory = side_of(link, direction);
  const Role role = problem.layer.operands[link.operand].role;
  SidePrices prices{direction};
  prices.bit.add(access_price(problem, ports, memory, link.operand, direction),
                 1.0 / problem.memories[memory].width_of(role, direction));
  for (int p = 0; p < std::ssize(ports); ++p) {
    if (prices.bit.load(p) == 0) continue;
    prices.starting.load(p) = active_share(problem, memory, link.operand, direction);
  }
  prices.linear = {least_price(problem, ports, link, direction, false),
                   least_price(problem, ports, link, direction, true)};
  if (memory != link.parent) return prices;
  for (const bool partial : {false, true}) {
    prices.least_bits[partial ? 1 : 0] = least_accesses(problem, link, direction, partial) *
                                         problem.memories[memory].width_of(role, direction);
  }
  const TransferCosts& costs = problem.memories[memory].transfers;
  prices.burst_bits = costs.burst_bits;
  prices.most_in_transfer = most_in_transfer(problem, link);
  prices.least_starting = starting_cycles(costs, 1, 1);
  return prices;
}

CostVector price_pass(const Passes& passes) {
  CostVector price;
  price.load(kIdling) = passes.fill_cycles;
  price.load(passes.preloads ? kPreloading : kIdling) += passes.load_cycles;
  return price;
}

void find_lengthening(const Problem& problem, const Link& link, Surcharge& surcharge) {
  const Arrangement& above = problem.arrangement_in(link.parent, link.operand);
  const Arrangement& below = problem.arrangement_in(link.child, link.operand);
  const bool sweeps = surcharge.pass && !problem.memories[link.child].passes.along.empty();
  const bool counts_tiles =
      problem.memories[link.parent].transfers.follows_shape() || (surcharge.pass && !sweeps);
  if (sweeps) surcharge.lengthens = below.swept;
  const std::vector<Index>& indices = problem.layer.operands[link.operand].indices;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (!counts_tiles && above.multiple(axis) == 1 && below.multiple(axis) == 1) continue;
    for (const Term& term : indices[axis].terms) surcharge.lengthens |= 1U << term.dimension;
  }
}

void add_side(const Space& space, const Link& link, const SidePrices& prices, bool partial,
              double elements, std::span<const StrandShapes* const> shapes, CostVector& cost) {
  const int memory = side_of(link, prices.direction);
  const auto side = memory == link.parent ? &StrandShapes::parent : &StrandShapes::child;
  double copies = 1;
  for (const StrandShapes* own : shapes) copies *= static_cast<double>((own->*side).copies);
  thread_local std::vector<const AxisShapes*> axes;
  axes.clear();
  for (const Index& index : space.problem.layer.operands[link.operand].indices) {
    const int strand = space.seats[index.terms.empty() ? 0 : index.terms.front().dimension].strand;
    axes.push_back(&(shapes[strand]->*side).axes[axes.size()]);
  }
  const Moved moved = moved_by(space.problem, link, prices.direction, partial, copies, axes);
  cost.add(prices.bit, moved.bits)
      .add(prices.starting,
           starting_cycles(space.problem.memories[memory].transfers, moved.transfers, moved.rows))
      .add(prices.linear[partial ? 1 : 0], -elements);
}

}  // namespace

CostVector SidePrices::rounding(double elements, bool partial) const {
  const auto short_of_whole = [](double count) {
    return std::ceil(count * (1 - kRounding)) - count;
  };
  const double bits = elements * least_bits[partial ? 1 : 0];
  CostVector cost;
  if (burst_bits > 0) cost.add(bit, short_of_whole(bits / burst_bits) * burst_bits);
  if (least_starting > 0 && bits > 0) {
    cost.add(starting, short_of_whole(elements / most_in_transfer) * least_starting);
  }
  return cost;
}

std::optional<Surcharge> list_surcharge(const Problem& problem, const std::vector<PortId>& ports,
                                        const Link& link) {
  if (problem.arrangements.empty()) return std::nullopt;
  const bool output = link.operand == 0;
  const Direction above = output ? Direction::update : Direction::read;
  const Direction below = output ? Direction::drain : Direction::fill;
  const bool padded_below = follows_shapes(problem, link, below);
  Surcharge surcharge;
  if (follows_shapes(problem, link, above))
    surcharge.parent = price_side(problem, ports, link, above);
  // Among boxes, an output's counts do not tell how wide the sums are that its child moves.
  const auto boxes = [](const Memory& memory) {
    return memory.holds[Role::output] && memory.assume.strided_traffic == StridedTile::box;
  };
  if (padded_below && !(output && std::ranges::any_of(problem.memories, boxes))) {
    surcharge.child = price_side(problem, ports, link, below);
  }
  if (link.child != kComputeUnit) {
    const Passes& passes = problem.memories[link.child].passes;
    if (passes.take_time()) surcharge.pass = price_pass(passes);
    find_lengthening(problem, link, surcharge);
  }
  surcharge.shaped = surcharge.parent || padded_below;
  if (!surcharge.shaped && !surcharge.pass) return std::nullopt;
  return surcharge;
}

CostVector surcharge_of(const Space& space, const PricedLink& link, const Counts& counts,
                        double outputs, std::span<const StrandShapes* const> shapes) {
  const Surcharge& surcharge = *link.surcharge;
  const int widths = link.widths(counts, outputs);
  CostVector cost;
  const bool known = std::ranges::all_of(shapes, &StrandShapes::are_least);
  if (known && surcharge.parent) {
    add_side(space, link.link, *surcharge.parent, widths == 2,
             link.output ? counts.up : counts.down, shapes, cost);
    cost.add(link.rounding(counts, outputs), -1);
  }
  if (known && surcharge.child) {
    add_side(space, link.link, *surcharge.child, widths > 0, counts.arrivals, shapes, cost);
  }
  if (surcharge.pass) {
    double count = 1;
    for (const StrandShapes* own : shapes) count *= own->passes;
    cost.add(*surcharge.pass, count);
  }
  return cost;
}

// Each step of a dimension that is not swept starts a pass, and a pass brings at most a full
// memory.
CostVector least_surcharge(const Space& space, const PricedLink& link, const Outlook& outlook,
                           std::span<TileTable* const> tables) {
  const Problem& problem = space.problem;
  if (!link.surcharge->pass) return {};
  const auto [operand, parent, child] = link.link;
  double count = 1;
  for (int d = 0; d < space.dimensions(); ++d) {
    if (has(problem.arrangement_in(child, operand).swept, d)) continue;
    const Seat& seat = space.seats[d];
    count *= static_cast<double>(tables[seat.strand]->unrolling().dimensions[seat.member]->trips);
  }
  const double each = least_room_per_element(problem, child, operand, false);
  if (each > 0 && problem.memories[child].assume.strided_traffic == StridedTile::exact) {
    count = std::max(count, outlook.measures.floors[link.shape].arrivals /
                                outlook.measures.instances[child] /
                                std::floor(space.capacities[child] / each));
  }
  return CostVector{}.add(*link.surcharge->pass, count);
}

}  // namespace tilewright::mapper
