#pragma once

// Lower bounds take each tensor to cross each link once, which small buffers make false.
//
// Keep only one mark of each operand, remove the arrays, and pool a private memory into one that is
// as many times larger as it has instances with distinct data. Every real mapping projects onto
// this small problem with no more traffic, so its least cost bounds that of those marks' links.
// The first level takes the highest marks. The second takes the highest beyond the outermost
// buffer.

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "mapper/bounds/pooled_problem.h"
#include "mapper/bounds/unrolling_bound.h"

namespace tilewright::mapper {

inline constexpr int kCapacityLevels = 2;

// The least that each level's links cost together beyond their lower bounds. No link counts in
// both.
struct CapacityExcess {
  std::array<CostVector, kCapacityLevels> excess;
  std::uint32_t descended = 0;  // The operands whose link in the second level is not their top one.
  bool top_counts = true;       // False: the top links that remain belong to the second level.

  // Of a link so many below its operand's top one; -1 for none.
  int level_of(int operand, int depth) const {
    if (depth == 0) return top_counts ? 0 : (has(descended, operand) ? -1 : 1);
    return depth == 1 && has(descended, operand) ? 1 : -1;
  }
};

class CapacityBound {
 public:
  CapacityBound(const Space& space, PooledTiles& tiles) : space_(space), pooled_(space, tiles) {}

  // For these bypass choices, in any mapping that `pruner` still wants. Empty when there is none.
  // `lower_bound` is that of the whole mapping.
  std::optional<CapacityExcess> excess(const UnrollingBound& unrolling_bound,
                                       std::span<const int> bypasses, const CostVector& lower_bound,
                                       Pruner& pruner);

 private:
  struct Known {
    std::optional<PooledFront> front;
    std::int64_t spent = 0;  // By the search, under these marks.
    std::int64_t next_try = 0;
  };
  using Marks = std::array<PooledMark, kMaxPooledMarks>;  // Those without a link come last.
  struct MarksHash {
    std::size_t operator()(const Marks& marks) const;
  };
  struct Query {
    const UnrollingBound& unrolling_bound;
    std::span<const int> bypasses;
    std::uint32_t descended;
    Pruner& pruner;
  };

  std::uint32_t list_descended(std::span<const int> bypasses) const;
  const PricedLink* pooled_link(const BypassChoice& bypass, int depth);
  double most_final(const UnrollingBound& unrolling_bound, std::span<const PricedLink> below) const;
  const PooledFront* front_of(const Marks& marks, std::int64_t wait, int capacity_level,
                              Pruner& pruner);
  std::optional<CostVector> level_excess(const Query& query, const CostVector& lower_bound);

  const Space& space_;
  PooledProblem pooled_;
  std::unordered_map<Marks, Known, MarksHash> fronts_;
  std::unordered_map<const PricedLink*, const PricedLink*> pooled_links_;
  std::vector<std::unique_ptr<PricedLink>> distinct_links_;
  std::vector<Known*> latest_;  // What the latest call asked for.
  double on_search_ = 0;        // Work.
  std::array<double, kCapacityLevels> on_fronts_{};
  std::int64_t work_ = 0;  // The pruner's, at its end.
};

}  // namespace tilewright::mapper
