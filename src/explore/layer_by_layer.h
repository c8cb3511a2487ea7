#pragma once

#include "explore/assess.h"

namespace tilewright::explore {

// Maps each distinct layer for the candidate's objective, with so much work for them all, or gives
// up once the rivals rule out the sum of their bounds. Throws Infeasible.
Assessment map_layer_by_layer(const Assignment& assignment, const Rivals& rivals,
                              Precedents& precedents);

}  // namespace tilewright::explore
