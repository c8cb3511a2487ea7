#pragma once

#include <cstdint>

#include "mapper/bounds/switches.h"
#include "mapper/mapper.h"

namespace tilewright::mapper {

struct Space;

// How the tree over unrollings is walked.
enum class Driver : std::uint8_t { best_first, depth_first };

// Which search places the marks under one unrolling.
enum class Leaf : std::uint8_t { chains, lattice, levels };

struct Strategy {
  Driver driver = Driver::depth_first;
  Leaf leaf = Leaf::chains;
  BoundSwitches bounds;
  bool anneals = false;       // Best first gets its early answers so, and otherwise by plunges.
  bool fixed_effort = false;  // Under `ports` timing: it ends after a fixed amount of work.
};

// The one place that chooses the algorithm for a space.
Strategy choose_strategy(const Space& space, const MapOptions& options);

}  // namespace tilewright::mapper
