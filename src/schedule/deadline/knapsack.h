#pragma once

#include <span>

#include "mapper/mapper.h"
#include "schedule/fusion/pricing.h"

// Least energy under a deadline: a knapsack in which each layer chooses one of its mappings.
namespace tilewright::schedule {

struct TimedLayer {
  MapRequest request;
  MappedLayer mapped;  // At first, its mapping of least energy.
  bool given = false;  // It has no other mapping.
  double weight = 1;   // How often it runs.
};

struct Packing {
  Cost cost;                // Weighted. It misses the deadline only as the fastest that was found.
  double least_cycles = 0;  // A bound, for one that misses it.
  double lower_bound = 0;   // On the energy of whatever is on time.
  bool proven = false;
  bool cut_off = false;
};

// Maps the layers for the least energy within these options, and returns the deadline for them.
using FirstSearch =
    std::function<double(const MapOptions& options, std::vector<TimedLayer>& layers)>;

// Runs `first_search` on a third of the budget, and trades energy for time with the rest. Gives
// each layer its part of the answer, judged against the mappings that take no longer.
Packing pack_within(const FirstSearch& first_search, const MapOptions& options,
                    std::vector<TimedLayer>& layers);

}  // namespace tilewright::schedule
