#pragma once

#include <span>

#include "model/cost.h"

namespace tilewright {

// Of a level that serves these axes, under the unrolling in these loops.
double powered_instances(const Problem& problem, std::span<const NestLoop> loops, AxisSet served);

// What the chip leaks in one cycle under the unrolling in these loops.
double leakage_per_cycle(const Problem& problem, std::span<const NestLoop> loops);

Energy energy_of(const Problem& problem, const Nest& nest, const Traffic& traffic, double cycles);

}  // namespace tilewright
