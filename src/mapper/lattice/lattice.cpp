#include "mapper/lattice/lattice.h"

#include <algorithm>

namespace tilewright::mapper {

bool Lattice::reset(int most, bool loads) {
  const Space& space = nest_.space();
  axes_.clear();
  size_ = 1;
  for (int d = 0; d < space.dimensions(); ++d) {
    Count left = nest_.trips(d);
    // The least divisor of what is left is a prime.
    for (const TileStep& tile_step : nest_.tile_steps(d)) {
      if (left % tile_step.factor != 0) continue;
      Axis& axis = axes_.emplace_back(Axis{d, tile_step.factor, 0, size_});
      for (; left % axis.prime == 0; left /= axis.prime) ++axis.most;
      if (size_ > most / (axis.most + 1) || std::ssize(axes_) > kMaxAxes) return false;
      size_ *= axis.most + 1;
    }
  }
  slots_ = nest_.end_slot(space.operands() - 1);
  groups_ = static_cast<int>(space.groups.size());
  loads_ = loads;
  ported_ = false;
  pricers_.resize(slots_);
  factors_.resize(groups_);
  for (int i = 0; i < slots_; ++i) bind(i);
  rows_.assign(size_, -1);
  points_.clear();
  footprints_.clear();
  prices_.clear();
  entries_.clear();
  tiles_.assign(nest_.tiles().begin(), nest_.tiles().end());
  add_point(0);
  return true;
}

void Lattice::bind(int slot) {
  const PricedLink& link = *nest_.slot(slot).link;
  const auto share = [&](int side) {
    Diagonal product;
    for (int s = 0; s < groups_; ++s) {
      const Diagonal& own = nest_.table(s).unrolling().diagonals[link.shape][side];
      product = {times(product.parent, own.parent), times(product.child, own.child),
                 times(product.children, own.children)};
    }
    return product.share();
  };
  const Measures& measures = nest_.unrolling_bound().measures;
  pricers_[slot].bind(nest_.space().problem, nest_.space().bypasses.ports, link,
                      {measures.instances, measures.outputs, share(0), share(1)});
}

// The sample has the compute unit's links and the lowest memories' at the bottom, where small
// registers keep them, and all others at the top.
void Lattice::follow_ports(const PortTimer& timer) {
  std::vector<LinkSummary> sample;
  sample.reserve(slots_);
  for (int i = 0; i < slots_; ++i) {
    const Slot& slot = nest_.slot(i);
    const int child = slot.link->link.child;
    const bool low = child == kComputeUnit || (!slot.top && nest_.space().problem.serves[child] !=
                                                                nest_.space().problem.all_axes());
    sample.push_back(entry(low ? 0 : size_ - 1, i).summary);
  }
  const UnrollingBound& unrolling_bound = nest_.unrolling_bound();
  bounds_.choose(timer, sample, unrolling_bound.measures.steps,
                 unrolling_bound.scorer.compute_cycles);
  ported_ = true;
  std::ranges::fill(prices_, Price{});
  entries_.clear();
}

int Lattice::index_of(const Powers& powers) const {
  int index = 0;
  for (std::size_t a = 0; a < axes_.size(); ++a) index += powers[a] * axes_[a].stride;
  return index;
}

void Lattice::add_point(int index) {
  nest_.pruner().tick(kTuning.work_of_point);
  Point own{.open = (1U << axes_.size()) - 1};
  if (index > 0) {
    int a = static_cast<int>(axes_.size()) - 1;
    while (axes_[a].stride > index) --a;
    const Axis& axis = axes_[a];
    own = point(index - axis.stride);
    if (++own.powers[a] == axis.most) own.open &= ~(1U << a);
    own.spanned |= 1U << axis.dimension;
    own.steps *= static_cast<double>(axis.prime);
    const std::size_t below = static_cast<std::size_t>(rows_[index - axis.stride]) * groups_;
    for (int s = 0; s < groups_; ++s) tiles_.push_back(tiles_[below + s]);
    const Position& position = nest_.space().positions[axis.dimension];
    TileTable& table = nest_.table(position.group);
    Tile*& tile = tiles_[points_.size() * groups_ + position.group];
    TileStep& tile_step =
        *std::ranges::find(table.tile_steps(*tile, position.member), axis.prime, &TileStep::factor);
    tile = table.grown(*tile, position.member, tile_step);
  }
  const std::span<Tile* const> tiles(&tiles_[points_.size() * groups_], groups_);
  footprints_.resize(footprints_.size() + slots_, 1);
  prices_.resize(footprints_.size());
  double* footprints = &footprints_[footprints_.size() - slots_];
  for (int i = 0; i < slots_; ++i) {
    const int shape = nest_.slot(i).link->footprint;
    if (shape < 0) continue;
    double footprint = 1;
    for (const Tile* tile : tiles) footprint *= tile->footprints[shape];
    footprints[i] = footprint;
  }
  rows_[index] = static_cast<int>(points_.size());
  points_.push_back(own);
}

void Lattice::measure(int index, int slot, bool in_full) {
  Price& price = price_at(index, slot);
  if (!price.known) nest_.pruner().tick(kTuning.work_of_entry);
  TransferPricer& pricer = pricers_[slot];
  Tile* const* tiles = &tiles_[static_cast<std::size_t>(rows_[index]) * groups_];
  const int shape = nest_.slot(slot).link->shape;
  for (int s = 0; s < groups_; ++s) factors_[s] = nest_.table(s).crossing(*tiles[s], shape).bins;
  const LinkFlows flows = pricer.flows(factors_);
  price = {.energy = pricer.energy(flows), .known = true, .partial = flows.partial};
  if (!in_full) return;
  const Point& own = point(index);
  price.entry = static_cast<int>(entries_.size());
  Entry& entry = entries_.emplace_back(Entry{
      pricer.cost(flows), pricer.summary(flows, nest_.unrolling_bound().measures.steps / own.steps,
                                         footprints(index)[slot])});
  // In a lowest memory whose tile has no loop but ignored ones, the run is all of them.
  const int operand = nest_.slot(slot).operand;
  const bool lowest = slot > 0 && nest_.slot(slot - 1).link->link.child == kComputeUnit;
  if (lowest && (own.spanned & ~nest_.space().ignored[operand]) == 0) {
    entry.summary.ignored_run = own.steps;
  }
  if (ported_) bounds_.set_loads(entry.summary, entry.cost);
}

}  // namespace tilewright::mapper
