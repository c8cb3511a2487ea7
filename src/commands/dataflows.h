#pragma once

// A dataflow is a choice of dimensions for each axis of a chip's arrays. The study finds the best
// mapping that unrolls exactly those, for every choice that the constraints allow.

#include <optional>
#include <string>
#include <vector>

#include "commands/layers.h"
#include "mapper/mapper.h"

namespace tilewright {

struct Dataflow {
  std::vector<std::vector<int>> dimensions;  // Per array.
  std::optional<MappedLayer> best;
  std::string why_none;
};

struct LayerDataflows {
  Problem problem;
  std::vector<Dataflow> ranked;  // The best first, and last those without a mapping.
};

struct DataflowStudy {
  std::string network;
  std::string chip;
  Objective objective = Objective::edp;
  std::vector<LayerDataflows> layers;
};

// An axis takes at most `per_axis` dimensions, or all that its rules demand. For 0, that is the
// limit which its rules state, or else 1. Throws Infeasible if a layer has no mapping at all.
DataflowStudy study_dataflows(const Job& job, const Selection& selection, int per_axis,
                              const MapOptions& options, Notices& notices);

}  // namespace tilewright
