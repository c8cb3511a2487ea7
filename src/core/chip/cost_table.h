#pragma once

#include <map>
#include <string>
#include <vector>

namespace tilewright {

// What is to be priced. For a compute unit, `size` is the bits of a sum and `width` those of an
// operand. In a table's row, 0 says that the price does not depend on that figure.
struct Geometry {
  double process_nm = 0;
  double width = 0;  // Bits in one access.
  double size = 0;   // Bits.
  auto operator<=>(const Geometry&) const = default;
};

// Of one instance. A compute unit's operation costs `read_pj`.
struct Price {
  double read_pj = 0;
  double write_pj = 0;
  double leakage_mw = 0;
  double area_mm2 = 0;
};

// In lower case, with '_' for '-' and ' ', as a table holds it.
std::string component_name(std::string text);

// Prices of components at some geometries, which need not form a grid. Between and beyond them a
// price follows the power law through its two nearest neighbours: in size, then in width, then in
// the process node.
struct CostTable {
  using Rows = std::map<Geometry, Price>;

  std::string path;  // Empty for the built-in table.
  std::map<std::string, Rows> components;

  std::vector<std::string> names() const;

  // Both need a component that the table has.
  Price price(const std::string& component, const Geometry& geometry, bool computes = false) const;
  // The figure of the geometry that lies beyond all rows, such as "size"; empty if none does.
  std::string beyond(const std::string& component, const Geometry& geometry) const;
};

}  // namespace tilewright
