#include "model/link/transfer_pricer.h"

namespace tilewright {
namespace {

bool is_partial(const LinkFlows& flows, Direction direction) {
  return at_parent(direction) ? flows.partial : flows.partial_below;
}

}  // namespace

void TransferPricer::follow(const std::vector<PortId>& ports, const LinkPrices& link) {
  link_ = &link;
  const int operand = link.link.operand;
  by_accesses_ = !link.output || problem_->assume.first_accumulation_reads;
  for (const Direction direction : kDirections) {
    const int memory = memory_of(direction);
    Way& way = ways_[direction] = {};
    way.bits = {problem_->bits_in(memory, operand, false),
                problem_->bits_in(memory, operand, true)};
    if (memory == kComputeUnit) continue;
    way.rule = {problem_->memories[memory], problem_->layer.operands[operand].role, direction};
    way.price = access_price(*problem_, ports, memory, operand, direction);
    way.packed = {problem_->packed_in(memory, operand, false),
                  problem_->packed_in(memory, operand, true)};
  }
}

void TransferPricer::bind(const Problem& problem, const std::vector<PortId>& ports,
                          const LinkPrices& link, const Unrolled& unrolled) {
  problem_ = &problem;
  unrolled_ = unrolled;
  if (link_ != &link) follow(ports, link);
  for (const Direction direction : kDirections) {
    if (ways_[direction].rule.free()) continue;
    ways_[direction].instances = static_cast<Count>(unrolled.instances[memory_of(direction)]);
  }
}

// Most factors have transfers of one size, and those multiply as numbers.
void TransferPricer::gather(Transfers LinkTraffic::*side, Transfers& product) const {
  Bin even{1, 1};
  bool uneven = false;
  for (const LinkTraffic* factor : factors_) {
    const std::vector<Bin>& bins = (factor->*side).bins;
    if (bins.size() == 1) {
      even = {times(even.elements, bins[0].elements), times(even.transfers, bins[0].transfers)};
    } else {
      uneven = true;
    }
  }
  product.elements = times(even.elements, even.transfers);
  product.bins.resize(1);
  product.bins[0] = even;
  if (!uneven) return;
  for (const LinkTraffic* factor : factors_) {
    if ((factor->*side).bins.size() != 1) multiply(product, factor->*side, true);
  }
}

inline void TransferPricer::set(Direction direction, const Transfers& transfers, Count elements,
                                LinkFlows& flows) const {
  const Way& way = ways_[direction];
  if (way.rule.free()) return;
  const int width = is_partial(flows, direction) ? 1 : 0;
  flows.elements[direction] = static_cast<double>(elements);
  flows.accesses[direction] =
      way.rule.accesses(transfers, elements, way.bits[width], way.instances) * way.packed[width];
}

LinkFlows TransferPricer::flows(std::span<const LinkTraffic* const> factors) {
  factors_ = factors;
  auto& [arrivals, down, up] = traffic_;
  gather(&LinkTraffic::arrivals, arrivals);
  gather(&LinkTraffic::down, down);
  apply(unrolled_.down_share, down);
  if (link_->output) {
    gather(&LinkTraffic::up, up);
    apply(unrolled_.up_share, up);
  }
  LinkFlows flows{counts_of(traffic_)};
  const int widths = link_->widths(flows.counts, unrolled_.outputs);
  flows.partial = widths == 2;
  flows.partial_below = widths > 0;
  if (!link_->output) {
    set(Direction::read, down, down.elements, flows);
    set(Direction::fill, arrivals, arrivals.elements, flows);
    return flows;
  }
  set(Direction::update, up, up.elements, flows);
  set(Direction::drain, arrivals, arrivals.elements, flows);
  const ChipAssumptions& assume = problem_->assume;
  if (assume.first_accumulation_reads && (flows.partial || !assume.writes_final_sums)) {
    set(Direction::read, down, (assume.partial_sums_to_all ? down : up).elements, flows);
    set(Direction::fill, arrivals, (assume.partial_sums_to_all ? arrivals : up).elements, flows);
  }
  return flows;
}

CostVector TransferPricer::cost(const LinkFlows& flows) const {
  const bool linear = !by_accesses_;
  CostVector cost;
  if (linear) cost = link_->cost(flows.counts, unrolled_.outputs);
  for (const Direction direction : kDirections) {
    if (flows.elements[direction] == 0) continue;
    const Way& way = ways_[direction];
    const bool rounds_total = way.rule.rounding() == Rounding::total;
    CostVector own = CostVector{}.add(way.price, flows.accesses[direction]);
    if (linear || rounds_total) {
      const double elements = flows.elements[direction];
      const CostVector priced =
          CostVector{}.add(way.price, elements * least_accesses(*problem_, link_->link, direction,
                                                                is_partial(flows, direction)));
      // A total that is rounded keeps a port no longer.
      if (rounds_total) {
        std::copy(priced.values.begin() + 1, priced.values.end(), own.values.begin() + 1);
      }
      if (linear) own.add(priced, -1);
    }
    cost.add(own);
  }
  return cost;
}

double TransferPricer::energy(const LinkFlows& flows) const {
  if (!by_accesses_) return cost(flows).energy();
  double energy = 0;
  for (const Direction direction : kDirections) {
    energy += ways_[direction].price.energy() * flows.accesses[direction];
  }
  return energy;
}

LinkSummary TransferPricer::summary(const LinkFlows& flows, double visits, double tile) const {
  const Link& link = link_->link;
  const auto bits = [&](Direction direction) {
    return ways_[direction].bits[is_partial(flows, direction) ? 1 : 0];
  };
  LinkSummary summary{link.operand, link.parent, link.child, visits};
  for (const Direction direction : kDirections) {
    if (flows.elements[direction] == 0) continue;
    summary.bits[direction] = flows.elements[direction] * bits(direction) /
                              (visits * unrolled_.instances[memory_of(direction)]);
  }
  if (link.child != kComputeUnit) {
    summary.tile_elements = tile;
    summary.tile_bits = tile * bits(Direction::fill);
  }
  return summary;
}

}  // namespace tilewright
