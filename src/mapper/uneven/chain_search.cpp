#include "mapper/uneven/chain_search.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "mapper/uneven/checks.h"

namespace tilewright::mapper {
namespace {

const HoldRule& rule_of(const Space& space, const Slot& slot) {
  static const HoldRule free_to_move;
  const int memory = slot.link->link.child;
  return memory == kComputeUnit ? free_to_move : space.rules.holds[slot.operand][memory];
}

}  // namespace

ChainSearch::ChainSearch(PartialNest& nest, Lookahead& lookahead)
    : nest_(nest), space_(nest.space()), lookahead_(lookahead), transfers_(nest) {
  for (int d = 0; d < space_.dimensions(); ++d) {
    if (space_.problem.layer.dimensions[d].sequential) sequential_ |= 1U << d;
  }
  for (int o = 0; o < space_.operands(); ++o) {
    // Marks of two operands can slide along one loop only from one place.
    const bool shared = (space_.windowed[o] & space_.in_two_windows) != 0;
    // A box closes the gaps between its lanes as its tile grows.
    const auto boxes = [&](int m) { return transfers_boxes(space_.problem.memories[m]); };
    const bool gaps =
        !space_.array_groups.empty() && std::ranges::any_of(space_.problem.holders(o), boxes);
    reused_.push_back(space_.any_loop_counts || shared || gaps
                          ? kAllDimensions
                          : space_.ignored[o] | space_.windowed[o] | space_.capped[o]);
  }
}

bool ChainSearch::set_unrolling(Unrolling unrolling, std::span<const NestLoop> unrolled,
                                const UnrollingBound& unrolling_bound, Pruner& pruner) {
  nest_.set_unrolling(unrolling, unrolled, unrolling_bound, pruner);
  return true;
}

void ChainSearch::run(std::span<const int> bypasses, const CapacityExcess& excesses) {
  if (nest_.start(bypasses, excesses)) complete();
}

void ChainSearch::complete() {
  options_.clear();
  lookahead_.prepare();
  transfers_.prepare();
  pin(0);
}

// Whether one of an operand's marks must stand before this pinned loop is added.
bool ChainSearch::due(int operand, int loop) const {
  for (int i = nest_.next_slot(operand); i < nest_.end_slot(operand); ++i) {
    if (rule_of(space_, nest_.slot(i)).loops_below.value_or(loop + 1) <= loop) return true;
  }
  return false;
}

// Above the last pinned loop: whether a mark must stand before any other loop is added.
bool ChainSearch::any_due() const {
  for (int o = 0; pins_marks_ && o < space_.operands(); ++o) {
    if (due(o, static_cast<int>(space_.rules.loops.size()))) return true;
  }
  return false;
}

// Decides, operand by operand, which marks stand directly below a pinned loop.
void ChainSearch::pin(int loop) {
  nest_.pruner().tick();
  if (!nest_.fits() || nest_.prunes(nest_.bound())) return;
  const std::vector<PinnedLoop>& pinned = space_.rules.loops;
  if (loop == std::ssize(pinned)) {
    nest_.pin_loops();
    return descend({.first_loop = static_cast<int>(nest_.loops().size())});
  }
  const int d = pinned[loop].dimension;
  const FactorRange& range = pinned[loop].factor;
  for (int other = 0; has(sequential_, d) && other < space_.dimensions(); ++other) {
    if (!has(sequential_, other) && nest_.trips(other) > 1) return;
  }
  // A least factor yields to the layer's size and to an unrolling that is demanded, but to no
  // other.
  const Position& position = space_.positions[d];
  Count left = ceil_div(space_.problem.layer.dimensions[d].size,
                        nest_.tile(position.group).extents()[position.member]);
  for (const AxisRule& axis : space_.rules.axes) left = ceil_div(left, axis.factors[d].least);
  if (nest_.trips(d) < std::min(range.least, left)) return;
  for (const Count factor : factors_of(nest_.trips(d), range, space_.divisors_in_time)) {
    const auto choose = [&](const auto& self, int o) -> void {
      TileStep tile_step = nest_.tile_step_by(d, factor);
      if (o == space_.operands()) {
        if (factor > 1) nest_.add_loop(d, tile_step);
        pin(loop + 1);
        if (factor > 1) nest_.remove_loop();
        return;
      }
      if (!due(o, loop)) self(self, o + 1);
      if (nest_.next_slot(o) == nest_.end_slot(o)) return;
      const Slot& slot = nest_.slot(nest_.next_slot(o));
      if (rule_of(space_, slot).loops_below.value_or(loop) > loop) return;
      const bool slides = factor > 1 && nest_.may_slide(slot, d);
      nest_.place(o, slides ? SlideAlong{d, &tile_step} : SlideAlong{});
      self(self, o);
      nest_.take_back();
    };
    choose(choose, 0);
  }
}

// Once a dimension group is decided, its rows and transfers bound those of the mark: the open
// dimension groups count as whole, which gives the fewest and longest rows.
bool ChainSearch::shapes_prune(const Move& move, int step) const {
  const PricedLink& link = *move.slot->link;
  const std::uint32_t open = move.open[step + 1];
  if (link.overhead == nullptr || !space_.uses(Bound::move_shapes) || !link.monotone || open == 0 ||
      open == move.open[step])
    return false;
  nest_.pruner().tick();
  return space_.counted(Bound::move_shapes,
                        nest_.prunes(nest_.bound_with_shapes(*move.slot, open)));
}

void ChainSearch::descend(const Past& past) {
  if (nest_.finished()) return nest_.finish();
  if (nest_.overgrown()) throw Interrupted{};
  if (transfers_.prunes() || lookahead_.prunes()) return;
  for (int o = 0; o < space_.operands(); ++o) {
    if (nest_.next_slot(o) == nest_.end_slot(o)) continue;
    start_moves(o, past);
    if (nest_.prunes(nest_.bound())) return;
  }
}

// Dimensions along which sliding has the traffic of growing, in less room.
DimensionSet ChainSearch::sliding_subsumes(const Slot& slot) const {
  DimensionSet set = 0;
  if (moves_padding(space_.problem) || space_.any_loop_counts || slot.operand == 0) return set;
  for (const Index& index : space_.problem.layer.operands[slot.operand].indices) {
    if (index.terms.size() != 2) continue;
    for (int i = 0; i < 2; ++i) {
      const Term& partner = index.terms[1 - i];
      const int d = index.terms[i].dimension;
      const int memory = slot.link->link.child;
      // A larger tile may suit a later mark's lanes, or fit the window's own shape better.
      const auto is_open = [&](int own) {
        return space_.in_lanes(nest_.unrolling_of(own), memory) ||
               (nest_.unrolling_of(own).movable && (nest_.gains_to_come(own) & kIdlesLanes) != 0);
      };
      if (partner.coefficient == 1 && nest_.may_slide(slot, d) && space_.window_operand[d] >= 0 &&
          !is_open(d) && !is_open(partner.dimension) &&
          nest_.table(space_.positions[d].group).runs_are_always_best()) {
        set |= 1U << index.terms[i].dimension;
      }
    }
  }
  return set;
}

void ChainSearch::start_moves(int operand, const Past& past) {
  const Slot& slot = nest_.slot(nest_.next_slot(operand));
  const CostCheck too_dear(nest_, slot);
  Move move{operand, &slot, &past, static_cast<int>(nest_.loops().size()), &too_dear};
  const DimensionSet free = any_due() ? 0 : kAllDimensions;
  const TransferOverhead* overhead = slot.link->overhead.get();
  const DimensionSet lengthens = overhead == nullptr ? 0 : overhead->lengthens;
  const DimensionSet sequence = free & sequential_ & (reused_[operand] | lengthens);
  if (sequence != 0) cross_sequence(move, sequence, 0);
  const DimensionSet growable =
      (slot.link->held ? space_.ignored[operand] : reused_[operand] | lengthens) & ~sequential_ &
      free;
  // A mark without loops of its own could have stood below those of the move before, unless it
  // reuses one of them. Marks side by side come in one order.
  move.must_grow = past.operand >= 0 && operand != past.operand &&
                   (past.grown & (slot.link->overhead ? kAllDimensions : reused_[operand])) == 0 &&
                   (past.grown != 0 || operand < past.operand);
  move.forks = space_.windowed[operand] != 0;
  begin(move, growable);
}

// Goes on in each way to slide, and without. They share the loops that the operand ignores.
void ChainSearch::fork(Move move) {
  const TransferOverhead* overhead = move.slot->link->overhead.get();
  const DimensionSet subsumed =
      sliding_subsumes(*move.slot) & ~(overhead == nullptr ? 0 : overhead->lengthens);
  const DimensionSet growable = move.grows;
  move.forks = false;
  move.forked = true;
  for (DimensionSet left = space_.windowed[move.operand]; left != 0; left &= left - 1) {
    move.slide = std::countr_zero(left);
    if (nest_.trips(move.slide) == 1 || !nest_.may_slide(*move.slot, move.slide)) continue;
    begin(move, growable & ~(subsumed & (1U << move.slide)));
  }
  move.slide = -1;
  begin(move, growable & ~subsumed);
}

// A mark can rise over sequential loops only once it stands above all others.
void ChainSearch::cross_sequence(Move move, DimensionSet sequence, int dimension) {
  while (dimension < space_.dimensions() &&
         (has(sequential_, dimension) || nest_.trips(dimension) == 1)) {
    ++dimension;
  }
  if (dimension == space_.dimensions()) {
    move.must_grow = true;
    move.first_loop = static_cast<int>(nest_.loops().size());
    if (nest_.fits()) begin(move, sequence);
    return;
  }
  TileStep rest = nest_.tile_step_by(dimension, nest_.trips(dimension));
  nest_.add_loop(dimension, rest);
  cross_sequence(move, sequence, dimension + 1);
  nest_.remove_loop();
}

void ChainSearch::begin(Move move, DimensionSet dimensions) {
  const DimensionSet ignored = space_.ignored[move.operand];
  const auto list = [&](DimensionSet part) {
    for (int d = space_.dimensions() - 1; d >= 0; --d) {
      if (has(part, d) && nest_.trips(d) > 1) move.dimensions[move.count++] = d;
    }
  };
  move.count = 0;
  if (!move.forked) list(dimensions & ignored);
  move.ignored = move.count;
  if (!move.forks) list(dimensions & ~ignored);
  if (move.forked && !space_.any_loop_counts) {
    // A window's traffic is known once its dimensions are, and that of one that slides last of all.
    const int sliding = move.slide < 0 ? -1 : space_.positions[move.slide].group;
    std::ranges::sort(std::span(move.dimensions).first(move.count), {}, [&](int d) {
      const int group = space_.positions[d].group;
      return std::tuple{group == sliding, -group, -d};
    });
  }
  move.open[move.count] = move.slide < 0 ? 0 : 1U << space_.positions[move.slide].group;
  const DimensionSet later = (dimensions & ~ignored) | space_.windowed[move.operand];
  for (int d = 0; move.forks && d < space_.dimensions(); ++d) {
    if (has(later, d) && nest_.trips(d) > 1)
      move.open[move.count] |= 1U << space_.positions[d].group;
  }
  move.grows = dimensions;
  for (int step = move.count - 1; step >= 0; --step) {
    move.open[step] = move.open[step + 1] | 1U << space_.positions[move.dimensions[step]].group;
  }
  grow(move, 0);
}

// Whether the mark below could rise over this loop for free, into a nest that is in the space.
bool ChainSearch::lifts_the_mark_below(const Move& move, int dimension,
                                       const TileStep& tile_step) const {
  // Rising may cost a warm-up, or narrow the sums that keep a memory full enough.
  if (space_.pipelined || !space_.rules.fullness.empty()) return false;
  if (!has(move.past->liftable, dimension)) return false;
  const Count trips = nest_.trips(dimension);
  if (tile_step.factor == trips) return true;
  for (int i = move.past->first_loop; i < move.first_loop; ++i) {
    const NestLoop& below = nest_.loops()[i];
    if (below.dimension != dimension) continue;
    const Count before = nest_.trips_below(i);
    return nest_.pruner().pass().divisors || is_tight(below.factor * tile_step.factor, before);
  }
  return true;
}

// What the mark moves at least, with the dimension groups that are open from `step` on at their
// lower bounds.
Counts ChainSearch::counts_so_far(const Move& move, int step, int except) const {
  Counts counts;
  for (int s = 0; s < std::ssize(space_.groups); ++s) {
    if (s == except) continue;
    counts *= has(move.open[step], s)
                  ? nest_.table(s).unrolling().lower_bounds[move.slot->link->shape]
                  : nest_.crossing(*move.slot, s);
  }
  return counts;
}

bool ChainSearch::wants(const TileStep& tile_step, std::uint8_t gains) const {
  if (nest_.pruner().pass().divisors) return tile_step.divides;
  return tile_step.gains == 0 || (tile_step.gains & gains) != 0;
}

void ChainSearch::grow(const Move& move, int step) {
  if (step == move.count) {
    if (move.forks) return fork(move);
    return move.slide < 0 ? place(move) : slide(move);
  }
  const int d = move.dimensions[step];
  const int group = space_.positions[d].group;
  const int shape = move.slot->link->shape;
  const bool decided = !has(move.open[step + 1], group);
  const Counts others = counts_so_far(move, step + 1, group);
  TileTable& table = nest_.table(group);
  const auto counts_with = [&](Tile& tile) {
    return others *
           (decided ? table.crossing(tile, shape).counts : table.unrolling().lower_bounds[shape]);
  };
  // An ignored dimension's traffic falls as its factor rises.
  const bool falling = has(space_.ignored[move.operand], d);
  const bool rising = table.rises(nest_.tile(group), space_.positions[d].member);
  std::vector<TileStep>& tile_steps = nest_.tile_steps(d);
  const FitCheck fit_check(nest_, group);
  const auto fits = [&](TileStep& tile_step) { return fit_check(*nest_.grown(d, tile_step)); };
  auto tile_step = tile_steps.end();
  if (rising && !fits(tile_steps.back())) {
    tile_step = std::partition_point(tile_steps.begin(), tile_steps.end() - 1, fits);
  }
  const std::size_t first = options_.size();
  const auto consider = [&](TileStep* own, Tile& tile) {
    const Counts counts = counts_with(tile);
    if (decided && (*move.too_dear)(counts)) return !falling;
    if (own == nullptr || !lifts_the_mark_below(move, d, *own)) options_.push_back({own, counts});
    return true;
  };
  const std::uint8_t gains = nest_.gains_to_come(d);
  bool more = true;
  while (more && tile_step != tile_steps.begin()) {
    --tile_step;
    if (!wants(*tile_step, gains) || (!rising && !fits(*tile_step))) continue;
    more = consider(&*tile_step, *nest_.grown(d, *tile_step));
  }
  if (more) consider(nullptr, nest_.tile(group));
  if (options_.size() > first) take_options(move, step, first, options_.size(), rising);
  options_.resize(first);
}

// The smallest of the tiles, with the least of the counts, bounds a range of options at once.
void ChainSearch::take_options(const Move& move, int step, std::size_t first, std::size_t end,
                               bool rising) {
  const int d = move.dimensions[step];
  auto [tile_step, counts] = options_[end - 1];
  for (std::size_t i = first; i + 1 < end; ++i) counts.lower_to(options_[i].counts);
  if ((*move.too_dear)(counts)) return;
  const bool alone = first + 1 == end;
  const bool goes_on = step + 1 < move.count || move.slide >= 0 || move.forks;
  if (tile_step != nullptr) nest_.add_loop(d, *tile_step);
  const bool looks = alone ? goes_on && (tile_step != nullptr || step + 1 == move.ignored)
                           : rising && end - first >= kTuning.fewest_in_range;
  const bool pruned = (alone && shapes_prune(move, step)) ||
                      (looks && (transfers_.prunes() || lookahead_.prunes(move.slot, counts)));
  if (alone && !pruned) grow(move, step + 1);
  if (tile_step != nullptr) nest_.remove_loop();
  if (alone || pruned) return;
  const std::size_t middle = first + (end - first) / 2;
  take_options(move, step, first, middle, rising);
  take_options(move, step, middle, end, rising);
}

ChainSearch::Past ChainSearch::past_of(const Move& move) const {
  Past past{move.operand, 0, 0, move.first_loop};
  for (const NestLoop& loop : nest_.loops().subspan(move.first_loop))
    past.grown |= 1U << loop.dimension;
  // Under `ports` timing, a mark that rises may lose the time in which its tile moves.
  if (!rule_of(space_, *move.slot).loops_below && move.slot->link->monotone &&
      !has_port_timing(space_.problem))
    past.liftable = space_.ignored[move.operand] & ~sequential_;
  return past;
}

void ChainSearch::place(const Move& move) {
  if (move.must_grow && move.first_loop == std::ssize(nest_.loops())) return;
  nest_.pruner().tick();
  nest_.place(move.operand);
  if (!nest_.prunes(nest_.bound()) && nest_.fits()) descend(past_of(move));
  nest_.take_back();
}

// Tries each loop along which the mark could slide.
void ChainSearch::slide(const Move& move) {
  const int d = move.slide;
  const int group = space_.positions[d].group;
  const Slot& slot = *move.slot;
  const Counts others = counts_so_far(move, move.count, group);
  TileTable& table = nest_.table(group);
  const Counts& lower_bound = table.unrolling().lower_bounds[slot.link->shape];
  const std::uint8_t gains = nest_.gains_to_come(d);
  const FitCheck others_fit(nest_, group,
                            space_.window_operand[d] < 0 ? FitCheck::kAll : move.operand);
  const bool boxes = transfers_boxes(space_.problem.memories[slot.link->link.child]) ||
                     moves_padding(space_.problem);
  if ((*move.too_dear)(others * lower_bound)) return;
  std::vector<TileStep>& tile_steps = nest_.tile_steps(d);
  for (auto tile_step = tile_steps.rbegin(); tile_step != tile_steps.rend(); ++tile_step) {
    if (!wants(*tile_step, gains) || !others_fit(*nest_.grown(d, *tile_step))) continue;
    // A window that slides takes in no less than the tile that it sweeps.
    const Counts least =
        others * (boxes ? lower_bound
                        : table.crossing(*nest_.grown(d, *tile_step), slot.link->shape).counts);
    if ((*move.too_dear)(least)) continue;
    for (const Counts& counts : nest_.sliding(slot, d, *tile_step).front) {
      if (!(*move.too_dear)(others * counts))
        slide_marks(move, move.operand, {d, &*tile_step, &counts});
    }
  }
}

// Places an operand's next mark. Then comes the loop, or first another mark that slides along it.
void ChainSearch::slide_marks(const Move& move, int operand, const SlideAlong& along) {
  const int d = along.dimension;
  const bool slides = nest_.may_slide(nest_.slot(nest_.next_slot(operand)), d);
  nest_.place(operand, slides ? along : SlideAlong{});
  if (!nest_.prunes(nest_.bound())) {
    nest_.add_loop(d, *along.tile_step);
    if (nest_.fits() && !any_due()) descend(past_of(move));
    nest_.remove_loop();
    for (int o = operand; o < space_.operands(); ++o) {
      if (has(space_.windowed[o], d) && nest_.next_slot(o) < nest_.end_slot(o))
        slide_marks(move, o, {d, along.tile_step});
    }
  }
  nest_.take_back();
}

}  // namespace tilewright::mapper
