#pragma once

#include "commands/job/result.h"
#include "core/mapping/mapping.h"
#include "io/job.h"

namespace tilewright {

// Whether it leaves `map` nothing to search. A nest of loops alone leaves its marks open.
bool is_whole(const LayerDirective& directive);

// Gives the layer the directive's nest, and its cost. Throws Infeasible if it breaks a level's
// rule.
void take_nest(const Architecture& chip, const LayerDirective& directive, LayerResult& layer);

// The last step of a run. Notes the bypasses of given nests on a chip that has none, and
// throws BadInput for figures that overflow.
void review(const Job& job, const Result& result, Notices& notices);

// Says where the products are costed at other widths than the chip might suggest: it states no
// precision for a floating-point model, or another than an integer model has.
void note_widths(const Job& job, Notices& notices);

}  // namespace tilewright
