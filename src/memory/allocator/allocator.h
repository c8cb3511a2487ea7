#pragma once

#include <optional>

#include "core/schedule/plan.h"
#include "memory/budget.h"

namespace tilewright {

struct AllocateOptions {
  std::optional<Count> capacity;            // Stop at the first placement within it.
  std::optional<double> time_limit;         // Seconds; empty for the default budget.
  const std::atomic<bool>* stop = nullptr;  // When set, the best placement so far is returned.
};

// The smallest arena that can be found in the time, with a lower bound. The placement has passed
// the checker. Throws BadInput for a malformed problem, and Infeasible where fixed offsets
// contradict one another, so that no arena of any size would do.
Allocation allocate(const AllocationProblem& problem, const AllocateOptions& options = {});

// The same as a step of a longer search.
Allocation allocate(const AllocationProblem& problem, std::optional<Count> capacity,
                    Budget& budget);

// The buffers that are `chosen`, in order, with the constraints among them.
AllocationProblem subproblem(const AllocationProblem& problem, const std::vector<bool>& chosen);

}  // namespace tilewright
