#include "mapper/bounds/trip_program.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tilewright::mapper {
namespace {

// These steer the iteration. The bound holds whatever they are.
constexpr double kShift = 0.7;
constexpr double kLeastShare = 0.01;
constexpr double kLeastPrice = 0.3;  // Of an overflow, over the cost that is enough.
constexpr double kSlow = 0.6;        // An overflow that keeps more of itself gets a boost.
constexpr double kMostBoost = 4;
constexpr double kConverged = 0.005;

// Moves the shares towards the greatest room. Returns the logarithm of the rooms' mean under the
// shares before, over that greatest one.
double shift_shares(Spans& shares, const Spans& rooms, std::ptrdiff_t top) {
  double logarithm = 0;
  double others = 0;
  for (std::ptrdiff_t i = 0; i < std::ssize(shares); ++i) {
    if (shares[i] == 0 || i == top) continue;
    const double ratio = rooms[i] / rooms[top];
    if (ratio < 1) logarithm += shares[i] * std::log(ratio);
    double kept = shares[i] * (1 - kShift * (1 - ratio));
    if (kept < kLeastShare) kept = 0;
    others += kept;
    shares[i] = kept;
  }
  shares[top] = 1 - others;
  return logarithm;
}

}  // namespace

// Makes least the sum of cost - pull * log x, and returns what the marks cost beyond `paid`. The
// sum is convex in log x, so adjacent marks that would be out of order share one x.
double TripProgram::choose_trips(const PerMark& pulls) {
  double cost = 0;
  for (int o = 0; o < 3; ++o) {
    std::array<int, kMostMarks> block_of;
    for (int j = first[o]; j < first[o + 1]; ++j) {
      int start = j;
      double x = std::min(std::max(pulls[j] / slopes_[j], knees_[j]), marks[j].high);
      while (start > first[o] && x > trips[start - 1]) {
        start = block_of[start - 1];
        double pull = 0;
        double low = 1;
        double high = kInfinity;
        for (int i = start; i <= j; ++i) {
          pull += pulls[i];
          low = std::max(low, marks[i].low);
          high = std::min(high, marks[i].high);
        }
        // The least x at which the slopes of the marks past their knees outweigh the pull.
        x = high;
        for (int i = start; i <= j; ++i) {
          double slope = 0;
          for (int k = start; k <= j; ++k) slope += knees_[k] <= knees_[i] ? slopes_[k] : 0;
          x = std::min(x, std::max(knees_[i], pull / slope));
        }
        if (low > high * (1 + 1e-9)) return kInfinity;
        x = std::max(x, low);
      }
      block_of[j] = start;
      std::fill(trips.begin() + start, trips.begin() + j + 1, x);
    }
    for (int j = first[o]; j < first[o + 1]; ++j)
      cost += slopes_[j] * std::max(0.0, trips[j] - knees_[j]);
  }
  return cost;
}

Spans TripProgram::rooms_of(const Mark& mark, const Spans& needs) const {
  const double a = mark.lower[0] < 0 ? 0 : 1 / trips[mark.lower[0]];
  const double b = mark.lower[1] < 0 ? 0 : 1 / trips[mark.lower[1]];
  return {needs[0], needs[1] * a, needs[2] * b, needs[3] * a * b};
}

double TripProgram::room_of(const Mark& mark, const Spans& needs) const {
  return std::ranges::max(rooms_of(mark, needs));
}

double TripProgram::solve(PerMark& weights, double enough, bool exempts, bool thorough) {
  double paid = 0;
  for (int o = 0; o < 3; ++o) {
    for (int j = first[o]; j < first[o + 1]; ++j) {
      const Mark& mark = marks[j];
      if (mark.low > mark.high * (1 + 1e-9)) return kInfinity;
      const bool free = exempts && mark.exempt;
      slopes_[j] = std::max(mark.slope, 1e-30);
      const double least = std::max(mark.paid, mark.slope * mark.low + mark.base);
      knees_[j] = free ? mark.high
                       : std::min(std::max((least - mark.base) / slopes_[j], mark.low), mark.high);
      paid += free ? 0 : least;
    }
  }
  PerMark room = capacities;
  std::array<int, kMostMarks> squeezed;
  int count = 0;
  for (int c = 0; c < first[3]; ++c) {
    Mark& mark = marks[c];
    const int term = (mark.lower[0] >= 0 ? 1 : 0) | (mark.lower[1] >= 0 ? 2 : 0);
    room[mark.store] += mark.allowance;
    if (term == 0) room[mark.store] -= mark.needs[0];
    if (term == 0 || room[mark.store] == kInfinity || !(mark.needs[term] > 0)) continue;
    if (mark.shares == Spans{}) mark.shares[term] = 1;
    squeezed[count++] = c;
  }
  for (int s = 0; s < stores; ++s) {
    if (room[s] < 0) return kInfinity;
  }
  double best = paid;
  PerMark overflows{};
  PerMark boosts{};
  for (int round = 0; round < kTuning.most_rounds && best < enough; ++round) {
    ++rounds;
    PerMark pulls{};
    PerMark totals{};
    PerMark used{};
    for (int n = 0; n < count; ++n) {
      const int c = squeezed[n];
      const Mark& mark = marks[c];
      totals[mark.store] += weights[c];
      if (mark.lower[0] >= 0)
        pulls[mark.lower[0]] += weights[c] * (mark.shares[1] + mark.shares[3]);
      if (mark.lower[1] >= 0)
        pulls[mark.lower[1]] += weights[c] * (mark.shares[2] + mark.shares[3]);
    }
    const double cost = paid + choose_trips(pulls);
    if (cost == kInfinity) return cost;
    double value = cost;
    for (int n = 0; n < count; ++n) {
      const int c = squeezed[n];
      Mark& mark = marks[c];
      const Spans rooms = rooms_of(mark, mark.needs);
      const auto top = std::ranges::max_element(rooms) - rooms.begin();
      const double scale = totals[mark.store] / (weights[c] * room[mark.store] + 1e-30);
      const double root = std::sqrt(rooms[top] * scale);
      value += weights[c] * 2 * (1 - 1 / root);  // At most the weight times log(root^2).
      if (mark.shares[top] < 1) value += weights[c] * shift_shares(mark.shares, rooms, top);
      used[mark.store] += rooms[top];
      weights[c] =
          std::clamp(weights[c] * std::clamp(root, 0.1, 10.0), 1e-6 * enough, 1e3 * enough);
    }
    best = std::max(best, value);
    // About what it would cost to fit.
    double guess = cost;
    for (int s = 0; s < stores; ++s) {
      const double overflow = used[s] == 0 ? 0 : used[s] / room[s] - 1;
      if (overflow > 0) guess += std::max(totals[s], kLeastPrice * enough) * overflow;
      // No trips move while their marks are paid for, so a store's weights gather pace.
      const double before = std::exchange(overflows[s], overflow);
      boosts[s] =
          before * overflow <= 0 ? 0 : (overflow / before > kSlow ? 2 * boosts[s] + 1 : boosts[s]);
      const double step = std::min(1 + boosts[s] * std::abs(overflow), kMostBoost);
      totals[s] = overflow > 0 ? step : 1 / step;
    }
    for (int n = 0; n < count; ++n) weights[squeezed[n]] *= totals[marks[squeezed[n]].store];
    if (guess < enough && (!thorough || guess - best < kConverged * enough)) break;
  }
  return best;
}

}  // namespace tilewright::mapper
