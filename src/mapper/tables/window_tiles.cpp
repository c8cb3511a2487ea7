#include "mapper/tables/window_tiles.h"

#include <algorithm>
#include <numeric>

namespace tilewright::mapper {
namespace {

// Beyond so many places of padding, all of a window's traffic is taken to lie there.
constexpr Count kMostPlaces = 4096;

// Whether every place of the lanes leaves a tile of the largest size.
bool has_full_part(const Partition& part) {
  return part.fixed() || (part.extent < part.trips() && part.trips() % part.extent != 0);
}

// Some tile has at least so many indices.
Count least_largest(const Partition& part) {
  if (has_full_part(part)) return part.largest();
  return ceil_div(part.size, ceil_div(part.trips(), part.extent) * (part.lanes / part.inside));
}

// So many tiles have that size. Only the last value of the outermost loop can leave short ones.
Count least_full_parts(const Partition& part) {
  if (part.fixed()) return part.size / part.largest();
  const bool divides = part.extent < part.trips() && part.size == part.trips() * part.lanes;
  return divides || has_full_part(part) ? std::max<Count>(1, part.size / (2 * part.largest())) : 1;
}

// The most tiles that have one of the first or last `indices`.
Count parts_at_end(const Partition& part, Count indices, bool last) {
  const Count run = part.fixed() ? part.largest() : (part.inside == part.lanes ? part.extent : 1);
  return last ? (part.size - 1) / run - (part.size - indices) / run + 1 : ceil_div(indices, run);
}

}  // namespace

Count reach_of(const Layer& layer, const Index& index) {
  Count reach = 1;
  for (const Term& term : index.terms)
    reach += term.coefficient * (layer.dimensions[term.dimension].size - 1);
  return reach;
}

bool is_clipped(const Layer& layer, const Index& index) {
  return index.pad_before > 0 || index.extent.value_or(kUnlimited) < reach_of(layer, index);
}

WindowTiles::WindowTiles(const Index& index, std::span<const Partition> partitions,
                         const AxisRules& rules)
    : box_(rules.box) {
  Count reach = 1;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    if (partitions[i].size == 1) continue;
    reach += index.terms[i].coefficient * (partitions[i].size - 1);
    all_fixed_ = all_fixed_ && partitions[i].fixed();
    any_movable_ = any_movable_ || partitions[i].movable;
    if (terms_++ >= 2) continue;
    parts_[terms_ - 1] = partitions[i];
    steps_[terms_ - 1] = index.terms[i].coefficient;
  }
  if (terms_ == 1) steps_[1] = steps_[0];
  unit_ = std::gcd(steps_[0], steps_[1]);
  if (rules.moves_padding) {
    cap_ = index.extent.value_or(kUnlimited);
    return;
  }
  front_ = index.pad_before;
  back_ = index.extent ? std::max<Count>(0, reach - front_ - *index.extent) : 0;
}

bool WindowTiles::is_centred(int term) const {
  const Count step = steps_[1 - term];
  return ceil_div(front_, step) + ceil_div(back_, step) < parts_[1 - term].size;
}

bool WindowTiles::is_centred() const {
  return front_ + back_ == 0 || (terms_ == 2 && is_centred(0) && is_centred(1));
}

// Each further run adds a halo. The padding can take back a part of that only from the few runs
// that reach it, which a long dimension outweighs.
bool WindowTiles::suits_runs(int term) const {
  const int other = 1 - term;
  const auto clears = [&](int wide) {
    return steps_[wide] > steps_[1 - wide] * (parts_[1 - wide].size - 1);
  };
  if (steps_[other] != unit_ && !box_ && !clears(0) && !clears(1)) return false;
  const Count padded = ceil_div(std::max(front_, back_), steps_[term]);
  return is_centred(term) &&
         parts_[term].size / std::max<Count>(1, padded) >= 2 * padded * (padded - 1);
}

bool WindowTiles::runs_are_best() const {
  return all_fixed_ || (terms_ <= 2 && (parts_[0].fixed() || suits_runs(0)) &&
                        (parts_[1].fixed() || suits_runs(1)));
}

bool WindowTiles::runs_are_always_best() const {
  return !any_movable_ || (terms_ <= 2 && (!parts_[0].movable || suits_runs(0)) &&
                           (!parts_[1].movable || suits_runs(1)));
}

// The most indices of one tile that have one residue. Those in time are adjacent once all lanes
// are taken in.
Count WindowTiles::most_alike(int term) const {
  const Partition& part = parts_[term];
  const Count modulus = steps_[1 - term] / unit_;
  if (part.fixed()) return ceil_div(part.largest(), modulus);
  return std::min(
      {part.largest(), ceil_div(part.extent, modulus) * part.lanes, ceil_div(part.size, modulus)});
}

// Summed over the term's tiles.
Count WindowTiles::residues(int term) const {
  const Partition& part = parts_[term];
  const Count modulus = steps_[1 - term] / unit_;
  const Count run = part.largest();
  if (part.fixed())
    return part.size / run * std::min(modulus, run) + std::min(modulus, part.size % run);
  return std::max(std::min(modulus, part.size), ceil_div(part.size, most_alike(term)));
}

// A place lies in no more tiles than it has points, or than have indices so near the end.
Count WindowTiles::clipped_in_all_tiles() const {
  if (front_ + back_ > kMostPlaces) return kUnlimited;
  Count clipped = 0;
  for (const bool last : {false, true}) {
    for (Count place = 0; place < (last ? back_ : front_); place += unit_) {
      Count points = kUnlimited;
      Count tiles = 1;
      for (int term = 0; term < 2; ++term) {
        const Count indices = std::min(parts_[term].size, place / steps_[term] + 1);
        points = std::min(points, ceil_div(indices, steps_[1 - term] / unit_));
        tiles *= parts_at_end(parts_[term], indices, last);
      }
      clipped += std::min(points, tiles);
    }
  }
  return clipped;
}

Count WindowTiles::least_elements() const {
  if (terms_ > 2) return 0;
  const Count first = residues(0);
  const Count second = residues(1);
  const Count elements = second * (parts_[0].size - first) + first * parts_[1].size;
  const Count reach = 1 + steps_[0] * (parts_[0].size - 1) + steps_[1] * (parts_[1].size - 1);
  const Count most = std::min(reach, parts_[0].largest() * parts_[1].largest());
  if (most > cap_) {
    return static_cast<Count>(static_cast<double>(elements) / static_cast<double>(most) *
                              static_cast<double>(cap_));
  }
  return std::max<Count>(0, elements - clipped_in_all_tiles());
}

// Of the largest tiles, one loses no more to the padding than their average.
Count WindowTiles::least_footprint() const {
  const Count first = least_largest(parts_[0]);
  const Count second = least_largest(parts_[1]);
  const Count first_residues = ceil_div(first, most_alike(0));
  const Count second_residues = ceil_div(second, most_alike(1));
  const Count footprint = second_residues * (first - first_residues) + first_residues * second;
  Count lost = front_ + back_;
  if (terms_ <= 2) {
    lost = std::min(
        lost, clipped_in_all_tiles() / (least_full_parts(parts_[0]) * least_full_parts(parts_[1])));
  }
  return std::clamp<Count>(footprint - lost, 0, cap_);
}

}  // namespace tilewright::mapper
