#pragma once

#include <functional>
#include <vector>

#include "core/mapping/nest.h"

namespace tilewright::sim {

// A loop of the nest, as one digit of its dimension's index.
struct Digit : NestLoop {
  int depth = 0;    // Its place in Nest::loops.
  Count place = 1;  // What one iteration adds to the index.

  bool in_time() const { return array == kInTime; }
  bool on(AxisSet axes) const { return !in_time() && (axes >> array & 1U) != 0; }
};

// Visits the steps that have a real point, in order.
class Walk {
 public:
  // Throws BadInput for a layer of too many points.
  Walk(const Problem& problem, const Nest& nest);

  // Moves to the next step. Returns false after the last.
  bool advance();

  // The depth of the outermost loop that the last advance() moved; -1 at the first step.
  int moved() const { return moved_; }

  // What the loops in time now add to a dimension's index.
  Count start(int dimension) const { return starts_[dimension]; }

  const Problem& problem() const { return problem_; }
  const std::vector<Digit>& digits() const { return digits_; }
  Count size(int dimension) const { return sizes_[dimension]; }

  // The indices of a dimension that the chosen loops reach alone, in ascending order.
  std::vector<Count> offsets(int dimension, const std::function<bool(const Digit&)>& chosen);

  // Call before allocating. Throws BadInput once the total passes the simulator's limit.
  void reserve(double bytes);

 private:
  const Problem& problem_;
  std::vector<Digit> digits_;
  std::vector<Digit> clock_;  // The loops in time, innermost first.
  std::vector<Count> iterations_;
  std::vector<Count> sizes_;
  std::vector<Count> starts_;
  int moved_ = -1;
  double bytes_ = 0;
};

}  // namespace tilewright::sim
