#pragma once

#include <cmath>
#include <functional>
#include <vector>

namespace tilewright::calibration {

using Residuals = std::function<std::vector<double>(const std::vector<double>&)>;

struct Coordinate {
  double most = HUGE_VAL;  // It stays from 0 to this.
  double least_step = 0;   // Slopes span at least this, for residuals that move in stairs.
};

// A point near `start` at which the squares of `count` residuals have a least sum, by MINPACK's
// Levenberg-Marquardt method. Each coordinate should matter on a scale of about 1.
std::vector<double> least_squares(const Residuals& residuals, int count, std::vector<double> start,
                                  const std::vector<Coordinate>& coordinates);

}  // namespace tilewright::calibration
