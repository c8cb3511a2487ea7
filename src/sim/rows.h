#pragma once

#include <vector>

#include "core/mapping/problem.h"
#include "sim/accesses.h"
#include "sim/walk.h"

namespace tilewright::sim {

// Follows the elements of transfers in the order of their addresses, and tallies their rows.
class RowCounter {
 public:
  RowCounter(const Walk& walk, int memory, int operand);

  // Whether anything that the memory charges on this side of a link depends on rows.
  static bool matters(const Problem& problem, int memory, int operand, bool as_parent);

  // Per axis of the operand, for the next transfer: its indices, ascending.
  std::vector<Count>& indices(std::size_t axis) { return indices_[axis]; }
  void add_transfer();

  Count transfers() const { return transfers_; }
  const Tally& rows() const { return rows_; }  // By their elements, those that pad included.

 private:
  void follow(int depth, bool adjoins);

  const Arrangement* arrangement_;
  std::vector<Count> extents_;
  std::vector<std::vector<Count>> indices_;
  int whole_ = 0;  // So many innermost axes have every index.
  Count length_ = 0;
  Count transfers_ = 0;
  Tally rows_;
};

}  // namespace tilewright::sim
