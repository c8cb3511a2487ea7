#pragma once

#include <span>

#include "mapper/mapper.h"
#include "schedule/fusion/pricing.h"
#include "schedule/search/countdown.h"

// Least energy under a deadline: a knapsack in which each layer chooses one of its mappings.
namespace tilewright::sched {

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

// Gives each layer its part of the answer, judged against the mappings that take no longer.
Packing pack_within(std::span<TimedLayer> layers, const MapOptions& options, double deadline,
                    const Countdown& time);

}  // namespace tilewright::sched
