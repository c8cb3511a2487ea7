#pragma once

#include <string>

#include "commands/simulate.h"

namespace tilewright {

// As simulate_job(), and writes every transfer to a CSV file. If the walk
// ends by an exception, there is no file.
Result simulate_with_trace(const Job& job, const Selection& selection, SimulateOptions options,
                           const std::string& path, Notices& notices);

}  // namespace tilewright
