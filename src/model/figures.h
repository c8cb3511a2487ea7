#pragma once

// Figures that follow from a layer's cost, for people. The search needs none of them but WART.

#include <optional>
#include <vector>

#include "model/cost.h"
#include "model/timing/pace.h"

namespace tilewright {

// In picojoule-cycles, leakage included.
inline double edp_of(const LayerCost& cost) { return cost.energy.total_pj * cost.timing.cycles; }

// The share of the units built that have work, whatever they wait for.
double spatial_utilization(const Problem& problem, const Traffic& traffic);

// Two operations for each point, times the spatial utilisation to a power, over the EDP.
// Larger is better, and it is infinite where nothing costs energy.
double wart_of(const Problem& problem, const LayerCost& cost, double exponent = 1);

// With every unit busy at every step.
double ideal_cycles(const Problem& problem);

// The elements for which a memory needs room to hold all of an operand; by default, its top one.
Count tensor_elements(const Problem& problem, int operand, std::optional<int> memory = {});

struct TileFigures {
  Count bank = 0;   // Elements in one instance.
  Count block = 0;  // In all the instances below one parent, with copies but with halos once.
  double accesses_per_element = 0;  // Elements moved in paid directions, over the tensor's.
};

// In the shape of Nest::marks.
std::vector<std::vector<TileFigures>> tile_figures(const Problem& problem, const Nest& nest,
                                                   const Traffic& traffic);

struct LevelFigures {
  Pace pace;
  // The bits a cycle that one instance must move to keep up with the levels below it.
  PerDirection<double> needed_bandwidth;
  double stall_cycles = 0;  // Under `ports` timing, those of its worst port, with its warm-up.
  double leakage_pj = 0;
};

// Per memory.
std::vector<LevelFigures> level_figures(const Problem& problem, const Nest& nest,
                                        const LayerCost& cost);

}  // namespace tilewright
