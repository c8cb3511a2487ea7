#pragma once

// Nearly all unrollings lose, and a table of the cost to go is a slow way to find that out. This
// goes the other way through the same states, from the bottom, with the least energy of the marks
// that stand. It drops a state once that, with the other links at their lower bounds, is no longer
// wanted. Most places of the first mark are, so few states are ever reached.
//
// Every chain passes through the states of its marks with at least that energy, and fits wherever
// the table says so. So no chain is wanted unless the sweep reaches the last stage.

#include <cstdint>
#include <vector>

#include "mapper/lattice/cost_to_go.h"

namespace tilewright::mapper {

class EnergySweep {
 public:
  // `table` has the stages of all marks.
  EnergySweep(Lattice& lattice, CostToGo& table) : lattice_(lattice), table_(table) {}

  // Whether the pruner may want a chain from this stage on. `energy` is that without their links,
  // `freed` the most by which those can fall short of their lower bounds, and `free` is per store.
  bool survives(int stage, double energy, double freed, std::span<const double> free);

 private:
  struct Arrival {
    int point = 0;
    double energy = 0;
  };

  double least_to_go(int stage) const;
  void reach(int point, double energy);
  bool flood(int stage, std::span<const double> free);

  Lattice& lattice_;
  CostToGo& table_;
  double freed_ = 0;
  std::vector<std::vector<Arrival>> arrivals_;  // Per stage.
  std::vector<std::uint64_t> due_;              // One bit for each point, in the present stage.
  std::vector<double> energies_;                // Per point that is due.
};

}  // namespace tilewright::mapper
