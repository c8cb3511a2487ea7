#pragma once

// What lies below an unrolling: a choice of paths, then a search over marks.

#include <optional>
#include <vector>

#include "mapper/bounds/capacity_bound.h"
#include "mapper/bounds/reuse_bound.h"
#include "mapper/even/level_search.h"
#include "mapper/lattice/lattice_search.h"
#include "mapper/uneven/chain_search.h"

namespace tilewright::mapper {

// One thread's, with all that it remembers from one leaf to the next.
class LeafSearch {
 public:
  using Unrolling = std::span<const StrandUnrolling* const>;  // Per strand.
  using Visit = std::function<void()>;

  LeafSearch(const Space& space, const Forecaster& forecaster);

  // Whether any choice of paths is wanted, with its overflow and its reuse. Open strands have null.
  bool any_survives(Unrolling unrolling, const Outlook& outlook, Judge& judge);

  // Turns to a node of the tree, in which open strands have null. The arguments must outlive that.
  void look_at(Unrolling unrolling, std::span<const double> lanes_left, const Outlook& outlook,
               Judge& judge);
  // The rank of the present choice there, by ever better bounds until one is above `enough`.
  // Empty when it is not wanted.
  std::optional<double> preview(double enough);

  // Searches the whole leaf.
  void solve(Unrolling unrolling, Outlook& outlook, Judge& judge);

  // The steps of solve(), on a chip without hops. The arguments must outlive them.
  void open(Unrolling unrolling, Outlook& outlook, Judge& judge);
  void choose(std::span<const int> paths);
  // Finds the overflow of the present choice, and returns its rank. Empty when it is not wanted.
  std::optional<double> assess();
  // Once it has been assessed. A long search assesses it again. False when the work ran out.
  bool search(std::int64_t most_work = kUnlimited);

 private:
  struct Choice {
    Score bound;
    std::array<int, kMaxOperands> paths;
  };

  template <class Action>
  bool any_paths(int operand, const CostVector& sum, Action visit);
  std::optional<Overflows> overflow_of(const CostVector& floor);
  CostVector fixed() const;
  double rank_of(const CostVector& floor, const Overflows& overflows) const;
  void solve_paths(Unrolling unrolling, std::span<const NestLoop> unrolled);
  void each_choice(const Visit& visit);
  void place_marks();

  const Space& space_;
  const Forecaster& forecaster_;
  const Outlook* outlook_ = nullptr;
  Judge* judge_ = nullptr;
  TileTables tables_;
  Draft draft_;
  std::optional<Halos> halos_;  // As pooled_tiles_.
  Lookahead lookahead_;
  ChainSearch chains_;
  LatticeSearch lattices_;
  LevelSearch levels_;
  ReuseBound reuse_;
  // These take a while to set up, so an easy search goes without.
  std::optional<PooledTiles> pooled_tiles_;
  std::optional<Overflow> overflow_;
  std::vector<const StrandUnrolling*> unrolling_;  // Of the node looked at, as are the next two.
  std::span<const double> lanes_left_;
  bool looks_ahead_ = false;
  std::vector<NestLoop> unrolled_;
  std::vector<Choice> choices_;
  std::vector<int> paths_;  // The present choice, per operand. The next two are of it.
  CostVector floor_;
  std::optional<Overflows> overflows_;
};

}  // namespace tilewright::mapper
