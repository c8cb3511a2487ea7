#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/workload/layer.h"

namespace tilewright {

// What the user adds to a workload.
struct LoadOptions {
  std::map<std::string, Count> dims;                 // Symbolic sizes, by name.
  std::map<std::string, std::vector<Count>> shapes;  // Whole shapes of inputs, by name.
  std::optional<int> bits;                           // Overrides every operand's width.
  PerRole<std::optional<Density>> densities;         // Override those of a role's operands.
};

}  // namespace tilewright
