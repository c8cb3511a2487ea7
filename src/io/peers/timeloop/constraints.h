#pragma once

#include "io/peers/timeloop/directive.h"

namespace tilewright::timeloop {

// `layer` is the Timeloop problem, or null for a workload in another format. Its dimensions are
// then taken by their usual meanings, and its data spaces by their roles.

// A memory cannot hold a role that the directives have it bypass.
void restrict_holdings(const std::vector<Directive>& directives, const Layer* layer,
                       Architecture& chip);

Constraints to_constraints(const std::vector<Directive>& directives, const Layer* layer,
                           const Architecture& chip, Notices& notices);

}  // namespace tilewright::timeloop
