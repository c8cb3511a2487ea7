// Writes out a dimension group's part of a nest, for the model to count.

#include <algorithm>

#include "mapper/tables/group_counter.h"

namespace tilewright::mapper {

// `block` gives the extent below the lanes of a member on an array group.
template <class BlockOf>
Cut GroupCounter::write(std::span<const Count> extents, Slide slide, BlockOf block,
                        const ArrayGroupOrder& order) {
  // Both lists grow outwards. The sliding member comes first, so that its loop meets the mark.
  loops_.clear();
  above_.clear();
  const int members = static_cast<int>(unrolling_.size());
  for (int n = 0; n < members; ++n) {
    const int i = (n + std::max(0, slide.member)) % members;
    const int d = group_.dimensions[i];
    Count reached = 1;
    const auto add = [&](Count factor, int array) {
      if (factor == 1) return;
      const bool below = array == kInTime ? reached < extents[i] : reached <= extents[i];
      const NestLoop loop{d, factor, array};
      below ? loops_.push_back(loop) : above_.push_back(loop);
      if (array == kInTime) reached *= factor;
    };
    const auto reach = [&](Count extent) {
      if (reached < extents[i]) add(ceil_div(std::min(extent, extents[i]), reached), kInTime);
      if (extent > reached && i == slide.member && reached == extents[i])
        add(slide.factor, kInTime);
      if (extent > reached) add(ceil_div(extent, reached), kInTime);
    };
    const int array_groups = static_cast<int>(space_.array_groups.size());
    for (int g = 0; g < array_groups; ++g) {
      const int array_group = unrolling_[i]->movable ? order[g] : array_groups - 1 - g;
      if (unrolling_[i]->factors[array_group] == 1) continue;
      reach(unrolling_[i]->movable ? block(i, array_group) : 1);
      add(unrolling_[i]->factors[array_group], space_.array_groups[array_group].first);
    }
    reach(std::max(extents[i], unrolling_[i]->trips));
  }
  for (const NestLoop& loop : above_) loops_.push_back(loop);
  std::ranges::reverse(loops_);
  return {loops_, sizes_, static_cast<int>(above_.size()), slide.member >= 0, group_.set};
}

GroupCounter::ArrayGroupOrder GroupCounter::lowest_first() const {
  ArrayGroupOrder order{};
  const int array_groups = static_cast<int>(space_.array_groups.size());
  for (int g = 0; g < array_groups; ++g) order[g] = array_groups - 1 - g;
  return order;
}

Cut GroupCounter::cut(std::span<const Count> extents, const Blocks& blocks, Slide slide) {
  const auto block = [&](int i, int array_group) {
    return blocks[i * space_.array_groups.size() + array_group];
  };
  return write(extents, slide, block, lowest_first());
}

// No block is longer than the trips, so a tile that is has no more than they do.
Cut GroupCounter::cut_in_runs(const Link& link, std::span<const Count> extents, Slide slide,
                              bool upwards) {
  ArrayGroupOrder order{};
  int next = 0;
  for (int rank = 0; rank < 3; ++rank) {
    for (int g = static_cast<int>(space_.array_groups.size()) - 1; g >= 0; --g) {
      if (rank == (space_.serves(link.child, g) ? 0 : (space_.shares(link, g, upwards) ? 1 : 2)))
        order[next++] = g;
    }
  }
  extents_.assign(extents.begin(), extents.end());
  for (std::size_t i = 0; i < extents.size(); ++i)
    extents_[i] = std::min(extents[i], unrolling_[i]->trips);
  const auto block = [&](int i, int g) { return space_.serves(link.child, g) ? 1 : extents_[i]; };
  return write(extents_, slide, block, order);
}

Cut GroupCounter::whole() {
  extents_.clear();
  for (const DimensionUnrolling* dimension : unrolling_) extents_.push_back(dimension->trips);
  return write(
      extents_, {}, [](int /*member*/, int /*array_group*/) { return Count{1}; }, lowest_first());
}

}  // namespace tilewright::mapper
