#pragma once

// The reference for the cost model: it walks the loop nest and counts what moves.
//
// `Walk` steps through the loops in time. `Tiles` are what the instances of one level hold of one
// operand. A `Link` moves their elements to and from the level above, one by one.

#include <functional>

#include "core/mapping/nest.h"
#include "core/mapping/traffic.h"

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

// The reference for the timing models: a chip stepped cycle by cycle, with ports and buffers that
// stall. docs/model.md describes the machine. It shares no code with the models.

struct SteppedTime {
  Count cycles = 0;
  Count loading = 0;    // Before the first step starts.
  Count unloading = 0;  // After the last ends.
};

inline constexpr Count kMaxSteppedCycles = Count{1} << 25;

// The tiles must fit their memories. Throws BadInput past the limits of simulate(), or where
// compute or a port alone needs more cycles than the limit above.
SteppedTime step_cycles(const Problem& problem, const Nest& nest);

}  // namespace tilewright
