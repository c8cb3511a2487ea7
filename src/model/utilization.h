#pragma once

#include "core/mapping/constraints.h"
#include "core/mapping/problem.h"

namespace tilewright {

// The constraints without each least utilisation that the layer's sizes cannot meet. From the top
// level down, one stays if the layer has a tile or an unrolling that meets it, along with those
// that stay above it. Under `divisors`, only factors that divide count.
Constraints without_unmeetable_utilization(const Problem& problem, Constraints constraints);

bool demands_utilization(const Constraints& constraints);

}  // namespace tilewright
