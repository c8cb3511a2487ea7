#include "mapper/lattice/lattice_search.h"

#include <algorithm>

#include "core/mapping/arrangement.h"

namespace tilewright::mapper {
namespace {

constexpr int kMostPoints = 1 << 16;
constexpr int kMostStates = 1 << 22;
constexpr std::size_t kMostRemembered = 1 << 18;
constexpr double kWideGap = 0.025;  // A climb that ends beyond this gets one longer round.
constexpr std::int64_t kWorkOnTies = 12'000;

// Whether the place of a dimension's lanes can suit every link at once.
bool has_one_best_place(const Space& space, int dimension) {
  const auto boxes = [](const Memory& memory) {
    return memory.assume.strided_traffic == StridedTile::box ||
           memory.assume.strided_space == StridedTile::box;
  };
  for (int o = 0; o < space.operands(); ++o) {
    const Index* index = space.problem.layer.operands[o].index_with(dimension);
    if (index == nullptr) continue;
    const bool clipped =
        !space.problem.assume.moves_padding && is_clipped(space.problem.layer, *index);
    if (o != space.window_operand[dimension] && (has(space.windowed[o], dimension) || clipped))
      return false;
  }
  const auto one_way = [](const Array& array) { return array.multicast != array.reduction; };
  if (has(space.windowed[0], dimension) && std::ranges::any_of(space.problem.arrays, one_way))
    return false;
  return std::ranges::none_of(space.problem.memories, boxes);
}

}  // namespace

LatticeSearch::LatticeSearch(Draft& draft)
    : draft_(draft),
      space_(draft.space()),
      lattice_(draft),
      near_(lattice_),
      all_(lattice_),
      scorer_(lattice_),
      polisher_(lattice_),
      ports_(space_.problem.assume.timing == TimingModel::ports) {}

// A link's cost must follow from the tile below its mark alone, and any loop must be free to
// stand anywhere.
bool LatticeSearch::applies() const {
  if (!space_.by_transfer || !space_.rules.loops.empty()) return false;
  const int slots = draft_.end_slot(space_.operands() - 1);
  for (int i = 0; i < slots; ++i) {
    const Link& link = draft_.slot(i).link->link;
    if (link.child != kComputeUnit && space_.rules.holds[link.operand][link.child].loops_below) {
      return false;
    }
  }
  for (int d = 0; d < space_.dimensions(); ++d) {
    const DimensionUnrolling& own = draft_.unrolling_of(d);
    const auto is_settled = [&] {
      return !space_.traits[d].shaped ||
             (has_one_best_place(space_, d) &&
              draft_.table(space_.seats[d].strand).runs_are_always_best());
    };
    if (own.movable && !(own.divides() && is_settled())) return false;
    if (draft_.trips(d) == 1) continue;
    if (space_.problem.layer.dimensions[d].sequential) return false;
    for (int i = 0; i < slots; ++i) {
      if (draft_.may_slide(draft_.slot(i), d)) return false;
    }
  }
  return true;
}

bool LatticeSearch::is_exact() const {
  for (int i = 0; i < lattice_.slots(); ++i) {
    const Slot& slot = draft_.slot(i);
    const Link& link = slot.link->link;
    // The tile of an unlimited top memory is not measured, and timing asks for a lowest one.
    const bool unmeasured = ports_ && slot.top && link.child == kComputeUnit &&
                            space_.problem.memories[link.parent].size == kUnlimited;
    if (unmeasured || (slot.link->held && !slot.link->monotone)) return false;
  }
  const auto adds_cost = [](const Array& array) {
    return array.pipelined || array.interconnect != Interconnect::none;
  };
  const auto clustered = [](const Memory& memory) { return memory.clusters != kUnlimited; };
  return space_.problem.assume.first_accumulation_reads &&
         std::ranges::none_of(space_.problem.memories, has_effects) &&
         std::ranges::none_of(space_.problem.arrays, adds_cost) &&
         std::ranges::none_of(space_.problem.memories, clustered) &&
         (ports_ || std::ssize(space_.paths.ports) < kMaxLoads);
}

bool LatticeSearch::run(std::span<const int> paths) {
  const Pass& pass = draft_.judge().pass();
  pace_ = draft_.pace();
  timed_ = pace_.objective != Objective::energy || pace_.leakage > 0 ||
           (pass.ties && pass.tolerance == 0);
  if (!applies() || !lattice_.reset(kMostPoints, timed_)) return false;
  ends_.clear();
  for (int o = 0; o < space_.operands(); ++o) ends_.push_back(draft_.end_slot(o));
  if (!all_.plan(ends_, std::min(kMostPoints, kMostStates / lattice_.size()))) return false;
  exact_ = is_exact();
  scorer_.reset(paths);
  if (timed_ && ports_) {
    lattice_.follow_ports(draft_.order().timer());
    pace_.per_instance.values.fill(1);
  }
  best_.clear();
  best_score_ = {};
  cutoff_ = {};
  const bool may_prune = draft_.judge().best() < kInfinity || pass.ceiling < kInfinity;
  if (may_prune && !survives_near_marks(paths)) return true;
  try {
    search();
  } catch (const Interrupted&) {
    if (!best_.empty()) scorer_.offer(best_);
    throw;
  }
  if (!best_.empty() && best_score_.first <= draft_.judge().best() * (1 + 2 * kRounding)) {
    scorer_.offer(best_);
  }
  return true;
}

Score LatticeSearch::score(const CostVector& cost) const {
  return timed_ ? pace_.score(cost) : Score{cost.energy(), 0};
}

bool LatticeSearch::prunes(const Score& bound) const {
  return draft_.judge().prunes(bound) || cutoff_.prunes(bound);
}

// Adds the links whose marks cannot move.
CostVector LatticeSearch::fixed_links(CostVector sum) {
  for (int i = 0; i < lattice_.slots(); ++i) {
    if (!draft_.slot(i).link->movable()) lattice_.add_link(sum, 0, i);
  }
  return sum;
}

int LatticeSearch::first_stage() {
  return CostToGo::first_stage(!draft_.slot(0).link->movable() && lattice_.price(0, 0).partial);
}

// Small memories admit few tiles, so a table for their marks alone is quick. The other links
// count at their floors.
bool LatticeSearch::survives_near_marks(std::span<const int> paths) {
  const Problem& problem = space_.problem;
  CostVector sum;
  bool overflows = true;
  for (int o = 0; o < space_.operands(); ++o) {
    int& end = ends_[o] = draft_.next_slot(o);
    for (; end < draft_.end_slot(o); ++end) {
      const int memory = draft_.slot(end).link->link.child;
      if (memory != kComputeUnit && problem.serves[memory] == problem.all_axes()) break;
    }
    overflows = overflows && end < draft_.end_slot(o);
    for (int i = end; i < draft_.end_slot(o); ++i) sum.add(draft_.slot(i).floor);
    sum.add(space_.paths.of[o][paths[o]].freed, -1);
  }
  if (overflows) sum.add(draft_.overflow(0));
  if (ports_) sum = {{sum.energy()}};  // Its loads are not those of PortBounds.
  sum = fixed_links(sum + scorer_.start());
  near_.plan(ends_, all_.stages());
  near_.reset(scorer_.free(), timed_);
  return near_.add_to(sum, 0, first_stage()) && !prunes(score(sum));
}

void LatticeSearch::search() {
  const Pass& pass = draft_.judge().pass();
  all_.reset(scorer_.free(), timed_);
  if (pass.leaf_work > 0) return climb();
  explore(pass.tolerance, pass.ties ? pass.tie_tolerance : kInfinity, kUnlimited);
  if (ports_ && exact_ && !timed_ && pass.exact() && !best_.empty()) break_ties();
}

// Within a fixed amount of work: ever finer tolerances, each followed by a local search.
void LatticeSearch::climb() {
  Judge& judge = draft_.judge();
  const Pass& pass = judge.pass();
  CostVector root = fixed_links(scorer_.start());
  if (!all_.add_to(root, 0, first_stage())) return;
  double floor = score(root).first;
  const std::int64_t share = pass.leaf_work / 4;
  const auto best = [&] { return std::min(best_score_.first, judge.best()); };
  const auto round = [&](double tolerance, std::int64_t work) {
    const Score before = best_score_;
    const bool complete = explore(tolerance, 0, work);
    if (complete && tolerance == pass.tolerance) return true;
    floor = std::max(floor, std::min(unexplored_, best() / (1 + tolerance)));
    if (best_score_ != before) improve(share);
    return false;
  };
  for (const double tolerance : {0.2, 0.015, 0.002, 0.0}) {
    if (round(std::max(tolerance, pass.tolerance), share)) return;
    if (tolerance <= pass.tolerance) break;
  }
  if (pass.tolerance == 0 && best() > floor * (1 + kWideGap)) round(kWideGap, 4 * pass.leaf_work);
  judge.abandon(floor);
}

bool LatticeSearch::explore(double tolerance, double tie_tolerance, std::int64_t work) {
  Judge& judge = draft_.judge();
  tolerance_ = tolerance;
  tie_tolerance_ = tie_tolerance;
  // The judge has its own tolerance, but a climb starts with wider ones.
  const bool wider = tolerance > judge.pass().tolerance;
  cutoff_ = Cutoff(wider ? std::min(best_score_, Score{judge.best()}) : best_score_, tolerance,
                   tie_tolerance);
  until_ = work == kUnlimited ? work : judge.work() + work;
  unexplored_ = kInfinity;
  reached_.clear();
  children_.clear();
  chain_.assign(lattice_.slots(), 0);
  free_.assign(scorer_.free().begin(), scorer_.free().end());
  if (draft_.next_slot(0) == draft_.end_slot(0)) {
    free_[scorer_.top_store()] -= scorer_.top_growth(lattice_.price(0, 0).partial);
  }
  if (free_[scorer_.top_store()] >= 0) descend({0, first_stage()}, fixed_links(scorer_.start()));
  return unexplored_ == kInfinity;
}

void LatticeSearch::improve(std::int64_t work) {
  tolerance_ = tie_tolerance_ = 0;
  cutoff_ = Cutoff(best_score_, 0, 0);
  polisher_.polish(best_, work, [&](const Chain& chain) {
    const std::optional<CostVector> cost = scorer_.cost(chain);
    return cost && !cutoff_.prunes(score(*cost)) && admit(chain, *cost, false);
  });
}

// Looks for fewer cycles at the same energy. What it finds depends on the chain alone.
void LatticeSearch::break_ties() {
  double least = scorer_.hope(best_) ? scorer_.settle() : kInfinity;
  polisher_.polish(best_, kWorkOnTies, [&](const Chain& chain) {
    const std::optional<CostVector> cost = scorer_.cost(chain);
    if (!cost || cost->energy() > best_score_.first * (1 + kRounding / 8)) return false;
    const std::optional<Phases> hoped = scorer_.hope(chain);
    const double cycles = hoped && hoped->total() < least ? scorer_.settle() : kInfinity;
    if (cycles >= least) return false;
    least = cycles;
    best_ = chain;
    return true;
  });
}

// Takes a whole chain as the best if it is. More stall can leave less loading, so the hoped-for
// total is no strict bound; a search that proves nothing may use it all the same.
bool LatticeSearch::admit(const Chain& chain, const CostVector& cost, bool rigorous) {
  if (!exact_) {
    scorer_.offer(chain);
    return false;
  }
  Score own = score(cost);
  if (timed_ && ports_) {
    const auto at = [&](double cycles) {
      return pace_.score(cost.energy() + pace_.leakage * cycles, cycles);
    };
    const std::optional<Phases> hoped = scorer_.hope(chain);
    if (!hoped) return false;
    if (rigorous ? prunes(at(hoped->stalled())) : cutoff_.prunes(at(hoped->total()))) return false;
    own = at(scorer_.settle());
  }
  if (Cutoff(best_score_, 0, 0).prunes(own)) return false;
  best_ = chain;
  best_score_ = own;
  cutoff_ = Cutoff(own, tolerance_, tie_tolerance_);
  return true;
}

void LatticeSearch::descend(const Place& place, const CostVector& sum) {
  if (all_.stage(place.stage).steps.empty()) {
    admit(chain_, sum, true);
    return;
  }
  if (dominated(place, sum)) return;
  const std::size_t first = children_.size();
  collect(place, sum, place.point, 0, 0);
  std::sort(children_.begin() + static_cast<std::ptrdiff_t>(first), children_.end());
  for (std::size_t i = first; i < children_.size(); ++i) {
    const Child child = children_[i];
    if (prunes(child.bound)) continue;
    // Without any answer yet, the work goes on.
    if (draft_.judge().work() > until_ && (!best_.empty() || draft_.judge().best() < kInfinity)) {
      unexplored_ = std::min(unexplored_, child.bound.first);
      break;
    }
    enter(place, sum, child);
  }
  children_.resize(first);
}

// The dimensions that may stand directly above the marks at a place. A mark in the compute unit
// would rise over a loop that its operand ignores, and that is another chain.
DimensionSet LatticeSearch::lowest_loops(const Place& place) const {
  DimensionSet allowed = kAllDimensions;
  for (const CostToGo::Step& step : all_.stage(place.stage).steps) {
    if (step.slot == draft_.next_slot(step.operand) + 1 && draft_.slot(step.slot - 1).link->held &&
        chain_[step.slot - 1] == place.point) {
      allowed &= ~space_.ignored[step.operand];
    }
  }
  return allowed;
}

// Lists the next mark's places: at a point, and at those beyond it along the axes from `axis` on.
void LatticeSearch::collect(const Place& place, const CostVector& sum, int point, int axis,
                            DimensionSet grown) {
  draft_.judge().tick();
  CostVector bound = sum;
  if (!all_.fits(point, place.stage, free_) || !all_.add_to(bound, point, place.stage) ||
      prunes(score(bound))) {
    return;
  }
  const bool ordered = timed_ && ports_ && exact_;
  const std::vector<CostToGo::Step>& steps = all_.stage(place.stage).steps;
  const bool suits = !ordered || grown == 0 || (grown & lowest_loops(place)) != 0;
  for (int i = 0; suits && i < std::ssize(steps); ++i) {
    // Marks side by side come in one order. Elsewhere dominance sees to that.
    if ((ordered || !exact_) && grown == 0 && steps[i].operand < place.operand) continue;
    bound = sum;
    const bool partial = lattice_.add_link(bound, point, steps[i].slot);
    if (!all_.add_to(bound, point, steps[i].next[partial ? 1 : 0])) continue;
    if (const Score own = score(bound); !prunes(own)) children_.push_back({own, point, i});
  }
  const std::uint32_t open = lattice_.point(point).open;
  for (int a = axis; a < std::ssize(lattice_.axes()); ++a) {
    const Lattice::Axis& along = lattice_.axes()[a];
    if (has(open, a)) collect(place, sum, point + along.stride, a, grown | 1U << along.dimension);
  }
}

void LatticeSearch::enter(const Place& place, const CostVector& sum, const Child& child) {
  const CostToGo::Stage& stage = all_.stage(place.stage);
  const CostToGo::Step& step = stage.steps[child.step];
  const CostToGo::Need& need = *std::ranges::find(stage.needs, step.slot, &CostToGo::Need::slot);
  CostVector with = sum;
  const bool partial = lattice_.add_link(with, child.point, step.slot);
  double& own = free_[need.store];
  double& top = free_[scorer_.top_store()];
  const std::pair before(own, top);
  own -= lattice_.rooms(child.point)[step.slot] * need.weight;
  if (step.operand == 0 && draft_.slot(step.slot).top) top -= scorer_.top_growth(partial);
  chain_[step.slot] = child.point;
  if (top >= 0) descend({child.point, step.next[partial ? 1 : 0], step.operand}, with);
  std::tie(own, top) = before;
}

// Whether the place was reached before at no more cost and with no less room. That settles it
// only where the cost is the sum of the links'.
bool LatticeSearch::dominated(const Place& place, const CostVector& sum) {
  if (!exact_ || (timed_ && ports_)) return false;
  arrival_.assign(sum.values.begin(), timed_ ? sum.values.end() : sum.values.begin() + 1);
  for (double& cost : arrival_) cost = -cost;
  for (const CostToGo::Need& need : all_.stage(place.stage).needs) {
    if (need.last) arrival_.push_back(free_[need.store]);
  }
  if (scorer_.top_growth(false) + scorer_.top_growth(true) > free_[scorer_.top_store()]) {
    arrival_.push_back(free_[scorer_.top_store()]);
  } else {
    arrival_.push_back(kInfinity);
  }
  if (reached_.size() > kMostRemembered) reached_.clear();
  std::vector<double>& earlier = reached_[std::int64_t{place.point} * all_.stages() + place.stage];
  for (auto other = earlier.begin(); other != earlier.end(); other += std::ssize(arrival_)) {
    if (std::equal(arrival_.begin(), arrival_.end(), other, std::less_equal{})) return true;
  }
  earlier.insert(earlier.end(), arrival_.begin(), arrival_.end());
  return false;
}

}  // namespace tilewright::mapper
