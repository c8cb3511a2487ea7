#pragma once

#include <vector>

#include "core/mapping/mapping.h"
#include "core/mapping/problem.h"

namespace tilewright {

inline constexpr int kInTime = -1;
inline constexpr int kNoLevel = -1;

struct NestLoop {
  int dimension = 0;
  Count factor = 1;
  int array = kInTime;
  int level = kNoLevel;  // The memory that owns it. Either all loops in time have one, or none.
  bool operator==(const NestLoop&) const = default;
};

struct NestMark {
  int memory = 0;
  int position = 0;  // How many of Nest::loops stand above it.
  bool slides = true;
  int line = 0;
  bool operator==(const NestMark&) const = default;
};

// A mapping in the indices of one problem.
struct Nest {
  std::vector<NestLoop> loops;  // Outermost first. No factor is 1.
  // Per operand, its marks from its top memory down. The first stands above every loop.
  std::vector<std::vector<NestMark>> marks;
  SourceLocation where;
  bool operator==(const Nest& other) const { return loops == other.loops && marks == other.marks; }
};

// Looks up the names. Throws BadInput for a mapping that means nothing on this problem, and
// Infeasible for one that needs more positions than an array has. Tiles are not measured here.
Nest resolve(const Problem& problem, const Mapping& mapping);

// Resolves the names of a mapping, but lets an unrolling exceed its array.
Nest look_up(const Problem& problem, const Mapping& mapping);

// Why the unrolling does not fit this array; empty if it does.
std::string overflow_of(const Problem& problem, const Nest& nest, int array);

// The inverse of resolve().
Mapping to_mapping(const Problem& problem, const Nest& nest);

}  // namespace tilewright
