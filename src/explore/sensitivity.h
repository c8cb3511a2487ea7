#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/chip/architecture.h"
#include "search/budget.h"

namespace tilewright::explore {

// What the search reached on one chip.
struct Reached {
  double energy_pj = 0;
  double cycles = 0;
  bool proven = false;
  std::optional<double> gap;  // As Search::gap(). Empty where there is no bound.
  bool cut_off = false;
};

// The base search, run on a chip with twice as much of one resource, at the same price per access.
struct Doubling {
  std::string resource;  // As the table of fields names it: "bandwidth", "size" or "array".
  std::string level;
  std::optional<Reached> reached;
  std::string reason;  // Why there is no result.
};

// What limits a network on a chip.
struct Finding {
  Reached base;
  std::vector<Doubling> doublings;  // Outermost level first.

  // The doubling that lowers a figure most, or null if none saves kLeastGain of it.
  const Doubling* best_for(double Reached::*figure) const;
  static constexpr double kLeastGain = 0.005;
};

// Hears of each doubling before its search.
using DoublingProgress = std::function<void(const Doubling&)>;

struct Trials {
  double least = 0;  // What one needs for a fair result; it is not started with under half.
  DoublingProgress progress;
  std::function<Reached(const Architecture&, Budget&)> search;
};

// Searches with each limited resource of the chip doubled in turn, as far as the budget allows.
std::vector<Doubling> try_doublings(const Architecture& chip, const Trials& trials, Budget budget);

}  // namespace tilewright::explore
