#pragma once

#include <functional>

#include "core/mapping/nest.h"
#include "core/mapping/traffic.h"

// The reference for the cost model: it walks the loop nest and counts what moves.
//
// `Walk` steps through the loops in time. `Tiles` are what the instances of one level hold of one
// operand. A `Link` moves their elements to and from the level above, one by one.

namespace tilewright {

// What one instance of a link's child takes in, or hands back, at once.
// A multicast or a spatial reduction shows as one transfer for each child.
struct Transfer {
  Count step = 0;  // How many steps have ended before it.
  int from = 0;    // In Problem::memories, or kComputeUnit; so is `to`.
  int to = 0;
  int operand = 0;
  Count instance = 0;  // The child's position on the axes that it does not serve, row-major.
  Count elements = 0;
  bool operator==(const Transfer&) const = default;
};

// Receives the transfers in the order of time.
using TraceSink = std::function<void(const Transfer&)>;

inline constexpr Count kMaxSimulatedPoints = Count{1} << 32;
inline constexpr Count kMaxSimulatorBytes = Count{1} << 30;

// It does not check capacities. Throws BadInput, before any transfer, past either limit above.
// `poll` is called at each step, and may throw to end the walk.
Traffic simulate(const Problem& problem, const Nest& nest, const TraceSink& trace = {},
                 const std::function<void()>& poll = {});

}  // namespace tilewright
