#include "mapper/bounds/pooled_tiles.h"

#include <algorithm>

#include "mapper/driver/score.h"
#include "mapper/tables/window_tiles.h"

namespace tilewright::mapper {
namespace {

// Windows with more tiles than this count as if they had no halo.
constexpr Count kMostWindowTiles = 1 << 13;

}  // namespace

PooledTiles::PooledTiles(const Space& space) : space_(space) {
  const Layer& layer = space.problem.layer;
  for (const Dimension& dimension : layer.dimensions) {
    sizes_.push_back(dimension.size);
    extents_.push_back(factors_of(dimension.size, {}, false));
  }
  for (const std::vector<DimensionUnrolling>& unrollings : space.dimension_unrollings) {
    const auto moves = [](const DimensionUnrolling& own) { return own.movable && own.lanes > 1; };
    movable_.push_back(!space.rules.even && std::ranges::any_of(unrollings, moves));
  }
  std::vector<int> whole;
  for (const std::vector<Count>& extents : extents_)
    whole.push_back(static_cast<int>(extents.size()) - 1);
  for (int o = 0; o < space.operands(); ++o) {
    std::vector<Factor>& factors = factors_.emplace_back();
    for (int d = 0; d < space.dimensions(); ++d) {
      if (has(space.ignored[o], d) && sizes_[d] > 1) factors.push_back({nullptr, {d}});
    }
    for (const Index& index : layer.operands[o].indices) {
      Factor& factor = factors.emplace_back(Factor{&index});
      for (const Term& term : index.terms) factor.dimensions.push_back(term.dimension);
    }
    for (Factor& factor : factors) {
      factor.distinct = measure(factor, whole).traffic;
      for (const int d : factor.dimensions) factor.set |= 1U << d;
    }
  }
}

PooledTiles::Entry PooledTiles::measure(const Factor& factor, std::span<const int> choices) const {
  if (factor.index == nullptr) {
    const int d = factor.dimensions.front();
    return {static_cast<double>(ceil_div(sizes_[d], extents_[d][choices[d]])), 1};
  }
  const AxisRules rules{.moves_padding = moves_padding(space_.problem)};
  const auto longest = [&](int d) {
    const bool alone = factor.dimensions.size() == 1 || choices[d] + 1 == std::ssize(extents_[d]);
    return alone ? extents_[d][choices[d]] : extents_[d][choices[d] + 1] - 1;
  };
  // A tile of lanes alone has the most freedom.
  std::vector<Partition> partitions;
  for (const int d : factor.dimensions) {
    partitions.push_back(movable_[d] ? Partition{sizes_[d], 1, longest(d), longest(d), true}
                                     : Partition{sizes_[d]});
  }
  const bool in_runs = factor.dimensions.size() == 1 ||
                       WindowTiles(*factor.index, partitions, rules).runs_are_best();
  std::vector<Digit> digits;
  Entry least{kInfinity, kInfinity};
  const auto lower_to = [&](Count traffic, Count footprint) {
    least = {std::min(least.traffic, static_cast<double>(traffic)),
             std::min(least.footprint, static_cast<double>(footprint))};
  };
  const auto each_tile = [&](const auto& self, std::size_t member) -> void {
    if (member == factor.dimensions.size() && in_runs) {
      const Digits nest{digits, sizes_};
      return lower_to(count_axis(nest, *factor.index, rules).elements,
                      axis_footprint(nest, *factor.index, rules));
    }
    if (member == factor.dimensions.size()) {
      const WindowTiles tiles(*factor.index, partitions, rules);
      return lower_to(std::max(tiles.least_elements(), static_cast<Count>(factor.distinct)),
                      tiles.least_footprint());
    }
    const int d = factor.dimensions[member];
    if (!in_runs && movable_[d]) return self(self, member + 1);
    for (Count extent = extents_[d][choices[d]]; extent <= longest(d); ++extent) {
      partitions[member].extent = extent;
      digits.push_back({d, ceil_div(sizes_[d], extent), extent, Scope::apart});
      digits.push_back({d, extent, 1, Scope::tile});
      self(self, member + 1);
      digits.resize(digits.size() - 2);
    }
  };
  each_tile(each_tile, 0);
  return least;
}

// Padding can make a longer tile move more or need less room. Each figure is lowered to the best
// of its neighbours, so that traffic only falls and room only rises.
void PooledTiles::fill(Factor& factor) const {
  Count tiles = 1;
  std::ptrdiff_t entries = 1;
  for (const int d : factor.dimensions) {
    tiles *= sizes_[d];
    entries *= std::ssize(extents_[d]);
  }
  if (factor.dimensions.size() > 1 && tiles > kMostWindowTiles) {
    factor.entries = {{factor.distinct, std::min(1.0, factor.distinct)}};
    return;
  }
  factor.entries.resize(entries);
  std::vector<int> choices(sizes_.size());
  const auto each_neighbour = [&](std::ptrdiff_t at, auto visit) {
    std::ptrdiff_t stride = 1;
    for (auto d = factor.dimensions.rbegin(); d != factor.dimensions.rend(); ++d) {
      choices[*d] = static_cast<int>(at / stride % std::ssize(extents_[*d]));
      if (choices[*d] > 0) visit(factor.entries[at - stride]);
      stride *= std::ssize(extents_[*d]);
    }
  };
  for (std::ptrdiff_t at = 0; at < entries; ++at) {
    double smaller = kInfinity;
    each_neighbour(at, [&](const Entry& entry) { smaller = std::min(smaller, entry.traffic); });
    factor.entries[at] = measure(factor, choices);
    factor.entries[at].traffic = std::min(factor.entries[at].traffic, smaller);
  }
  for (std::ptrdiff_t at = entries - 1; at >= 0; --at) {
    each_neighbour(at, [&](Entry& entry) {
      entry.footprint = std::min(entry.footprint, factor.entries[at].footprint);
    });
  }
}

int PooledTiles::choice_leaving(int dimension, Count trips) const {
  const std::vector<Count>& extents = extents_[dimension];
  const auto after = std::ranges::upper_bound(extents, ceil_div(sizes_[dimension], trips));
  return static_cast<int>(after - extents.begin()) - 1;
}

const std::vector<PooledTiles::Factor>& PooledTiles::factors(int operand) {
  for (Factor& factor : factors_[operand]) {
    if (factor.entries.empty()) fill(factor);
  }
  return factors_[operand];
}

}  // namespace tilewright::mapper
