// What a mark moves when its window slides.

#include <algorithm>

#include "mapper/tables/group_counter.h"

namespace tilewright::mapper {

namespace {

// Beyond so many interleavings, a window that slides counts as the tile that it sweeps.
constexpr int kMostSlidesTried = 2000;

constexpr std::size_t kMostSlidesCounted = 16;

bool covers(const Counts& a, const Counts& b) {
  return a.arrivals <= b.arrivals && a.down <= b.down && a.up <= b.up;
}

}  // namespace

// A step of the sliding loop is shortest with the lanes above it, and those that the tile spans
// then part it. So only where the tile has them all, and sliding moves what growing would, is
// there nothing to weigh.
bool GroupCounter::slides_as_runs(const Link& link, std::span<const Count> extents, Slide slide) {
  const int d = group_.dimensions[slide.member];
  const Index& window = *space_.problem.layer.operands[link.operand].index_with(d);
  if (!searched_) return !space_.in_lanes(*unrolling_[slide.member], link.child);
  const Count step = std::ranges::find(window.terms, d, &Term::dimension)->coefficient;
  for (const Term& term : window.terms) {
    const DimensionUnrolling& own = *unrolling_[space_.positions[term.dimension].member];
    if (own.movable && space_.in_lanes(own, link.child)) return false;
    if (unrolling_[slide.member]->movable && step % term.coefficient != 0) return false;
  }
  std::vector<Count> swept(extents.begin(), extents.end());
  swept[slide.member] *= slide.factor;
  return runs_are_best(link, extents) && runs_are_best(link, swept);
}

// Whether a step of the sliding loop is within the span of a tile.
bool GroupCounter::overlaps(const Link& link, std::span<const Interleaving> interleavings,
                            std::span<const int> below, Slide slide) const {
  const Operand& operand = space_.problem.layer.operands[link.operand];
  Count span = 0;
  Count step = 0;
  for (const Term& term : operand.index_with(group_.dimensions[slide.member])->terms) {
    const int i = space_.positions[term.dimension].member;
    Count stride = term.coefficient;
    for (const Piece& piece : interleavings[i]) {
      const bool in_time = piece.array_group == kInTime;
      if (in_time ? piece.loop < below[i] : space_.serves(link.child, piece.array_group))
        span += (piece.factor - 1) * stride;
      if (in_time && i == slide.member && piece.loop == below[i]) step = stride;
      stride *= piece.factor;
    }
  }
  return step <= span;
}

std::vector<Counts> GroupCounter::least_sliding(const Link& link, std::span<const Count> extents,
                                                Slide slide) {
  const int members = static_cast<int>(unrolling_.size());
  std::vector<Count> swept(extents.begin(), extents.end());
  swept[slide.member] *= slide.factor;
  // Where runs are best, lanes further up share less and save nothing.
  const bool near = runs_are_always_best();
  std::vector<InterleavingRules> rules(members);
  std::vector<int> below(members);
  for (int i = 0; i < members; ++i) {
    const Count trips = unrolling_[i]->trips;
    InterleavingRules& own = rules[i];
    if (extents[i] > 1) own.loops.push_back({std::min(extents[i], trips)});
    below[i] = static_cast<int>(own.loops.size());
    if (i == slide.member) own.loops.push_back({slide.factor, false});
    if (swept[i] < trips) own.loops.push_back({ceil_div(trips, swept[i])});
    own.longest_block = near ? std::min(swept[i], trips) : trips;
    own.longest_ragged_block.fill(trips);
    own.sharing_block = space_.traits[group_.dimensions[i]].sharing_block;
    own.ragged_splits = !space_.divisors_in_time;
    own.parts_lanes = true;
  }
  std::vector<Interleaving> chosen(members);
  std::vector<std::vector<Interleaving>> overlapping;
  int tried = 0;
  const auto choose = [&](const auto& self, int member) -> bool {
    if (member < members) {
      return for_each_interleaving(*unrolling_[member], rules[member],
                                   [&](const Interleaving& own) {
                                     chosen[member] = own;
                                     return self(self, member + 1);
                                   });
    }
    if (overlaps(link, chosen, below, slide)) overlapping.push_back(chosen);
    return ++tried < kMostSlidesTried && overlapping.size() <= kMostSlidesCounted;
  };
  if (!choose(choose, 0)) return {least(link, swept, true)};
  std::vector<Counts> front;
  for (const std::vector<Interleaving>& interleavings : overlapping) {
    InterleavedLoops loops(space_.array_groups, group_.dimensions, interleavings, sizes_);
    const Counts own = counts_of(count_link(space_.problem, link, loops.cut(below, slide.member)));
    if (std::ranges::any_of(front, [&](const Counts& other) { return covers(other, own); }))
      continue;
    std::erase_if(front, [&](const Counts& other) { return covers(own, other); });
    front.push_back(own);
  }
  return front;
}

}  // namespace tilewright::mapper
