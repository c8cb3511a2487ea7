#pragma once

// The geometric program of the joint bound, for one order of marks. Each mark has a variable x: the
// trips that it leaves in the dimensions that its operand ignores. Its cost is linear in x. Its
// room is at least a span over the x of the nearest lower marks of the two other operands, and an
// operand's upper mark leaves no more trips than the one below.
//
// Give each mark's room a weight w, where those of its memory add up to W. In any nest that fits,
// the sum of w log(room W / (w capacity)) is at most 0, as the logarithm is concave. Added to the
// cost, that sum parts the program by operand. So any weights give a lower bound, and the
// iteration that improves them need not converge.

#include <array>

#include "mapper/bounds/lookahead.h"

namespace tilewright::mapper {

struct TripProgram {
  static constexpr int kMostMarks = 18;
  using PerMark = std::array<double, kMostMarks>;

  struct Mark {
    // It costs the greater of `paid` and slope * x + base, for x from `low` to `high`.
    double slope = 0;
    double base = 0;
    double paid = 0;
    double low = 1;
    double high = 1;
    Spans needs{};
    Spans shares{};  // Of its weight, on each of the needs that bound its room. All 0 at first.
    double allowance = 0;  // What it adds to its store's capacity.
    int store = 0;
    std::array<int, 2> lower{-1, -1};  // The nearest marks below it, as in Spans.
    int rung =
        0;  // Its windows' traffic lies on the rungs of Halos::ladder() from this to the next.
    int last_rung = 0;
    Spans beside_windows{};
    Lookahead::Rise rise;
    bool exempt = false;  // Another bound may stand in for its cost.
  };

  // No choice of trips costs the marks less. It stops at `enough`, or once it will not get
  // there, unless it is `thorough`. `weights` are improved in place.
  double solve(PerMark& weights, double enough, bool exempts, bool thorough);

  // At the latest trips.
  double room_of(const Mark& mark, const Spans& needs) const;

  std::array<Mark, kMostMarks> marks;  // Per operand, from the bottom up.
  std::array<int, 4> first{};          // Of each operand, and the end.
  int stores = 0;
  PerMark capacities{};
  PerMark trips{};  // As the latest round chose them.
  int rounds = 0;

 private:
  Spans rooms_of(const Mark& mark, const Spans& needs) const;
  double choose_trips(const PerMark& pulls);

  PerMark slopes_{};
  PerMark knees_{};  // Up to here, a mark's trips are paid for.
};

}  // namespace tilewright::mapper
