#include "core/chip/cost_table.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "core/base/error.h"

namespace tilewright {
namespace {

using Row = CostTable::Rows::const_iterator;

constexpr std::array kAxes{&Geometry::process_nm, &Geometry::width, &Geometry::size};
constexpr std::array kAxisNames{"process node", "width", "size"};
constexpr std::array kFigures{&Price::read_pj, &Price::write_pj, &Price::leakage_mw,
                              &Price::area_mm2};

// Per axis, the powers by which the figures grow where a table has only one value on it.
using Powers = std::array<Price, kAxes.size()>;
constexpr Powers kMemoryPowers{{{}, {1, 1, 0, 0}, {0.5, 0.5, 1, 1}}};
constexpr Powers kComputePowers{{{}, {2, 2, 2, 2}, {}}};

// Beyond the rows, no price falls as its component grows.
double through(double x, double x0, double y0, double x1, double y1) {
  const bool outside = x < x0 || x > x1;
  if (outside && (y0 <= 0 || y1 < y0)) return x < x0 ? y0 : y1;
  const double part = std::log(x / x0) / std::log(x1 / x0);
  return y0 > 0 && y1 > 0 ? y0 * std::pow(y1 / y0, part) : y0 + (y1 - y0) * part;
}

// The rows agree on the axes before `axis`.
Price interpolate(Row first, Row last, std::size_t axis, const Geometry& at, const Powers& powers) {
  if (axis == kAxes.size()) return first->second;
  const auto value = [&](Row row) { return row->first.*kAxes[axis]; };
  std::vector<Row> starts;
  for (Row row = first; row != last; ++row) {
    if (starts.empty() || value(starts.back()) != value(row)) starts.push_back(row);
  }
  const auto price_of = [&](std::size_t i) {
    return interpolate(starts[i], i + 1 < starts.size() ? starts[i + 1] : last, axis + 1, at,
                       powers);
  };
  const double x = at.*kAxes[axis];
  if (x == 0 || value(first) == 0) return price_of(0);
  const std::size_t next = std::ranges::lower_bound(starts, x, {}, value) - starts.begin();
  if (next < starts.size() && value(starts[next]) == x) return price_of(next);
  if (starts.size() == 1) {
    Price price = price_of(0);
    for (const auto figure : kFigures) {
      price.*figure *= std::pow(x / value(first), powers[axis].*figure);
    }
    return price;
  }
  const std::size_t upper = std::clamp<std::size_t>(next, 1, starts.size() - 1);
  Price price = price_of(upper - 1);
  const Price above = price_of(upper);
  for (const auto figure : kFigures) {
    price.*figure =
        through(x, value(starts[upper - 1]), price.*figure, value(starts[upper]), above.*figure);
  }
  return price;
}

}  // namespace

std::string component_name(std::string text) {
  for (char& c : text) {
    c = c == ' ' || c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return text;
}

std::vector<std::string> CostTable::names() const {
  std::vector<std::string> names;
  names.reserve(components.size());
  for (const auto& [name, rows] : components) names.push_back(name);
  return names;
}

Price CostTable::price(const std::string& component, const Geometry& geometry,
                       bool computes) const {
  const Rows& rows = components.at(component);
  const Price price =
      interpolate(rows.begin(), rows.end(), 0, geometry, computes ? kComputePowers : kMemoryPowers);
  const auto is_finite = [&](const auto figure) { return std::isfinite(price.*figure); };
  if (std::ranges::all_of(kFigures, is_finite)) return price;
  throw BadInput({}, "a price of '" + component + "' overflows",
                 "check its rows of the cost table");
}

std::string CostTable::beyond(const std::string& component, const Geometry& geometry) const {
  const Rows& rows = components.at(component);
  for (std::size_t axis = 0; axis < kAxes.size(); ++axis) {
    const auto value = [&](const auto& row) { return row.first.*kAxes[axis]; };
    const auto [least, most] = std::ranges::minmax_element(rows, {}, value);
    const double x = geometry.*kAxes[axis];
    // A price per bit of width, as a DRAM has, holds for any width.
    const bool per_bit = kAxes[axis] == &Geometry::width && value(*most) == 1;
    if (value(*least) > 0 && !per_bit && (x < value(*least) || x > value(*most))) {
      return kAxisNames[axis];
    }
  }
  return "";
}

}  // namespace tilewright
