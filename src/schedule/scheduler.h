#pragma once

// The scheduler runs a network as groups of steps, each tile after tile, and chooses which values
// stay on chip between them. A guide, in the order of the work:
//
//   graph/lowering         a network and a chip become a StepGraph; light operators become
//   epilogues fusion/tiling, layout  what a decision about a group means: spans, buffers and
//   kernels fusion/candidates      the decisions that each run of steps allows, with a guess at
//   their cost search/kernel_mapper   the kernels' loop nests, from the mapper fusion/pricing a
//   group's energy, cycles and traffic search/search          the best sequence of groups, as a
//   shortest path search/placement       addresses, from the allocator scheduler.cpp          all
//   of that for one objective, on shares of one budget deadline/              several searches at
//   several prices of time, for schedules or mappings

#include <optional>
#include <string_view>
#include <vector>

#include "mapper/mapper.h"
#include "schedule/fusion/pricing.h"
#include "schedule/graph/lowering.h"

namespace tilewright::schedule {

struct ScheduleOptions {
  Objective objective = Objective::edp;
  bool steady = false;  // One run of many, so constants may stay on chip for good.
  bool curve = false;   // Also search with less of the outermost memory that hosts activations.
  int threads = 0;
  std::optional<double> time_limit;
  const std::atomic<bool>* stop = nullptr;
  std::function<void(int searches)> progress;  // Of the layer mapper, so far.
  int proof_effort = 400;                      // The most variants that a proof may price.
  std::optional<double> deadline;              // In cycles, within which the energy is to be least.
  Budget* budget = nullptr;  // Replaces `stop`, and `time_limit` but as a limit on overruns.
};

// The user's choice, or else the default. A deadline asks for the least energy within it.
Objective objective_for(std::optional<Objective> chosen, std::optional<double> deadline);

struct Figures {
  ScheduleCost sums;
  Count peak_bytes = 0;
};

Figures figures_of(const StepGraph& graph, const Schedule& schedule);

// What the objective makes least: pJ, cycles, their product or bytes.
double value_of(Objective objective, const Figures& figures);

struct CurvePoint {
  Count buffer_bytes = 0;
  ScheduleCost sums;
};

struct Scheduled {
  StepGraph graph;
  Schedule schedule;
  Figures total;
  Figures layer_by_layer;
  Count least_offchip_bits = 0;
  bool proven = false;
  int curve_memory = kNone;
  std::vector<CurvePoint> curve;  // By size.
  std::optional<double> deadline;
  bool cut_off = false;  // A budget of work, the time limit or a stop ended the search early.
};

// `graph` is as lower() gives it. Throws Infeasible when no schedule fits or meets the deadline.
Scheduled find_schedule(const StepGraph& graph, const ScheduleOptions& options);

}  // namespace tilewright::schedule
