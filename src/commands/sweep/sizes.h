#pragma once

#include <vector>

#include "io/job.h"
#include "io/space/space_file.h"

namespace tilewright {

// For each workload, the options with the sizes that the space gives it. Throws BadInput for a
// --dim or a --shape that would reach several workloads in which it has different defaults: it
// means another thing in each, as a prompt's tokens and a decoding step's do.
std::vector<LoadOptions> options_by_workload(const JobSources& sources, const SpaceFile& space,
                                             const LoadOptions& options);

}  // namespace tilewright
