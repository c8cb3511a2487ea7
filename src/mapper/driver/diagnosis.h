#pragma once

#include "mapper/space/space.h"

namespace tilewright::mapper {

// Throws Infeasible with the likeliest reason why a search found nothing.
// `exhausted` tells that the search ran to its end.
[[noreturn]] void explain_failure(const Space& space, bool exhausted);

}  // namespace tilewright::mapper
