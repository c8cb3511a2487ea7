#pragma once

// The two questions of the search's innermost loop, each with all that stays the same over one
// strand's tiles worked out beforehand.

#include <array>

#include "mapper/uneven/partial_nest.h"

namespace tilewright::mapper {

// Would the marks to come fit, were this strand's tile another?
class FitGauge {
 public:
  static constexpr int kAll = kMaxOperands;

  // Leaves out the marks of the operand `except`, or of all.
  FitGauge(const Draft& draft, int strand, int except = -1) {
    const std::span<Tile* const> tiles = draft.tiles();
    for (int o = 0; except != kAll && o < draft.space().operands(); ++o) {
      for (int i = draft.next_slot(o); o != except && i < draft.end_slot(o); ++i) {
        // Draft::fits() has the last word, so a very deep chip may go unchecked in part.
        if (count_ == kMostNeeds) return;
        const Slot& slot = draft.slot(i);
        Need& need = needs_[count_];
        need = {slot.weight, draft.free(slot.store), slot.link->room, slot.store, -1};
        for (int s = 0; s < std::ssize(tiles); ++s) {
          if (s != strand) need.each *= tiles[s]->rooms[need.shape];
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
      left[i] =
          (need.beside < 0 ? need.free : left[need.beside]) - need.each * tile.rooms[need.shape];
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

// Would the draft be pruned, were a mark's link to move at least so much?
// Energy alone settles most cases, which spares the loads.
class CostGauge {
 public:
  CostGauge(const Draft& draft, const Slot& slot)
      : draft_(draft),
        slot_(slot),
        cycles_(draft.pace().cycles(draft.bound())),
        energy_(draft.bound().energy() + draft.pace().leakage * cycles_),
        covered_(slot.tier < 0 ? 0 : draft.overflow(slot.tier).energy()),
        energy_decides_(draft.pace().objective == Objective::energy && draft.pace().leakage == 0) {}

  bool operator()(const Counts& counts) const {
    Judge& judge = draft_.judge();
    judge.tick();
    const double excess = slot_.excess_energy(counts);
    const double energy = energy_ + std::max(0.0, excess - covered_);
    if (judge.prunes(draft_.pace().score(energy, cycles_))) return true;
    if (energy_decides_ && !judge.prunes({energy, kInfinity})) return false;
    return draft_.prunes(draft_.bound_with(slot_, counts));
  }

 private:
  const Draft& draft_;
  const Slot& slot_;
  double cycles_;
  double energy_;
  double covered_;  // So much of the link's excess is in the overflow bound.
  bool energy_decides_;
};

}  // namespace tilewright::mapper
