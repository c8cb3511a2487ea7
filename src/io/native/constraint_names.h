#pragma once

#include <string>
#include <vector>

#include "core/mapping/constraints.h"

namespace tilewright::native {

bool is_dimension_class(const std::string& name);

// An error for each dimension or operand that the constraints name and none of the layers has.
// `subject` starts its cause: "layer 'conv1' has no".
std::vector<BadInput> unknown_names(const Constraints& constraints,
                                    const std::vector<const Layer*>& layers,
                                    const std::string& subject);

}  // namespace tilewright::native
