#pragma once

// What only a whole nest can show.

#include "mapper/driver/score.h"
#include "mapper/space/space.h"

namespace tilewright::mapper {

// Whether the tiles fit the memories, and fill them as far as the rules demand.
bool admits(const Space& space, const Traffic& traffic);

Score score_of(const Space& space, Scorer scorer, const LayerCost& cost);

}  // namespace tilewright::mapper
