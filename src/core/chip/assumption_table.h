#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/chip/assumptions.h"

namespace tilewright {

// One assumption as files and reports name it. A new field in assumptions.h needs one row in
// assumption_table.cpp, and is then read, written and reported.
template <class Owner>
struct Assumption {
  std::string name;
  std::vector<std::string> words;  // Its values; {"false", "true"} for a flag.
  bool is_set = false;             // The value is a bit per word, in place of one word's index.
  std::function<unsigned(const Owner&)> get;
  std::function<void(Owner&, unsigned)> set;
};

const std::vector<Assumption<MemoryAssumptions>>& memory_assumptions();
const std::vector<Assumption<ChipAssumptions>>& chip_assumptions();

struct AssumptionInForce {
  std::string name;
  std::string value;  // As a file gives it: "true", "box" or "[weight, input]".
  bool is_default = true;
};

std::vector<AssumptionInForce> assumptions_in_force(const MemoryAssumptions& assume);
std::vector<AssumptionInForce> assumptions_in_force(const ChipAssumptions& assume);

}  // namespace tilewright
