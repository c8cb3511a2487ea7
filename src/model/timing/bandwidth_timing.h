#pragma once

#include "model/cost.h"

namespace tilewright {

// Transfers are taken to overlap compute and one another, so the slowest sets the pace.
// Under `compute` timing the loads are given, but limit nothing.
Timing bandwidth_timing(const Problem& problem, const Traffic& traffic);

// Adds the array's passes, what does not overlap, and the start of the layer.
void add_waits(const Problem& problem, const Traffic& traffic, Timing& timing);

// The same for every mapping.
double start_cycles_of(const Problem& problem);

}  // namespace tilewright
