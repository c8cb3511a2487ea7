#pragma once

#include <algorithm>

#include "core/base/stopwatch.h"

namespace tilewright::sched {

// Counts down from so many seconds.
class Countdown {
 public:
  explicit Countdown(double seconds) : seconds_(seconds) {}

  double left() const { return std::max(0.0, seconds_ - watch_.seconds()); }

 private:
  double seconds_;
  Stopwatch watch_;
};

}  // namespace tilewright::sched
