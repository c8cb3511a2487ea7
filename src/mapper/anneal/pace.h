#pragma once

#include <atomic>

#include "mapper/driver/open_list.h"

namespace tilewright::mapper {

// When one layer's threads anneal. An easy search ends before the first run. A few runs follow
// closely, and later ones take a small share of the work.
class AnnealingPace {
 public:
  // The tries that are due, which the caller is to make; or 0.
  int claim(const Space& space, const Pruner& pruner, const OpenList& open_list) {
    const std::int64_t work = pruner.layer_work();
    std::int64_t due = due_;
    const auto is_within = [&](double gap) {
      return pruner.prunes_rank(open_list.least() * (1 + gap));
    };
    const bool first = runs_ == 0;
    if (!space.strategy.anneals || (work < due && !(space.eager() && first)) ||
        is_within(kTuning.gap_worth_annealing)) {
      return 0;
    }
    // A search whose gap is narrow is likely to end soon.
    if (!first && work < kTuning.narrow_delay * due && is_within(kTuning.narrow_gap)) return 0;
    const int tries = first ? kTuning.tries_of_first_run : kTuning.tries_of_run;
    const double later = runs_ + 1 < kTuning.early_runs ? kTuning.early_pause : kTuning.late_pause;
    const double pause = first ? kTuning.first_pause : later;
    const auto next = static_cast<std::int64_t>((1 + pause) * tries * kTuning.work_of_plan);
    if (!due_.compare_exchange_strong(due, work + next)) return 0;
    ++runs_;
    return tries;
  }
  int runs() const { return runs_; }

 private:
  std::atomic<std::int64_t> due_ = kTuning.work_before_annealing;
  std::atomic<int> runs_ = 0;
};

}  // namespace tilewright::mapper
