#pragma once

#include <functional>

#include "mapper/mapper.h"

namespace tilewright {

// Visits every mapping of the even space of docs/mapper.md, with none of the mapper's code, and
// many that break a rule: violations_of() tells which. Rules must name dimensions, and an array's
// must demand no factor. Returns false, having stopped, when there are more than `most`.
bool for_each_even_nest(const MapRequest& request, int most,
                        const std::function<void(const Nest&)>& visit);

}  // namespace tilewright
