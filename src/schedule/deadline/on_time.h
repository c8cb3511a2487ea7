#pragma once

#include "schedule/scheduler.h"

namespace tilewright::schedule {

struct Trial {
  Scheduled found;
  Schedule layer_by_layer;  // Kept only under a deadline.
};

// One search, which knows no deadline. Where energy is the aim, each cycle counts as so much more.
Trial search_once(const StepGraph& graph, const ScheduleOptions& options, double pj_per_cycle);

// Searches at several prices of time, and splices the schedules wherever they keep the same values
// in the same memories. Layer by layer is held to the deadline too, or else is its fastest.
Scheduled search_on_time(const StepGraph& graph, const ScheduleOptions& options, double deadline);

}  // namespace tilewright::schedule
