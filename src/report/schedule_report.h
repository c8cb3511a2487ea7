#pragma once

#include <string>

#include "commands/schedule.h"

namespace tilewright {

std::string to_text(const ScheduleResult& result);
std::string to_json(const ScheduleResult& result);
std::string to_csv(const ScheduleResult& result);  // A row for each group.

// "y by 4, x by 8 (recomputed)"; empty for a lone step.
std::string tiling_text(const schedule::StepGraph& flow, const schedule::Decision& decision);

// The layers that a group runs, those that ride included.
std::vector<std::string> layer_names(const schedule::StepGraph& flow,
                                     const schedule::Decision& decision);

inline Count offchip_bytes(const schedule::ScheduleCost& sums) {
  return ceil_div(sums.movement.offchip_bits, 8);
}

}  // namespace tilewright
