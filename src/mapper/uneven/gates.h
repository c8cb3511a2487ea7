#pragma once

// A dear bound pays at some kinds of node and not at others, and which they are differs from layer
// to layer. A gate finds out for one kind. In a trial, it asks the bound and then searches the node
// whatever the answer, which shows the work that the bound would have saved.

#include <unordered_map>

#include "mapper/driver/score.h"

namespace tilewright::mapper {

class Gates {
 public:
  // Eager gates always ask.
  explicit Gates(bool eager) : eager_(eager) {}

  // Calls `search` unless `prunes` is asked and says so.
  template <class Prunes, class Search>
  void pass(int kind, const Pruner& pruner, Prunes prunes, Search search) {
    if (eager_) return prunes() ? void() : search();
    const std::int64_t start = pruner.work();
    if (start < kTuning.work_before_gates) return search();
    Gate& gate = gates_[kind];
    const bool pays = gate.saved > gate.cost;
    const bool due =
        ++gate.calls % (gate.trials < kTuning.early_trials ? kTuning.calls_per_early_trial
                                                           : kTuning.calls_per_trial) ==
        0;
    const bool trial =
        due && static_cast<double>(on_trials_) <
                   kTuning.trial_share * static_cast<double>(start - kTuning.work_before_gates);
    if (!pays && !trial) return search();
    const bool pruned = prunes();
    const std::int64_t middle = pruner.work();
    if (!pruned || trial) search();
    if (!trial) return;
    const std::int64_t saved = pruned ? pruner.work() - middle : 0;
    ++gate.trials;
    gate.cost = kMemory * gate.cost + static_cast<double>(middle - start);
    gate.saved = kMemory * gate.saved + static_cast<double>(saved);
    on_trials_ += pays ? saved : middle - start;
  }

 private:
  static constexpr double kMemory = 0.97;  // The weight of the trials before the latest.

  struct Gate {
    double cost = 0;
    double saved = 0;
    std::int64_t calls = 0;
    int trials = 0;
  };

  bool eager_;
  std::unordered_map<int, Gate> gates_;
  std::int64_t on_trials_ = 0;  // The work that trials have added.
};

}  // namespace tilewright::mapper
