#pragma once

// What a walk of the nest tells the timing simulator: every transfer of every link, and when the
// level below first and last uses each element that a transfer brings.

#include <vector>

#include "core/mapping/nest.h"
#include "core/mapping/traffic.h"

namespace tilewright::sim {

// The elements that the busiest instance on each side moves in one visit.
struct TileMove {
  Count step = 0;  // The first of the visit.
  double arrivals = 0;
  double down = 0;
  double up = 0;
  double revisited = 0;  // The share of its elements that an earlier visit had.
  int latest = -1;       // The last such visit.
  int first_below = 0;   // The first visit of the next link down that lies in this one.
};

struct TileStream {
  int parent = 0;
  int child = kComputeUnit;
  std::vector<TileMove> moves;
  // Per visit of the next link down: the child's elements that it is the first to use since they
  // arrived, and those that it is the last to use.
  std::vector<double> first_uses;
  std::vector<double> last_uses;
  Count down = 0;  // Over all visits and instances.
};

struct TileStreams {
  std::vector<std::vector<TileStream>> operands;  // Each one's links, from the top down.
  Traffic traffic;                                // Its holdings and steps.
};

// Throws BadInput past the simulator's limits.
TileStreams follow_tiles(const Problem& problem, const Nest& nest);

}  // namespace tilewright::sim
