#pragma once

#include "mapper/space/space.h"

namespace tilewright::mapper {

// Throws Infeasible with the likeliest reason why a search found nothing.
// `exhausted` tells that the search ran to its end; if not, the error is Undecided.
[[noreturn]] void explain_failure(const Space& space, bool exhausted, double cutoff = kInfinity);

}  // namespace tilewright::mapper
