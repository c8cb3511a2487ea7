#pragma once

#include "explore/assess.h"
#include "schedule/scheduler.h"

namespace tilewright::explore {

// For one network on one thread, as long as `map` takes on two.
inline constexpr double kSecondsByLayer = 16;

// The workloads on one design, for one thread.
struct Assignment {
  const Candidate& candidate;
  const std::vector<Workload>& workloads;
  const Method& method;
  const std::atomic<bool>* stop = nullptr;
};

// `deadlines` is empty, or has one for each workload. Throws Infeasible.
Outcome schedule_all(const Assignment& assignment, sched::Aim aim,
                     const std::vector<double>& deadlines = {});

// A limit is on the chip and not on its objective. Where the `first` outcome leaves the envelope,
// this gives the least energy within the limit on latency, or else the fastest that was found.
Outcome refit(const Assignment& assignment, const Outcome& first);

}  // namespace tilewright::explore
