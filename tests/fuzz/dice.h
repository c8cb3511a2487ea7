#pragma once

#include <cstddef>
#include <iterator>
#include <random>

#include "core/base/count.h"

namespace tilewright::fuzz {

// The choices of a mutator.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  // From 0 to `bound` - 1, or 0 for an empty range.
  int below(std::size_t bound) { return bound == 0 ? 0 : static_cast<int>(engine_() % bound); }
  bool one_in(int chances) { return below(chances) == 0; }

  template <class List>
  auto& pick(List& list) {
    return list[below(std::size(list))];
  }

  // Mostly small or near `old`, and else at the edge of a type.
  Count number(Count old = 1);

 private:
  std::mt19937 engine_;
};

}  // namespace tilewright::fuzz
