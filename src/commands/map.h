#pragma once

#include "commands/job/layers.h"
#include "mapper/mapper.h"

namespace tilewright {

// Sets the objective that the user chose, or else the one that the job's files name, or else energy
// under a deadline. Throws BadInput for an exponent that it has no use for.
void choose_objective(const Job& job, std::optional<Objective> chosen,
                      std::optional<double> exponent, std::optional<double> deadline,
                      MapOptions& options);

// The best mapping of each selected layer, within what the chip and the job's mapping files leave
// open. Throws Infeasible, naming every layer that has none, or a top memory that cannot hold
// a network of which no layers are selected.
Result map_job(const Job& job, const Selection& selection, const MapOptions& options,
               Notices& notices);

// The mappings of least energy whose cycles add up to at most `deadline`; parse_cycles() reads one
// from text. The time limit covers all its searches. Throws BadInput for an objective other than
// energy, and Infeasible, with the least possible time, when the deadline is not met.
Result map_job_within(const Job& job, const Selection& selection, const MapOptions& options,
                      double deadline, Notices& notices);

}  // namespace tilewright
