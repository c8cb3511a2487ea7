#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/mapping/nest.h"
#include "core/mapping/traffic.h"

namespace tilewright {

enum class Rule : std::uint8_t {
  capacity,     // A memory's tiles fit it.
  units,        // An unrolling fits its array, and has only the dimensions that the array allows.
  factor,       // A level's factor is within its bounds.
  order,        // A level's loops stand in the order laid down.
  bypass,       // A memory keeps what it must, and nothing that it must not.
  utilization,  // An array or a memory is full enough.
};
std::string_view name_of(Rule rule);

struct Violation {
  Rule rule = Rule::capacity;
  std::string level;  // A memory or an array.
  std::string cause;
};

// Whether a least factor or utilisation binds a layer that has no more to give. The mapper lowers
// it.
enum class Minima : std::uint8_t { lowered, strict };

// Every rule of a level that a mapping breaks. What only shapes a search (`even`, `divisors`,
// `bypass` and pinned loops and marks) is no such rule.
std::vector<Violation> violations_of(const Problem& problem, const Nest& nest,
                                     const Traffic& traffic, const Constraints& constraints,
                                     Minima least = Minima::lowered);

// Throws Infeasible, which lists them all.
void require_valid(const Problem& problem, const Nest& nest, const Traffic& traffic,
                   const Constraints& constraints);

}  // namespace tilewright
