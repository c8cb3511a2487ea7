#pragma once

#include <functional>

#include "core/schedule/schedule.h"

namespace tilewright::sched {

// Lays out every sequence of decisions whole, without nests: no states, guesses or bounds.
void for_each_schedule(const Dataflow& flow, bool on_chip,
                       const std::function<void(Schedule&)>& visit);

}  // namespace tilewright::sched
