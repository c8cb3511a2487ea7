#pragma once

#include "core/chip/architecture.h"
#include "core/chip/cost_table.h"
#include "core/chip/levels.h"

// Prices for a chip's levels from a cost table.
namespace tilewright {

inline constexpr double kDefaultProcessNm = 45;

// The width of a role's elements, as far as the chip says: else 8 bits, and 32 for a sum.
int operand_bits(const Precision& precision, Role role);
int sum_bits(const Precision& precision);

// In picojoules; 0 for a chip without a clock.
double per_cycle(double milliwatts, const Architecture& chip);

// Its own, or else the one that its size suggests: "dram", "sram" or "register_file".
std::string component_of(const Memory& memory, const Precision& precision);

bool names_components(const Architecture& chip);

// Prices each level that names a component. Leakage needs the chip's clock.
// Throws BadInput for a component that the table lacks.
void price_components(Architecture& chip, const CostTable& table, Notices& notices);

// Prices `design`, which is `base` with other sizes, widths or precisions, or with fewer levels.
// Each figure of a level grows by the factor by which the table's does, so a level that is
// unchanged keeps its figures. A level without an area takes the table's. The result states all
// its prices, and names no component.
void rescale_prices(const Architecture& base, const CostTable& table, Architecture& design);

// Where the table does not bear out the prices that rescale_prices() gave `design`: a changed
// level that is beyond its rows, or one on the chip whose area it lacks.
std::vector<std::string> price_doubts(const Architecture& base, const CostTable& table,
                                      const Architecture& design);

// Of all instances of all levels.
double area_of(const Architecture& chip);

}  // namespace tilewright
