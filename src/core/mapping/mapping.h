#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/mapping/constraints.h"

namespace tilewright {

struct Loop {
  std::string dimension;
  Count factor = 1;
  std::string array;  // The axis on which it is unrolled; empty for a loop in time.
  int line = 0;
  std::string level;  // The memory that owns a loop in time, where an even mapping says so.
};

// Where a memory holds a tile of an operand: the tile is what the loops below the mark touch.
struct Mark {
  std::string memory;
  std::string operand;  // An operand's name, or a role for every operand that has it.
  bool slides = true;
  int line = 0;
};

using NestEntry = std::variant<Loop, Mark>;

// A mapping in the user's names, as files hold it.
struct Mapping {
  std::string layer;
  std::vector<NestEntry> nest;  // Outermost first.
  SourceLocation where;
};

// What a mapping file says about one layer.
struct LayerDirective {
  std::optional<Mapping> mapping;  // Present when the file gives a nest that leaves nothing open.
  Constraints constraints;         // As much of the nest as it gives, for the mapper.
  std::string open;                // Why the nest given is no mapping: "the factor of 'k' is open".
};

}  // namespace tilewright
