#pragma once

#include <cstdint>
#include <unordered_set>

#include "memory/graph/reorder.h"

namespace tilewright::ordering {

// The live bytes as steps are taken and taken back. They depend on the set taken, not on its order.
class Liveness {
 public:
  explicit Liveness(const OrderGraph& graph);

  struct Effect {
    Count during = 0;  // The live bytes during the step.
    Count change = 0;  // In the live bytes, from before it to after it.
  };

  Effect effect_of(int step) const;
  Effect take(int step);
  void take_back(int step);

  Count live() const { return live_; }
  bool is_live(int value) const;

 private:
  const OrderGraph& graph_;
  std::vector<int> uses_;
  std::vector<int> left_;
  Count live_ = 0;
};

// A depth-first search over the sets of steps taken, for an order within a ceiling. It remembers
// the sets that lead nowhere, and does not branch where some steps leave fewer bytes live.
class OrderSearch {
 public:
  explicit OrderSearch(const OrderGraph& graph);

  // Each call must have a ceiling no higher than the last. Empty if there is no such order, unless
  // the budget ran out.
  std::optional<std::vector<int>> find(Count ceiling, Budget& budget);

 private:
  // 128 random bits for each step, combined by exclusive or.
  using Key = std::pair<std::uint64_t, std::uint64_t>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const noexcept { return key.first; }
  };
  struct Branch {
    std::size_t taken;
    std::vector<int> untried;  // The best last.
  };

  void take(int step);
  void take_back_to(std::size_t count);
  bool take_relief(int step);
  Branch branch();
  bool descend(std::int64_t effort, Budget& budget);

  const OrderGraph& graph_;
  Liveness liveness_;
  std::vector<std::vector<int>> successors_;
  std::vector<int> blockers_;  // Steps not yet taken that must come first.
  std::vector<int> ready_;
  std::vector<int> order_;
  std::vector<Key> keys_;
  Key key_;
  std::unordered_set<Key, KeyHash> dead_ends_;
  Count ceiling_ = 0;
  std::int64_t work_ = 0;
  int runs_ = 0;
};

}  // namespace tilewright::ordering
