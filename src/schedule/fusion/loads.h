#pragma once

#include "core/schedule/step_graph.h"

namespace tilewright::schedule {

// Inputs and constants lie off chip, so each of their readers fetches them again. This gives every
// one that has several readers and could fit on chip a step that loads it once. The copy is then a
// value like any other.
StepGraph with_loads(StepGraph graph);

bool has_loads(const StepGraph& graph);

}  // namespace tilewright::schedule
