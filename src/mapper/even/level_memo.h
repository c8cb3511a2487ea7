#pragma once

// Many ways to fill the lower levels end in the same state: the same tile, with the same marks
// still rising. The memo keeps what the search above such a state has shown.

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "mapper/driver/score.h"

namespace tilewright::mapper {

// No mapping of some set costs less, or computes for fewer cycles.
struct LevelBound {
  CostVector cost;
  double compute_cycles = 0;

  static LevelBound of_nothing() {
    LevelBound bound{.compute_cycles = kInfinity};
    bound.cost.values.fill(kInfinity);
    return bound;
  }
  void lower_to(const LevelBound& other) {
    cost.lower_to(other.cost);
    compute_cycles = std::min(compute_cycles, other.compute_cycles);
  }
};

// How a state was reached. Of two ways with equal `facts`, one with no greater count is no worse.
struct Approach {
  std::vector<std::uint64_t> facts;
  std::vector<double> counts;
};

class LevelMemo {
 public:
  using Key = std::vector<std::uint64_t>;
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  struct Entry {
    LevelBound to_go;  // What any completion adds to the cost so far.
    std::vector<Approach> searched;

    bool covers(const Approach& approach) const;
  };

  void clear();
  const Entry* find(const Key& key) const;
  // `approach` may be null.
  void add(const Key& key, const LevelBound& to_go, const Approach* approach);

 private:
  std::unordered_map<Key, Entry, Hash> entries_;
  std::size_t bytes_ = 0;
};

}  // namespace tilewright::mapper
