#pragma once

#include <functional>
#include <string>

#include "commands/job/layers.h"
#include "sim/layer_simulator.h"

namespace tilewright {

// Costs the mappings that the job's files give. Throws BadInput when a selected layer has no
// complete one, and Infeasible, naming every layer that does not fit, or as map_job() for the
// network.
Result evaluate_job(const Job& job, const Selection& selection, Notices& notices);

struct SimulateOptions {
  std::function<void(const Problem&)> starting;  // Called before each layer's walk.
  std::string trace;                             // A CSV file for every transfer, if any.
  bool stalls = false;                           // Also step each layer cycle by cycle.
  std::function<void()> poll;                    // At each step; it may throw to end the walk.
};

// As evaluate_job(), with the traffic counted by the simulator. A walk that ends by an exception
// leaves no trace file.
Result simulate_job(const Job& job, const Selection& selection, const SimulateOptions& options,
                    Notices& notices);

}  // namespace tilewright
