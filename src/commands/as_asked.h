#pragma once

#include "commands/doubling.h"

namespace tilewright {

// The search that a front end's options call for: within a deadline in cycles, with a finding, or
// plain.
Result map_as_asked(const Job& job, const Selection& selection, const MapOptions& options,
                    std::optional<double> deadline, bool finding, Notices& notices,
                    const DoublingProgress& progress = {});

ScheduleResult schedule_as_asked(const Job& job, const schedule::ScheduleOptions& options,
                                 bool finding, Notices& notices,
                                 const DoublingProgress& progress = {});

}  // namespace tilewright
