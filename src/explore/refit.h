#pragma once

#include "explore/assess.h"
#include "schedule/scheduler.h"

namespace tilewright::explore {

// The workloads on one design, for one thread.
struct Assignment {
  const Candidate& candidate;
  const std::vector<Workload>& workloads;
  const Method& method;
  const std::atomic<bool>* stop = nullptr;

  // For so many networks. A method's seconds are counted as work, so that a busy machine gives the
  // same front.
  Budget budget(std::size_t networks) const;
};

// `deadlines` is empty, or has one for each workload. Throws Infeasible.
Assessment schedule_all(const Assignment& assignment, Objective objective,
                        const std::vector<double>& deadlines = {});

// A limit is on the chip and not on its objective. Where the `first` outcome leaves the envelope,
// this gives the least energy within the limit on latency, or else the fastest that was found.
Assessment refit(const Assignment& assignment, const Assessment& first);

}  // namespace tilewright::explore
