#pragma once

#include <memory>

#include "memory/allocator/heuristics.h"
#include "memory/allocator/pair_search.h"
#include "memory/allocator/stack_search.h"

namespace tilewright::packing {

// The best placement so far of items that cannot be split in time, and the means to improve it.
class PartSolver {
 public:
  // Makes a first placement, whatever the budget.
  PartSolver(Packing packing, Budget& budget);
  PartSolver(const PartSolver&) = delete;
  PartSolver& operator=(const PartSolver&) = delete;

  const Offsets& offsets() const { return offsets_; }
  Count height() const { return height_; }
  bool has_heuristics_left() const;
  bool can_improve() const;

  // Takes a valid placement if it is lower.
  void offer(Offsets offsets);

  // Makes the next attempt at a height of `goal`, each harder than the last. With `settle`, lower
  // placements that miss the goal are worth time too. Returns a proven bound, or 0.
  Count improve(Count goal, bool settle, Budget& budget);

  // Frees what the searches hold, while other parts have their turn.
  void rest();

 private:
  bool searchable() const;
  bool sparse() const;  // Few items are live together.
  bool repairable() const;
  void try_heuristic(Budget& budget);
  Count search_round(Count goal, bool settle, Budget& budget);
  void repair_round(Count goal, bool settle, Budget& budget);
  Outcome search(Count ceiling, Budget& budget);
  FirstFit& first_fit();

  Packing packing_;
  Offsets offsets_;
  Count height_ = kUnlimited;
  std::int64_t first_fit_cost_;
  std::int64_t effort_;
  int window_ = 32;
  std::size_t heuristics_tried_ = 0;
  std::unique_ptr<FirstFit> first_fit_;
  std::unique_ptr<StackSearch> stack_search_;
  std::unique_ptr<PairSearch> pair_search_;
};

}  // namespace tilewright::packing
