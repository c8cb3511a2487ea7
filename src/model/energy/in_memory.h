#pragma once

// A macro that multiplies inside the memory of its weights, built from 28 nm gates at 0.9 V.
// docs/advanced-chips.md gives the formulas.

#include <array>
#include <span>
#include <string_view>

#include "core/mapping/nest.h"

namespace tilewright {

enum class MacroPart : std::uint8_t {
  cells,
  dacs,
  adcs,
  multipliers,
  bitlines,     // Analogue addition along a column.
  adder_trees,  // Digital addition along a column.
  shift_adders,
  accumulators,
};
inline constexpr std::array kMacroParts{
    MacroPart::cells,    MacroPart::dacs,        MacroPart::adcs,         MacroPart::multipliers,
    MacroPart::bitlines, MacroPart::adder_trees, MacroPart::shift_adders, MacroPart::accumulators};
std::string_view name_of(MacroPart part);

using PerMacroPart = EnumArray<MacroPart, double, kMacroParts.size()>;
double total_of(const PerMacroPart& parts);

// All these need a problem whose compute unit has `in_memory`.

// The energy in pJ of the whole layer. It depends on the unrolling alone: loops in time are
// passed over, and may be left out. The cells' accesses are priced like any memory's.
PerMacroPart macro_energy(const Problem& problem, std::span<const NestLoop> loops);

// A step of one macro takes at least the sum of these, over its columns, rows and points at work.
struct MacroBound {
  int column_axis = 0;
  int row_axis = 0;
  double step_pj = 0;
  double column_pj = 0;
  double row_pj = 0;
  double point_pj = 0;
};
MacroBound macro_lower_bound(const Problem& problem);

// In mm², over all macros.
PerMacroPart macro_area(const Problem& problem);

// In ns. The sum is the shortest clock period.
PerMacroPart macro_delay(const Problem& problem);

}  // namespace tilewright
