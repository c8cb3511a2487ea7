#pragma once

namespace tilewright {

struct Cost {
  double energy_pj = 0;
  double cycles = 0;

  Cost& operator+=(const Cost& other) {
    energy_pj += other.energy_pj;
    cycles += other.cycles;
    return *this;
  }
  Cost operator*(double times) const { return {energy_pj * times, cycles * times}; }
};

}  // namespace tilewright
