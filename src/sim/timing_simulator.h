#pragma once

#include "core/mapping/nest.h"

// The reference for the timing models: a chip stepped cycle by cycle, with ports and buffers that
// stall. docs/model.md describes the machine. It shares no code with the models.

namespace tilewright {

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
