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
        energy_decides_(nest.scorer().objective == Objective::energy && nest.scorer().leakage == 0),
        covered_(slot.capacity_level < 0 ? CostVector{}
                                         : nest.capacity_excess(slot.capacity_level)) {
    set_bound(nest.bound());
  }

  // After a look ahead, in which the link moved `counts`. What that found of the other marks
  // holds for every larger tile and all greater counts, so these need no look of their own.
  CostCheck(const CostCheck& before, const CostVector& bound, const Counts& counts)
      : CostCheck(before) {
    covered_.raise_to(excess(counts));
    set_bound(bound);
  }

  bool operator()(const Counts& counts) const {
    Pruner& pruner = nest_.pruner();
    pruner.tick();
    const double energy = energy_ + std::max(0.0, slot_.excess_energy(counts) - covered_.energy());
    if (pruner.prunes(nest_.scorer().score(energy, cycles_))) return true;
    if (energy_decides_ && !pruner.prunes({energy, kInfinity})) return false;
    return nest_.prunes(bound_ + (excess(counts) - covered_).raise_to({}));
  }

 private:
  CostVector excess(const Counts& counts) const {
    return slot_.link->lower_bound(counts, slot_.context) - slot_.lower_bound;
  }
  void set_bound(const CostVector& bound) {
    bound_ = bound;
    cycles_ = nest_.scorer().cycles(bound);
    energy_ = bound.energy() + nest_.scorer().leakage * cycles_;
  }

  const PartialNest& nest_;
  const Slot& slot_;
  bool energy_decides_;
  CostVector covered_;  // So much of the link's excess is in the bound.
  CostVector bound_;
  double cycles_ = 0;
  double energy_ = 0;
};

}  // namespace tilewright::mapper
