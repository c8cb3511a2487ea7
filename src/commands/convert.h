#pragma once

#include <string>

#include "commands/job/layers.h"

namespace tilewright {

// The text of a native file. With mappings among the sources it holds those of the selected
// layers, whole or partial. Otherwise it holds what `sources.workloads` names: a workload,
// or a chip.
std::string convert_to_native(const JobSources& sources, const LoadOptions& options,
                              const Selection& selection, Notices& notices);

// The text of a Timeloop file, for one layer: its mapping if the sources have one, and its problem
// unless that is in Timeloop's format already.
std::string convert_to_timeloop(const JobSources& sources, const LoadOptions& options,
                                const Selection& selection, Notices& notices);

}  // namespace tilewright
