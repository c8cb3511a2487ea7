#pragma once

#include <optional>
#include <vector>

#include "mapper/lattice/lattice.h"
#include "mapper/uneven/loop_order.h"

namespace tilewright::mapper {

// Per slot, the point of the lattice directly below its mark. Of any two, one contains the other.
using Chain = std::vector<int>;

// Turns whole chains into figures and nests.
class ChainScorer {
 public:
  explicit ChainScorer(Lattice& lattice) : lattice_(lattice) {}

  // For a partial nest that has just started.
  void reset(std::span<const int> bypasses);

  // Per store, what the top memories' tiles leave. An output's counts at its least width.
  std::span<const double> free() const { return free_; }
  // What the output's top memory needs beyond that, and where.
  double top_growth(bool partial) const { return top_growth_[partial ? 1 : 0]; }
  int top_store() const { return top_store_; }
  // The cost without any link.
  CostVector start() const;

  // Empty when the tiles overfill a memory.
  std::optional<CostVector> cost(const Chain& chain);
  // As LoopOrder::hope(). Empty when the compute unit's marks cannot stand there.
  std::optional<Phases> hope(const Chain& chain);
  // After hope(): the cycles under `ports` timing.
  double settle();

  // Has the partial nest score the nest in full and offer it. The partial nest then starts afresh.
  void offer(const Chain& chain);

 private:
  void outline(const Chain& chain);

  Lattice& lattice_;
  std::span<const int> bypasses_;
  CostVector saving_;  // Of first writes.
  std::vector<double> free_;
  std::vector<double> left_;
  std::array<double, 2> top_growth_{};
  int top_store_ = 0;
  std::vector<std::array<double, 2>> weights_;  // Per slot: with final and with partial sums.
  std::vector<int> rising_;                     // The slots, by their points.
  std::vector<NestLoop> loops_;
  std::vector<int> loops_below_;  // Per slot.
  std::vector<NestOutline::Mark> marks_;
  std::vector<LinkSummary> links_;
};

}  // namespace tilewright::mapper
