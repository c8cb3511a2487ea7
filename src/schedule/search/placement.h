#pragma once

#include <optional>
#include <string>

#include "schedule/fusion/layout.h"

namespace tilewright::schedule {

// Gives every block and tile an offset. Returns a memory in which that failed, or kNone.
int place(const StepGraph& graph, const Room& capacities, Schedule& schedule);

// The first rule that the offsets break, in words; empty if they break none.
std::optional<std::string> find_misplacement(const StepGraph& graph, const Schedule& schedule);

// The arena that would hold all activations, rolling buffers and spilled partial sums, whichever
// memories they lie in.
Count peak_bytes(const StepGraph& graph, const Schedule& schedule);

// Per memory, the end of the highest block or tile.
Room extents_of(const StepGraph& graph, const Schedule& schedule);

}  // namespace tilewright::schedule
