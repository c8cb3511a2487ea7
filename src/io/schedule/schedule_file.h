#pragma once

#include <string>

#include "core/schedule/schedule.h"

namespace tilewright {

// The whole text of a schedule file, with its version.
std::string write_schedule(const std::string& network, const std::string& chip,
                           const schedule::StepGraph& graph, const schedule::Schedule& schedule);

// Whether a regular file holds a schedule, as opposed to mappings.
bool is_schedule_file(const std::string& path);

struct SavedSchedule {
  schedule::StepGraph graph;
  schedule::Schedule schedule;
};

// The file gives the decisions, the nests and the offsets; the rest of it must agree with what
// follows from those. Throws BadInput where it does not, and Infeasible where something overfills
// a memory. Offsets are not checked against one another here.
SavedSchedule read_schedule(const std::string& path, const Network& network,
                            const Architecture& chip);

}  // namespace tilewright
