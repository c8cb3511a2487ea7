#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "core/mapping/constraints.h"
#include "model/cost.h"

namespace tilewright {

// Ties in cycles are broken by energy, and all others by cycles. For `wart`, what is made least is
// its reciprocal.
enum class Objective : std::uint8_t { energy, cycles, edp, wart };
inline constexpr std::array kAllObjectives{Objective::energy, Objective::cycles, Objective::edp,
                                           Objective::wart};
std::string_view name_of(Objective objective);

struct MapProgress {
  int finished = 0;  // Of the distinct layers.
  int distinct = 0;
  double seconds = 0;
};

struct MapOptions {
  Objective objective = Objective::edp;
  int threads = 0;                          // 0 for all cores.
  std::optional<double> time_limit;         // Seconds for the whole call; empty for the default.
  const std::atomic<bool>* stop = nullptr;  // When set, the best answers so far are returned.
  std::function<void(const MapProgress&)> progress;  // Called by one thread at a time.
  double utilization_exponent = 1;                   // Of `wart`; at least 0.
};

// What the objective makes least.
double value_of(const MapOptions& options, const Problem& problem, const LayerCost& cost);

struct MapRequest {
  Problem problem;
  Constraints constraints;  // The chip's and the user's together.
};

struct MappedLayer {
  Nest nest;
  LayerCost cost;
  double value = 0;        // Of the objective.
  double lower_bound = 0;  // No mapping in the space does better.
  bool proven = false;
  bool cut_off = false;  // A budget of work, the time limit or a stop ended its search early.
};

// The best mapping of each request. Equal ones are solved once.
// Throws Infeasible, naming every layer that has no mapping and why.
std::vector<MappedLayer> map_layers(std::span<const MapRequest> requests,
                                    const MapOptions& options);

// The same, but a request that has no mapping gets the reason in place of an answer.
using MapOutcome = std::variant<MappedLayer, Infeasible>;
std::vector<MapOutcome> map_each(std::span<const MapRequest> requests, const MapOptions& options);

}  // namespace tilewright
