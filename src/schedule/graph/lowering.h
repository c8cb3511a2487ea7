#pragma once

#include <functional>

#include "core/schedule/step_graph.h"

namespace tilewright::schedule {

inline constexpr int kMaxSteps = 20'000;

// What the user demands of a layer's mapping, beyond the chip's own constraints.
using LayerConstraints = std::function<Constraints(const Problem&)>;

// The steps of a network in its own order, with views merged, explicit padding folded into its
// readers, and a copy wherever data must move. Nothing rides yet. Throws BadInput.
StepGraph lower(const Network& network, const Architecture& chip,
                const LayerConstraints& constraints = {});

// The graph with every elementwise layer that can do so riding on the step that feeds it, and
// with a value for the sums of each product.
StepGraph with_free_fusions(StepGraph graph);

// Sets each value's life and the memories that may host it, from the steps.
void settle_values(StepGraph& graph);

}  // namespace tilewright::schedule
