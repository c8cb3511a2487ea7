#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "core/base/stopwatch.h"
#include "search/threads.h"

namespace tilewright {

// Work is counted in units that take one core about a nanosecond.
inline constexpr double kWorkPerSecond = 1e9;

// Of mapping or scheduling a network: about 8 seconds on two cores.
inline constexpr std::int64_t kDefaultWork = 16'000'000'000;

// Ends a search. With a time limit it follows the clock. Without one it counts work, so that a slow
// or busy machine searches as far as any other. Amounts are nanoseconds or work accordingly.
class Budget {
 public:
  Budget(std::optional<double> seconds, std::int64_t default_work, const std::atomic<bool>* stop)
      : Budget(nullptr, false, seconds.has_value(),
               seconds ? *seconds * kWorkPerSecond : static_cast<double>(default_work), stop) {}

  // At most so much work, out of another budget.
  Budget(Budget& whole, std::int64_t work)
      : Budget(&whole, true, false, static_cast<double>(work), whole.stop_) {}

  // A fraction of what is left.
  Budget share(double fraction) { return {this, true, timed_, fraction * left(), stop_}; }
  // So much, even if less is left. It is still charged to this budget.
  Budget overdraft(double amount) { return {this, false, timed_, amount, stop_}; }

  // For the inner loop of a search on one thread: exhausted() is over(), as of a recent spend().
  void spend(std::int64_t work) {
    if (whole_ != nullptr) whole_->spend(work);
    spent_.store(spent() + work, std::memory_order_relaxed);
    if (spent() >= next_poll_) poll();
  }
  bool exhausted() const { return exhausted_ || (capped_ && whole_->exhausted()); }

  // For a search on several threads. These three and all below may be called from any.
  void charge(std::int64_t work) {
    whole_ != nullptr ? whole_->charge(work) : start_threads_if_due();
    spent_.fetch_add(work, std::memory_order_relaxed);
  }
  bool over() const { return stopped() || left() == 0; }
  bool stopped() const { return stop_ != nullptr && stop_->load(std::memory_order_relaxed); }

  std::int64_t spent() const { return spent_.load(std::memory_order_relaxed); }
  double left() const {
    return std::max(0.0, capped_ ? std::min(balance(), whole_->left()) : balance());
  }
  double overrun() const { return std::max(0.0, -balance()); }
  bool affords(std::int64_t work) const { return static_cast<double>(work) <= balance(); }

  // How many of so many threads can use one amount: they share a second, but not a unit of work.
  int sharers(int threads) const { return timed_ ? threads : 1; }

 private:
  static constexpr std::int64_t kPollEvery = 1 << 16;

  Budget(Budget* whole, bool capped, bool timed, double amount, const std::atomic<bool>* stop)
      : whole_(whole),
        capped_(capped),
        timed_(timed),
        amount_(std::min(amount, 1e19)),
        stop_(stop) {
    poll();
  }

  double balance() const {
    return amount_ - (timed_ ? watch_.seconds() * kWorkPerSecond : static_cast<double>(spent()));
  }

  void poll() {
    next_poll_ = spent() + kPollEvery;
    exhausted_ = exhausted_ || balance() <= 0 || stopped();
  }

  Budget* whole_;
  bool capped_;  // It ends when `whole_` does.
  bool timed_;
  double amount_;
  const std::atomic<bool>* stop_;
  Stopwatch watch_;
  std::atomic<std::int64_t> spent_ = 0;
  std::int64_t next_poll_ = 0;
  bool exhausted_ = false;
};

// The budget that the options of a mapping or a schedule ask for.
template <class Options>
Budget budget_of(const Options& options) {
  if (options.budget != nullptr) return options.budget->share(1);
  return {options.time_limit, kDefaultWork, options.stop};
}

// The options for a search that is part of a longer one.
template <class Options>
Options drawing_on(Budget& budget, Options options) {
  options.budget = &budget;
  return options;
}

}  // namespace tilewright
