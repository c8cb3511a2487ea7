#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/chip/architecture.h"
#include "core/mapping/constraints.h"
#include "core/mapping/mapping.h"
#include "io/native/keys.h"

// Constraints as chips and mapping files both give them.
namespace tilewright::native {

// The names of a chip's levels, those of its further units included.
struct LevelNames {
  explicit LevelNames(const Architecture& chip);

  Keys memories;
  Keys arrays;
};

// Whether it is a yes or a no, where a name could stand too.
bool is_flag(const Yaml& value);

Keys array_rule_keys();
Keys memory_rule_keys();

// Each adds a rule if the map has any of those keys.
void read_array_rule(const Yaml& map, const std::string& array, Constraints& constraints);
void read_memory_rule(const Yaml& map, const Memory& memory, Constraints& constraints);

// One item of a written nest. Unlike a NestEntry, it may leave a factor open.
struct NestItem {
  std::optional<FactorRule> loop;  // Empty for a mark, and for an array on which nothing unrolls.
  std::string array;
  std::optional<Mark> mark;
  bool pin = false;
  SourceLocation where;
  std::string level;  // The memory that owns a loop in time, if the nest says.
};

// The keys `nest`, `even`, `divisors`, `bypass` and `levels` of a map.
struct Rules {
  std::vector<NestItem> nest;
  Constraints constraints;  // All but the nest.
};

Keys rules_keys();
Rules read_rules(const Yaml& map, const Architecture& chip);

// What a nest that leaves something open demands.
Constraints constraints_of(const std::vector<NestItem>& nest, const SourceLocation& where);

// An error for each dimension or operand that the constraints name and none of the layers has.
// `subject` starts its cause: "layer 'conv1' has no".
std::vector<BadInput> unknown_names(const Constraints& constraints,
                                    const std::vector<const Layer*>& layers,
                                    const std::string& subject);

}  // namespace tilewright::native
