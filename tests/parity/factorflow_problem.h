#pragma once

#include "core/mapping/even_mapping.h"
#include "parity/session.h"

namespace tilewright::parity {

// FactorFlow has no bit widths, so every element has these.
inline constexpr int kFactorFlowBits = 8;

struct Task {
  Problem problem;
  Constraints constraints;
};

// A case or a row of the mapper's results: its `architecture`, `layer`, `settings` and any
// `constraint_overrides`.
Task factorflow_task(const Json& record, const Session& session);

// A case's or a run's `mapping`.
Nest factorflow_nest(const Json& mapping, const Problem& problem);

}  // namespace tilewright::parity
