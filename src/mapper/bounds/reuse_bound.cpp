#include "mapper/bounds/reuse_bound.h"

#include <algorithm>
#include <utility>

#include "mapper/tables/window_tiles.h"
#include "model/link/transfer_pricer.h"

namespace tilewright::mapper {
namespace {

constexpr double kSlack = 1e-9;

}  // namespace

ReuseBound::ReuseBound(const Space& space) : space_(space) {
  if (!space.uses(Bound::reuse)) return;
  std::vector<std::array<Use, kMaxOperands>> uses(space.dimensions());
  for (int o = 0; o < space.operands(); ++o) {
    const DimensionSet in_full = counted_in_full(space.problem, o);
    const auto takes_room = [&](const Term& term) { return has(in_full, term.dimension); };
    for (const Index& index : space.problem.layer.operands[o].indices) {
      if (!std::ranges::all_of(index.terms, takes_room)) continue;
      if (index.terms.size() == 1) uses[index.terms[0].dimension][o] = kPlain;
      if (index.terms.size() != 2) continue;
      uses[index.terms[0].dimension][o] = kFirst;
      uses[index.terms[1].dimension][o] = kSecond;
    }
  }
  sides_.resize(space.operands());
  for (int d = 0; d < space.dimensions(); ++d) {
    if (space.problem.layer.dimensions[d].size == 1) continue;
    const auto kind =
        static_cast<int>(std::ranges::find(kinds_, uses[d], &Kind::uses) - kinds_.begin());
    if (kind == std::ssize(kinds_)) {
      kinds_.push_back({uses[d]});
      for (int o = 0; o < space.operands(); ++o) {
        if (uses[d][o] != kPlain) sides_[o].reused.push_back(kind);
      }
    }
    kinds_[kind].dimensions.push_back(d);
  }
}

// Null while it is open.
const DimensionUnrolling* ReuseBound::unrolling_of(int dimension) const {
  const Position& position = space_.positions[dimension];
  const GroupUnrolling* group = unrolling_[position.group];
  return group == nullptr ? nullptr : group->dimensions[position.member];
}

// Factors in time divide the trips, so their products divide the product.
void ReuseBound::find_extents(Kind& kind) {
  Count trips = 1;
  bool open = false;
  for (const int d : kind.dimensions) {
    const DimensionUnrolling* own = unrolling_of(d);
    trips *= own == nullptr ? space_.problem.layer.dimensions[d].size : own->trips;
    open = open || own == nullptr;
  }
  if (const Count key = open ? -trips : trips; std::exchange(kind.key, key) == key) return;
  const auto [entry, added] = extents_.try_emplace(kind.key);
  std::vector<Range>& extents = entry->second;
  const auto all = static_cast<double>(trips);
  for (Count least = 1, most = 1; added && least <= trips; least = most + 1) {
    const auto extent = static_cast<double>(least);
    if (extent > kTuning.small_memory_steps) {
      extents.push_back({extent, all});
      break;
    }
    most = open ? std::min(trips, least + static_cast<Count>(extent * kTuning.reuse_coarseness))
                : least;
    if (open || trips % least == 0) extents.push_back({extent, static_cast<double>(most)});
  }
  kind.extents = extents;
}

// The first instance has every lane that it serves, in all trips but perhaps the last.
void ReuseBound::count_lanes(Mark& mark) const {
  const Link& link = mark.link->link;
  const bool overlaps = shares_overlaps(space_.problem.memories[link.parent]);
  mark.least_lanes.fill(1);
  mark.most_lanes.fill(1);
  for (const Kind& kind : kinds_) {
    const Use use = kind.uses[link.operand];
    if (use == kIgnored) continue;
    for (const int d : kind.dimensions) {
      const DimensionUnrolling* own = unrolling_of(d);
      const Count size = space_.problem.layer.dimensions[d].size;
      double served = 1;
      Count lanes = 1;
      for (int g = 0; g < std::ssize(space_.array_groups); ++g) {
        const Count factor = own == nullptr ? size : own->factors[g];
        const bool serves = space_.serves(link.child, g);
        if (serves || overlaps) mark.most_lanes[use] *= static_cast<double>(factor);
        if (own == nullptr) continue;
        if (serves) served *= static_cast<double>(factor);
        lanes *= factor;
      }
      if (served == 1) continue;
      if (lanes * own->trips != size) served -= served / static_cast<double>(own->trips);
      mark.least_lanes[use] *= std::max(1.0, served);
    }
  }
}

// Of one word for each step of each instance of the parent. Padding may leave a transfer empty.
double ReuseBound::word_energy(const PricedLink& link, bool partial) {
  const Problem& problem = space_.problem;
  const auto [entry, added] = transfer_energies_.try_emplace(&link);
  const auto clipped = [&](const Index& index) { return is_clipped(problem.layer, index); };
  if (added && (moves_padding(problem) ||
                std::ranges::none_of(problem.layer.operands[link.link.operand].indices, clipped))) {
    const bool all_return = returns_sums_to_all(problem) || !space_.shares_differ(link.link);
    entry->second = {least_transfer_energy(problem, link, false, all_return),
                     least_transfer_energy(problem, link, link.output, all_return)};
  }
  const Measures& measures = unrolling_bound_->measures;
  double lanes = 1;
  for (int g = 0; g < std::ssize(space_.array_groups); ++g) {
    if (space_.serves(link.link.parent, g)) lanes *= measures.lanes[g];
  }
  return std::max(measures.steps, measures.points / lanes) * entry->second[partial ? 1 : 0] *
         (1 - kSlack);
}

// Returns the excess of the link whose mark cannot move, if there is one.
double ReuseBound::list_marks(int operand, const BypassChoice& bypass) {
  const Measures& measures = unrolling_bound_->measures;
  Side& side = sides_[operand];
  side.marks.clear();
  side.next = 0;
  bool partial = false;
  double excess = 0;
  for (const PricedLink& link : bypass.links) {
    const int memory = link.link.child;
    const Counts& least = measures.lower_bounds[link.shape];
    const bool wide = std::exchange(partial, link.widths(least, measures.outputs) == 2);
    if (!link.monotone) continue;
    if (!link.movable()) {
      excess = word_energy(link, partial) - link.least_energy(least, {measures.outputs});
    }
    if (link.bottom < 0) continue;
    const double capacity =
        (memory == kComputeUnit ? 1 : space_.capacities[memory] / link.weights[wide ? 1 : 0]) *
        (1 + kSlack);
    if (capacity > kTuning.small_memory_steps * measures.footprints[link.footprint]) continue;
    Mark& mark = side.marks.emplace_back(Mark{&link, measures.lower_bounds[link.bottom], least});
    mark.bound_energy = link.least_energy(least, {measures.outputs});
    mark.word_energy = word_energy(link, partial) / std::max(1.0, capacity);
    mark.capacity = capacity;
    count_lanes(mark);
  }
  return std::max(0.0, excess);
}

inline ReuseBound::PerUse ReuseBound::span_of(int operand, const Tile& tile,
                                              double Range::*end) const {
  PerUse span{1, 1, 1, 1};
  for (std::size_t k = 0; k < kinds_.size(); ++k) {
    span[kinds_[k].uses[operand]] *= kinds_[k].extents[tile[k]].*end;
  }
  return span;
}

// The greatest extent of one kind, up to `most`, with which the marks still to come fit a tile.
// -1 if there is none.
int ReuseBound::longest(const Tile& tile, int kind, int most) const {
  const std::span<const Range> extents = kinds_[kind].extents;
  double growth = kInfinity;
  for (int o = 0; o < std::ssize(sides_); ++o) {
    const Side& side = sides_[o];
    const Use use = kinds_[kind].uses[o];
    if (!side.pending() || use == kIgnored) continue;
    const PerUse span = span_of(o, tile, &Range::least);
    for (const Mark& mark : std::span(side.marks).subspan(side.next)) {
      const auto footprint = [&](Use own) { return span[own] * mark.least_lanes[own]; };
      const double window =
          use == kPlain ? std::max(footprint(kFirst), footprint(kSecond)) : footprint(use);
      growth = std::min(growth, mark.capacity / (footprint(kPlain) * window));
    }
  }
  const double limit = growth * extents[tile[kind]].least;
  while (most >= 0 && extents[most].least > limit) --most;
  return most;
}

double ReuseBound::excess_of(int operand, const Mark& mark, const Tile& tile) const {
  const PerUse span = span_of(operand, tile, &Range::most);
  const double window =
      std::min({span[kFirst] * span[kSecond], span[kFirst] * mark.most_lanes[kFirst],
                span[kSecond] * mark.most_lanes[kSecond]});
  const double share = (1 - kSlack) / (span[kIgnored] * window);
  const Counts least = (mark.bottom * Counts{share, share, share}).raise_to(mark.lower_bound);
  return std::max(mark.link->least_energy(least, {unrolling_bound_->measures.outputs}),
                  mark.word_energy * share) -
         mark.bound_energy;
}

bool ReuseBound::prunes(double excess) const {
  return pruner_->prunes(unrolling_bound_->scorer.score(energy_ + excess, cycles_));
}

// Whether the marks still to come can stand around a tile. `last` placed one directly above it.
bool ReuseBound::place(const Tile& tile, double excess, int last) {
  bool finished = true;
  for (int o = 0; o < std::ssize(sides_); ++o) {
    Side& side = sides_[o];
    if (!side.pending()) continue;
    finished = false;
    // A mark that is at its lower bound already gains nothing by waiting.
    if (excess_of(o, side.marks[side.next], tile) > 0) continue;
    ++side.next;
    const bool found = place(tile, excess, 0);
    --side.next;
    return found;
  }
  // Whichever mark is next, each kind can grow only as far as it could alone.
  Tile hope = tile;
  for (int k = 0; !finished && k < std::ssize(kinds_); ++k) {
    const int most = static_cast<int>(kinds_[k].extents.size()) - 1;
    if (tile[k] < most) hope[k] = std::max<int>(tile[k], longest(tile, k, most));
  }
  for (int o = 0; o < std::ssize(sides_); ++o) {
    if (sides_[o].pending() && grow(o, 0, tile, tile, hope, excess, last)) return true;
  }
  return finished;
}

// Chooses the extents below an operand's next mark, in the kinds that it reuses from `position` on.
// `hope` has the greatest extents for those, and the chosen ones for the others.
bool ReuseBound::grow(int operand, std::size_t position, const Tile& from, Tile tile, Tile hope,
                      double excess, int last) {
  if (--steps_left_ < 0) return true;
  Side& side = sides_[operand];
  const Mark& mark = side.marks[side.next];
  if (position == side.reused.size()) {
    // Marks side by side come in one order.
    if (operand < last && tile == from) return false;
    excess += excess_of(operand, mark, tile);
    if (prunes(excess)) return false;
    ++side.next;
    const bool found = place(tile, excess, operand);
    --side.next;
    return found;
  }
  const int kind = side.reused[position];
  for (int extent = longest(tile, kind, hope[kind]); extent >= from[kind]; --extent) {
    tile[kind] = hope[kind] = extent;
    if (prunes(excess + excess_of(operand, mark, hope))) return false;
    if (grow(operand, position + 1, from, tile, hope, excess, last)) return true;
  }
  return false;
}

bool ReuseBound::admits(Unrolling unrolling, const UnrollingBound& unrolling_bound,
                        std::span<const int> bypasses, const CostVector& lower_bound,
                        Pruner& pruner) {
  if (kinds_.empty() || unrolling_bound.scorer.objective == Objective::cycles ||
      pruner.best() == kInfinity) {
    return true;
  }
  unrolling_ = unrolling;
  unrolling_bound_ = &unrolling_bound;
  pruner_ = &pruner;
  cycles_ = unrolling_bound.scorer.cycles(lower_bound);
  energy_ = lower_bound.energy() + (unrolling_bound.scorer.leakage * cycles_);
  for (Kind& kind : kinds_) find_extents(kind);
  for (int o = 0; o < space_.operands(); ++o)
    energy_ += list_marks(o, space_.bypasses.of[o][bypasses[o]]);
  steps_left_ = kTuning.most_reuse_steps;
  const bool found = !prunes(0) && place({}, 0, 0);
  pruner.tick(2 + kTuning.most_reuse_steps - steps_left_);
  return !space_.counted(Bound::reuse, !found);
}

}  // namespace tilewright::mapper
