#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "mapper/mapper.h"
#include "schedule/fusion/pricing.h"
#include "schedule/graph/lowering.h"

// Schedules a whole network. A guide, in the order of the work:
//   lowering       a network and a chip become values and steps
//   tiling, layout what a decision about a group means: spans, buffers and kernels
//   kernel_mapper  the kernels' loop nests, from the layer mapper
//   pricing        energy, cycles and traffic
//   catalog        the decisions that each run of steps allows
//   search         the best sequence of them
//   placement      addresses, from the allocator
//   scheduler      all of that for one objective
//   on_time        several such searches, for a deadline
namespace tilewright::sched {

enum class Aim : std::uint8_t { energy, cycles, edp, memory };
inline constexpr std::array kAims{Aim::energy, Aim::cycles, Aim::edp, Aim::memory};
std::string_view name_of(Aim aim);

struct ScheduleOptions {
  Aim aim = Aim::edp;
  bool steady = false;  // One run of many, so constants may stay on chip for good.
  bool curve = false;   // Also search with less of the outermost memory that hosts activations.
  int threads = 0;
  std::optional<double> time_limit;
  const std::atomic<bool>* stop = nullptr;
  std::function<void(int searches)> progress;  // Of the layer mapper, so far.
  int proof_effort = 400;                      // The most variants that a proof may price.
  std::optional<double> deadline;              // In cycles, within which the energy is to be least.
};

// The user's choice, or else the default. A deadline asks for the least energy within it.
Aim aim_for(std::optional<Aim> chosen, std::optional<double> deadline);

struct Figures {
  Bill bill;
  Count peak_bytes = 0;
};

Figures figures_of(const Dataflow& flow, const Schedule& schedule);

// What the aim makes least: pJ, cycles, their product or bytes.
double value_of(Aim aim, const Figures& figures);

struct CurvePoint {
  Count buffer_bytes = 0;
  Bill bill;
};

struct Scheduled {
  Dataflow flow;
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

// `flow` is as lower() gives it. Throws Infeasible when no schedule fits or meets the deadline.
Scheduled find_schedule(const Dataflow& flow, const ScheduleOptions& options);

}  // namespace tilewright::sched
