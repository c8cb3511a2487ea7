#pragma once

// An even mapping gives each level its own loops, and a memory's tiles all start at the top of its
// level. As marks, they then rise over the loops that their operands ignore.

#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "core/mapping/nest.h"

namespace tilewright {

struct EvenLevel {
  std::vector<NestLoop> loops;  // Outermost first. Only dimensions and factors are read.
  std::bitset<kMaxOperands> keeps;
};

struct EvenMapping {
  std::vector<EvenLevel> memories;            // In the shape of Problem::memories.
  std::vector<std::vector<NestLoop>> arrays;  // In the shape of Problem::arrays.
  SourceLocation where;
};

// Without loops, and with every memory keeping all that it can hold.
EvenMapping blank_even_mapping(const Problem& problem);

// Every mark raised, and every loop in time with its level. An operand's top memory always keeps
// it. Nothing is checked.
Nest raise_marks(const Problem& problem, const EvenMapping& mapping);

// Why no even mapping has the tiles of this nest; empty if one does.
std::string why_uneven(const Problem& problem, const Nest& nest);

// The loops of each level. For a raised nest, the inverse of raise_marks().
EvenMapping to_levels(const Problem& problem, const Nest& nest);

}  // namespace tilewright
