#include "mapper/lattice/cost_to_go.h"

#include <algorithm>
#include <bit>

namespace tilewright::mapper {
namespace {

void lower(double& cost, double other) { cost = std::min(cost, other); }
void lower(CostVector& cost, const CostVector& other) { cost.lower_to(other); }

double joined(Lattice& lattice, double rest, int point, int slot) {
  return rest + lattice.price(point, slot).energy;
}
CostVector joined(Lattice& lattice, CostVector rest, int point, int slot) {
  lattice.add_link(rest, point, slot);
  return rest;
}

}  // namespace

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
    Step& step = stage.steps.emplace_back(Step{o, next, {after, after}});
    if (o == 0) step.next = {after & ~1, next + 1 < end ? after | 1 : after & ~1};
    for (int i = next; i < end; ++i) {
      const int memory = nest.slot(i).link->link.child;
      const auto weight = [&](bool wide) {
        return memory == kComputeUnit ? 1 : footprint_per_element(problem, memory, o, wide);
      };
      stage.needs.push_back({i, nest.slot(i).store,
                             i == next ? weight(partial) : std::min(weight(false), weight(true))});
    }
  }
  std::ranges::stable_sort(stage.needs, {}, &Need::store);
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
  for (int i = 0; i < count; ++i) stages_.push_back(make_stage(i, radices));
  return true;
}

void CostToGo::reset(std::span<const double> free, bool loads) {
  free_.assign(free.begin(), free.end());
  loads_ = loads;
  rows_.assign(lattice_.size(), -1);
  known_.clear();
  energies_.assign(1, 0);
  vectors_.assign(1, {});
}

template <class Cost>
int CostToGo::work_out(int point, int stage, std::vector<Cost>& costs) {
  if (rows_[point] < 0) {
    rows_[point] = static_cast<int>(known_.size());
    known_.resize(known_.size() + stages_.size(), kUnknown);
  }
  if (!fits(point, stage, free_)) return known_[rows_[point] + stage] = kNoFit;
  lattice_.nest().pruner().tick();
  std::optional<Cost> least;
  const auto admit = [&](const Cost& cost) {
    if (least) return lower(*least, cost);
    least = cost;
  };
  for (std::uint32_t open = lattice_.point(point).open; open != 0; open &= open - 1) {
    const int rest = solve(point + lattice_.axes()[std::countr_zero(open)].stride, stage, costs);
    if (rest != kNoFit) admit(costs[rest]);
  }
  for (const Step& step : stages_[stage].steps) {
    const bool partial = step.operand == 0 && lattice_.price(point, step.slot).partial;
    const int rest = solve(point, step.next[partial ? 1 : 0], costs);
    if (rest != kNoFit) admit(joined(lattice_, costs[rest], point, step.slot));
  }
  if (!least) return known_[rows_[point] + stage] = kNoFit;
  costs.push_back(*least);
  return known_[rows_[point] + stage] = static_cast<int>(costs.size()) - 1;
}

template int CostToGo::work_out(int, int, std::vector<double>&);
template int CostToGo::work_out(int, int, std::vector<CostVector>&);

}  // namespace tilewright::mapper
