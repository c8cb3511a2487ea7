#pragma once

#include "core/mapping/nest.h"
#include "io/peers/timeloop/directive.h"

namespace tilewright::timeloop {

Targets targets_of(const Problem& problem);

// The `mapping` section, with its marks raised under the chip's assumptions. A factor that is not
// given is 1, and a memory keeps all that it can unless told otherwise.
Nest to_nest(const std::vector<Directive>& directives, const Problem& problem,
             const SourceLocation& where);

}  // namespace tilewright::timeloop
