#include "mapper/driver/unrolling_tree.h"

#include <algorithm>

namespace tilewright::mapper {

UnrollingTree::UnrollingTree(const Space& space, const UnrollingBounder& bounder)
    : space_(space),
      bounder_(bounder),
      lanes_(space),
      leaf_(space, bounder),
      nodes_(space.groups.size() + 1),
      unrolling_(space.groups.size()) {
  nodes_[0].fixed = bounder.nothing_fixed();
  nodes_[0].lanes = lanes_.all_free();
}

bool UnrollingTree::fix(int depth, int index) {
  const int group = bounder_.order()[depth];
  const GroupUnrolling& unrolling = space_.unrollings[group][index];
  Node& child = nodes_[depth + 1];
  if (!lanes_.take(nodes_[depth].lanes, unrolling, child.lanes)) return false;
  unrolling_[group] = &unrolling;
  multiply(nodes_[depth].fixed, unrolling, child.fixed);
  return true;
}

bool UnrollingTree::enter(int depth, int index) {
  if (!fix(depth, index)) return false;
  Node& child = nodes_[depth + 1];
  bounder_.bound_node(child.fixed, depth + 1, child.lanes.left, child.unrolling_bound);
  if (pruner_ != nullptr) pruner_->tick(kTuning.work_of_unrolling_bound);
  return child.unrolling_bound.bound.first < kInfinity &&
         uses_enough(space_, child.unrolling_bound.measures.lanes);
}

const UnrollingTree::Children& UnrollingTree::list_children(int depth) {
  Children& children = nodes_[depth].children;
  children.clear();
  const int group = bounder_.order()[depth];
  std::ptrdiff_t end = std::ssize(space_.unrollings[group]);
  // Of two unrollings that mirror one another, one is enough.
  if (const int twin = space_.twins[group]; twin >= 0)
    end = unrolling_[twin] - space_.unrollings[twin].data() + 1;
  space_.counted(Bound::symmetry, end < std::ssize(space_.unrollings[group]));
  for (int i = 0; i < end; ++i) {
    if (!enter(depth, i)) continue;
    const Score& bound = nodes_[depth + 1].unrolling_bound.bound;
    if (pruner_ == nullptr || !pruner_->prunes(bound)) children.emplace_back(bound, i);
  }
  std::ranges::sort(children);
  // The lower bounds of energy favour idle lanes, which have no copies to fill. Where costs go by
  // transfer, those lower bounds are loose, and the first answer is better sought among busy
  // arrays.
  if (pruner_ != nullptr && space_.by_transfer && pruner_->pass().divisors &&
      nodes_[depth].unrolling_bound.scorer.objective == Objective::energy) {
    std::ranges::stable_sort(children, {}, [](const auto& child) { return child.first.second; });
  }
  return children;
}

std::vector<std::pair<Branch, Score>> UnrollingTree::split() {
  pruner_ = nullptr;
  std::vector<std::pair<Branch, Score>> branches(1);
  for (int depth = 0; depth < std::ssize(unrolling_) && branches.size() < kTuning.branches_wanted;
       ++depth) {
    std::vector<std::pair<Branch, Score>> longer;
    for (const auto& [branch, bound] : branches) {
      for (int i = 0; i < depth; ++i) enter(i, branch[i]);
      for (const auto& [score, index] : list_children(depth)) {
        longer.emplace_back(branch, score).first.push_back(index);
      }
    }
    branches = std::move(longer);
  }
  std::ranges::stable_sort(branches, {}, &std::pair<Branch, Score>::second);
  return branches;
}

void UnrollingTree::go_to(std::span<const int> branch, Pruner& pruner) {
  pruner_ = &pruner;
  const int last = static_cast<int>(branch.size()) - 1;
  for (int depth = 0; depth < last; ++depth) fix(depth, branch[depth]);
  if (last >= 0) unrolling_bound(last + 1).open_bypasses.clear();
  if (last >= 0) enter(last, branch[last]);
}

LeafSearch::Unrolling UnrollingTree::opened_from(int depth) {
  for (int open = depth; open < height(); ++open) unrolling_[bounder_.order()[open]] = nullptr;
  return unrolling_;
}

void UnrollingTree::look_at(int depth) {
  leaf_.look_at(opened_from(depth), nodes_[depth].lanes.left, unrolling_bound(depth), *pruner_);
}

void UnrollingTree::search(const Branch& branch, Pruner& pruner) {
  pruner_ = &pruner;
  for (int depth = 0; depth < std::ssize(branch); ++depth) enter(depth, branch[depth]);
  descend(static_cast<int>(branch.size()));
}

void UnrollingTree::descend(int depth) {
  if (!leaf_.any_survives(opened_from(depth), unrolling_bound(depth), *pruner_)) return;
  if (depth == height()) return leaf_.solve(unrolling_, unrolling_bound(depth), *pruner_);
  for (const auto& [bound, index] : list_children(depth)) {
    if (pruner_->prunes(bound)) continue;
    enter(depth, index);
    descend(depth + 1);
  }
}

}  // namespace tilewright::mapper
