#pragma once

#include "core/schedule/schedule.h"

namespace tilewright::sched {

struct Cost {
  double energy_pj = 0;
  double cycles = 0;

  Cost& operator+=(const Cost& other) {
    energy_pj += other.energy_pj;
    cycles += other.cycles;
    return *this;
  }
  Cost operator*(double times) const { return {energy_pj * times, cycles * times}; }
};

// Groups, and the tiles and steps in them, run one after another, so all of this adds up.
struct Bill {
  Cost cost;
  Count macs = 0;  // Those performed, so a recomputed halo counts again.
  Movement movement;
  double waiting_cycles = 0;  // The part of the cycles in which layers wait for their riders.

  Bill& operator+=(const Bill& other);
};

// Of one bit that is read or written where it lies, past any loop nest.
Cost direct_price(const Dataflow& flow, int memory, Role role, bool written);

// Both throw Infeasible when a kernel's tiles overfill a memory.
Bill bill_of(const Dataflow& flow, const Group& group);
Bill bill_of(const Dataflow& flow, const Schedule& schedule);

// No schedule moves fewer bits off chip: what must lie there is written once, and read once as
// far as any one layer reads it.
Count least_offchip_bits(const Dataflow& flow, const std::vector<int>& homes);

}  // namespace tilewright::sched
