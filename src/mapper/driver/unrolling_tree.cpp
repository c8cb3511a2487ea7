#include "mapper/driver/unrolling_tree.h"

#include <algorithm>

namespace tilewright::mapper {
namespace {

constexpr std::size_t kBranchesWanted = 16;
constexpr int kWorkOfForecast = 4;

}  // namespace

UnrollingTree::UnrollingTree(const Space& space, const Forecaster& forecaster)
    : space_(space),
      forecaster_(forecaster),
      lanes_(space),
      leaf_(space, forecaster),
      nodes_(space.strands.size() + 1),
      unrolling_(space.strands.size()) {
  nodes_[0].fixed = forecaster.nothing_fixed();
  nodes_[0].lanes = lanes_.all_free();
}

bool UnrollingTree::fix(int depth, int index) {
  const int strand = forecaster_.order()[depth];
  const StrandUnrolling& unrolling = space_.unrollings[strand][index];
  Node& child = nodes_[depth + 1];
  if (!lanes_.take(nodes_[depth].lanes, unrolling, child.lanes)) return false;
  unrolling_[strand] = &unrolling;
  multiply(nodes_[depth].fixed, unrolling, child.fixed);
  return true;
}

bool UnrollingTree::enter(int depth, int index) {
  if (!fix(depth, index)) return false;
  Node& child = nodes_[depth + 1];
  forecaster_.forecast(child.fixed, depth + 1, child.lanes.left, child.outlook);
  if (judge_ != nullptr) judge_->tick(kWorkOfForecast);
  return child.outlook.bound.first < kInfinity && uses_enough(space_, child.outlook.measures.lanes);
}

const UnrollingTree::Children& UnrollingTree::list_children(int depth) {
  Children& children = nodes_[depth].children;
  children.clear();
  const int strand = forecaster_.order()[depth];
  std::ptrdiff_t end = std::ssize(space_.unrollings[strand]);
  // Of two unrollings that mirror one another, one is enough.
  if (const int twin = space_.twins[strand]; twin >= 0)
    end = unrolling_[twin] - space_.unrollings[twin].data() + 1;
  for (int i = 0; i < end; ++i) {
    if (!enter(depth, i)) continue;
    const Score& bound = nodes_[depth + 1].outlook.bound;
    if (judge_ == nullptr || !judge_->prunes(bound)) children.emplace_back(bound, i);
  }
  std::ranges::sort(children);
  // The floors of energy favour idle lanes, which have no copies to fill. Where costs go by
  // transfer, those floors are loose, and the first answer is better sought among busy arrays.
  if (judge_ != nullptr && space_.by_transfer && judge_->pass().divisors &&
      nodes_[depth].outlook.pace.objective == Objective::energy) {
    std::ranges::stable_sort(children, {}, [](const auto& child) { return child.first.second; });
  }
  return children;
}

std::vector<std::pair<Branch, Score>> UnrollingTree::split() {
  judge_ = nullptr;
  std::vector<std::pair<Branch, Score>> branches(1);
  for (int depth = 0; depth < std::ssize(unrolling_) && branches.size() < kBranchesWanted;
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

void UnrollingTree::go_to(std::span<const int> branch, Judge& judge) {
  judge_ = &judge;
  const int last = static_cast<int>(branch.size()) - 1;
  for (int depth = 0; depth < last; ++depth) fix(depth, branch[depth]);
  if (last >= 0) outlook(last + 1).open_paths.clear();
  if (last >= 0) enter(last, branch[last]);
}

LeafSearch::Unrolling UnrollingTree::opened_from(int depth) {
  for (int open = depth; open < height(); ++open) unrolling_[forecaster_.order()[open]] = nullptr;
  return unrolling_;
}

void UnrollingTree::look_at(int depth) {
  leaf_.look_at(opened_from(depth), nodes_[depth].lanes.left, outlook(depth), *judge_);
}

void UnrollingTree::search(const Branch& branch, Judge& judge) {
  judge_ = &judge;
  for (int depth = 0; depth < std::ssize(branch); ++depth) enter(depth, branch[depth]);
  descend(static_cast<int>(branch.size()));
}

void UnrollingTree::descend(int depth) {
  if (!leaf_.any_survives(opened_from(depth), outlook(depth), *judge_)) return;
  if (depth == height()) return leaf_.solve(unrolling_, outlook(depth), *judge_);
  for (const auto& [bound, index] : list_children(depth)) {
    if (judge_->prunes(bound)) continue;
    enter(depth, index);
    descend(depth + 1);
  }
}

}  // namespace tilewright::mapper
