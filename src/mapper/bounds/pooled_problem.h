#pragma once

// The small problem of the capacity bound: one mark for each of a few operands, and no arrays.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "mapper/bounds/pooled_tiles.h"
#include "mapper/driver/score.h"

namespace tilewright::mapper {

inline constexpr int kMaxPooledMarks = 3;

struct PooledMark {
  int operand = 0;
  int memory = 0;
  double lanes = 1;  // Over so many instances the tile is spread.
  // A tile of more elements than this holds partial sums.
  double most_final = 0;
  const PricedLink* link = nullptr;  // Its prices.
  double outputs = 0;
  bool operator==(const PooledMark&) const = default;
};

// Every placement costs no less than one of the points. There are none if the marks cannot fit.
struct PooledFront {
  std::vector<CostVector> points;
  bool whole = false;  // False: it is just the least of each component, which none may reach.
};

class PooledProblem {
 public:
  PooledProblem(const Space& space, PooledTiles& tiles);

  // What the marks cost together, in the components that the space follows. A `whole` front takes
  // about ten times the work. Empty when that is more than `most_work`.
  std::optional<PooledFront> solve(std::span<const PooledMark> marks, bool whole,
                                   std::int64_t most_work, Pruner& pruner);

 private:
  class Search;

  const Space& space_;
  PooledTiles& tiles_;
  std::vector<std::vector<int>> turns_;  // Per operand: the order in which its mark grows.
};

}  // namespace tilewright::mapper
