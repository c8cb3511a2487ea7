#pragma once

#include "io/job.h"
#include "io/text/run_files.h"

namespace tilewright {

// Says where the products are costed at other widths than the chip might suggest: it states no
// precision for a floating-point model, or another than an integer model has.
void note_widths(const Job& job, Notices& notices);

// Throws BadInput if the job has none.
const Architecture& chip_of(const Job& job);

}  // namespace tilewright
