#include "mapper/bounds/transfer_bound.h"

#include <algorithm>
#include <cmath>

namespace tilewright::mapper {
namespace {

constexpr double kSlack = 1 - 1e-9;

}  // namespace

void TransferBound::prepare() {
  starters_.clear();
  gapped_.clear();
  for (int i = 0; i < draft_.end_slot(space_.operands() - 1); ++i) {
    const PricedLink& link = *draft_.slot(i).link;
    if (link.link.child == kComputeUnit || !link.monotone) continue;
    if (link.rounds()) add_starter(i);
    if (space_.problem.memories[link.link.child].assume.strided_traffic == StridedTile::box)
      add_gapped(i);
  }
  if (starters_.size() > 1) {
    std::ranges::sort(starters_, {}, [&](const Starter& own) {
      return std::pair{draft_.slot(own.slot).store, own.slot};
    });
  }
}

// A box around several lanes' tiles, or one that takes no room for its gaps, has more elements than
// its room says. Those only add to what must be moved.
void TransferBound::add_starter(int index) {
  const Slot& slot = draft_.slot(index);
  const SidePrices& prices = *slot.link->surcharge->parent;
  const Measures& measures = draft_.outlook().measures;
  double lanes = 1;
  for (int g = 0; g < std::ssize(space_.groups); ++g) {
    if (!space_.serves(slot.link->link.child, g))
      lanes *= measures.distinct[slot.operand * space_.groups.size() + g];
  }
  const Counts& floor = measures.floors[slot.link->shape];
  const double elements = slot.link->output ? floor.up : floor.down;
  if (prices.least_starting == 0 || elements * slot.weight == 0) return;
  starters_.push_back({index, CostVector{}.add(prices.starting, prices.least_starting),
                       elements / lanes * slot.weight,
                       std::ceil(elements / prices.most_in_transfer)});
}

void TransferBound::add_gapped(int slot) {
  const Layer& layer = space_.problem.layer;
  const int operand = draft_.slot(slot).operand;
  const DimensionSet reused =
      space_.ignored[operand] | space_.windowed[operand] | space_.capped[operand];
  Gapped gapped{slot};
  for (const Index& index : layer.operands[operand].indices) {
    for (const auto& [d, stride] : index.terms) {
      const int strand = space_.seats[d].strand;
      const auto is_reused = [&](int own) {
        return has(reused, own) && layer.dimensions[own].size > 1;
      };
      if (stride > 1 && layer.dimensions[d].size > 1 && !is_clipped(layer, index) &&
          std::ranges::none_of(space_.strands[strand].dimensions, is_reused)) {
        gapped.strands |= 1U << strand;
      }
    }
  }
  if (gapped.strands != 0) gapped_.push_back(gapped);
}

double TransferBound::room_of(const Slot& slot) const {
  double room = slot.weight;
  for (const Tile* tile : draft_.tiles()) room *= tile->rooms[slot.link->room];
  return room;
}

CostVector TransferBound::start_excess(std::span<const Starter> sharing) const {
  std::array<double, kMaxOperands> rooms;
  double spare = draft_.free(draft_.slot(sharing.front().slot).store);
  int pending = 0;
  for (std::size_t i = 0; i < sharing.size(); ++i) {
    rooms[i] = stands(sharing[i].slot) ? -1 : room_of(draft_.slot(sharing[i].slot));
    if (rooms[i] < 0) continue;
    spare -= rooms[i];
    ++pending;
  }
  CostVector alone;
  CostVector paid;
  CostVector roots;
  double shared = spare;
  for (std::size_t i = 0; i < sharing.size(); ++i) {
    const Starter& own = sharing[i];
    if (rooms[i] < 0 || spare + rooms[i] <= 0) continue;
    shared += rooms[i];
    paid.add(own.price, own.counted);
    alone.add(own.price, std::max(own.counted, std::ceil(own.room / (spare + rooms[i]) * kSlack)));
    for (int c = 1; pending > 1 && c <= std::ssize(space_.paths.ports); ++c)
      roots.values[c] += std::sqrt(own.room * own.price.values[c]);
  }
  for (int c = 1; pending > 1 && shared > 0 && c <= std::ssize(space_.paths.ports); ++c) {
    alone.values[c] =
        std::max(alone.values[c], roots.values[c] * roots.values[c] / shared * kSlack);
  }
  return alone - paid;
}

CostVector TransferBound::gap_excess() const {
  CostVector excess;
  for (const auto& [index, strands] : gapped_) {
    if (stands(index)) continue;
    const Slot& slot = draft_.slot(index);
    Counts counts;
    for (int s = 0; s < std::ssize(space_.strands); ++s) {
      counts *= has(strands, s) ? draft_.crossing(slot, s)
                                : draft_.table(s).unrolling().floors[slot.link->shape];
    }
    excess.add(slot.link->floor(counts, slot.context) - slot.floor);
  }
  return excess;
}

// More elements pay for more starts too, so the bounds do not add up.
bool TransferBound::prunes() const {
  if (starters_.empty() && gapped_.empty()) return false;
  CostVector excess;
  for (auto first = starters_.begin(); first != starters_.end();) {
    const int store = draft_.slot(first->slot).store;
    const auto end = std::find_if(first, starters_.end(), [&](const Starter& own) {
      return draft_.slot(own.slot).store != store;
    });
    excess.add(start_excess({first, end}));
    first = end;
  }
  if (!gapped_.empty()) excess.raise_to(gap_excess());
  return draft_.prunes((draft_.total() + excess).raise_to(draft_.bound()));
}

}  // namespace tilewright::mapper
