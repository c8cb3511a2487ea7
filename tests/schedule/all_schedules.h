#pragma once

#include <functional>

#include "core/schedule/schedule.h"

namespace tilewright::schedule {

// Lays out every sequence of decisions whole, without nests: no states, guesses or bounds.
void for_each_schedule(const StepGraph& graph, bool on_chip,
                       const std::function<void(Schedule&)>& visit);

}  // namespace tilewright::schedule
