#include "mapper/even/level_search.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace tilewright::mapper {
namespace {

LevelBound bound_of(const LevelState& state) {
  return {state.total + state.capacity_excess, state.compute_cycles};
}

}  // namespace

LevelSearch::LevelSearch(const Space& space)
    : space_(space),
      nest_(space),
      to_go_(space),
      any_order_(has_port_timing(space.problem)),
      keys_(space.problem.memories.size()),
      approaches_(space.problem.memories.size()) {
  for (int d = 0; d < space.dimensions(); ++d) {
    if (space.problem.layer.dimensions[d].sequential) sequential_ |= 1U << d;
  }
}

bool LevelSearch::admits(Unrolling unrolling, const UnrollingBound& unrolling_bound,
                         std::span<const int> bypasses, const CostVector& lower_bound,
                         Pruner& pruner) {
  // Nothing can be added to an output's lower bound that may have been raised to 0.
  if (std::ranges::count(unrolling, nullptr) > 0 ||
      unrolling_bound.lower_bounds[0][bypasses[0]].energy() == 0) {
    return true;
  }
  const std::optional<double> excess = to_go_.turn_to(unrolling, unrolling_bound, bypasses, pruner);
  if (!excess) return true;
  CostVector bound = lower_bound;
  bound.energy() += *excess;
  if (!space_.counted(Bound::energy_to_go,
                      *excess == kInfinity || pruner.prunes(unrolling_bound.scorer.score(bound)))) {
    return true;
  }
  to_go_.note_spared_search();
  return false;
}

void LevelSearch::run(std::span<const int> bypasses, const CapacityExcess& excesses) {
  const LevelState state = nest_.start(bypasses, excesses.excess[0]);
  frontier_ = LevelBound::of_nothing();
  pinned_.clear();
  pinned_below_ = {0};
  std::vector<Count> trips(space_.dimensions());
  for (int d = 0; d < space_.dimensions(); ++d) trips[d] = nest_.trips(d);
  if (!nest_.tensors_fit(state) || prunes(state)) return;
  Pruner& pruner = nest_.pruner();
  const std::optional<double> excess =
      to_go_.turn_to(unrolling_, *unrolling_bound_, bypasses, pruner, nest_.opened(state));
  bounded_ = excess.has_value();
  if (excess && prunes(state, *excess)) return to_go_.note_spared_search();
  const std::int64_t before = nodes_;
  pin(0, trips, state);
  to_go_.note_search((nodes_ - before) * kTuning.work_of_level_node);
}

// Chooses the factors of the pinned loops. Which levels own them is left to the search.
void LevelSearch::pin(std::size_t next, std::vector<Count>& trips, const LevelState& state) {
  if (next == space_.rules.loops.size()) {
    memo_.clear();
    nest_.pin_marks(pinned_below_);
    return begin(state, static_cast<int>(keys_.size()) - 1);
  }
  const auto& [d, range] = space_.rules.loops[next];
  const Count before = trips[d];
  for (const Count factor : factors_of(before, range, space_.divisors_in_time)) {
    if (factor > 1) pinned_.push_back({d, factor});
    pinned_below_.push_back(static_cast<int>(pinned_.size()));
    trips[d] = ceil_div(before, factor);
    pin(next + 1, trips, state);
    pinned_below_.pop_back();
    if (factor > 1) pinned_.pop_back();
  }
  trips[d] = before;
}

bool LevelSearch::prunes(const LevelBound& bound) {
  if (!nest_.prunes(bound)) return false;
  frontier_.lower_to(bound);
  return true;
}

bool LevelSearch::prunes(const LevelState& state) { return prunes(bound_of(state)); }

// Both excesses are over the same lower bounds, so only the greater counts.
bool LevelSearch::prunes(const LevelState& state, double excess) {
  LevelBound bound = bound_of(state);
  bound.cost.energy() = std::max(bound.cost.energy(), state.total.energy() + excess);
  return space_.counted(Bound::energy_to_go, excess == kInfinity || prunes(bound));
}

bool LevelSearch::prunes_to_go(const LevelState& state, int level) {
  if (!bounded_) return false;
  std::array<Count, kMaxDimensions> trips;
  for (int d = 0; d < space_.dimensions(); ++d) trips[d] = nest_.trips(d);
  return prunes(state,
                to_go_.excess(level, state.rising, nest_.opened(state), trips, nest_.pruner()));
}

// Every completion of a state lies beyond its frontier, whatever it cost to get there.
void LevelSearch::visit(const LevelState& state, int level) {
  if (!space_.uses(Bound::level_memo) ||
      (nest_.loops() <= std::ssize(pinned_) && nest_.loops() + pinned_.size() > 0)) {
    return begin(state, level);
  }
  LevelMemo::Key& key = keys_[level];
  Approach& approach = approaches_[level];
  nest_.describe(state, level, key);
  if (const LevelMemo::Entry* known = memo_.find(key)) {
    const LevelBound bound{state.total + known->to_go.cost, known->to_go.compute_cycles};
    if (space_.counted(Bound::level_memo, bound.compute_cycles == kInfinity || prunes(bound)))
      return;
    if (space_.counted(Bound::level_memo,
                       nest_.describe(state, level, approach) && known->covers(approach))) {
      return frontier_.lower_to(bound);
    }
  }
  const LevelBound outer = std::exchange(frontier_, LevelBound::of_nothing());
  const std::int64_t before = nodes_;
  begin(state, level);
  if (nodes_ - before >= kTuning.nodes_worth_remembering) {
    memo_.add(key, {frontier_.cost - state.total, frontier_.compute_cycles},
              nest_.describe(state, level, approach) ? &approach : nullptr);
  }
  frontier_.lower_to(outer);
}

void LevelSearch::begin(const LevelState& state, int level) {
  Turn turn{level};
  for (int d = 0; d < space_.dimensions(); ++d) {
    const LevelFactor& rule = space_.levels.of[level].factors[d];
    const Count trips = nest_.trips(d);
    if (trips > 1 && rule.range.most > 1) turn.open |= 1U << d;
    if (!rule.allows(1, trips, has(state.spare, d))) turn.required |= 1U << d;
  }
  if ((turn.required & ~turn.open) == 0) extend(state, turn);
}

LevelSearch::Effect LevelSearch::effect_of(const LevelState& state, int level,
                                           int dimension) const {
  return {state.rising & nest_.moved_by(dimension), nest_.sliding(state, level, dimension)};
}

bool LevelSearch::may_come_next(int dimension) const {
  for (int d = 0; has(sequential_, dimension) && d < space_.dimensions(); ++d) {
    if (!has(sequential_, d) && nest_.trips(d) > 1) return false;
  }
  return true;
}

// False when a loop over this dimension would leave the level no way to end.
bool LevelSearch::turn_after(const LevelState& state, const Effects& effects, int dimension,
                             Turn& turn) const {
  const LevelRule& rule = space_.levels.of[turn.level];
  const auto& [closes, slides] = effects[dimension];
  const MarkSet non_monotone = closes & nest_.non_monotone();
  const MarkSet still_non_monotone = state.rising & ~closes & nest_.non_monotone();
  const bool keeps_sliding = (slides & ~(state.risen | nest_.slides_after_rising())) == 0;
  turn.open &= ~(rule.inside[dimension] | 1U << dimension);
  turn.required &= ~(1U << dimension);
  if ((turn.required & ~turn.open) != 0) return false;
  for (DimensionSet left = any_order_ ? 0 : turn.open; left != 0; left &= left - 1) {
    const int other = std::countr_zero(left);
    const Effect& own = effects[other];
    if (has(rule.outside[dimension], other) || (non_monotone & ~own.closes) != 0) {
      turn.barred &= ~(1U << other);
    } else if ((own.closes & ~closes) == 0 && (own.closes & slides) == 0 && keeps_sliding &&
               (own.slides & non_monotone) == 0 &&
               (own.closes != closes || own.slides != 0 || other < dimension)) {
      turn.barred |= 1U << other;
    }
    const bool for_good =
        (rule.inside[other] & turn.open) == 0 && (still_non_monotone & ~nest_.moved_by(other)) == 0;
    if (for_good && has(turn.barred & turn.required, other)) return false;
  }
  return true;
}

void LevelSearch::extend(const LevelState& state, const Turn& turn) {
  ++nodes_;
  nest_.pruner().tick(kTuning.work_of_level_node);
  if (nest_.loops() < std::ssize(pinned_)) return follow_pin(state, turn);
  DimensionSet untried = turn.open & ~turn.barred;
  Effects effects;
  for (DimensionSet left = untried == 0 ? 0 : turn.open; left != 0; left &= left - 1) {
    effects[std::countr_zero(left)] = effect_of(state, turn.level, std::countr_zero(left));
  }
  // Dimensions with one effect share its cost. Those that stop the fewest marks come first.
  while (untried != 0) {
    Effect effect = effects[std::countr_zero(untried)];
    for (DimensionSet left = untried; left != 0; left &= left - 1) {
      const Effect& own = effects[std::countr_zero(left)];
      if (std::popcount(own.closes) < std::popcount(effect.closes)) effect = own;
    }
    std::optional<LevelState> next;
    bool wanted = true;
    for (DimensionSet left = untried; left != 0; left &= left - 1) {
      const int d = std::countr_zero(left);
      if (effects[d] != effect) continue;
      untried &= ~(1U << d);
      Turn after = turn;
      if (!wanted || !may_come_next(d) || !turn_after(state, effects, d, after)) continue;
      if (!next) wanted = nest_.close(effect.closes & ~effect.slides, next.emplace(state));
      wanted = wanted && !prunes(*next);
      if (wanted) grow(*next, after, d, effect.slides);
    }
  }
  if (turn.required == 0) end(state, turn.level);
}

void LevelSearch::follow_pin(const LevelState& state, const Turn& turn) {
  const int d = pinned_[nest_.loops()].dimension;
  LevelTileStep tile_step{pinned_[nest_.loops()].factor};
  const LevelRule& rule = space_.levels.of[turn.level];
  const Turn after{turn.level, turn.open & ~(rule.inside[d] | 1U << d), 0,
                   turn.required & ~(1U << d)};
  const Effect effect = effect_of(state, turn.level, d);
  LevelState next = state;
  std::vector<LevelTileStep> none;
  std::vector<LevelTileStep>& tile_steps =
      has(turn.open, d) ? nest_.tile_steps(turn.level, d) : none;
  const auto listed = std::ranges::find(tile_steps, tile_step.factor, &LevelTileStep::factor);
  if (has(turn.open, d) && may_come_next(d) &&
      rule.factors[d].allows(tile_step.factor, nest_.trips(d), has(state.spare, d)) &&
      nest_.close(effect.closes & ~effect.slides, next) && !prunes(next)) {
    add(next, after, d, effect.slides, listed == tile_steps.end() ? tile_step : *listed);
  }
  if (turn.required == 0) end(state, turn.level);
}

void LevelSearch::grow(const LevelState& state, const Turn& turn, int dimension, MarkSet slides) {
  if (slides != 0) {
    LevelState best = state;
    if (!nest_.close(slides, best, {turn.level, dimension}) || prunes(best)) return;
  }
  std::vector<LevelTileStep>& tile_steps = nest_.tile_steps(turn.level, dimension);
  const auto fits = [&](LevelTileStep& tile_step) {
    return nest_.fits(turn.level, dimension, tile_step);
  };
  // Without padding, room rises with the factor.
  const bool rising = !space_.groups[space_.positions[dimension].group].padded;
  auto tile_step = rising ? std::ranges::partition_point(tile_steps, fits) : tile_steps.end();
  const LevelFactor& rule = space_.levels.of[turn.level].factors[dimension];
  const bool divisors = nest_.pruner().pass().divisors;
  const Count trips = nest_.trips(dimension);
  while (tile_step != tile_steps.begin()) {
    --tile_step;
    if ((divisors && !tile_step->divides) || (!rising && !fits(*tile_step)) ||
        !rule.allows(tile_step->factor, trips, has(state.spare, dimension))) {
      continue;
    }
    add(state, turn, dimension, slides, *tile_step);
    if (prunes(state)) return;
  }
}

void LevelSearch::add(LevelState state, const Turn& turn, int dimension, MarkSet slides,
                      LevelTileStep& tile_step) {
  if (slides != 0 &&
      (!nest_.close(slides, state, {turn.level, dimension, &tile_step}) || prunes(state))) {
    return;
  }
  state.risen = state.rising;
  if (space_.levels.of[turn.level].factors[dimension].is_spare(tile_step.factor)) {
    state.spare |= 1U << dimension;
  }
  nest_.add_loop(turn.level, dimension, tile_step);
  if (!prunes_to_go(state, turn.level)) extend(state, turn);
  nest_.remove_loop();
}

void LevelSearch::end(LevelState state, int level) {
  if (!nest_.end_level(level, state) || prunes(state)) return;
  if (level > 0) {
    if (!prunes_to_go(state, level - 1)) visit(state, level - 1);
    return;
  }
  frontier_.lower_to(bound_of(state));
  nodes_ += kTuning.nodes_worth_remembering;
  nest_.finish();
}

}  // namespace tilewright::mapper
