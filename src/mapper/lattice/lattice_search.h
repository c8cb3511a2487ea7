#pragma once

// The search over marks where costs go by transfer. Any loop can then be of use below any mark,
// so the lower bounds of ChainSearch prune too little. Here the bound is a table of the cost to go,
// and a branch and bound over the real capacities follows it. docs/mapper.md has more.

#include <unordered_map>
#include <vector>

#include "mapper/driver/mark_search.h"
#include "mapper/lattice/energy_sweep.h"
#include "mapper/lattice/polisher.h"
#include "mapper/uneven/chain_search.h"

namespace tilewright::mapper {

class LatticeSearch final : public MarkSearch {
 public:
  LatticeSearch(PartialNest& nest, Lookahead& lookahead);

  bool set_unrolling(Unrolling unrolling, std::span<const NestLoop> unrolled,
                     const UnrollingBound& unrolling_bound, Pruner& pruner) override {
    return chains_.set_unrolling(unrolling, unrolled, unrolling_bound, pruner);
  }
  void run(std::span<const int> bypasses, const CapacityExcess& excesses) override {
    if (nest_.start(bypasses, excesses) && !complete(bypasses)) chains_.complete();
  }

 private:
  // The marks that stand highest so far.
  struct Place {
    int point = 0;
    int stage = 0;
    int operand = 0;  // The last to be placed.
  };
  struct Child {
    Score bound;
    int point = 0;
    int step = 0;
    auto operator<=>(const Child&) const = default;
  };

  // False, having done nothing, where the lattice does not apply.
  bool complete(std::span<const int> bypasses);
  bool applies() const;
  bool is_exact() const;
  bool survives_sweep(std::span<const int> bypasses);
  bool survives_near_marks(std::span<const int> bypasses);
  void search();
  void climb();
  bool explore(double tolerance, double tie_tolerance, std::int64_t work);
  void improve(std::int64_t work);
  void break_ties();

  Score score(const CostVector& cost) const;
  bool prunes(const Score& bound) const;
  CostVector fixed_links(CostVector sum);
  int first_stage();
  void descend(const Place& place, const CostVector& sum);
  void collect(const Place& place, const CostVector& sum, int point, int axis, DimensionSet grown);
  DimensionSet lowest_loops(const Place& place) const;
  void enter(const Place& place, const CostVector& sum, const Child& child);
  bool dominated(const Place& place, const CostVector& sum);
  bool admit(const Chain& chain, const CostVector& cost, bool rigorous);

  PartialNest& nest_;
  const Space& space_;
  ChainSearch chains_;  // For the leaves to which the lattice does not apply.
  Lattice lattice_;
  CostToGo near_;  // Of the marks in the compute unit and in private memories.
  CostToGo all_;
  EnergySweep sweep_;
  ChainScorer chain_scorer_;
  Polisher polisher_;

  bool ports_ = false;  // The chip has `ports` timing.
  bool timed_ = false;  // This pass needs cycles.
  bool exact_ = false;  // The tables give a chain's real cost, and not only a bound.
  Scorer scorer_;
  Cutoff cutoff_;  // Of the best chain, which is offered only at the end.
  double tolerance_ = 0;
  double tie_tolerance_ = 0;
  std::int64_t until_ = 0;
  double unexplored_ = kInfinity;  // The least bound of what was left for lack of work.
  Score best_score_;
  Chain best_;
  Chain chain_;
  std::vector<int> ends_;
  std::vector<double> free_;
  std::vector<Child> children_;
  // Per point and stage: the sums and free room with which it was reached, one after another.
  std::unordered_map<std::int64_t, std::vector<double>> reached_;
  std::vector<double> arrival_;
};

}  // namespace tilewright::mapper
