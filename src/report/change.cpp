#include "report/change.h"

#include <cmath>

#include "report/text/text.h"

namespace tilewright {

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
