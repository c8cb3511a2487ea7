#pragma once

// Two bounds on the marks to come, for links whose cost follows the shapes of their tiles.
//
// Starts. A link's prices take every transfer to fill the whole of its memory. But the marks that
// stand have taken part of that, and those to come share the rest. A mark with a room s starts a /
// s transfers, for some a. So marks that share a room R pay at least (sum of sqrt(a * price))^2 /
// R.
//
// Gaps. A box around a strided axis moves more as its tile grows, and tiles only grow.

#include <vector>

#include "mapper/uneven/partial_nest.h"

namespace tilewright::mapper {

class TransferBound {
 public:
  explicit TransferBound(const PartialNest& nest) : nest_(nest), space_(nest.space()) {}

  void prepare();  // Once the partial nest has started.
  bool prunes() const;

 private:
  // A slot whose parent pays to start each transfer.
  struct Starter {
    int slot = 0;
    CostVector price;
    double footprint = 0;  // That all its transfers would take in one instance of the child.
    double counted = 0;    // The transfers that its lower bound pays for.
  };
  struct Gapped {
    int slot = 0;
    std::uint32_t groups = 0;
  };

  void add_starter(int slot);
  void add_gapped(int slot);
  bool stands(int slot) const { return slot < nest_.next_slot(nest_.slot(slot).operand); }
  double footprint_of(const Slot& slot) const;
  CostVector start_excess(std::span<const Starter> sharing) const;
  CostVector gap_excess() const;

  const PartialNest& nest_;
  const Space& space_;
  std::vector<Starter> starters_;  // Those of one store side by side.
  std::vector<Gapped> gapped_;
};

}  // namespace tilewright::mapper
