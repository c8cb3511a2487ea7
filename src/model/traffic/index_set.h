#pragma once

#include <algorithm>

#include "core/base/count.h"
#include "core/base/small_vector.h"

namespace tilewright {

// A set of indices on one axis, as sorted runs, so that a long dense tile is as cheap as a short.
class IndexSet {
 public:
  static IndexSet run(Count begin, Count end);

  bool empty() const { return runs_.empty(); }
  Count begin() const { return runs_.front().begin; }
  Count end() const { return runs_.back().end; }
  Count size_within(Count begin, Count end) const;

  // Calls `take` with the length of each run's part in a range, which may be 0.
  template <class Take>
  void for_each_run(Count begin, Count end, Take take) const {
    for (const Run& run : runs_) {
      take(std::max<Count>(0, std::min(run.end, end) - std::max(run.begin, begin)));
    }
  }

  IndexSet shifted(Count offset) const;
  IndexSet box() const { return empty() ? IndexSet{} : run(begin(), end()); }
  IndexSet joined(const IndexSet& other) const;
  IndexSet without(const IndexSet& other) const;

  // The union of `copies` copies, each `step` beyond the one before.
  // Throws BadInput when that has too many runs.
  IndexSet repeated(Count copies, Count step) const;

 private:
  struct Run {
    Count begin;
    Count end;
  };
  void append(Run run);  // It begins no earlier than the last.

  SmallVector<Run, 4> runs_;
};

}  // namespace tilewright
