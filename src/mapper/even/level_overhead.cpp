#include "mapper/even/level_overhead.h"

namespace tilewright::mapper {

void LevelOverheads::set_unrolling(std::span<const GroupUnrolling* const> unrolling, bool afresh) {
  if (all_tables_.trim() || afresh) twins_.clear();
  tables_.clear();
  for (int s = 0; s < std::ssize(unrolling); ++s) {
    tables_.push_back(&all_tables_.of(s, *unrolling[s]));
  }
}

// Lanes inside the child's tile are adjacent. So are the blocks of those directly above it, which
// one transfer gathers.
bool LevelOverheads::knows(const PricedLink& link) const {
  const Problem& problem = space_.problem;
  const auto [operand, parent, child] = link.link;
  if (child == kComputeUnit || problem.serves[parent] != problem.all_axes() ||
      !problem.memories[child].shared_across.empty() || pays_short_tiles_in_full(problem)) {
    return false;
  }
  const bool gathers =
      !link.overhead->child && !moves_padding(problem) && !transfers_boxes(problem.memories[child]);
  for (int d = 0; d < space_.dimensions(); ++d) {
    const Position& position = space_.positions[d];
    const DimensionUnrolling& own =
        *tables_[position.group]->unrolling().dimensions[position.member];
    const Index* index = problem.layer.operands[operand].index_with(d);
    for (int g = 0; g < std::ssize(space_.array_groups); ++g) {
      if (own.factors[g] == 1 || space_.serves(child, g)) continue;
      if (!gathers || index == nullptr || index->terms.size() > 1 ||
          space_.array_groups[g].first < problem.arrays_above[child - 1]) {
        return false;
      }
    }
  }
  return true;
}

CostVector LevelOverheads::of(const PricedLink& link, const Counts& counts, double outputs,
                              std::span<LevelTile* const> tiles, Slide slide) {
  shapes_.clear();
  for (int s = 0; s < std::ssize(tiles); ++s) {
    const Tile*& twin = twins_[tiles[s]];
    if (twin == nullptr) {
      twin = tables_[s]->root();
      for (int member = 0; member < std::ssize(tiles[s]->extents); ++member) {
        twin = tables_[s]->times(*twin, member, tiles[s]->extents[member]);
      }
    }
    const bool slid = slide.member >= 0 && space_.positions[slide.member].group == s;
    shapes_.push_back(&tables_[s]->shapes(
        *twin, link, slid ? Slide{space_.positions[slide.member].member, slide.factor} : Slide{}));
  }
  return overhead_of(space_, link, counts, outputs, shapes_);
}

}  // namespace tilewright::mapper
