#pragma once

#include "core/schedule/schedule.h"

// The reference for a schedule: it runs every tile of every step at the schedule's addresses.
//
// Each address remembers which element of which value was last written there. Every point of every
// layer then looks for its operands where the schedule says that they are.
namespace tilewright::schedule {

inline constexpr Count kMaxReplayedPoints = Count{1} << 26;
inline constexpr Count kMaxReplayedElements = Count{1} << 23;

// Returns what moved. Throws Infeasible at the first element that is not where it should be, and
// BadInput, before any work, past either limit above.
Movement replay(const StepGraph& graph, const Schedule& schedule);

}  // namespace tilewright::schedule
