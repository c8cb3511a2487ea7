#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "core/base/stopwatch.h"

namespace tilewright {

// Ends a search. Without a time limit it counts work instead of time, so that the same input gives
// the same answer on every machine. A unit of work is a step of an inner loop.
class Budget {
 public:
  Budget(std::optional<double> seconds, std::int64_t default_work, const std::atomic<bool>* stop)
      : seconds_(seconds), default_work_(default_work), stop_(stop) {
    poll();
  }

  // At most so much work, out of another budget.
  Budget(Budget& whole, std::int64_t work) : default_work_(work), whole_(&whole) { poll(); }

  void spend(std::int64_t work) {
    if (whole_ != nullptr) whole_->spend(work);
    spent_ += work;
    if (spent_ >= next_poll_) poll();
  }

  std::int64_t spent() const { return spent_; }
  bool exhausted() const { return exhausted_ || (whole_ != nullptr && whole_->exhausted()); }

  // Whether so much more work is likely to end within the budget.
  bool affords(std::int64_t work) const {
    if (!seconds_) return work <= default_work_ - spent_;
    return static_cast<double>(work) / kWorkPerSecond <= *seconds_ - watch_.seconds();
  }

 private:
  static constexpr std::int64_t kPollEvery = 1 << 16;
  static constexpr double kWorkPerSecond = 1e9;

  void poll() {
    next_poll_ = spent_ + kPollEvery;
    const bool over = seconds_ ? watch_.seconds() >= *seconds_ : spent_ >= default_work_;
    exhausted_ = exhausted_ || over || (stop_ != nullptr && stop_->load());
  }

  std::optional<double> seconds_;
  std::int64_t default_work_;
  const std::atomic<bool>* stop_ = nullptr;
  Budget* whole_ = nullptr;
  Stopwatch watch_;
  std::int64_t spent_ = 0;
  std::int64_t next_poll_ = 0;
  bool exhausted_ = false;
};

}  // namespace tilewright
