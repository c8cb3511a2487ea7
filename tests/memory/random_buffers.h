#pragma once

#include <random>

#include "core/schedule/plan.h"

namespace tilewright::testing {

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int between(Count low, Count high) {
    return static_cast<int>(low + engine_() % (high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }

 private:
  std::mt19937 engine_;
};

struct Features {
  bool alignment = false;
  bool fixed = false;
  bool gaps = false;
  bool windows = false;
  bool aliases = false;
  bool permissions = false;
};

Features random_features(Dice& dice);
AllocationProblem random_buffers(Dice& dice, int count, const Features& features);

// Whether the two collide at these offsets, decided byte by byte and step by step.
bool collide(const AllocationProblem& problem, int a, Count at_a, int b, Count at_b);

// The least arena, by trying every offset of every buffer; empty if none up to `limit` will do.
std::optional<Count> least_arena(const AllocationProblem& problem, Count limit);

}  // namespace tilewright::testing
