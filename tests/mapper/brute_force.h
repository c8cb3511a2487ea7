#pragma once

#include <functional>

#include "mapper/mapper.h"

namespace tilewright {

// Visits every nest that `eval` accepts, with none of the mapper's code or rules: any loops with
// any factors, unrolled or not, in any order, and marks anywhere. It leaves out only nests that
// spell another one anew, and loops that have values without any real point.
//
// Of the constraints it knows `divisors` and `bypass`. Returns false, having stopped, when there
// are more than `most`.
bool for_each_nest(const MapRequest& request, int most,
                   const std::function<void(const Nest&)>& visit);

}  // namespace tilewright
