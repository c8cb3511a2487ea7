#pragma once

#include <cstdint>
#include <vector>

#include "core/base/count.h"

namespace tilewright::sim {

// A set of addresses below a bound, at one bit each.
class ElementSet {
 public:
  explicit ElementSet(Count bound = 0) : words_(bound / 64 + 1) {}

  // Returns whether the address was in the set before.
  bool put(Count address, bool present) {
    std::uint64_t& word = words_[address >> 6];
    const std::uint64_t bit = std::uint64_t{1} << (address & 63);
    const bool before = (word & bit) != 0;
    word = present ? word | bit : word & ~bit;
    return before;
  }

 private:
  std::vector<std::uint64_t> words_;
};

// A set of addresses that is emptied often, in time proportional to what it holds.
class ScratchSet {
 public:
  explicit ScratchSet(Count bound = 0) : words_(bound / 64 + 1) {}

  // Returns whether the address is new.
  bool insert(Count address) {
    std::uint64_t& word = words_[address >> 6];
    const std::uint64_t bit = std::uint64_t{1} << (address & 63);
    if ((word & bit) != 0) return false;
    if (word == 0) used_.push_back(address >> 6);
    word |= bit;
    return true;
  }

  void clear() {
    for (const Count word : used_) words_[word] = 0;
    used_.clear();
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<Count> used_;
};

}  // namespace tilewright::sim
