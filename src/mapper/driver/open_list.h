#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "mapper/driver/unrolling_tree.h"

namespace tilewright::mapper {

// A bypass choice for each operand, as the digits of one number, and a rank that nothing with them
// is below.
struct OpenChoice {
  double rank = 0;
  int bypasses = 0;
  int joint_depth = -1;  // Of the node at which its rank last had the joint bound.
  auto operator<=>(const OpenChoice&) const = default;
};
using OpenChoices = std::vector<OpenChoice>;  // Ascending.

// How one choice in a leaf is to be searched next.
struct Climb {
  double step = 0;         // How far its cutoff lies above its rank.
  std::int64_t spent = 0;  // Under the cutoff before.
  // Of a search that has given way, and goes on from there.
  double cutoff = 0;
  std::int64_t work = 0;
  Bookmark from;
};

// A part of the space that is still to be searched: some choices under a branch.
struct OpenNode {
  double rank = 0;  // Nothing in it ranks lower.
  Branch branch;
  std::shared_ptr<const OpenChoices> choices;
  Climb climb;
  std::size_t bytes = 0;  // Roughly, with its share of the choices.

  bool begun() const { return climb.step > 0; }
};

// The open nodes of one layer, shared among threads.
class OpenList {
 public:
  void add(std::vector<OpenNode>& nodes);  // Empties them.
  // The lowest, or with `fresh` the lowest that has not been begun, if there is one.
  std::optional<OpenNode> take(bool fresh);
  double least() const;  // Infinite when it is empty.
  std::size_t size() const;
  std::size_t bytes() const { return bytes_; }

 private:
  mutable std::mutex mutex_;
  std::vector<OpenNode> fresh_;  // A heap.
  std::vector<OpenNode> begun_;
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace tilewright::mapper
