#pragma once

// The keys of a native chip for transfers, layouts, compression, passes and zeros.

#include "core/chip/architecture.h"
#include "io/native/flow.h"

namespace tilewright::native {

inline const Keys kMemoryEffectKeys{"transfer", "layout", "compression", "pass"};
inline const Keys kComputeEffectKeys{"overlap", "start_cycles", "zeros"};

// A key that is absent leaves its part as it is.
void read_effects(const Yaml& map, double clock_mhz, Memory& memory);
void read_effects(const Yaml& map, double clock_mhz, Compute& compute);

void add_effects(const Memory& memory, Fields& fields);
void add_effects(const Compute& compute, Fields& fields);

// What parse_density() reads.
std::string density_text(const Density& density);

}  // namespace tilewright::native
