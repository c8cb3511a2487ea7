#include "mapper/uneven/chain_search.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <tuple>

#include "mapper/uneven/checks.h"

namespace tilewright::mapper {
namespace {

// Fewer options are not worth a bound on them all.
constexpr std::size_t kFewestInRange = 3;

const HoldRule& rule_of(const Space& space, const Slot& slot) {
  static const HoldRule free_to_move;
  const int memory = slot.link->link.child;
  return memory == kComputeUnit ? free_to_move : space.rules.holds[slot.operand][memory];
}

}  // namespace

ChainSearch::ChainSearch(Draft& draft, Lookahead& lookahead)
    : draft_(draft), space_(draft.space()), lookahead_(lookahead), transfers_(draft) {
  for (int d = 0; d < space_.dimensions(); ++d) {
    if (space_.problem.layer.dimensions[d].sequential) sequential_ |= 1U << d;
  }
  for (int o = 0; o < space_.operands(); ++o) {
    // Marks of two operands can slide along one loop only from one place.
    const auto is_shared = [&](int d) {
      return has(space_.windowed[o], d) && space_.window_operand[d] < 0;
    };
    reused_.push_back(
        space_.any_loop_counts ||
                std::ranges::any_of(std::views::iota(0, space_.dimensions()), is_shared)
            ? kAllDimensions
            : space_.ignored[o] | space_.windowed[o] | space_.capped[o]);
  }
}

void ChainSearch::run() {
  options_.clear();
  lookahead_.prepare();
  transfers_.prepare();
  pin(0);
}

// Whether one of an operand's marks must stand before this pinned loop is added.
bool ChainSearch::due(int operand, int loop) const {
  for (int i = draft_.next_slot(operand); i < draft_.end_slot(operand); ++i) {
    if (rule_of(space_, draft_.slot(i)).loops_below.value_or(loop + 1) <= loop) return true;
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
  draft_.judge().tick();
  if (!draft_.fits() || draft_.prunes(draft_.bound())) return;
  const std::vector<PinnedLoop>& pinned = space_.rules.loops;
  if (loop == std::ssize(pinned)) {
    draft_.pin_loops();
    return descend({.first_loop = static_cast<int>(draft_.loops().size())});
  }
  const int d = pinned[loop].dimension;
  const FactorRange& range = pinned[loop].factor;
  for (int other = 0; has(sequential_, d) && other < space_.dimensions(); ++other) {
    if (!has(sequential_, other) && draft_.trips(other) > 1) return;
  }
  // A least factor yields to the layer's size and to an unrolling that is demanded, but to no
  // other.
  const Seat& seat = space_.seats[d];
  Count left = ceil_div(space_.problem.layer.dimensions[d].size,
                        draft_.tile(seat.strand).extents()[seat.member]);
  for (const AxisRule& axis : space_.rules.axes) left = ceil_div(left, axis.factors[d].least);
  if (draft_.trips(d) < std::min(range.least, left)) return;
  for (const Count factor : factors_of(draft_.trips(d), range, space_.divisors_in_time)) {
    const auto choose = [&](const auto& self, int o) -> void {
      Growth growth = draft_.growth_by(d, factor);
      if (o == space_.operands()) {
        if (factor > 1) draft_.add_loop(d, growth);
        pin(loop + 1);
        if (factor > 1) draft_.remove_loop();
        return;
      }
      if (!due(o, loop)) self(self, o + 1);
      if (draft_.next_slot(o) == draft_.end_slot(o)) return;
      const Slot& slot = draft_.slot(draft_.next_slot(o));
      if (rule_of(space_, slot).loops_below.value_or(loop) > loop) return;
      const bool slides = factor > 1 && draft_.may_slide(slot, d);
      draft_.place(o, slides ? SlideAlong{d, &growth} : SlideAlong{});
      self(self, o);
      draft_.take_back();
    };
    choose(choose, 0);
  }
}

// Once a strand is decided, its rows and transfers bound those of the mark.
bool ChainSearch::shapes_prune(const Move& move, int step) const {
  const PricedLink& link = *move.slot->link;
  const std::uint32_t open = move.open[step + 1];
  if (link.surcharge == nullptr || !link.monotone || open == 0 || open == move.open[step])
    return false;
  draft_.judge().tick();
  return draft_.prunes(draft_.bound_with_shapes(*move.slot, open));
}

void ChainSearch::descend(const Past& past) {
  if (draft_.finished()) return draft_.finish();
  if (draft_.overgrown()) throw Interrupted{};
  if (transfers_.prunes() || lookahead_.prunes()) return;
  for (int o = 0; o < space_.operands(); ++o) {
    if (draft_.next_slot(o) == draft_.end_slot(o)) continue;
    start_moves(o, past);
    if (draft_.prunes(draft_.bound())) return;
  }
}

// Dimensions along which sliding has the traffic of growing, in less room.
DimensionSet ChainSearch::sliding_subsumes(const Slot& slot) const {
  DimensionSet set = 0;
  if (space_.problem.assume.moves_padding || space_.any_loop_counts || slot.operand == 0)
    return set;
  for (const Index& index : space_.problem.layer.operands[slot.operand].indices) {
    if (index.terms.size() != 2) continue;
    for (int i = 0; i < 2; ++i) {
      const Term& partner = index.terms[1 - i];
      const int d = index.terms[i].dimension;
      const int memory = slot.link->link.child;
      // A larger tile may suit a later mark's lanes, or fit the window's own shape better.
      const auto is_open = [&](int own) {
        return space_.in_lanes(draft_.unrolling_of(own), memory) ||
               (draft_.unrolling_of(own).movable && (draft_.gains_to_come(own) & kIdlesLanes) != 0);
      };
      if (partner.coefficient == 1 && draft_.may_slide(slot, d) && space_.window_operand[d] >= 0 &&
          !is_open(d) && !is_open(partner.dimension) &&
          draft_.table(space_.seats[d].strand).runs_are_always_best()) {
        set |= 1U << index.terms[i].dimension;
      }
    }
  }
  return set;
}

void ChainSearch::start_moves(int operand, const Past& past) {
  const Slot& slot = draft_.slot(draft_.next_slot(operand));
  const CostGauge too_dear(draft_, slot);
  Move move{operand, &slot, &past, static_cast<int>(draft_.loops().size()), &too_dear};
  const DimensionSet free = any_due() ? 0 : kAllDimensions;
  const Surcharge* surcharge = slot.link->surcharge.get();
  const DimensionSet lengthens = surcharge == nullptr ? 0 : surcharge->lengthens;
  const DimensionSet sequence = free & sequential_ & (reused_[operand] | lengthens);
  if (sequence != 0) cross_sequence(move, sequence, 0);
  const DimensionSet growable =
      (slot.link->held ? space_.ignored[operand] : reused_[operand] | lengthens) & ~sequential_ &
      free;
  // A mark without loops of its own could have stood below those of the move before, unless it
  // reuses one of them. Marks side by side come in one order.
  move.must_grow = past.operand >= 0 && operand != past.operand &&
                   (past.grown & (slot.link->surcharge ? kAllDimensions : reused_[operand])) == 0 &&
                   (past.grown != 0 || operand < past.operand);
  move.forks = space_.windowed[operand] != 0;
  begin(move, growable);
}

// Goes on in each way to slide, and without. They share the loops that the operand ignores.
void ChainSearch::fork(Move move) {
  const Surcharge* surcharge = move.slot->link->surcharge.get();
  const DimensionSet subsumed =
      sliding_subsumes(*move.slot) & ~(surcharge == nullptr ? 0 : surcharge->lengthens);
  const DimensionSet growable = move.grows;
  move.forks = false;
  move.forked = true;
  for (DimensionSet left = space_.windowed[move.operand]; left != 0; left &= left - 1) {
    move.slide = std::countr_zero(left);
    if (draft_.trips(move.slide) == 1 || !draft_.may_slide(*move.slot, move.slide)) continue;
    begin(move, growable & ~(subsumed & (1U << move.slide)));
  }
  move.slide = -1;
  begin(move, growable & ~subsumed);
}

// A mark can rise over sequential loops only once it stands above all others.
void ChainSearch::cross_sequence(Move move, DimensionSet sequence, int dimension) {
  while (dimension < space_.dimensions() &&
         (has(sequential_, dimension) || draft_.trips(dimension) == 1)) {
    ++dimension;
  }
  if (dimension == space_.dimensions()) {
    move.must_grow = true;
    move.first_loop = static_cast<int>(draft_.loops().size());
    if (draft_.fits()) begin(move, sequence);
    return;
  }
  Growth rest = draft_.growth_by(dimension, draft_.trips(dimension));
  draft_.add_loop(dimension, rest);
  cross_sequence(move, sequence, dimension + 1);
  draft_.remove_loop();
}

void ChainSearch::begin(Move move, DimensionSet dimensions) {
  const DimensionSet ignored = space_.ignored[move.operand];
  const auto list = [&](DimensionSet part) {
    for (int d = space_.dimensions() - 1; d >= 0; --d) {
      if (has(part, d) && draft_.trips(d) > 1) move.dimensions[move.count++] = d;
    }
  };
  move.count = 0;
  if (!move.forked) list(dimensions & ignored);
  move.ignored = move.count;
  if (!move.forks) list(dimensions & ~ignored);
  if (move.forked && !space_.any_loop_counts) {
    // A window's traffic is known once its dimensions are, and that of one that slides last of all.
    const int sliding = move.slide < 0 ? -1 : space_.seats[move.slide].strand;
    std::ranges::sort(std::span(move.dimensions).first(move.count), {}, [&](int d) {
      const int strand = space_.seats[d].strand;
      return std::tuple{strand == sliding, -strand, -d};
    });
  }
  move.open[move.count] = move.slide < 0 ? 0 : 1U << space_.seats[move.slide].strand;
  const DimensionSet later = (dimensions & ~ignored) | space_.windowed[move.operand];
  for (int d = 0; move.forks && d < space_.dimensions(); ++d) {
    if (has(later, d) && draft_.trips(d) > 1) move.open[move.count] |= 1U << space_.seats[d].strand;
  }
  move.grows = dimensions;
  for (int step = move.count - 1; step >= 0; --step) {
    move.open[step] = move.open[step + 1] | 1U << space_.seats[move.dimensions[step]].strand;
  }
  grow(move, 0);
}

// Whether the mark below could rise over this loop for free, into a nest that is in the space.
bool ChainSearch::lifts_the_mark_below(const Move& move, int dimension,
                                       const Growth& growth) const {
  // Rising may cost a warm-up, or narrow the sums that keep a memory full enough.
  if (space_.pipelined || !space_.rules.fullness.empty()) return false;
  if (!has(move.past->liftable, dimension)) return false;
  const Count trips = draft_.trips(dimension);
  if (growth.factor == trips) return true;
  for (int i = move.past->first_loop; i < move.first_loop; ++i) {
    const NestLoop& below = draft_.loops()[i];
    if (below.dimension != dimension) continue;
    const Count before = draft_.trips_below(i);
    return draft_.judge().pass().divisors || is_tight(below.factor * growth.factor, before);
  }
  return true;
}

// What the mark moves at least, with the strands that are open from `step` on at their floors.
Counts ChainSearch::counts_so_far(const Move& move, int step, int except) const {
  Counts counts;
  for (int s = 0; s < std::ssize(space_.strands); ++s) {
    if (s == except) continue;
    counts *= has(move.open[step], s) ? draft_.table(s).unrolling().floors[move.slot->link->shape]
                                      : draft_.crossing(*move.slot, s);
  }
  return counts;
}

bool ChainSearch::wants(const Growth& growth, std::uint8_t gains) const {
  if (draft_.judge().pass().divisors) return growth.divides;
  return growth.gains == 0 || (growth.gains & gains) != 0;
}

void ChainSearch::grow(const Move& move, int step) {
  if (step == move.count) {
    if (move.forks) return fork(move);
    return move.slide < 0 ? place(move) : slide(move);
  }
  const int d = move.dimensions[step];
  const int strand = space_.seats[d].strand;
  const int shape = move.slot->link->shape;
  const bool decided = !has(move.open[step + 1], strand);
  const Counts others = counts_so_far(move, step + 1, strand);
  TileTable& table = draft_.table(strand);
  const auto counts_with = [&](Tile& tile) {
    return others *
           (decided ? table.crossing(tile, shape).counts : table.unrolling().floors[shape]);
  };
  // An ignored dimension's traffic falls as its factor rises.
  const bool falling = has(space_.ignored[move.operand], d);
  const bool rising = table.rises(draft_.tile(strand), space_.seats[d].member);
  std::vector<Growth>& growths = draft_.growths(d);
  const FitGauge gauge(draft_, strand);
  const auto fits = [&](Growth& growth) { return gauge(*draft_.grown(d, growth)); };
  auto growth = growths.end();
  if (rising && !fits(growths.back())) {
    growth = std::partition_point(growths.begin(), growths.end() - 1, fits);
  }
  const std::size_t first = options_.size();
  const auto consider = [&](Growth* own, Tile& tile) {
    const Counts counts = counts_with(tile);
    if (decided && (*move.too_dear)(counts)) return !falling;
    if (own == nullptr || !lifts_the_mark_below(move, d, *own)) options_.push_back({own, counts});
    return true;
  };
  const std::uint8_t gains = draft_.gains_to_come(d);
  bool more = true;
  while (more && growth != growths.begin()) {
    --growth;
    if (!wants(*growth, gains) || (!rising && !fits(*growth))) continue;
    more = consider(&*growth, *draft_.grown(d, *growth));
  }
  if (more) consider(nullptr, draft_.tile(strand));
  if (options_.size() > first) take_options(move, step, first, options_.size(), rising);
  options_.resize(first);
}

// The smallest of the tiles, with the least of the counts, bounds a range of options at once.
void ChainSearch::take_options(const Move& move, int step, std::size_t first, std::size_t end,
                               bool rising) {
  const int d = move.dimensions[step];
  auto [growth, counts] = options_[end - 1];
  for (std::size_t i = first; i + 1 < end; ++i) counts.lower_to(options_[i].counts);
  if ((*move.too_dear)(counts)) return;
  const bool alone = first + 1 == end;
  const bool goes_on = step + 1 < move.count || move.slide >= 0 || move.forks;
  if (growth != nullptr) draft_.add_loop(d, *growth);
  const bool looks = alone ? goes_on && (growth != nullptr || step + 1 == move.ignored)
                           : rising && end - first >= kFewestInRange;
  const bool pruned = (alone && shapes_prune(move, step)) ||
                      (looks && (transfers_.prunes() || lookahead_.prunes(move.slot, counts)));
  if (alone && !pruned) grow(move, step + 1);
  if (growth != nullptr) draft_.remove_loop();
  if (alone || pruned) return;
  const std::size_t middle = first + (end - first) / 2;
  take_options(move, step, first, middle, rising);
  take_options(move, step, middle, end, rising);
}

ChainSearch::Past ChainSearch::past_of(const Move& move) const {
  Past past{move.operand, 0, 0, move.first_loop};
  for (const NestLoop& loop : draft_.loops().subspan(move.first_loop))
    past.grown |= 1U << loop.dimension;
  // Under `ports` timing, a mark that rises may lose the time in which its tile moves.
  if (!rule_of(space_, *move.slot).loops_below && move.slot->link->monotone &&
      space_.problem.assume.timing != TimingModel::ports)
    past.liftable = space_.ignored[move.operand] & ~sequential_;
  return past;
}

void ChainSearch::place(const Move& move) {
  if (move.must_grow && move.first_loop == std::ssize(draft_.loops())) return;
  draft_.judge().tick();
  draft_.place(move.operand);
  if (!draft_.prunes(draft_.bound()) && draft_.fits()) descend(past_of(move));
  draft_.take_back();
}

// Tries each loop along which the mark could slide.
void ChainSearch::slide(const Move& move) {
  const int d = move.slide;
  const int strand = space_.seats[d].strand;
  const Slot& slot = *move.slot;
  const Counts others = counts_so_far(move, move.count, strand);
  TileTable& table = draft_.table(strand);
  const Counts& floor = table.unrolling().floors[slot.link->shape];
  const std::uint8_t gains = draft_.gains_to_come(d);
  const FitGauge others_fit(draft_, strand,
                            space_.window_operand[d] < 0 ? FitGauge::kAll : move.operand);
  const bool boxes =
      space_.problem.memories[slot.link->link.child].assume.strided_traffic == StridedTile::box ||
      space_.problem.assume.moves_padding;
  if ((*move.too_dear)(others * floor)) return;
  std::vector<Growth>& growths = draft_.growths(d);
  for (auto growth = growths.rbegin(); growth != growths.rend(); ++growth) {
    if (!wants(*growth, gains) || !others_fit(*draft_.grown(d, *growth))) continue;
    // A window that slides takes in no less than the tile that it sweeps.
    const Counts least =
        others *
        (boxes ? floor : table.crossing(*draft_.grown(d, *growth), slot.link->shape).counts);
    if ((*move.too_dear)(least)) continue;
    for (const Counts& counts : draft_.sliding(slot, d, *growth).front) {
      if (!(*move.too_dear)(others * counts))
        slide_marks(move, move.operand, {d, &*growth, &counts});
    }
  }
}

// Places an operand's next mark. Then comes the loop, or first another mark that slides along it.
void ChainSearch::slide_marks(const Move& move, int operand, const SlideAlong& along) {
  const int d = along.dimension;
  const bool slides = draft_.may_slide(draft_.slot(draft_.next_slot(operand)), d);
  draft_.place(operand, slides ? along : SlideAlong{});
  if (!draft_.prunes(draft_.bound())) {
    draft_.add_loop(d, *along.growth);
    if (draft_.fits() && !any_due()) descend(past_of(move));
    draft_.remove_loop();
    for (int o = operand; o < space_.operands(); ++o) {
      if (has(space_.windowed[o], d) && draft_.next_slot(o) < draft_.end_slot(o))
        slide_marks(move, o, {d, along.growth});
    }
  }
  draft_.take_back();
}

}  // namespace tilewright::mapper
