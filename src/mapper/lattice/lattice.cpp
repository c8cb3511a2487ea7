#include "mapper/lattice/lattice.h"

#include <algorithm>

namespace tilewright::mapper {
namespace {

constexpr int kWorkOfPoint = 2;
constexpr int kWorkOfEntry = 6;

}  // namespace

bool Lattice::reset(int most, bool loads) {
  const Space& space = draft_.space();
  axes_.clear();
  size_ = 1;
  for (int d = 0; d < space.dimensions(); ++d) {
    Count left = draft_.trips(d);
    // The least divisor of what is left is a prime.
    for (const Growth& growth : draft_.growths(d)) {
      if (left % growth.factor != 0) continue;
      Axis& axis = axes_.emplace_back(Axis{d, growth.factor, 0, size_});
      for (; left % axis.prime == 0; left /= axis.prime) ++axis.most;
      if (size_ > most / (axis.most + 1) || std::ssize(axes_) > kMaxAxes) return false;
      size_ *= axis.most + 1;
    }
  }
  slots_ = draft_.end_slot(space.operands() - 1);
  strands_ = static_cast<int>(space.strands.size());
  loads_ = loads;
  ported_ = false;
  pricers_.resize(slots_);
  for (int i = 0; i < slots_; ++i) pricers_[i].bind(draft_, draft_.slot(i));
  rows_.assign(size_, -1);
  points_.clear();
  rooms_.clear();
  prices_.clear();
  entries_.clear();
  tiles_.assign(draft_.tiles().begin(), draft_.tiles().end());
  add_point(0);
  return true;
}

// The sample has the compute unit's links and the lowest memories' at the bottom, where small
// registers keep them, and all others at the top.
void Lattice::follow_ports(const PortTimer& timer) {
  std::vector<LinkSummary> sample;
  sample.reserve(slots_);
  for (int i = 0; i < slots_; ++i) {
    const Slot& slot = draft_.slot(i);
    const int child = slot.link->link.child;
    const bool low = child == kComputeUnit || (!slot.top && draft_.space().problem.serves[child] !=
                                                                draft_.space().problem.all_axes());
    sample.push_back(entry(low ? 0 : size_ - 1, i).summary);
  }
  const Outlook& outlook = draft_.outlook();
  bounds_.choose(timer, sample, outlook.measures.steps, outlook.pace.compute_cycles);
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
  draft_.judge().tick(kWorkOfPoint);
  Point own{.open = (1U << axes_.size()) - 1};
  if (index > 0) {
    int a = static_cast<int>(axes_.size()) - 1;
    while (axes_[a].stride > index) --a;
    const Axis& axis = axes_[a];
    own = point(index - axis.stride);
    if (++own.powers[a] == axis.most) own.open &= ~(1U << a);
    own.spanned |= 1U << axis.dimension;
    own.steps *= static_cast<double>(axis.prime);
    const std::size_t below = static_cast<std::size_t>(rows_[index - axis.stride]) * strands_;
    for (int s = 0; s < strands_; ++s) tiles_.push_back(tiles_[below + s]);
    const Seat& seat = draft_.space().seats[axis.dimension];
    TileTable& table = draft_.table(seat.strand);
    Tile*& tile = tiles_[points_.size() * strands_ + seat.strand];
    Growth& growth =
        *std::ranges::find(table.growths(*tile, seat.member), axis.prime, &Growth::factor);
    tile = table.grown(*tile, seat.member, growth);
  }
  const std::span<Tile* const> tiles(&tiles_[points_.size() * strands_], strands_);
  rooms_.resize(rooms_.size() + slots_, 1);
  prices_.resize(rooms_.size());
  double* rooms = &rooms_[rooms_.size() - slots_];
  for (int i = 0; i < slots_; ++i) {
    const int shape = draft_.slot(i).link->room;
    if (shape < 0) continue;
    double room = 1;
    for (const Tile* tile : tiles) room *= tile->rooms[shape];
    rooms[i] = room;
  }
  rows_[index] = static_cast<int>(points_.size());
  points_.push_back(own);
}

void Lattice::measure(int index, int slot, bool in_full) {
  Price& price = price_at(index, slot);
  if (!price.known) draft_.judge().tick(kWorkOfEntry);
  TransferPricer& pricer = pricers_[slot];
  const LinkFlows flows = pricer.flows({&tiles_[static_cast<std::size_t>(rows_[index]) * strands_],
                                        static_cast<std::size_t>(strands_)});
  price = {.energy = pricer.energy(flows), .known = true, .partial = flows.partial};
  if (!in_full) return;
  const Point& own = point(index);
  price.entry = static_cast<int>(entries_.size());
  Entry& entry = entries_.emplace_back(Entry{
      pricer.cost(flows),
      pricer.summary(flows, draft_.outlook().measures.steps / own.steps, rooms(index)[slot])});
  // In a lowest memory whose tile has no loop but ignored ones, the run is all of them.
  const int operand = draft_.slot(slot).operand;
  const bool lowest = slot > 0 && draft_.slot(slot - 1).link->link.child == kComputeUnit;
  if (lowest && (own.spanned & ~draft_.space().ignored[operand]) == 0) {
    entry.summary.ignored_run = own.steps;
  }
  if (ported_) bounds_.set_loads(entry.summary, entry.cost);
}

}  // namespace tilewright::mapper
