#include "mapper/driver/score.h"

#include <utility>

namespace tilewright::mapper {
namespace {

constexpr std::int64_t kWorkBetweenHeartbeats = 1 << 20;
// About a millisecond, which makes a first answer a fair one.
constexpr std::int64_t kLeastWork = 5000;

bool beats(const Score& a, const Score& b, bool wins_ties) {
  if (a.first < b.first * (1 - kRounding)) return true;
  if (a.first > b.first * (1 + kRounding)) return false;
  return wins_ties ? a.second <= b.second * (1 + kRounding) : a.second < b.second * (1 - kRounding);
}

// The least figure that is no longer equal to this one. Zero has its equals too.
double just_above(double figure) {
  return figure * (1 + 2 * kRounding) + std::numeric_limits<double>::min();
}

}  // namespace

Cutoff::Cutoff(const Score& best, double tolerance, double tie_tolerance, bool wants_equals) {
  if (tolerance > 0) {
    lose_ = tie_ = best.first / (1 + tolerance);
    return;
  }
  lose_ = just_above(best.first);
  tie_ = best.first * (1 - kRounding);
  lose_tie_ =
      wants_equals ? just_above(best.second) : best.second * (1 - kRounding) / (1 + tie_tolerance);
}

Incumbent::Best Incumbent::best() const {
  const std::scoped_lock lock(mutex_);
  return best_;
}

void Incumbent::offer(const Score& score, const Place& place, const Nest& nest) {
  const std::scoped_lock lock(mutex_);
  if (!beats(score, best_.score, place < best_.place)) return;
  best_ = {score, place};
  nest_ = nest;
  version_.fetch_add(1, std::memory_order_release);
}

void Incumbent::disown() {
  const std::scoped_lock lock(mutex_);
  best_.place = {kNowhere};
}

Judge::Judge(Incumbent& incumbent, Budget& budget, const Pass& pass, Place place)
    : incumbent_(incumbent), budget_(budget), pass_(pass), place_(std::move(place)) {
  cut();
  refresh();
}

void Judge::aim(const Pass& pass) {
  pass_ = pass;
  cut();
}

void Judge::stand_at(const Place& place) {
  place_ = place;
  cut();
}

void Judge::give_up() {
  given_up_ = true;
  cut();
}

bool Judge::resume() {
  if (!std::exchange(given_up_, false)) return false;
  cut();
  return true;
}

void Judge::refresh() {
  if (incumbent_.version() == version_) return;
  version_ = incumbent_.version();
  best_ = incumbent_.best();
  cut();
}

void Judge::cut() {
  const bool wants_equals = pass_.exact() && pass_.leaf_work == 0 && place_ < best_.place;
  Score best = best_.score;
  if (wants_equals && !pass_.ties) best.second = kInfinity;
  cutoff_ =
      version_ == 0 ? Cutoff{} : Cutoff(best, pass_.tolerance, pass_.tie_tolerance, wants_equals);
  pass_.settled ? cutoff_.settle(pass_.ceiling) : cutoff_.lower_to(pass_.ceiling);
  if (given_up_) cutoff_.lower_to(-kInfinity);
}

// A dive may have passed over an earlier equal, and so may a pass whose ceiling is lower. Neither
// claims its place.
void Judge::offer(const Score& score, const Nest& nest) {
  const bool claims = !pass_.divisors && rank(score) < pass_.ceiling * (1 - 2 * kRounding);
  incumbent_.offer(pass_.ties ? score : Score{score.first, 0},
                   claims ? place_ : Place{Incumbent::kNowhere}, nest);
  refresh();
}

void Judge::check() {
  charged_ += work_;
  const std::int64_t before = budget_.work.fetch_add(work_, std::memory_order_relaxed);
  const std::int64_t after = before + std::exchange(work_, 0);
  const bool exhausted = after > budget_.most_work;
  if (after / kWorkBetweenHeartbeats > before / kWorkBetweenHeartbeats) budget_.heartbeat();
  refresh();
  const bool stopped = budget_.stop != nullptr && budget_.stop->load(std::memory_order_relaxed);
  const auto now = std::chrono::steady_clock::now();
  if (stopped && now + kTimeForFirstAnswer < budget_.patience.load())
    budget_.patience = now + kTimeForFirstAnswer;
  // A search that finds nothing at all must end too.
  const bool out_of_time = stopped || now > budget_.deadline;
  const bool still_hopes =
      budget_.needs_answer ? now <= budget_.patience.load() : !out_of_time && !exhausted;
  const bool late =
      incumbent_.empty() ? !still_hopes : exhausted || (out_of_time && after > kLeastWork);
  if (late) throw Interrupted{};
  if (reminder_ && work() >= reminder_due_) std::exchange(reminder_, {})();
  plan_check();
}

}  // namespace tilewright::mapper
