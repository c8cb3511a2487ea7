#include "mapper/bounds/halos.h"

#include <algorithm>
#include <cmath>

#include "mapper/driver/score.h"

namespace tilewright::mapper {
namespace {

Halos::Powers times_powers(double factor, double base) {
  const double root = std::sqrt(base);
  const double fourth = std::sqrt(root);
  return {factor * base, factor * root, factor * fourth, factor * std::sqrt(fourth)};
}

void lower_to(Halos::Powers& own, const Halos::Powers& other) {
  for (std::size_t p = 0; p < own.size(); ++p) own[p] = std::min(own[p], other[p]);
}

}  // namespace

Halos::Halos(const Space& space, PooledTiles& tiles)
    : space_(space), tiles_(tiles), tables_(space.groups.size()) {
  for (int o = 1; o < space.operands(); ++o) {
    if (operand_ < 0 && space.windowed[o] != 0 && space.capped[o] == 0) operand_ = o;
  }
  if (operand_ < 0) return;
  for (const PooledTiles::Factor& factor : tiles.factors(operand_)) {
    const auto is_own = [&](int d) { return space.window_operand[d] == operand_; };
    if (factor.dimensions.size() != 2 || factor.entries.size() == 1 ||
        !std::ranges::all_of(factor.dimensions, is_own)) {
      continue;
    }
    const int group = space.positions[factor.dimensions.front()].group;
    if (space.groups[group].set == factor.set) tabulate(group, factor);
  }
}

void Halos::tabulate(int group, const PooledTiles::Factor& window) {
  const int major = space_.groups[group].dimensions[0];
  const int rows = tiles_.choices(major);
  const int columns = tiles_.choices(space_.groups[group].dimensions[1]);
  const auto entry = [&](const PooledTiles::Factor& factor, int row, int column) {
    int at = 0;
    for (const int d : factor.dimensions) at = at * tiles_.choices(d) + (d == major ? row : column);
    return factor.entries[factor.entries.size() == 1 ? 0 : at];
  };
  const auto footprint = [&](int operand, int row, int column) {
    double product = 1;
    for (const PooledTiles::Factor& factor : tiles_.factors(operand)) {
      if ((factor.set & window.set) != 0) product *= entry(factor, row, column).footprint;
    }
    return product;
  };
  std::vector<Least>& table = tables_[group];
  table.resize(static_cast<std::size_t>(rows) * columns);
  for (int at = rows * columns - 1; at >= 0; --at) {
    const int row = at / columns;
    const int column = at % columns;
    Least& own = table[at];
    for (int o = 0; o < space_.operands(); ++o) {
      own.in_footprint_of[o] =
          times_powers(entry(window, row, column).traffic, footprint(o, row, column));
      if (row + 1 < rows) lower_to(own.in_footprint_of[o], table[at + columns].in_footprint_of[o]);
      if (column + 1 < columns) lower_to(own.in_footprint_of[o], table[at + 1].in_footprint_of[o]);
    }
    const double slid =
        std::min(entry(window, rows - 1, column).traffic, entry(window, row, columns - 1).traffic);
    own.sliding = times_powers(slid, footprint(operand_, row, column));
    if (row + 1 < rows) lower_to(own.sliding, table[at + columns].sliding);
    if (column + 1 < columns) lower_to(own.sliding, table[at + 1].sliding);
  }
  groups_ |= 1U << group;
}

const Halos::Least& Halos::least(int group, Tile& tile) const {
  if (tile.pooled < 0) {
    const std::vector<int>& members = space_.groups[group].dimensions;
    tile.pooled = tiles_.choice_leaving(members[0], tile.trips[0]) * tiles_.choices(members[1]) +
                  tiles_.choice_leaving(members[1], tile.trips[1]);
  }
  return tables_[group][tile.pooled];
}

double Halos::traffic(const Powers& products, double share) {
  const Powers shares = times_powers(1 - 1e-9, share);
  double most = 0;
  for (std::size_t p = 0; p < shares.size(); ++p) most = std::max(most, products[p] * shares[p]);
  return most;
}

}  // namespace tilewright::mapper
