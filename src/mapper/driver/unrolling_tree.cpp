#include "mapper/driver/unrolling_tree.h"

#include <algorithm>
#include <numeric>

namespace tilewright::mapper {

UnrollingTree::UnrollingTree(const Space& space, const UnrollingBounder& bounder)
    : space_(space),
      bounder_(bounder),
      lanes_(space),
      leaf_(space, bounder),
      nodes_(space.groups.size() + 1),
      unrolling_(space.groups.size()),
      ranks_(space.groups.size()) {
  nodes_[0].fixed = bounder.nothing_fixed();
  nodes_[0].lanes = lanes_.all_free();
  for (int depth = 0; depth < height(); ++depth) rank_twins(depth);
}

// Any order of the unrollings would do. Where costs go by transfer, equal energies abound and the
// first wins. So that is the order of the walk, which keeps the mirror image that it meets first.
void UnrollingTree::rank_twins(int depth) {
  const int group = bounder_.order()[depth];
  std::vector<int>& ranks = ranks_[group];
  if (space_.twins[group] >= 0) ranks = ranks_[space_.twins[group]];
  if (space_.twins[group] >= 0 || std::ranges::count(space_.twins, group) == 0) return;
  ranks.resize(space_.unrollings[group].size());
  std::iota(ranks.rbegin(), ranks.rend(), static_cast<int>(ranks.size()));
  if (!space_.by_transfer || ranks.size() == 1) return;
  for (int above = 0; above < depth; ++above) {
    if (!fix(above, 0)) return;
  }
  int rank = 0;
  for (const auto& [bound, index] : list_children(depth)) ranks[index] = rank++;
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

// Of two unrollings that mirror one another, one is enough.
bool UnrollingTree::is_mirror_image(int depth, int index) const {
  const int group = bounder_.order()[depth];
  const int twin = space_.twins[group];
  if (twin < 0) return false;
  const std::ptrdiff_t other = unrolling_[twin] - space_.unrollings[twin].data();
  return space_.counted(Bound::symmetry, ranks_[group][index] < ranks_[twin][other]);
}

// Infinite where the child has more lanes than are left.
Score UnrollingTree::glance(int depth, int index) const {
  const GroupUnrolling& unrolling = space_.unrollings[bounder_.order()[depth]][index];
  if (!Lanes::may_take(nodes_[depth].lanes, unrolling)) return {};
  pruner_->tick();
  return bounder_.glance(nodes_[depth].fixed, unrolling, depth + 1);
}

const UnrollingTree::Children& UnrollingTree::list_children(int depth) {
  Children& children = nodes_[depth].children;
  children.clear();
  const bool may_prune = pruner_ != nullptr && pruner_->best() < kInfinity;
  for (int i = 0; i < std::ssize(space_.unrollings[bounder_.order()[depth]]); ++i) {
    if (is_mirror_image(depth, i)) continue;
    if ((may_prune && pruner_->prunes(glance(depth, i))) || !enter(depth, i)) continue;
    const Score& bound = nodes_[depth + 1].unrolling_bound.bound;
    if (pruner_ == nullptr || !pruner_->prunes(bound)) children.emplace_back(bound, i);
  }
  std::ranges::sort(children);
  return children;
}

// As list_children(), but with places among the node's known children. No later pass wants what
// is worse than the best so far.
void UnrollingTree::recall_children(int depth, KnownChild& node) {
  if (!node.listed) {
    const Cutoff cutoff({pruner_->best()}, 0, 0);
    listed_.clear();
    for (int i = 0; i < std::ssize(space_.unrollings[bounder_.order()[depth]]); ++i) {
      if (is_mirror_image(depth, i)) continue;
      const Score bound = glance(depth, i);
      if (!cutoff.prunes({bound.first, 0})) listed_.push_back({bound, i});
    }
    node.children.assign(listed_.begin(), listed_.end());
    node.listed = true;
    known_bytes_ += listed_.size() * sizeof(KnownChild);
  }
  Children& children = nodes_[depth].children;
  children.clear();
  for (int i = 0; i < std::ssize(node.children); ++i) {
    KnownChild& child = node.children[i];
    if (child.glanced && !pruner_->prunes(child.bound)) {
      child.bound = enter(depth, child.index) ? unrolling_bound(depth + 1).bound : Score{};
      child.glanced = false;
    }
    if (!pruner_->prunes(child.bound)) children.emplace_back(child.bound, i);
  }
  std::ranges::sort(children);
  // The lower bounds of energy favour idle lanes, which have no copies to fill. Where costs go by
  // transfer, those lower bounds are loose, and the first answer is better sought among busy
  // arrays.
  if (space_.by_transfer && pruner_->pass().divisors &&
      nodes_[depth].unrolling_bound.scorer.objective == Objective::energy) {
    std::ranges::stable_sort(children, {}, [](const auto& child) { return child.first.second; });
  }
}

std::vector<std::pair<Branch, Score>> UnrollingTree::split(std::size_t wanted) {
  pruner_ = nullptr;
  std::vector<std::pair<Branch, Score>> branches(1);
  for (int depth = 0; depth < std::ssize(unrolling_) && branches.size() < wanted; ++depth) {
    std::vector<std::pair<Branch, Score>> longer;
    for (const auto& [branch, bound] : branches) {
      for (int i = 0; i < depth; ++i) fix(i, branch[i]);
      // Where there is no choice, the next level's bound is as good.
      if (depth + 1 < height() && space_.unrollings[bounder_.order()[depth]].size() == 1) {
        if (fix(depth, 0)) longer.emplace_back(branch, bound).first.push_back(0);
        continue;
      }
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
  go_to(branch, pruner);
  descend(static_cast<int>(branch.size()), known_[branch]);
}

void UnrollingTree::descend(int depth, KnownChild& node) {
  if (!leaf_.any_survives(opened_from(depth), unrolling_bound(depth), *pruner_)) return;
  if (depth == height()) return leaf_.solve(unrolling_, unrolling_bound(depth), *pruner_);
  recall_children(depth, node);
  for (const auto& [bound, place] : nodes_[depth].children) {
    if (pruner_->prunes(bound)) continue;
    enter(depth, node.children[place].index);
    descend(depth + 1, node.children[place]);
  }
  // No pass follows an exact one. Others forget from the bottom up, once there is much to keep.
  if (pruner_->pass().exact() || known_bytes_ > kTuning.table_bytes_kept) forget(node);
}

void UnrollingTree::forget(KnownChild& node) {
  for (KnownChild& child : node.children) forget(child);
  known_bytes_ -= node.children.size() * sizeof(KnownChild);
  node.children = std::vector<KnownChild>();
  node.listed = false;
}

}  // namespace tilewright::mapper
