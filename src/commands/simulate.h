#pragma once

#include <functional>

#include "commands/job/layers.h"
#include "sim/layer_simulator.h"

namespace tilewright {

struct SimulateOptions {
  std::function<void(const Problem&)> starting;  // Called before each layer's walk.
  TraceSink trace;                               // For the layer last started.
  bool stalls = false;                           // Also step each layer cycle by cycle.
  std::function<void()> poll;                    // At each step; it may throw to end the walk.
};

// As evaluate_job(), with the traffic counted by the simulator.
Result simulate_job(const Job& job, const Selection& selection, const SimulateOptions& options,
                    Notices& notices);

}  // namespace tilewright
