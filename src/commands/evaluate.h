#pragma once

#include "commands/job/layers.h"

namespace tilewright {

// Costs the mappings that the job's files give. Throws BadInput when a selected layer has no
// complete one, and Infeasible, naming every layer that does not fit, or as map_job() for the
// network.
Result evaluate_job(const Job& job, const Selection& selection, Notices& notices);

}  // namespace tilewright
