#pragma once

#include "commands/map.h"
#include "commands/schedule.h"

namespace tilewright {

// As map_job() and schedule_job(), and then again with each resource of the chip doubled in turn,
// for the result's `finding`. A time limit is for the whole call, and the first search may take
// half of it. Without one, the doublings share a budget of work. With a deadline, each search is
// that of map_job_within().
Result map_with_finding(const Job& job, const Selection& selection, const MapOptions& options,
                        Notices& notices, const DoublingProgress& progress = {},
                        std::optional<double> deadline = {});
ScheduleResult schedule_with_finding(const Job& job, const schedule::ScheduleOptions& options,
                                     Notices& notices, const DoublingProgress& progress = {});

}  // namespace tilewright
