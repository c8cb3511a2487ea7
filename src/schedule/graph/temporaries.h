#pragma once

#include <string>
#include <vector>

#include "core/schedule/step_graph.h"

namespace tilewright::schedule {

// The values that the layers of one operator hand to one another. Their operands name no tensor,
// so a reader is matched to its writer by name, or else by size.
class Temporaries {
 public:
  void add(int value, const std::string& operand, Count elements);

  // The value that an operand reads, or kNone if no earlier layer can have written it.
  int read(const Operand& operand, Count elements);

  void end_layer();

 private:
  struct Entry {
    int value = kNone;
    std::string operand;
    Count elements = 0;
    bool read = false;
    bool taken = false;  // By another operand of the layer in hand.
  };
  std::vector<Entry> entries_;  // In the order of writing.
};

}  // namespace tilewright::schedule
