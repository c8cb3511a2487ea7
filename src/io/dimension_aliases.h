#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/mapping/constraints.h"

namespace tilewright {

// A format's name for each loop of a convolution, with those that our importers give it.
using DimensionAliases = std::vector<std::pair<std::string, std::vector<std::string>>>;

// Makes the rules hold for the aliases too, and says so if there were any.
void add_aliases(const DimensionAliases& aliases, Constraints& constraints, Notices& notices);

}  // namespace tilewright
