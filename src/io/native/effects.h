#pragma once

// The keys of a native chip for layouts, the dimensions of a pass, and zeros.

#include "core/chip/architecture.h"
#include "io/native/flow.h"

namespace tilewright::native {

// A key that is absent leaves its part as it is.
void read_effects(const Yaml& map, Memory& memory);
void read_effects(const Yaml& map, Compute& compute);

Fields layout_fields(const Memory& memory);
Fields zeros_fields(const Compute& compute);

// What parse_density() reads.
std::string density_text(const Density& density);

}  // namespace tilewright::native
