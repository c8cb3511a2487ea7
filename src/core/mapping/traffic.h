#pragma once

#include <vector>

#include "core/chip/architecture.h"

namespace tilewright {

// One direction of one operand in one memory, over all instances.
struct Flow {
  Count elements = 0;
  int bits = 0;         // Of each element; 0 when nothing moves.
  double accesses = 0;  // Words paid for, after rounding; 0 for a free direction.
  // Counted for the reads and updates of a memory that charges for them.
  double transfers = 0;
  double rows = 0;
  bool operator==(const Flow&) const = default;
};

// What one memory holds of one operand.
struct Holding {
  int memory = 0;
  Count tile = 0;  // Elements for which one instance needs room, with those that pad its axes.
  int bits = 0;    // The width at which they are stored.
  PerDirection<Flow> flows;
  double packed = 1;  // The share of those bits that compression leaves.
  Count passes = 0;   // Counted where they take time.
  bool operator==(const Holding&) const = default;
};

// All that a mapping moves. The model derives it, and the simulator counts it.
struct Traffic {
  std::vector<std::vector<Holding>> operands;  // In the shape of Nest::marks.
  std::vector<Count> instances;                // Per memory: those that see a real point.
  Count units = 0;                             // Compute units that see a real point.
  Count points = 0;                            // Operations paid for.
  Count steps = 0;                             // Steps in time that have a real point.
  bool operator==(const Traffic&) const = default;
};

}  // namespace tilewright
