#include "mapper/even/partial_even_nest.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/mapping/even_mapping.h"
#include "mapper/space/admission.h"
#include "model/timing/pace.h"
#include "model/traffic/traffic.h"

namespace tilewright::mapper {
namespace {

constexpr std::size_t kBytesKept = std::size_t{16} << 20;
constexpr int kMostMarks = 64;
constexpr int kWorkOfScoring = 100;

MarkSet only(int mark) { return MarkSet{1} << mark; }

std::uint64_t word_of(double figure) { return std::bit_cast<std::uint64_t>(figure); }
std::uint64_t word_of(const void* object) { return std::bit_cast<std::uintptr_t>(object); }

// A port that is the limit hides a warm-up, so one is certain only on a side without a limit.
double certain_lag(const Problem& problem, int memory) {
  const auto limited = [&](Direction a, Direction b) {
    return std::ranges::any_of(problem.memories[memory].ports, [&](const Port& port) {
      const auto carried = [&](Role role) {
        return port.carries[role][a] || port.carries[role][b];
      };
      return port.bandwidth > 0 && std::ranges::any_of(kRoles, carried);
    });
  };
  if (problem.assume.timing == TimingModel::bandwidth &&
      limited(Direction::read, Direction::drain) && limited(Direction::fill, Direction::update)) {
    return 0;
  }
  return lag_below(problem, memory);
}

}  // namespace

LevelDraft::LevelDraft(const Space& space)
    : space_(space), links_(space.paths), surcharges_(space) {
  for (int m = 0; m < std::ssize(space.problem.memories); ++m) {
    lags_.push_back(certain_lag(space.problem, m));
  }
}

bool LevelDraft::set_unrolling(std::span<const StrandUnrolling* const> unrolling,
                               std::span<const NestLoop> unrolled, const Outlook& outlook,
                               Judge& judge) {
  if (!space_.problem.arrangements.empty())
    surcharges_.set_unrolling(unrolling, bytes_ > kBytesKept);
  if (bytes_ > kBytesKept) {
    all_tables_.clear();
    bytes_ = 0;
  }
  unrolled_ = unrolled;
  outlook_ = &outlook;
  judge_ = &judge;
  tables_.clear();
  for (int s = 0; s < std::ssize(unrolling); ++s) {
    const Strand& strand = space_.strands[s];
    tables_.push_back(
        &all_tables_.try_emplace(unrolling[s], space_, links_, strand, *unrolling[s], bytes_)
             .first->second);
  }
  ragged_ = spare_ = 0;
  std::array<Count, kMaxDimensions> lanes;
  lanes.fill(1);
  for (const NestLoop& loop : unrolled) {
    lanes[loop.dimension] *= loop.factor;
    if (space_.rules.axes[loop.array].factors[loop.dimension].least == 1)
      spare_ |= 1U << loop.dimension;
  }
  for (int d = 0; d < space_.dimensions(); ++d) {
    const bool divides = space_.problem.layer.dimensions[d].size % lanes[d] == 0;
    if (!divides && has(space_.levels.whole, d)) return false;
    const bool regular =
        (divides || space_.problem.assume.short_tiles_in_full) && has(space_.levels.dividing, d);
    if (lanes[d] > 1 && !regular) ragged_ |= 1U << d;
  }
  return true;
}

void LevelDraft::add_marks(int operand, const Path& path, LevelState& state) {
  const Problem& problem = space_.problem;
  const Operand& own = problem.layer.operands[operand];
  for (const PricedLink& link : path.links) {
    const int index = static_cast<int>(marks_.size());
    if (index == kMostMarks) {
      throw BadInput(problem.layer.where,
                     fmt::format("layer '{}' has more than {} tiles to place in an even mapping",
                                 problem.layer.name, kMostMarks),
                     "let fewer memories hold its operands");
    }
    const int parent = link.link.parent;
    const int child = link.link.child;
    const bool top = &link == &path.links.back();
    marks_.push_back({&link, links_.of(link.link), outlook_->context_of(space_, link),
                      outlook_->floor_of(space_, link), top});
    Mark& mark = marks_.back();
    mark.charged = link.surcharge != nullptr && !space_.by_transfer && surcharges_.knows(link);
    if (mark.charged) mark.least_surcharge = surcharges_.least(link, *outlook_);
    state.total.add(mark.floor).add(mark.least_surcharge);
    parents_[parent] |= only(index);
    if (child != kComputeUnit) children_[child] |= only(index);
    if (problem.memories[parent].assume.overlap_after_reuse) agile_ |= only(index);
    if (!link.monotone) fragile_ |= only(index);
    const bool slides = child != kComputeUnit && problem.memories[child].assume.keeps_overlap &&
                        space_.rules.holds[operand][child].may_slide;
    for (const Index& axis : own.indices) {
      for (const Term& term : axis.terms) {
        moved_by_[term.dimension] |= only(index);
        if (slides && axis.terms.size() > 1) windows_[term.dimension] |= only(index);
      }
    }
    if (problem.memories[parent].size == kUnlimited) continue;
    const std::array weights{room_per_element(problem, parent, operand, false),
                             room_per_element(problem, parent, operand, true)};
    holdings_.push_back({parent, top ? -1 : (&link + 1)->room,
                         outlook_->measures.top_rooms[operand], weights, std::ranges::min(weights),
                         index});
  }
  if (space_.by_transfer) state.total.add(path.freed, -1);
  if (operand == 0) state.total.add(outlook_->rebate_of(path), -1);
}

// Finds where fewer transfers need not be better, and where counts do not decide what fits.
void LevelDraft::note_doubts() {
  const Problem& problem = space_.problem;
  const auto windowed = [](const Index& index) { return index.terms.size() > 1; };
  const bool odd_output = std::ranges::any_of(problem.layer.output().indices, windowed);
  comparable_ =
      !space_.by_transfer && !odd_output && std::ranges::all_of(tables_, &LevelTable::knows_rooms);
  for (const Holding& holding : holdings_) {
    const bool widens = holding.weights[0] != holding.weights[1];
    const bool odd =
        widens && (!space_.rules.fullness.empty() || holding.weights[1] < holding.weights[0]);
    if (odd) fragile_ |= only(holding.below);
    if (odd || (holding.shape < 0 && problem.serves[holding.memory] != problem.all_axes())) {
      comparable_ = false;
    }
  }
  for (int i = 0; i < std::ssize(marks_); ++i) {
    const PricedLink& link = *marks_[i].link;
    const auto slides = [&](MarkSet marks) { return (marks & only(i)) != 0; };
    const bool shaped =
        link.surcharge && (!marks_[i].charged || std::ranges::any_of(windows_, slides));
    if (space_.pipelined || shaped || (odd_output && link.output)) fragile_ |= only(i);
    if (link.surcharge && !marks_[i].charged) comparable_ = false;
  }
}

LevelState LevelDraft::start(std::span<const int> paths, const CostVector& overflow) {
  LevelState state{.overflow = overflow, .compute_cycles = outlook_->pace.compute_cycles};
  state.total.energy() = outlook_->fixed_energy;
  state.spare = spare_;
  marks_.clear();
  holdings_.clear();
  loops_.clear();
  tiles_before_.clear();
  tiles_.clear();
  for (LevelTable* table : tables_) tiles_.push_back(table->root());
  for (auto* sets : {&moved_by_, &windows_}) sets->assign(space_.dimensions(), 0);
  for (auto* sets : {&children_, &parents_}) sets->assign(space_.problem.memories.size(), 0);
  fragile_ = agile_ = 0;
  for (int o = 0; o < space_.operands(); ++o)
    add_marks(o, outlook_->path(space_, o, paths[o]), state);
  std::ranges::stable_sort(holdings_, {}, &Holding::memory);
  note_doubts();
  factors_.resize(marks_.size() * tiles_.size());
  closed_at_.resize(factors_.size());
  blocks_.assign(space_.dimensions() * space_.groups.size(), 1);
  for (int i = 0; i < std::ssize(marks_); ++i) {
    if (marks_[i].link->link.child != kComputeUnit) continue;
    open(only(i), state);
    if (!marks_[i].link->held) close(only(i), state);
  }
  return state;
}

bool LevelDraft::prunes(const LevelBound& bound) const {
  const auto& pace = outlook_->pace;
  const double cycles = std::max(bound.compute_cycles, pace.cycles(bound.cost));
  return judge_->prunes(pace.score(bound.cost.energy() + pace.leakage * cycles, cycles));
}

MarkSet LevelDraft::sliding(const LevelState& state, int level, int dimension) const {
  MarkSet slides = state.rising & windows_[dimension] & (~state.risen | agile_);
  const Problem& problem = space_.problem;
  for (MarkSet left = problem.assume.overlap_across_arrays ? 0 : slides; left != 0;
       left &= left - 1) {
    const Link& link = marks_[std::countr_zero(left)].link->link;
    const Operand& operand = problem.layer.operands[link.operand];
    for (const NestLoop& loop : unrolled_) {
      if (loop.array >= problem.arrays_above[level] &&
          loop.array < problem.arrays_above[link.child] &&
          operand.index_with(loop.dimension) == operand.index_with(dimension)) {
        slides &= ~only(std::countr_zero(left));
      }
    }
  }
  return slides;
}

void LevelDraft::add_loop(int level, int dimension, LevelGrowth& growth) {
  const Seat& seat = space_.seats[dimension];
  LevelTile*& tile = tiles_[seat.strand];
  tiles_before_.push_back(tile);
  tile = tables_[seat.strand]->grown(*tile, seat.member, growth);
  loops_.push_back({dimension, growth.factor, kInTime, level});
}

void LevelDraft::remove_loop() {
  tiles_[space_.seats[loops_.back().dimension].strand] = tiles_before_.back();
  tiles_before_.pop_back();
  loops_.pop_back();
}

double LevelDraft::elements(const Holding& holding) const {
  if (holding.shape < 0) return holding.whole;
  double room = 1;
  for (const LevelTile* tile : tiles_) room *= tile->rooms[holding.shape];
  return room;
}

bool LevelDraft::fits(int level, int dimension, LevelGrowth& growth) const {
  const auto& [strand, member] = space_.seats[dimension];
  const LevelTile* grown = tables_[strand]->grown(*tiles_[strand], member, growth);
  int memory = -1;
  double free = 0;
  for (const Holding& holding : holdings_) {
    if (holding.memory > level) break;
    if (holding.memory != memory) free = space_.capacities[memory = holding.memory];
    double room = holding.least_weight;
    if (holding.shape < 0) room *= holding.whole;
    for (int s = 0; holding.shape >= 0 && s < std::ssize(tiles_); ++s) {
      room *= (s == strand ? grown : tiles_[s])->rooms[holding.shape];
    }
    free -= room;
    if (free < 0) return false;
  }
  return true;
}

void LevelDraft::pin_marks(std::span<const int> below) {
  for (Mark& mark : marks_) {
    const Link& link = mark.link->link;
    if (link.child == kComputeUnit) continue;
    const std::optional<int> pin = space_.rules.holds[link.operand][link.child].loops_below;
    mark.pin = pin ? below[*pin] : -1;
  }
}

void LevelDraft::reprice(const Mark& mark, const CostVector& excess, LevelState& state) const {
  state.total.add(excess);
  if (mark.top) state.overflow.add(excess, -1).raise_to({});
}

// The strands that a mark can neither rise over nor slide along have their counts already.
bool LevelDraft::open(MarkSet marks, LevelState& state) {
  state.rising |= marks;
  for (; marks != 0; marks &= marks - 1) {
    const int index = std::countr_zero(marks);
    Mark& mark = marks_[index];
    if (mark.pin >= 0 && mark.pin < loops()) return false;
    Counts counts;
    for (int s = 0; s < std::ssize(tiles_); ++s) {
      const bool settled = std::ranges::all_of(space_.strands[s].dimensions, [&](int d) {
        return (moved_by_[d] & only(index)) != 0 &&
               (trips(d) == 1 || (windows_[d] & only(index)) == 0);
      });
      counts *= settled ? tables_[s]->crossing(*tiles_[s], mark.number).counts
                        : tables_[s]->unrolling().floors[mark.link->shape];
    }
    mark.opened = mark.link->floor(counts, mark.context);
    reprice(mark, mark.opened - mark.floor, state);
  }
  return true;
}

bool LevelDraft::close(MarkSet marks, LevelState& state, const LevelSlide& slide) {
  const double outputs = outlook_->measures.outputs;
  state.rising &= ~marks;
  state.risen &= ~marks;
  for (; marks != 0; marks &= marks - 1) {
    const int index = std::countr_zero(marks);
    Mark& mark = marks_[index];
    if (mark.pin > loops()) return false;
    Counts counts;
    bool exact = !space_.by_transfer;
    for (int s = 0; s < std::ssize(tiles_); ++s) {
      const bool slid = slide.dimension >= 0 && space_.seats[slide.dimension].strand == s;
      if (slid && slide.growth == nullptr) {
        counts *= tables_[s]->unrolling().floors[mark.link->shape];
        exact = false;
        continue;
      }
      const LeastCounts& own =
          slid ? tables_[s]->sliding(*tiles_[s], mark.number, slide.level,
                                     space_.seats[slide.dimension].member, *slide.growth)
               : tables_[s]->crossing(*tiles_[s], mark.number);
      counts *= own.counts;
      exact = exact && own.exact;
      factors_[index * tiles_.size() + s] = own.exact ? nullptr : &own;
    }
    mark.counts = counts;
    if (mark.link->widths(counts, outputs) == 2) {
      if ((state.narrow & only(index)) != 0) return false;
      state.partial |= only(index);
    }
    state.narrow &= ~only(index);
    const CostVector cost =
        exact ? mark.link->cost(counts, outputs) : mark.link->floor(counts, mark.context);
    reprice(mark, cost - mark.opened, state);
    if (!mark.charged) continue;
    mark.slide = slide.growth == nullptr ? Slide{} : Slide{slide.dimension, slide.growth->factor};
    std::ranges::copy(tiles_, closed_at_.begin() + index * std::ssize(tiles_));
    if (!exact) continue;
    state.total.add(surcharges_.of(*mark.link, counts, outputs, tiles_, mark.slide))
        .add(mark.least_surcharge, -1);
  }
  return true;
}

// Takes the room of a level's tiles.
bool LevelDraft::fill(int level, LevelState& state) const {
  double least = 0;
  double most = 0;
  MarkSet undecided = 0;
  for (const Holding& holding : holdings_) {
    if (holding.memory != level) continue;
    const double count = elements(holding);
    const MarkSet below = only(holding.below);
    const bool partial = (state.partial & below) != 0;
    const bool known = comparable_ && (state.rising & below) == 0;
    least += count * (partial ? holding.weights[1] : holding.least_weight);
    most += count * (partial || known ? holding.weights[partial ? 1 : 0]
                                      : std::ranges::max(holding.weights));
    if (holding.weights[1] > holding.weights[0]) undecided |= state.rising & below;
  }
  const double capacity = space_.capacities[level];
  if (least > capacity) return false;
  if (most > capacity) state.narrow |= undecided;
  state.partial &= ~parents_[level];
  const bool measured =
      comparable_ && (!space_.problem.assume.short_tiles_in_full ||
                      std::popcount(space_.levels.dividing) == space_.dimensions());
  for (int r = 0; r < std::ssize(space_.rules.fullness); ++r) {
    const FullnessRule& rule = space_.rules.fullness[r];
    if (!has(rule.memories, level)) continue;
    if (!measured || most / capacity >= rule.least) state.filled |= only(r);
    if (level != std::countr_zero(rule.memories)) continue;
    if ((state.filled & only(r)) == 0) return false;
    state.filled &= ~only(r);
  }
  return true;
}

double LevelDraft::tiles_at(int level) const {
  double tiles = 1;
  for (const NestLoop& loop : loops_) {
    if (loop.level == level) tiles *= static_cast<double>(loop.factor);
  }
  return tiles;
}

// Under a block that does not divide, lanes idle for more steps than they would side by side.
void LevelDraft::pass_arrays(int level, LevelState& state) {
  const std::vector<int>& above = space_.problem.arrays_above;
  const int groups = static_cast<int>(space_.groups.size());
  for (int g = groups - 1; g >= 0; --g) {
    const int axis = space_.groups[g].first;
    if (axis >= above[level] || (level > 0 && axis < above[level - 1])) continue;
    for (int d = 0; d < space_.dimensions(); ++d) {
      const Seat& seat = space_.seats[d];
      const DimensionUnrolling& own = *tables_[seat.strand]->unrolling().dimensions[seat.member];
      if (own.factors[g] == 1) continue;
      const Count block = blocks_[d * groups + g] = tiles_[seat.strand]->extents[seat.member];
      const auto unrolled = [](Count factor) { return factor > 1; };
      if (!has(ragged_, d) ||
          std::any_of(own.factors.begin() + g + 1, own.factors.end(), unrolled)) {
        continue;
      }
      const Count stride = block * own.factors[g];
      Count steps = own.size / stride * block + std::min(own.size % stride, block);
      for (int upper = 0; upper < g; ++upper) steps = ceil_div(steps, own.factors[upper]);
      state.compute_cycles = state.compute_cycles / static_cast<double>(own.trips) *
                             static_cast<double>(std::max(steps, own.trips));
    }
  }
}

bool LevelDraft::end_level(int level, LevelState& state) {
  const MarkSet stopped = space_.problem.assume.reuse_across_levels ? 0 : parents_[level];
  if (!close(state.rising & (level == 0 ? ~MarkSet{0} : stopped), state) || !fill(level, state) ||
      !open(children_[level], state)) {
    return false;
  }
  if (lags_[level] > 0) state.compute_cycles *= 1 + lags_[level] / tiles_at(level);
  pass_arrays(level, state);
  return true;
}

void LevelDraft::describe(const LevelState& state, int level, LevelMemo::Key& key) const {
  DimensionSet demanded = 0;
  for (int d = 0; d < space_.dimensions(); ++d) {
    const LevelFactor& rule = space_.levels.of[level].factors[d];
    if (rule.range.least > 1 || rule.least_left > 1) demanded |= 1U << d;
  }
  key = {(std::uint64_t{state.spare & demanded} << 32) + level,
         state.rising,
         state.risen & ~agile_,
         state.partial,
         state.narrow,
         state.filled,
         word_of(state.compute_cycles)};
  for (const LevelTile* tile : tiles_) key.push_back(word_of(tile));
  for (const double excess : state.overflow.values) {
    if (excess > 0) key.push_back(word_of(excess));
  }
}

bool LevelDraft::describe(const LevelState& state, int level, Approach& approach) const {
  if (!comparable_) return false;
  approach.facts.clear();
  approach.counts.clear();
  const std::size_t groups = space_.groups.size();
  DimensionSet open = ragged_;
  for (int i = 0; i < std::ssize(marks_); ++i) {
    const Link& link = marks_[i].link->link;
    if ((link.child != kComputeUnit && link.child <= level) || (state.rising & only(i)) != 0)
      continue;
    const Counts& counts = marks_[i].counts;
    for (const double count : {counts.arrivals, counts.down, counts.up}) {
      approach.counts.push_back(count);
      if ((fragile_ & only(i)) != 0) approach.facts.push_back(word_of(count));
    }
    if (marks_[i].charged) {
      approach.facts.push_back(marks_[i].slide.factor * kMaxDimensions + marks_[i].slide.member);
    }
    for (std::size_t s = 0; s < tiles_.size(); ++s) {
      if (marks_[i].charged) approach.facts.push_back(word_of(closed_at_[i * tiles_.size() + s]));
      const LeastCounts* bound = factors_[i * tiles_.size() + s];
      if (bound == nullptr) continue;
      approach.facts.push_back(word_of(bound));
      open |= space_.strands[s].set;
    }
  }
  for (std::size_t n = 0; n < blocks_.size(); ++n) {
    const bool passed = space_.groups[n % groups].first >= space_.problem.arrays_above[level];
    if (passed && ((open >> (n / groups)) & 1U) != 0) approach.facts.push_back(blocks_[n]);
  }
  for (int m = level + 1; space_.pipelined && m < std::ssize(lags_); ++m) {
    if (lag_below(space_.problem, m) > 0) approach.facts.push_back(word_of(tiles_at(m)));
  }
  return true;
}

void LevelDraft::finish() {
  judge_->tick(kWorkOfScoring);
  const Problem& problem = space_.problem;
  EvenMapping mapping{std::vector<EvenLevel>(problem.memories.size()),
                      std::vector<std::vector<NestLoop>>(problem.arrays.size())};
  for (auto loop = loops_.rbegin(); loop != loops_.rend(); ++loop) {
    mapping.memories[loop->level].loops.push_back(*loop);
  }
  for (const NestLoop& loop : unrolled_) mapping.arrays[loop.array].push_back(loop);
  for (const Mark& mark : marks_) {
    mapping.memories[mark.link->link.parent].keeps.set(mark.link->link.operand);
  }
  Nest nest = raise_marks(problem, mapping);
  for (int o = 0; o < space_.operands(); ++o) {
    for (NestMark& mark : nest.marks[o]) {
      mark.slides = mark.slides && space_.rules.holds[o][mark.memory].may_slide;
    }
  }
  Traffic traffic = count_traffic(problem, nest);
  if (!admits(space_, traffic)) return;
  const LayerCost cost = price(problem, nest, std::move(traffic));
  judge_->offer(score_of(space_, outlook_->pace, cost), nest);
}

}  // namespace tilewright::mapper
