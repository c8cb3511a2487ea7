#pragma once

// Lets a walk in depth go on where it gave way. Each of its choices has a number, and siblings come
// in ascending order. So all that lies before the choices of some moment has been searched.

#include <algorithm>
#include <vector>

#include "core/base/count.h"

namespace tilewright::mapper {

using Bookmark = std::vector<Count>;

class Trail {
 public:
  void start(const Bookmark& from) {
    from_ = from;
    choices_.clear();
    matched_ = 0;
  }
  Bookmark bookmark() const { return std::max(from_, choices_); }

  // Whether the walk is still on its way back to the bookmark.
  bool retraces() const { return matched_ == choices_.size() && matched_ < from_.size(); }
  bool passed(Count choice) const { return retraces() && choice < from_[matched_]; }

  // Calls `search`, unless that choice has been searched before. An exception leaves it chosen.
  template <class Search>
  void choose(Count choice, Search search) {
    if (retraces()) {
      if (choice < from_[matched_]) return;
      if (choice == from_[matched_]) ++matched_;
    }
    choices_.push_back(choice);
    search();
    choices_.pop_back();
    matched_ = std::min(matched_, choices_.size());
  }

 private:
  Bookmark from_;
  Bookmark choices_;
  std::size_t matched_ = 0;  // So many of the choices are those of `from_`.
};

}  // namespace tilewright::mapper
