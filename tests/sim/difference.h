#pragma once

#include <string>

#include "core/mapping/traffic.h"

namespace tilewright {

// A line for each figure on which the two differ; empty if they agree. Accesses are sums of
// fractions, and may differ by rounding. Every count must be equal.
std::string difference(const Traffic& simulated, const Traffic& derived);

}  // namespace tilewright
