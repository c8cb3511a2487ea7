#pragma once

#include "core/mapping/even_mapping.h"
#include "io/peers/interstellar/interstellar.h"
#include "parity/session.h"

namespace tilewright::parity {

struct InterstellarTask {
  interstellar::Resource resource;  // Its chip has the constraints.
  Problem problem;
};

// A case or a row of the mapper's results: its `resource`, `layer` and any `schedule`.
InterstellarTask interstellar_task(const Json& record);

// A case's or a run's `mapping`.
Nest interstellar_nest(const Json& mapping, const InterstellarTask& task);

// In Problem::memories and Problem::arrays.
int memory_index(const Problem& problem, const std::string& name);
int array_index(const Problem& problem, const std::string& name);

}  // namespace tilewright::parity
