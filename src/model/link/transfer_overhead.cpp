#include "model/link/transfer_overhead.h"

#include <algorithm>
#include <cmath>

#include "model/link/link_rules.h"
#include "model/traffic/rows.h"

namespace tilewright {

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

void find_lengthening(const Problem& problem, const Link& link, TransferOverhead& overhead) {
  const Arrangement& above = problem.arrangement_in(link.parent, link.operand);
  const Arrangement& below = problem.arrangement_in(link.child, link.operand);
  const bool sweeps = overhead.pass && !problem.memories[link.child].passes.along.empty();
  const bool counts_tiles =
      problem.memories[link.parent].transfers.follows_shape() || (overhead.pass && !sweeps);
  if (sweeps) overhead.lengthens = below.swept;
  const std::vector<Index>& indices = problem.layer.operands[link.operand].indices;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (!counts_tiles && above.multiple(axis) == 1 && below.multiple(axis) == 1) continue;
    for (const Term& term : indices[axis].terms) overhead.lengthens |= 1U << term.dimension;
  }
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

std::optional<TransferOverhead> list_overhead(const Problem& problem,
                                              const std::vector<PortId>& ports, const Link& link) {
  if (problem.arrangements.empty()) return std::nullopt;
  const bool output = link.operand == 0;
  const Direction above = output ? Direction::update : Direction::read;
  const Direction below = output ? Direction::drain : Direction::fill;
  const bool padded_below = follows_shapes(problem, link, below);
  TransferOverhead overhead;
  if (follows_shapes(problem, link, above))
    overhead.parent = price_side(problem, ports, link, above);
  // Among boxes, an output's counts do not tell how wide the sums are that its child moves.
  if (padded_below && !(output && std::ranges::any_of(problem.memories, moves_output_boxes))) {
    overhead.child = price_side(problem, ports, link, below);
  }
  if (link.child != kComputeUnit) {
    const Passes& passes = problem.memories[link.child].passes;
    if (passes.take_time()) overhead.pass = price_pass(passes);
    find_lengthening(problem, link, overhead);
  }
  overhead.shaped = overhead.parent || padded_below;
  if (!overhead.shaped && !overhead.pass) return std::nullopt;
  return overhead;
}

void add_side(const Problem& problem, const Link& link, const SidePrices& prices, bool partial,
              double elements, double copies, std::span<const AxisShapes* const> axes,
              CostVector& cost) {
  const Moved moved = moved_by(problem, link, prices.direction, partial, copies, axes);
  const TransferCosts& costs = problem.memories[side_of(link, prices.direction)].transfers;
  cost.add(prices.bit, moved.bits)
      .add(prices.starting, starting_cycles(costs, moved.transfers, moved.rows))
      .add(prices.linear[partial ? 1 : 0], -elements);
}

}  // namespace tilewright
