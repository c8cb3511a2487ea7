// Where the joint bound's program takes trips or halos that no tile has, it parts their range.

#include <algorithm>
#include <cmath>

#include "mapper/bounds/joint_bound.h"

namespace tilewright::mapper {
namespace {

constexpr double kOverflow = 0.02;  // So much of a store is not worth a split.

}  // namespace

// Of a mark that is no lower than an input's, whose windows move less than the rung after this one.
Spans JointBound::needs_below(int mark, int input, int rung) const {
  const Halos::Rung& limit = lookahead_.halos()->ladder()[rung];
  const TripProgram::Mark& own = program_.marks[mark];
  const double footprint =
      operands_[mark] == operands_[input] ? limit.sliding : limit.footprints[operands_[mark]];
  Spans needs = own.needs;
  for (std::size_t i = 0; i < needs.size(); ++i)
    needs[i] = std::max(needs[i], own.beside_windows[i] * footprint);
  return needs;
}

// Finds the rung that the present rooms allow a mark's windows, and parts them half way there.
void JointBound::split_halos(int input, Split& worst) const {
  const TripProgram::Mark& own = program_.marks[input];
  const double x = program_.trips[input];
  const double paid = std::max(own.paid, own.slope * x + own.base);
  const auto loss_at = [&](int rung) {
    const int o = operands_[input];
    const Lookahead::Rise rise = lookahead_.rise_of(lookahead_.mark(o, index(o, 0) - input),
                                                    lookahead_.halos()->ladder()[rung].traffic);
    return (rise.per_trip + rise.per_copy) * x + own.base - paid;
  };
  PerMark spare = program_.capacities;
  PerMark rooms;
  for (int c = 0; c < program_.first[3]; ++c) {
    const TripProgram::Mark& mark = program_.marks[c];
    spare[mark.store] += mark.allowance - (rooms[c] = program_.room_of(mark, mark.needs));
  }
  const auto fits = [&](int rung) {
    PerMark more{};
    for (int c = 0; c < program_.first[3]; ++c) {
      if (!is_above(c, input)) continue;
      const TripProgram::Mark& mark = program_.marks[c];
      more[mark.store] += program_.room_of(mark, needs_below(c, input, rung)) - rooms[c];
      if (more[mark.store] >
          std::max(spare[mark.store], kOverflow * program_.capacities[mark.store]))
        return false;
    }
    return true;
  };
  int low = own.rung;
  for (int high = own.last_rung; low < high;) {
    const int middle = (low + high) / 2;
    if (fits(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  if (low == own.rung || loss_at(low) <= worst.loss) return;
  const double loss = std::min(loss_at(low), target_) * 0.5;
  if (loss <= worst.loss) return;
  int rung = low;
  while (rung > own.rung + 1 && loss_at(rung - 1) >= loss) --rung;
  worst = {.mark = input, .loss = loss, .rung = rung};
}

void JointBound::narrow(const Split& split, bool upper) {
  TripProgram::Mark& mark = program_.marks[split.mark];
  if (split.rung == 0 && upper) {
    mark.low = split.low;
    mark.paid = std::max(mark.paid, split.paid);
    mark.base = mark.rise.base;
  } else if (split.rung == 0) {
    mark.high = split.high;
  } else if (upper) {
    const int o = operands_[split.mark];
    const double traffic = lookahead_.halos()->ladder()[split.rung].traffic;
    mark.rung = split.rung;
    mark.rise = lookahead_.rise_of(lookahead_.mark(o, index(o, 0) - split.mark), traffic);
    mark.slope = mark.rise.per_trip + mark.rise.per_copy;
    mark.paid = std::max(mark.paid, mark.rise.at({std::ceil(mark.low * (1 - kSlack)), mark.low}));
  } else {
    mark.last_rung = split.rung - 1;
    for (int c = 0; c < program_.first[3]; ++c) {
      if (is_above(c, split.mark))
        program_.marks[c].needs = needs_below(c, split.mark, mark.last_rung);
    }
  }
}

// The whole number of trips is what a mark pays for, and a whole number divides all trips.
JointBound::Split JointBound::worst_split(double least_loss) const {
  Split worst{.loss = least_loss};
  for (int o = 0; o < 3; ++o) {
    for (int j = program_.first[o]; j < program_.first[o + 1]; ++j) {
      const TripProgram::Mark& mark = program_.marks[j];
      const double x = program_.trips[j];
      if (mark.rung < mark.last_rung && depths_[j] < TripProgram::kMostMarks) split_halos(j, worst);
      const auto consider = [&](double high, double low) {
        const double paid = mark.rise.at({std::floor(std::max(high, low * (1 - kSlack))) + 1, low});
        const double gain = paid - std::max(mark.paid, mark.slope * x + mark.base);
        const double loss = std::min(gain, mark.slope * (x - high));
        if (loss > worst.loss) worst = {j, loss, high, low, paid};
      };
      consider(std::floor(x), std::max(mark.low, std::floor(x)));
      const double factor = std::floor(divided_[o] / x * (1 + kSlack));
      if (factor < 1 || divided_[o] / factor < x * (1 + 1e-6)) continue;
      consider(divided_[o] / (factor + 1), divided_[o] / factor);
    }
  }
  return worst;
}

void JointBound::split(const PerMark& weights, double bound, int depth) {
  const Split split_at = depth < kTuning.most_splits ? worst_split(tolerance_) : Split{};
  if (split_at.mark < 0) {
    // A little less settles the orders that nearly tie with this one.
    target_ = bound - tolerance_;
    best_->order = order_;
    best_->weights = weights;
    return;
  }
  const auto marks = program_.marks;
  for (const bool upper : {true, false}) {
    if (is_done() || bound >= target_) break;
    narrow(split_at, upper);
    PerMark own = weights;
    const double raised = std::max(bound, program_.solve(own, target_, false, true));
    if (raised < target_) split(own, raised, depth + 1);
    std::copy_n(marks.begin(), program_.first[3], program_.marks.begin());
  }
}

// Before the order is whole, a split would double the orders to come. So it is kept only where one
// of its sides is pruned. False when both are.
bool JointBound::narrow_while_one_side_lives(Suffix& suffix) {
  for (int n = 0; n < kTuning.most_narrowings; ++n) {
    const Split split_at = worst_split(std::max(3 * tolerance_, 0.5 * (target_ - suffix.bound)));
    if (split_at.mark < 0) return true;
    const auto marks = program_.marks;
    std::array<double, 2> bounds{};
    std::array<PerMark, 2> weights{suffix.weights, suffix.weights};
    for (const bool upper : {true, false}) {
      narrow(split_at, upper);
      bounds[upper ? 1 : 0] = program_.solve(weights[upper ? 1 : 0], target_, false, false);
      std::copy_n(marks.begin(), program_.first[3], program_.marks.begin());
    }
    const int side = bounds[1] < bounds[0] ? 1 : 0;
    suffix.bound = std::max(suffix.bound, bounds[side]);
    if (suffix.bound >= target_) return false;
    if (bounds[1 - side] < target_) return true;
    narrow(split_at, side == 1);
    suffix.weights = weights[side];
    if (side == 1) program_.solve(suffix.weights, target_, false, false);
  }
  return true;
}

}  // namespace tilewright::mapper
