#pragma once

// The tree over unrollings. Each level fixes one dimension group's factors on all arrays at once.

#include <vector>

#include "mapper/driver/leaf_search.h"
#include "mapper/space/lanes.h"

namespace tilewright::mapper {

// The unrollings of the first few dimension groups, as indices: the root of a subtree.
using Branch = std::vector<int>;

// One thread's walk, with all that it remembers from one task to the next.
class UnrollingTree {
 public:
  using Children = std::vector<std::pair<Score, int>>;

  UnrollingTree(const Space& space, const UnrollingBounder& bounder);

  // Enough subtrees to keep several threads busy, in the order of the search. With each, its bound.
  std::vector<std::pair<Branch, Score>> split();

  // Depth first, with children in the order of their bounds. Throws Interrupted.
  void search(const Branch& branch, Pruner& pruner);

  // The steps of that, for a walk in another order.
  int height() const { return static_cast<int>(unrolling_.size()); }
  void go_to(std::span<const int> branch, Pruner& pruner);
  // Those of the present node at this depth that are not pruned, the lowest bound first.
  const Children& list_children(int depth);
  // Makes the node below `depth` the child with this unrolling. False if there is none.
  bool enter(int depth, int index);
  // Turns leaf() to the present node at this depth.
  void look_at(int depth);
  UnrollingBound& unrolling_bound(int depth) { return nodes_[depth].unrolling_bound; }
  LeafSearch::Unrolling unrolling() const { return unrolling_; }
  LeafSearch& leaf() { return leaf_; }

 private:
  struct Node {
    Measures fixed;
    Lanes::State lanes;
    UnrollingBound unrolling_bound;
    Children children;
  };

  bool fix(int depth, int index);
  LeafSearch::Unrolling opened_from(int depth);
  void descend(int depth);

  const Space& space_;
  const UnrollingBounder& bounder_;
  Pruner* pruner_ = nullptr;
  Lanes lanes_;
  LeafSearch leaf_;
  std::vector<Node> nodes_;                       // Per depth.
  std::vector<const GroupUnrolling*> unrolling_;  // Per dimension group.
};

}  // namespace tilewright::mapper
