#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/count.h"
#include "io/text/printable.h"

namespace tilewright {

// "1,234.50".
std::string format_fixed(double value, int decimals);

// A whole number in full, and any other to about four digits: "1,234,567", "12.35", "0.06".
std::string format_number(double value);

// "87.5%", from 0.875.
std::string format_percent(double fraction);

// "1 layer", "2 layers".
std::string count_of(Count count, std::string_view noun);

struct EnergyUnit {
  std::string_view name;
  double pj = 1;
};

// The largest unit in which `pj` is at least 1.
EnergyUnit unit_for(double pj);

// "1.234 mJ".
std::string format_energy(double pj);

// -0.25 for a quarter less. Empty when something comes of nothing.
std::optional<double> relative_change(double before, double after);

// "-25.0%", "+3.1%", "0", or "from 0".
std::string format_change(double before, double after);

}  // namespace tilewright
