#pragma once

#include <string>
#include <vector>

#include "commands/job/layers.h"
#include "explore/dataflows.h"

namespace tilewright {

struct DataflowStudy {
  std::string network;
  std::string chip;
  Objective objective = Objective::edp;
  std::vector<NamedLayer> layers;
  std::vector<LayerDataflows> distinct;
};

// `per_axis` is as in rank_dataflows(). Throws Infeasible if a layer has no mapping at all.
DataflowStudy study_dataflows(const Job& job, const Selection& selection, int per_axis,
                              const MapOptions& options, Notices& notices);

}  // namespace tilewright
