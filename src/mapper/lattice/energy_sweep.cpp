#include "mapper/lattice/energy_sweep.h"

#include <algorithm>
#include <bit>

namespace tilewright::mapper {
namespace {

constexpr unsigned kWordBits = 64;

}  // namespace

// The capacity bound is on the top links together, so it holds until one of them stands.
double EnergySweep::least_to_go(int stage) const {
  const PartialNest& nest = lattice_.nest();
  const CostToGo::Stage& own = table_.stage(stage);
  if (own.steps.empty()) return 0;
  double energy = -freed_;
  for (const CostToGo::Need& need : own.needs) energy += nest.slot(need.slot).lower_bound.energy();
  if (std::ssize(own.steps) == nest.space().operands()) energy += nest.capacity_excess(0).energy();
  return energy;
}

inline void EnergySweep::reach(int point, double energy) {
  std::uint64_t& word = due_[static_cast<unsigned>(point) / kWordBits];
  const std::uint64_t bit = std::uint64_t{1} << (static_cast<unsigned>(point) % kWordBits);
  energies_[point] = (word & bit) != 0 ? std::min(energies_[point], energy) : energy;
  word |= bit;
}

// Visits the points that are due, and all above them that fit. A point's index is greater than
// those of the points that it contains, so each is visited once. True when the last mark stands.
bool EnergySweep::flood(int stage, std::span<const double> free) {
  Pruner& pruner = lattice_.nest().pruner();
  const std::span<const CostToGo::Step> steps = table_.stage(stage).steps;
  std::array<std::array<double, 2>, kMaxOperands> to_go;
  for (std::size_t i = 0; i < steps.size(); ++i)
    to_go[i] = {least_to_go(steps[i].next[0]), least_to_go(steps[i].next[1])};
  for (unsigned w = 0; w < due_.size(); ++w) {
    while (due_[w] != 0) {
      const int point = static_cast<int>(w * kWordBits) + std::countr_zero(due_[w]);
      due_[w] &= due_[w] - 1;
      if (!table_.fits(point, stage, free)) continue;
      pruner.tick();
      const double before = energies_[point];
      for (std::size_t i = 0; i < steps.size(); ++i) {
        const Lattice::Price& price = lattice_.energy_price(point, steps[i].slot);
        const int width = price.partial ? 1 : 0;
        if (pruner.prunes({before + price.energy + to_go[i][width], 0})) continue;
        if (table_.stage(steps[i].next[width]).steps.empty()) return true;
        arrivals_[steps[i].next[width]].push_back({point, before + price.energy});
      }
      for (std::uint32_t open = lattice_.point(point).open; open != 0; open &= open - 1)
        reach(point + lattice_.axes()[std::countr_zero(open)].stride, before);
    }
  }
  return false;
}

bool EnergySweep::survives(int stage, double energy, double freed, std::span<const double> free) {
  freed_ = freed;
  if (lattice_.nest().pruner().prunes({energy + least_to_go(stage), 0})) return false;
  if (table_.stage(stage).steps.empty()) return true;
  arrivals_.resize(table_.stages());
  for (std::vector<Arrival>& arrivals : arrivals_) arrivals.clear();
  due_.assign(lattice_.size() / kWordBits + 1, 0);
  energies_.resize(std::max<std::size_t>(energies_.size(), lattice_.size()));
  arrivals_[stage].push_back({0, energy});
  // A mark leads to a later stage.
  for (; stage < table_.stages(); ++stage) {
    if (arrivals_[stage].empty()) continue;
    for (const Arrival& arrival : arrivals_[stage]) reach(arrival.point, arrival.energy);
    if (flood(stage, free)) return true;
  }
  return false;
}

}  // namespace tilewright::mapper
