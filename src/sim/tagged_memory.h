#pragma once

#include <map>

#include "core/base/count.h"

namespace tilewright::schedule {

// What was last written at each address of a memory.
class TaggedMemory {
 public:
  struct Tag {
    int value = 0;
    Count element = 0;
    Count terms = 0;  // Of an unfinished sum: how far along its reduction it has come.
    bool operator==(const Tag&) const = default;
  };

  // Whatever it overlaps, even in part, is lost.
  void write(Count address, Count size, Tag tag) {
    erase(address, size);
    cells_[address] = {size, tag};
  }

  void erase(Count address, Count size) {
    auto cell = cells_.lower_bound(address);
    if (cell != cells_.begin() && std::prev(cell)->first + std::prev(cell)->second.size > address) {
      --cell;
    }
    cells_.erase(cell, cells_.lower_bound(address + size));
  }

  bool holds(Count address, Tag tag) const {
    const auto cell = cells_.find(address);
    return cell != cells_.end() && cell->second.tag == tag;
  }

 private:
  struct Cell {
    Count size = 0;
    Tag tag;
  };
  std::map<Count, Cell> cells_;
};

}  // namespace tilewright::schedule
