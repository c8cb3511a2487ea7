#include "mapper/bounds/joint_bound.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tilewright::mapper {
namespace {

constexpr double kNoLimit = 1e30;
constexpr double kMostRise = 1;          // Of a component.
constexpr double kLikelyRise = 0.3;      // A load that would not matter even then is left alone.
constexpr double kTellingShare = 0.15;   // A smaller capacity excess gets no program of its own.
constexpr double kToleranceShare = 0.2;  // Of the way to the target, where that is short.
constexpr int kSteps = 16;               // Of a bisection.

// Or a little more, and at most kMostRise.
template <class Reaches>
double least_rise_that(Reaches reaches) {
  double low = 0;
  double high = kMostRise;
  for (int step = 0; step < kSteps; ++step) {
    const double middle = (low + high) / 2;
    (reaches(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace

void JointBound::pose() {
  const Space& space = nest_.space();
  const Halos* halos = lookahead_.halos();
  std::array<int, TripProgram::kMostMarks> stores{};
  int count = 0;
  program_.stores = 0;
  program_.rounds = 0;
  for (int o = 0; o < 3; ++o) {
    program_.first[o] = count;
    double trips = 1;
    bool divided = lookahead_.counts_shares();
    for (int d = 0; o < space.operands() && d < space.dimensions(); ++d) {
      if (!has(space.ignored[o], d)) continue;
      trips *= static_cast<double>(nest_.trips(d));
      divided = divided && nest_.trips(d) == nest_.unrolling_of(d).trips &&
                !has(nest_.open_groups(), space.positions[d].group);
    }
    const bool is_windowed = halos != nullptr && halos->operand() == o;
    divided_[o] = divided ? trips : 0;
    for (int n = lookahead_.left()[o] - 1; n >= 0; --n, ++count) {
      const Lookahead::Mark& mark = lookahead_.mark(o, n);
      const Slot& slot = nest_.slot(mark.slot);
      const auto store = static_cast<int>(
          std::find(stores.begin(), stores.begin() + program_.stores, mark.store) - stores.begin());
      const double spare = lookahead_.spare(mark.store);
      if (store == program_.stores) {
        stores[program_.stores++] = mark.store;
        program_.capacities[store] =
            spare > kNoLimit ? kInfinity : spare + kSlack * nest_.free(mark.store);
      }
      program_.capacities[store] += mark.taken;
      // The lookahead counts wide sums, less an allowance for final ones. Here the order decides
      // which they are, but for the present tile.
      const double each = mark.limit > spare + mark.taken ? lookahead_.weight_of(slot) : mark.each;
      const auto weighed = [&](Spans needs) {
        for (double& need : needs) need *= each == mark.each ? 1 : each / mark.each;
        return needs;
      };
      const Lookahead::Rise rise = lookahead_.rise_of(mark, 0.0);
      const double slope = rise.per_trip + rise.per_copy;
      depths_[count] = TripProgram::kMostMarks;
      operands_[count] = o;
      program_.trips[count] = 1;
      widening_[count] = o == 0 ? slot.link->weights[1] / each : 1;
      // An output that leaves one trip pays nothing.
      program_.marks[count] = {
          .slope = slope,
          .base = rise.output ? std::min(rise.base, -slope) : rise.base,
          .paid = rise.at(1, 1),
          .high = trips,
          .needs = weighed(mark.needs),
          .allowance = each > lookahead_.weight_of(slot) ? mark.needs[0] - mark.taken : 0,
          .store = store,
          .last_rung = is_windowed ? static_cast<int>(halos->ladder().size()) - 1 : 0,
          .beside_windows = weighed(lookahead_.beside_windows(mark)),
          .rise = rise,
          .exempt = slot.capacity_level >= 0};
    }
  }
  program_.first[3] = count;
}

void JointBound::order_from_below() {
  const Above& all = lookahead_.left();
  below_.assign(lookahead_.state_of(all) + 1, {kInfinity, 0, kInfinity});
  below_.back() = {};
  Above above;
  for (above[2] = all[2]; above[2] >= 0; --above[2]) {
    for (above[1] = all[1]; above[1] >= 0; --above[1]) {
      for (above[0] = all[0]; above[0] >= 0; --above[0]) {
        Lookahead::Sums& own = below_[lookahead_.state_of(above)];
        for (int o = 0; o < 3; ++o) {
          if (above[o] == all[o]) continue;
          const bool exempt = program_.marks[index(o, above[o])].exempt;
          Above more = above;
          ++more[o];
          const double paid = lookahead_.excess_below(o, more);
          const Lookahead::Sums& rest = below_[lookahead_.state_of(more)];
          own.all = std::min(own.all, rest.all + paid);
          own.in_no_level = std::min(own.in_no_level, rest.in_no_level + (exempt ? 0 : paid));
        }
      }
    }
  }
}

// The lowest of the marks above is now this operand's. It leaves no more trips than `spare` pays
// for, and the marks that remain of the others make room for it.
void JointBound::place(int operand, const Above& above, double spare) {
  const int own = index(operand, above[operand] - 1);
  TripProgram::Mark& mark = program_.marks[own];
  if (mark.slope > 0) {
    const double paid = lookahead_.excess_below(operand, above);
    const double afforded = (spare + paid - mark.rise.base) / mark.slope * (1 + kSlack);
    mark.high = std::max(
        mark.low, std::min(mark.high, mark.rise.fractional ? afforded : std::floor(afforded)));
  }
  for (int side = 0; side < 2; ++side) {
    const int other = (operand + 1 + side) % 3;
    const double low = lookahead_.mark(operand, above[operand] - 1).trips[side].fraction;
    for (Above left = above; left[other] < lookahead_.left()[other];) {
      const int j = index(other, left[other]++);
      TripProgram::Mark& lower = program_.marks[j];
      if (mark.lower[side] < 0) mark.lower[side] = j;
      lower.paid = std::max(lower.paid, lookahead_.excess_below(other, left));
      lower.low = std::max(lower.low, low);
      if (lower.low > 1) lower.base = lower.rise.base;
    }
  }
}

void JointBound::weigh(Suffix suffix) {
  const bool whole = suffix.depth == program_.first[3];
  ++program_.rounds;
  if (suffix.depth > 1)
    suffix.bound = std::max(suffix.bound, program_.solve(suffix.weights, target_, false, whole));
  if (suffix.bound >= target_) return;
  if (!whole && suffix.depth > 1 && !narrow_while_one_side_lives(suffix)) return;
  if (!whole) return extend(suffix);
  if (in_levels_ > kTellingShare * target_) {
    const PerMark trips = program_.trips;
    PerMark weights = suffix.weights;
    suffix.bound = std::max(suffix.bound,
                            in_levels_ + program_.solve(weights, target_ - in_levels_, true, true));
    program_.trips = trips;
  }
  if (suffix.bound < target_) split(suffix.weights, suffix.bound, 0);
}

// An output's mark holds partial sums if the one below leaves trips.
void JointBound::settle_sums(int mark, const Suffix& suffix) {
  TripProgram::Mark& upper = program_.marks[mark];
  if (mark == 0 || (upper.allowance == 0 && widening_[mark] <= 1)) return weigh(suffix);
  TripProgram::Mark& lower = program_.marks[mark - 1];
  const double high = lower.high;
  if (lower.low == 1) {
    const auto marks = program_.marks;
    lower.high = 1;
    weigh(suffix);
    program_.marks = marks;
  }
  if (high == 1 || is_done() || suffix.bound >= target_) return;
  lower.paid = std::max(lower.paid, lower.rise.at({2, lower.low}));
  lower.base = lower.rise.base;
  upper.allowance = 0;
  for (double& need : upper.needs) need *= widening_[mark];
  for (double& need : upper.beside_windows) need *= widening_[mark];
  weigh(suffix);
}

// Whether an operand's next mark asks nothing of those below it. It then does best above them all.
bool JointBound::is_carefree(int operand, Above above) const {
  const TripProgram::Mark& own = program_.marks[index(operand, above[operand])];
  double room = 0;
  for (int c = 0; c < program_.first[3]; ++c) {
    const TripProgram::Mark& mark = program_.marks[c];
    if (mark.store == own.store) room += std::ranges::max(mark.needs) * std::max(1.0, widening_[c]);
  }
  if (room > program_.capacities[own.store]) return false;
  for (const int other : {(operand + 1) % 3, (operand + 2) % 3}) {
    for (Above left = above; left[other]++ < lookahead_.left()[other];) {
      Above more = left;
      ++more[operand];
      if (lookahead_.excess_below(other, more) > lookahead_.excess_below(other, left)) return false;
    }
  }
  return true;
}

void JointBound::extend(const Suffix& suffix) {
  struct Turn {
    double least = kInfinity;
    int operand = 0;
    double paid = 0;
  };
  std::array<Turn, 3> turns;
  for (int o = 0; o < 3; ++o) {
    Above above = suffix.above;
    if (above[o]++ == lookahead_.left()[o]) continue;
    const double paid = lookahead_.excess_below(o, above);
    turns[o] = {suffix.paid + paid + below_[lookahead_.state_of(above)].all, o, paid};
    if (!is_carefree(o, suffix.above)) continue;
    TripProgram::Mark& carefree = program_.marks[index(o, suffix.above[o])];
    carefree.needs.fill(double{carefree.needs[0]});
    carefree.beside_windows = {};
    turns = {turns[o]};
    break;
  }
  const bool retraces =
      std::equal(order_.begin(), order_.begin() + suffix.depth, best_->order.begin());
  std::ranges::sort(turns, {}, [&](const Turn& turn) {
    const bool first =
        retraces && turn.least < kInfinity && turn.operand == best_->order[suffix.depth];
    return first ? -kInfinity : turn.least;
  });
  const auto marks = program_.marks;
  for (const auto& [least, o, paid] : turns) {
    if (is_done() || suffix.bound >= target_) return;
    if (least >= target_) continue;
    Suffix next = suffix;
    const int j = index(o, next.above[o]++);
    next.paid += paid;
    next.paid_in_no_level += program_.marks[j].exempt ? 0 : paid;
    next.bound = std::max(
        {suffix.bound, least,
         in_levels_ + next.paid_in_no_level + below_[lookahead_.state_of(next.above)].in_no_level});
    if (program_.rounds > kTuning.most_joint_rounds) target_ = std::min(target_, next.bound);
    if (next.bound >= target_) continue;
    depths_[j] = next.depth;
    order_[next.depth++] = o;
    place(o, next.above, target_ - least);
    o == 0 ? settle_sums(j, next) : weigh(next);
    depths_[j] = TripProgram::kMostMarks;
    std::copy_n(marks.begin(), program_.first[3], program_.marks.begin());
  }
}

// What the weighted sum of costs is at least beyond the bound's, as a share of one component.
// `score_at` gives the least score with such a share.
template <class ScoreAt>
double JointBound::rise_of(const CostVector& bound, const CostVector& weights, ScoreAt score_at,
                           double least_rank) {
  Pruner& pruner = nest_.pruner();
  const auto prunes = [&](double rise) { return pruner.prunes(score_at(rise)); };
  const auto matters = [&](double rise) {
    return prunes(rise) || pruner.rank(score_at(rise)) > least_rank;
  };
  const auto weighed = [&](const CostVector& cost) {
    return std::inner_product(cost.values.begin(), cost.values.end(), weights.values.begin(), 0.0);
  };
  if (!matters(weights.energy() > 0 ? kMostRise : kLikelyRise)) return 0;
  const double known = weighed(bound - lookahead_.placed());
  target_ = known + least_rise_that(prunes) + 4 * kSlack;
  least_ = least_rank == kInfinity ? target_ - kSlack : known + least_rise_that(matters);
  tolerance_ = std::min(kTuning.joint_tolerance, (target_ - known) * kToleranceShare);
  in_levels_ = weighed(lookahead_.in_levels());
  lookahead_.turn_to(weights);
  pose();
  order_from_below();
  Suffix root;
  for (int j = 0; j < program_.first[3]; ++j)
    root.weights[j] = std::clamp(best_->weights[j], 0.01 * target_, target_);
  extend(root);
  pruner.tick(kTuning.work_of_joint_bound + kTuning.work_of_round * program_.rounds);
  return is_done() ? 0 : std::max(0.0, target_ - known - 2 * kSlack);
}

Score JointBound::raise(CostVector bound, double least_rank) {
  const Scorer& scorer = nest_.scorer();
  const Above& all = lookahead_.left();
  if (!lookahead_.squeezed() || all[0] + all[1] + all[2] < 2) return scorer.score(bound);
  const auto raised = [&](int c, double rise) {
    CostVector own = bound;
    own.values[c] *= 1 + rise;
    return own;
  };
  for (const int c : nest_.space().followed) {
    if (!(bound.values[c] > 0) || nest_.prunes(bound)) continue;
    CostVector weights;
    weights.values[c] = 1 / bound.values[c];
    best_ = &bests_[c == 0 ? 0 : 1];
    const auto score_at = [&](double rise) { return scorer.score(raised(c, rise)); };
    bound = raised(c, rise_of(bound, weights, score_at, least_rank));
  }
  const Score apart = scorer.score(bound);
  const bool is_product = scorer.objective == Objective::edp || scorer.objective == Objective::wart;
  if (!is_product || scorer.leakage > 0 || scorer.waits || !(apart.first > 0) ||
      nest_.prunes(bound))
    return apart;
  const std::vector<int>& followed = nest_.space().followed;
  const auto busiest = std::ranges::find_if(followed, [&](int c) {
    return bound.values[c] * scorer.per_instance.values[c] == scorer.cycles(bound);
  });
  if (busiest == followed.end()) return apart;
  // The least energy and the least load come from different nests. Where the sum of their shares
  // must rise, their product rises no less.
  CostVector weights;
  weights.energy() = 1 / bound.energy();
  weights.values[*busiest] = 1 / bound.values[*busiest];
  best_ = &bests_[2];
  const auto score_at = [&](double rise) { return Score{apart.first * (1 + rise), apart.second}; };
  return score_at(rise_of(bound, weights, score_at, least_rank));
}

}  // namespace tilewright::mapper
