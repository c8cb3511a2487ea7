#pragma once

// The search over marks leaves open where the lanes stand, and counts each link at its least over
// all places. Here a finished partial nest gets them. Mostly one interleaving suits every link at
// once. Where links pull apart, each dimension group lists the interleavings that no other beats on
// all of them, and their combinations are scored for as long as the bound allows.

#include <functional>

#include "mapper/space/nest_writer.h"

namespace tilewright::mapper {

class PartialNest;

// Calls `score` with `outline` under each choice of interleavings that the partial nest's pruner
// may want. The outline has all of the partial nest's loops and marks.
void search_interleavings(const PartialNest& nest, NestOutline& outline,
                          const std::function<void()>& score);

}  // namespace tilewright::mapper
