#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/job/result.h"

namespace tilewright {

struct FlowTotal {
  Count elements = 0;
  double accesses = 0;
  double energy_pj = 0;
};

struct LevelTotals {
  std::string name;
  PerRole<PerDirection<FlowTotal>> flows;  // Over all instances, and all operands of a role.

  double energy_pj() const;
};

// The figures that add up when layers run one after another.
struct Totals {
  Count layers = 0;
  Count macs = 0;
  double energy_pj = 0;
  double compute_pj = 0;
  double interconnect_pj = 0;
  double leakage_pj = 0;
  double cycles = 0;
  double compute_cycles = 0;
  double ideal_cycles = 0;          // With every unit busy, and no stall.
  Phases phases;                    // Under `ports` timing.
  PerMacroPart macro_pj;            // The part of compute_pj that an in-memory macro takes.
  std::vector<LevelTotals> levels;  // Matched by name, since layers may see different levels.

  double utilization() const { return cycles > 0 ? ideal_cycles / cycles : 0; }

  // Throws BadInput when a count overflows.
  Totals& operator+=(const Totals& other);
};

// Its levels are in the order of Problem::memories.
Totals totals_of(const LayerResult& layer);

// Of all layers, or of those of one kind.
Totals totals_of(const Result& result, std::optional<LayerKind> kind = std::nullopt);

// The layers' values and bounds, summed, or those under the deadline. Empty when nothing was
// searched.
std::optional<Search> total_search(const Result& result);

struct Rates {
  double milliseconds = 0;
  double milliwatts = 0;
  double per_second = 0;
};

// Empty when the clock is unknown, or no time passes.
std::optional<Rates> rates_of(const Totals& totals, double clock_mhz);

}  // namespace tilewright
