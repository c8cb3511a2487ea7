#pragma once

#include <string>

#include "commands/sweep/explore_result.h"

namespace tilewright {

// The front, then a count of the other designs and the reasons of those that are infeasible.
std::string to_text(const ExploreResult& result);

// These two hold every design.
std::string to_json(const ExploreResult& result);
std::string to_csv(const ExploreResult& result);

}  // namespace tilewright
