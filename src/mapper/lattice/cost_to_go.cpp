#include "mapper/lattice/cost_to_go.h"

#include <algorithm>
#include <bit>

namespace tilewright::mapper {

// A stage is a mixed-radix number. Its lowest digit tells whether the output's next memory holds
// partial sums, and the others how many marks of each operand stand.
CostToGo::Stage CostToGo::make_stage(int index, std::span<const int> radices) const {
  const PartialNest& nest = lattice_.nest();
  const Problem& problem = nest.space().problem;
  const bool partial = index % 2 == 1;
  Stage stage;
  int stride = 2;
  for (int o = 0; o < std::ssize(radices); stride *= radices[o++]) {
    const int next = nest.next_slot(o) + index / stride % radices[o];
    const int end = nest.next_slot(o) + radices[o] - 1;
    if (next == end) continue;
    const int after = index + stride;
    Step step{o, next, {after, after}};
    if (o == 0) step.next = {after & ~1, next + 1 < end ? after | 1 : after & ~1};
    stage.steps.push_back(step);
    for (int i = next; i < end; ++i) {
      const Slot& slot = nest.slot(i);
      const int memory = slot.link->link.child;
      const double weight = i == next && memory != kComputeUnit
                                ? footprint_per_element(problem, memory, o, partial)
                                : slot.link->weights[0];
      stage.needs.insert(std::ranges::upper_bound(stage.needs, slot.store, {}, &Need::store),
                         {i, GroupLattice::column_of(*slot.link), slot.store, weight});
    }
  }
  for (std::size_t i = 0; i < stage.needs.size(); ++i) {
    stage.needs[i].last =
        i + 1 == stage.needs.size() || stage.needs[i + 1].store != stage.needs[i].store;
  }
  return stage;
}

bool CostToGo::plan(std::span<const int> ends, int most) {
  const PartialNest& nest = lattice_.nest();
  // Every bypass choice is known by its first link.
  const auto first = [&](int o) { return nest.slot(o == 0 ? 0 : nest.end_slot(o - 1)).link; };
  bool same = !planned_.empty();
  int count = 2;
  for (int o = 0; o < std::ssize(ends); ++o) {
    same = same && planned_[o] == first(o);
    count *= ends[o] - nest.next_slot(o) + 1;
    if (count > most) return false;
  }
  if (same) return true;
  planned_.clear();
  std::vector<int> radices;
  for (int o = 0; o < std::ssize(ends); ++o) {
    planned_.push_back(first(o));
    radices.push_back(ends[o] - nest.next_slot(o) + 1);
  }
  stages_.clear();
  stages_.reserve(count);
  for (int i = 0; i < count; ++i) stages_.push_back(make_stage(i, radices));
  return true;
}

void CostToGo::reset(std::span<const double> free, bool loads) {
  free_.assign(free.begin(), free.end());
  loads_ = loads;
  if (!loads) {
    fitting_.clear();
    energies_.resize(stages_.size());
    for (Energies& energies : energies_) energies.stage = -1;
    return;
  }
  rows_.assign(lattice_.size(), -1);
  known_.clear();
  vectors_.assign(1, {});
}

int CostToGo::work_out(int point, int stage) {
  if (rows_[point] < 0) {
    rows_[point] = static_cast<int>(known_.size());
    known_.resize(known_.size() + stages_.size(), kUnknown);
  }
  if (!fits(point, stage, free_)) return known_[rows_[point] + stage] = kNoFit;
  lattice_.nest().pruner().tick();
  std::optional<CostVector> least;
  const auto admit = [&](const CostVector& cost) { least = least ? least->lower_to(cost) : cost; };
  for (std::uint32_t open = lattice_.point(point).open; open != 0; open &= open - 1) {
    const int rest = solve(point + lattice_.axes()[std::countr_zero(open)].stride, stage);
    if (rest != kNoFit) admit(vectors_[rest]);
  }
  for (const Step& step : stages_[stage].steps) {
    const bool partial = step.operand == 0 && lattice_.price(point, step.slot).partial;
    const int rest = solve(point, step.next[partial ? 1 : 0]);
    if (rest == kNoFit) continue;
    CostVector cost = vectors_[rest];
    lattice_.add_link(cost, point, step.slot);
    admit(cost);
  }
  if (!least) return known_[rows_[point] + stage] = kNoFit;
  vectors_.push_back(*least);
  return known_[rows_[point] + stage] = static_cast<int>(vectors_.size()) - 1;
}

// Those in the stores that the whole tensors overfill. The others fit every point.
CostToGo::Needs CostToGo::binding_needs(int stage) {
  const Needs& all = stages_[stage].needs;
  Needs binding;
  for (const Need *first = all.begin(), *last = first; last != all.end(); ++last) {
    if (!last->last) continue;
    if (fits(lattice_.size() - 1, {first, last + 1}, free_)) first = last + 1;
    for (; first <= last; ++first) binding.push_back(*first);
  }
  return binding;
}

// Counts through the points. After one that does not fit, it skips those that contain it.
void CostToGo::list_fitting(const Needs& needs) {
  const int size = lattice_.size();
  for (int point = 0; point < size;) {
    if (fits(point, needs, free_)) {
      fitting_.push_back(point++);
      continue;
    }
    if (point == 0) return;
    const Lattice::Powers& powers = lattice_.point(point).powers;
    std::size_t a = 0;
    while (powers[a] == 0) ++a;
    point += (lattice_.axes()[a].most + 1 - powers[a]) * lattice_.axes()[a].stride;
  }
}

// A memory that spans all arrays takes the whole tensor in one transfer. Any other tiles move at
// least those elements, and each of their transfers is rounded up.
bool CostToGo::is_cheapest_on_top(int slot) const {
  const Problem& problem = lattice_.nest().space().problem;
  const PricedLink& link = *lattice_.nest().slot(slot).link;
  const int memory = link.link.child;
  return memory != kComputeUnit && problem.serves[memory] == problem.all_axes() &&
         problem.serves[link.link.parent] == problem.all_axes() && link.monotone &&
         !moves_boxes(problem, memory) && (!link.output || reads_first_sums(problem));
}

// The cost to go from every point, if all marks to come are cheapest above every loop and fit
// there.
std::optional<double> CostToGo::energy_on_top(int stage) {
  const Stage& own = stages_[stage];
  if (own.steps.empty()) return 0;
  const int top = lattice_.size() - 1;
  const auto cheapest = [&](const Need& need) { return is_cheapest_on_top(need.slot); };
  if (!std::ranges::all_of(own.needs, cheapest) || !fits(top, stage, free_)) return std::nullopt;
  double least = kInfinity;
  for (const Step& step : own.steps) {
    const Lattice::Price price = lattice_.price(top, step.slot);
    const Energies& rest = energies_of(step.next[price.partial ? 1 : 0]);
    if (!rest.by_point.empty()) return std::nullopt;
    least = std::min(least, price.energy + rest.everywhere);
  }
  return least;
}

void CostToGo::tabulate(int stage) {
  Energies& table = energies_[stage];
  table.stage = stage;
  table.by_point.clear();
  if (const std::optional<double> energy = energy_on_top(stage)) {
    table.everywhere = *energy;
    return;
  }
  const Needs needs = binding_needs(stage);
  // The width of the output's next tile is no matter where it fits either way.
  if (const int slot = stages_[stage].steps.front().slot; stage % 2 == 1) {
    const auto binds = [&](const Needs& own) {
      return std::ranges::count(own, slot, &Need::slot) > 0;
    };
    if (!binds(needs) && !binds(binding_needs(stage - 1))) {
      table.stage = energies_of(stage - 1).stage;
      return;
    }
  }
  const std::size_t first = fitting_.size();
  list_fitting(needs);
  const std::size_t end = fitting_.size();
  table.by_point.resize(lattice_.size(), kInfinity);
  double* energies = table.by_point.data();
  for (const Step step : stages_[stage].steps) {
    std::array<const Energies*, 2> rests{};
    for (std::size_t i = first; i < end; ++i) {
      const int point = fitting_[i];
      const Lattice::Price& price = lattice_.energy_price(point, step.slot);
      const double energy = price.energy;
      const int width = price.partial ? 1 : 0;
      if (rests[width] == nullptr) rests[width] = &energies_of(step.next[width]);
      energies[point] = std::min(energies[point], energy + rests[width]->at(point));
    }
  }
  const std::span<const Lattice::Axis> axes = lattice_.axes();
  for (std::size_t i = end; i-- > first;) {
    const int point = fitting_[i];
    double least = energies[point];
    for (std::uint32_t open = lattice_.point(point).open; open != 0; open &= open - 1)
      least = std::min(least, energies[point + axes[std::countr_zero(open)].stride]);
    energies[point] = least;
  }
  fitting_.resize(first);
  lattice_.nest().pruner().tick(static_cast<int>(end - first));
}

}  // namespace tilewright::mapper
