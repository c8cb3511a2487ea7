#pragma once

// A dataflow is a choice of dimensions for each axis of a chip's arrays. The study finds the best
// mapping that unrolls exactly those, for every choice that the constraints allow.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mapper/mapper.h"

namespace tilewright {

struct Dataflow {
  std::vector<std::vector<int>> dimensions;  // Per array.
  std::optional<MappedLayer> best;
  std::string why_none;
};

struct LayerDataflows {
  Problem problem;
  std::vector<Dataflow> ranked;    // The best first, and last those without a mapping.
  std::optional<Failure> failure;  // Where no dataflow has a mapping: that of the first listed.
};

// An axis takes at most `per_axis` dimensions, or all that its rules demand. For 0, that is the
// limit which its rules state, or else 1.
std::vector<LayerDataflows> rank_dataflows(std::span<const MapRequest> layers, int per_axis,
                                           const MapOptions& options);

}  // namespace tilewright
