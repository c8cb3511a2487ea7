#pragma once

#include <map>

#include "core/mapping/problem.h"
#include "core/mapping/traffic.h"

namespace tilewright::sim {

// Transfers, by their number of elements. Their width is known only once the walk has ended.
class Tally {
 public:
  void add(Count elements) {
    if (repeats_ == nullptr || elements != last_) {
      last_ = elements;
      repeats_ = &by_size_[elements];
    }
    ++*repeats_;
  }

  const std::map<Count, Count>& by_size() const { return by_size_; }
  Count elements() const;

 private:
  std::map<Count, Count> by_size_;
  Count last_ = 0;
  Count* repeats_ = nullptr;
};

bool is_free(const MemoryAssumptions& assume, Role role, Direction direction);

class RowCounter;

// The transfers in one direction of a link.
struct Stream {
  Direction direction;
  const Tally& transfers;
  const RowCounter* rows;  // Null where only their elements count.
};

// Turns the transfers of one operand in one memory into accesses.
struct Meter {
  const Problem& problem;
  int memory;
  int operand;
  Count instances;  // In use.

  Flow flow(const Stream& stream, bool partial) const {
    return part_of_flow(stream, partial, stream.transfers.elements());
  }

  // For transfers of which only so many elements really move.
  Flow part_of_flow(const Stream& stream, bool partial, Count elements) const;

 private:
  Flow flow_of_rows(const Stream& stream, bool partial, Count elements) const;
};

}  // namespace tilewright::sim
