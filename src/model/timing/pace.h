#pragma once

// How each memory slows what lies below it, from the compute unit outwards.

#include <vector>

#include "model/cost.h"

namespace tilewright {

// In cycles of the whole layer.
struct Pace {
  double inner = 0;    // What the levels below it take, their stalls included.
  double reading = 0;  // What it takes with its reads and drains, at least `inner`.
  double writing = 0;  // What it takes with fills and updates.

  double stall() const { return (reading > writing ? reading : writing) - inner; }
};

// Per memory. Ports limit the pace under `bandwidth` timing alone. Pipelined arrays below a memory
// fill once each time that its loops start, unless its ports are the limit in both directions.
std::vector<Pace> pace_levels(const Problem& problem, const Nest& nest, const Timing& timing);

// What pipelined arrays add to the cycles of a timing. Never negative, so a bound may leave it out.
double warm_up_cycles(const Problem& problem, const Nest& nest, const Timing& timing);

// By how many tiles the last position of the arrays directly below a memory lags the first.
double lag_below(const Problem& problem, int memory);

}  // namespace tilewright
