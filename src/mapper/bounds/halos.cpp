#include "mapper/bounds/halos.h"

#include <algorithm>
#include <cmath>
#include <iterator>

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
  if (groups_ != 0) build_ladder();
}

Halos::Front Halos::front_of(Front points) {
  std::ranges::sort(points);
  Front front;
  for (const Point& point : points) {
    if (front.empty() || point.footprint < front.back().footprint) front.push_back(point);
  }
  return front;
}

Halos::Front Halos::product_of(const Front& a, const Front& b) {
  Front points;
  for (const Point& one : a) {
    for (const Point& other : b)
      points.push_back({one.traffic * other.traffic, one.footprint * other.footprint});
  }
  return front_of(std::move(points));
}

void Halos::build_ladder() {
  const Front& own = fronts_[operand_];
  double traffic = own.front().traffic;
  for (double step = 0.02; traffic > 0 && traffic < own.back().traffic;
       step = std::min(1.3 * step, 0.3)) {
    const double next = traffic * (1 + step);
    const auto room = [&](const Front& front) {
      const auto end = std::ranges::lower_bound(front, next, {}, &Point::traffic);
      return end == front.begin() ? 0 : end[-1].footprint * (1 - 1e-9);
    };
    ladder_.push_back(
        {traffic, {room(fronts_[0]), room(fronts_[1]), room(fronts_[2])}, room(fronts_[3])});
    traffic = next;
  }
  ladder_.push_back({traffic});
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
  std::array<Front, 4> points;
  for (int at = rows * columns - 1; at >= 0; --at) {
    const int row = at / columns;
    const int column = at % columns;
    Least& own = table[at];
    for (int o = 0; o < space_.operands(); ++o) {
      points[o].push_back({entry(window, row, column).traffic, footprint(o, row, column)});
      own.in_footprint_of[o] =
          times_powers(entry(window, row, column).traffic, footprint(o, row, column));
      if (row + 1 < rows) lower_to(own.in_footprint_of[o], table[at + columns].in_footprint_of[o]);
      if (column + 1 < columns) lower_to(own.in_footprint_of[o], table[at + 1].in_footprint_of[o]);
    }
    const double slid =
        std::min(entry(window, rows - 1, column).traffic, entry(window, row, columns - 1).traffic);
    points[3].push_back({slid, footprint(operand_, row, column)});
    own.sliding = times_powers(slid, footprint(operand_, row, column));
    if (row + 1 < rows) lower_to(own.sliding, table[at + columns].sliding);
    if (column + 1 < columns) lower_to(own.sliding, table[at + 1].sliding);
  }
  for (Front& own : points) own = front_of(std::move(own));
  Front sliding = product_of(fronts_[3], points[operand_]);
  std::ranges::copy(product_of(fronts_[operand_], points[3]), std::back_inserter(sliding));
  fronts_[3] = front_of(std::move(sliding));
  for (int o = 0; o < space_.operands(); ++o) fronts_[o] = product_of(fronts_[o], points[o]);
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
