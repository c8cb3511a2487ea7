#pragma once

#include <map>
#include <string>

#include "core/mapping/traffic.h"
#include "support/random_problem.h"

namespace tilewright {

// Every feature that the model knows, and whether a case has it.
std::map<std::string, bool> features_of(const RandomCase& drawn, const Traffic& traffic);

}  // namespace tilewright
