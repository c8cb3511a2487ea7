#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/chip/field_table.h"

namespace tilewright {

inline constexpr PerDirection<bool> kBothWays{{true, true, true, true}};
inline constexpr PerDirection<bool> kOutwards{{false, true, false, true}};
inline constexpr PerDirection<bool> kInwards{{true, false, true, false}};

Port port_carrying(const std::string& name, const PerDirection<bool>& directions);

// One number of one chip, as sweeps, fits and findings name it.
struct Parameter {
  using Change = std::function<double(double)>;  // From the old value to the new.

  std::string name;   // "dram.burst".
  std::string level;  // Empty for the whole chip.
  std::string key;    // "transfer.burst", under each of its names.
  Unit unit = Unit::other;
  double usual = 0;
  std::string resource;    // As in FieldOptions.
  std::vector<int> ports;  // The ports that have it, for a number of ports.
  std::function<void(Architecture&, const Change&)> change;

  double value_in(Architecture chip) const;  // Of several ports, the first that is not 0.
  void set(Architecture& chip, double value) const;
  bool overlaps(const Parameter& other) const;  // Whether the two set some same value.
};

// Every number in the table of fields, under each of its names. The chip's own come first, and a
// general one comes before those that refine it.
std::vector<Parameter> parameters_of(const Architecture& chip);

}  // namespace tilewright
