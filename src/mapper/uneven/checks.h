#pragma once

// The two questions of the search's innermost loop, each with all that stays the same over one
// dimension group's tiles worked out beforehand.

#include <array>

#include "mapper/uneven/partial_nest.h"

namespace tilewright::mapper {

// Would the marks to come fit, were this dimension group's tile another?
class FitCheck {
 public:
  static constexpr int kAll = kMaxOperands;

  // Leaves out the marks of the operand `except`, or of all.
  FitCheck(const PartialNest& nest, int group, int except = -1) {
    const std::span<Tile* const> tiles = nest.tiles();
    for (int o = 0; except != kAll && o < nest.space().operands(); ++o) {
      for (int i = nest.next_slot(o); o != except && i < nest.end_slot(o); ++i) {
        // PartialNest::fits() has the last word, so a very deep chip may go unchecked in part.
        if (count_ == kMostNeeds) return;
        const Slot& slot = nest.slot(i);
        Need& need = needs_[count_];
        need = {slot.weight, nest.free(slot.store), slot.link->footprint, slot.store, -1};
        for (int s = 0; s < std::ssize(tiles); ++s) {
          if (s != group) need.each *= tiles[s]->footprints[need.shape];
        }
        for (int j = 0; j < count_; ++j) {
          if (needs_[j].store == need.store) need.beside = j;
        }
        ++count_;
      }
    }
  }

  bool operator()(const Tile& tile) const {
    std::array<double, kMostNeeds> left;
    for (int i = 0; i < count_; ++i) {
      const Need& need = needs_[i];
      left[i] = (need.beside < 0 ? need.free : left[need.beside]) -
                need.each * tile.footprints[need.shape];
      if (!(left[i] >= 0)) return false;
    }
    return true;
  }

 private:
  static constexpr int kMostNeeds = 16;
  struct Need {
    double each;
    double free;
    int shape;
    int store;
    int beside;  // The need before it in the same store.
  };
  std::array<Need, kMostNeeds> needs_;
  int count_ = 0;
};

// Would the partial nest be pruned, were a mark's link to move at least so much?
// Energy alone settles most cases, which spares the loads.
class CostCheck {
 public:
  CostCheck(const PartialNest& nest, const Slot& slot)
      : nest_(nest),
        slot_(slot),
        cycles_(nest.scorer().cycles(nest.bound())),
        energy_(nest.bound().energy() + nest.scorer().leakage * cycles_),
        covered_(slot.capacity_level < 0 ? 0 : nest.capacity_excess(slot.capacity_level).energy()),
        energy_decides_(nest.scorer().objective == Objective::energy &&
                        nest.scorer().leakage == 0) {}

  bool operator()(const Counts& counts) const {
    Pruner& pruner = nest_.pruner();
    pruner.tick();
    const double excess = slot_.excess_energy(counts);
    const double energy = energy_ + std::max(0.0, excess - covered_);
    if (pruner.prunes(nest_.scorer().score(energy, cycles_))) return true;
    if (energy_decides_ && !pruner.prunes({energy, kInfinity})) return false;
    return nest_.prunes(nest_.bound_with(slot_, counts));
  }

 private:
  const PartialNest& nest_;
  const Slot& slot_;
  double cycles_;
  double energy_;
  double covered_;  // So much of the link's excess is in the capacity bound.
  bool energy_decides_;
};

}  // namespace tilewright::mapper
