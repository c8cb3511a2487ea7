#pragma once

// Floors take each tensor to cross each link once, which small buffers make false.
//
// Keep only one mark of each operand, remove the arrays, and pool a private memory into one that is
// as many times larger as it has instances with distinct data. Every real mapping projects onto
// this small problem with no more traffic, so its least cost bounds that of those marks' links.
// The first tier takes the highest marks. The second takes the highest beyond the outermost buffer.

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "mapper/bounds/pooled_problem.h"
#include "mapper/bounds/unrolling_bound.h"

namespace tilewright::mapper {

inline constexpr int kTiers = 2;

// The least that each tier's links cost together beyond their floors. No link counts in both.
struct Overflows {
  std::array<CostVector, kTiers> excess;
  std::uint32_t descended = 0;  // The operands whose link in the second tier is not their top one.
  bool top_counts = true;       // False: the top links that remain belong to the second tier.

  // Of a link so many below its operand's top one; -1 for none.
  int tier_of(int operand, int depth) const {
    if (depth == 0) return top_counts ? 0 : (has(descended, operand) ? -1 : 1);
    return depth == 1 && has(descended, operand) ? 1 : -1;
  }
};

class Overflow {
 public:
  Overflow(const Space& space, PooledTiles& tiles) : space_(space), pooled_(space, tiles) {}

  // For these paths, in any mapping that `judge` still wants. Empty when there is none.
  // `floor` is that of the whole mapping.
  std::optional<Overflows> excess(const Outlook& outlook, std::span<const int> paths,
                                  const CostVector& floor, Judge& judge);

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
    const Outlook& outlook;
    std::span<const int> paths;
    std::uint32_t descended;
    Judge& judge;
  };

  std::uint32_t list_descended(std::span<const int> paths) const;
  const PricedLink* pooled_link(const Path& path, int depth);
  double lanes_of(const Outlook& outlook, int operand, int memory) const;
  double most_final(const Outlook& outlook, std::span<const PricedLink> below) const;
  const PooledFront* front_of(const Marks& marks, std::int64_t wait, int tier, Judge& judge);
  std::optional<CostVector> tier_excess(const Query& query, const CostVector& floor);

  const Space& space_;
  PooledProblem pooled_;
  std::unordered_map<Marks, Known, MarksHash> fronts_;
  std::unordered_map<const PricedLink*, const PricedLink*> pooled_links_;
  std::vector<std::unique_ptr<PricedLink>> distinct_links_;
  std::vector<Known*> latest_;  // What the latest call asked for.
  double on_search_ = 0;        // Work, as is the next.
  std::array<double, kTiers> on_fronts_{};
  std::int64_t work_ = 0;  // The judge's, at its end.
};

}  // namespace tilewright::mapper
