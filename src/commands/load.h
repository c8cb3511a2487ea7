#pragma once

#include <string>
#include <vector>

#include "io/job.h"
#include "io/text/run_files.h"

// How a front end starts a run.

namespace tilewright {

// As load_job(), after reserve_outputs() and with note_widths().
Job start_job(const JobSources& sources, const LoadOptions& options,
              const std::vector<std::string>& outputs, Notices& notices);

// Says where the products are costed at other widths than the chip might suggest: it states no
// precision for a floating-point model, or another than an integer model has.
void note_widths(const Job& job, Notices& notices);

// Throws BadInput if the job has none.
const Architecture& chip_of(const Job& job);

}  // namespace tilewright
