#pragma once

#include <algorithm>
#include <array>

namespace tilewright {

// Figures this close, relatively, are equal: they differ by rounding alone.
inline constexpr double kRounding = 1e-12;

// A search follows this many ports. Leaving others out only lowers its bounds.
inline constexpr int kMaxLoads = 11;
// Where the array works in passes, the last two loads are its own.
inline constexpr int kPreloading = kMaxLoads - 2;
inline constexpr int kIdling = kMaxLoads - 1;

// What adds up over links: energy, then each port's busy cycles over all its instances.
// Every objective rises with every component, so a bound per component bounds them all.
struct alignas(16) CostVector {
  static constexpr int kSize = 1 + kMaxLoads;
  std::array<double, kSize> values{};

  double& energy() { return values[0]; }
  double energy() const { return values[0]; }
  double& load(int port) { return values[1 + port]; }
  double load(int port) const { return values[1 + port]; }

  CostVector& add(const CostVector& other, double times = 1) {
    for (int i = 0; i < kSize; ++i) values[i] += other.values[i] * times;
    return *this;
  }
  CostVector& lower_to(const CostVector& other) {
    for (int i = 0; i < kSize; ++i) values[i] = std::min(values[i], other.values[i]);
    return *this;
  }
  CostVector& raise_to(const CostVector& other) {
    for (int i = 0; i < kSize; ++i) values[i] = std::max(values[i], other.values[i]);
    return *this;
  }
  friend CostVector operator+(CostVector a, const CostVector& b) { return a.add(b); }
  friend CostVector operator-(CostVector a, const CostVector& b) { return a.add(b, -1); }
};

// The elements that cross a link, or one dimension group's factor of them.
struct Counts {
  double arrivals = 1;
  double down = 1;
  double up = 1;

  Counts& operator*=(const Counts& other) {
    arrivals *= other.arrivals;
    down *= other.down;
    up *= other.up;
    return *this;
  }
  Counts& lower_to(const Counts& other) {
    *this = {std::min(arrivals, other.arrivals), std::min(down, other.down),
             std::min(up, other.up)};
    return *this;
  }
  Counts& raise_to(const Counts& other) {
    *this = {std::max(arrivals, other.arrivals), std::max(down, other.down),
             std::max(up, other.up)};
    return *this;
  }
  bool operator==(const Counts&) const = default;
  friend Counts operator*(Counts a, const Counts& b) { return a *= b; }
};

}  // namespace tilewright
