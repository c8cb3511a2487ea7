#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tilewright {

// What a chip can have more of: all ports of a memory, its capacity, or the positions of an array.
enum class Resource : std::uint8_t { bandwidth, size, array };
std::string_view name_of(Resource resource);

// What the search reached on one chip.
struct Reached {
  double energy_pj = 0;
  double cycles = 0;
  bool proven = false;
  std::optional<double> gap;  // As Search::gap(). Empty where there is no bound.
  bool cut_off = false;
};

// The same search on a chip with twice as much of one resource, at the same price per access.
struct Doubling {
  Resource resource = Resource::bandwidth;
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

}  // namespace tilewright
