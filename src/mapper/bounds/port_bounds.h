#pragma once

// The bounds of model/timing/port_timing.h, as the loads of a cost vector. With C the compute
// cycles and E the edges of the output and one input, `ports` timing takes at least
//
//   load 0:  the most that any one link forces, which covers every port
//   then:    C + E, for two inputs
//   then:    whole, steady + E and C + late + E, for the busiest ports that several links share
//
// All but load 0 are sums over links.

#include <array>
#include <vector>

#include "model/link/cost_vector.h"
#include "model/timing/port_timing.h"

namespace tilewright::mapper {

class PortBounds {
 public:
  static constexpr int kWorstLink = 1;  // In CostVector::values: where links combine by maximum.

  // Chooses the ports from a sample of every link of a mapping.
  void choose(const PortTimer& timer, std::span<const LinkSummary> links, double steps,
              double compute_cycles);

  // What the loads are before any link.
  CostVector start() const;

  // Sets the loads to a link's terms. Its ignored run need only be a lower bound.
  void set_loads(const LinkSummary& link, CostVector& cost);

 private:
  static constexpr int kInputs = 2;
  static constexpr int kTerms = 3;
  static constexpr int kPorts = (kMaxLoads - 1 - kInputs + kTerms - 1) / kTerms;

  struct Followed {
    double load = 0;
    int port = 0;
    int input = 1;  // Whose edges its bounds count.
    int links = 0;
  };

  const PortTimer* timer_ = nullptr;
  double steps_ = 0;
  double compute_cycles_ = 0;
  std::vector<Followed> ports_;
  LinkBound lower_bound_;
};

}  // namespace tilewright::mapper
