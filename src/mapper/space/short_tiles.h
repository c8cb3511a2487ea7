#pragma once

// A factor that is not tight leaves as many trips as a smaller one, in more room. It can still pay,
// since its last tile is shorter or its tiles fill whole bursts. This file says where, and which
// such factors differ from all smaller ones.

#include <cstdint>
#include <vector>

#include "mapper/space/dimension_group.h"

namespace tilewright::mapper {

struct Space;

// What a factor that is not tight can do for a mark.
enum Gain : std::uint8_t {
  kIdlesLanes = 1,  // Fewer lanes take part in the last trip.
  kFitsShapes = 2,  // Its tiles suit bursts, padded axes, or the strides and padding of a window.
};

// A memory's costs repeat with this many indices of a dimension.
struct Period {
  int memory = 0;
  Count indices = 1;
};

// What the links of a problem make of a dimension, beyond the number of its tiles.
struct DimensionTraits {
  bool shaped = false;           // Some cost follows which of its indices share a tile.
  bool suits_any_place = false;  // Its lanes may gain above every tile that they part or copy.
  Count margin = 0;              // A last tile of fewer indices has a smaller halo than the others.
  Count sharing_block = 1;  // Lanes so far apart, or a part of that, share a window's elements.
  std::vector<Period> periods;
};

DimensionTraits traits_of(const Space& space, int dimension);

// The gains that a mark below this link can have from a dimension's factors.
std::uint8_t gains_at(const Space& space, const PricedLink& link, int dimension,
                      const GroupUnrolling& group);

struct Factor {
  Count factor = 1;
  std::uint8_t gains = 0;  // None for a tight one, which is always wanted.
};

// The factors worth trying around a tile of this extent, ascending from 2.
std::vector<Factor> factors_around(const Space& space, int dimension, const GroupUnrolling& group,
                                   Count extent);

}  // namespace tilewright::mapper
