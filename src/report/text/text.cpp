#include "report/text/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tilewright {

std::string format_fixed(double value, int decimals) {
  std::string text = fmt::format("{:.{}f}", value, decimals);
  const std::ptrdiff_t first_digit = value < 0 ? 1 : 0;
  const auto point = static_cast<std::ptrdiff_t>(std::min(text.find('.'), text.size()));
  for (std::ptrdiff_t at = point - 3; at > first_digit; at -= 3) text.insert(at, ",");
  return text;
}

std::string format_number(double value) {
  if (value == std::round(value)) return format_fixed(value, 0);
  return std::abs(value) >= 1000 ? format_fixed(value, 1) : fmt::format("{:.4g}", value);
}

std::string format_percent(double fraction) { return format_fixed(100 * fraction, 1) + "%"; }

std::string count_of(Count count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

EnergyUnit unit_for(double pj) {
  constexpr std::array<EnergyUnit, 4> kUnits{{{"J", 1e12}, {"mJ", 1e9}, {"µJ", 1e6}, {"nJ", 1e3}}};
  for (const EnergyUnit& unit : kUnits) {
    if (pj >= unit.pj) return unit;
  }
  return {"pJ", 1};
}

std::string format_energy(double pj) {
  const EnergyUnit unit = unit_for(pj);
  return fmt::format("{} {}", format_number(pj / unit.pj), unit.name);
}

std::optional<double> relative_change(double before, double after) {
  if (before == after) return 0;
  if (before == 0) return std::nullopt;
  return after / before - 1;
}

std::string format_change(double before, double after) {
  constexpr double kRoundingError = 1e-12;
  const std::optional<double> change = relative_change(before, after);
  if (!change) return "from 0";
  if (std::abs(*change) < kRoundingError) return "0";
  return (*change > 0 ? "+" : "-") + format_percent(std::abs(*change));
}

}  // namespace tilewright
