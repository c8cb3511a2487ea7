#include "explore/assess.h"

#include <algorithm>
#include <cmath>

#include "explore/layer_by_layer.h"
#include "mapper/mapper.h"
#include "schedule/deadline/deadline.h"
#include "schedule/deadline/knapsack.h"
#include "schedule/scheduler.h"

namespace tilewright::explore {
namespace {

// `deadlines` is empty, or has one for each workload. Throws Infeasible.
Assessment schedule_all(const Assignment& assignment, Objective objective,
                        const std::vector<double>& deadlines = {}) {
  schedule::ScheduleOptions options{.objective = objective, .threads = 1};
  Assessment outcome{.proven = true};
  for (const auto& [network, weight] : assignment.workloads) {
    if (!deadlines.empty()) options.deadline = deadlines[outcome.networks.size()];
    Budget budget = assignment.budget(1);
    const schedule::Scheduled found = find_schedule(
        schedule::lower(network, assignment.candidate.chip), drawing_on(budget, options));
    outcome.networks.push_back(found.total.sums.cost);
    outcome.total += found.total.sums.cost * weight;
    outcome.proven = outcome.proven && found.proven;
    outcome.cut_off = outcome.cut_off || found.cut_off;
  }
  if (outcome.proven) outcome.gap = 0;
  return outcome;
}

Assessment map_within(const Assignment& assignment) {
  const Candidate& candidate = assignment.candidate;
  const std::vector<Workload>& workloads = assignment.workloads;
  std::vector<MapRequest> requests;
  std::vector<std::size_t> owners;
  for (std::size_t w = 0; w < workloads.size(); ++w) {
    for (const Layer* layer : layers_of(workloads[w].network)) {
      requests.push_back({make_problem(*layer, candidate.chip), candidate.chip.constraints});
      owners.push_back(w);
    }
  }
  double deadline = 0;
  const auto first_search = [&](const MapOptions& options,
                                std::vector<schedule::TimedLayer>& layers) {
    std::vector<MappedLayer> frugal = map_layers(requests, options);
    double cycles = 0;
    for (std::size_t i = 0; i < frugal.size(); ++i) {
      cycles += frugal[i].cost.timing.cycles * workloads[owners[i]].weight;
      layers.push_back({.request = std::move(requests[i]),
                        .mapped = std::move(frugal[i]),
                        .weight = workloads[owners[i]].weight});
    }
    return deadline = std::min(candidate.envelope.cycles, cycles);
  };
  Budget budget = assignment.budget(workloads.size());
  std::vector<schedule::TimedLayer> layers;
  const schedule::Packing packing = pack_within(
      first_search, {.objective = Objective::energy, .threads = 1, .budget = &budget}, layers);
  Assessment outcome{.total = packing.cost,
                     .networks = std::vector<Cost>(workloads.size()),
                     .proven = packing.proven,
                     .cut_off = packing.cut_off};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const LayerCost& cost = layers[i].mapped.cost;
    outcome.networks[owners[i]] += {cost.energy.total_pj, cost.timing.cycles};
  }
  const bool late = !schedule::meets(packing.cost.cycles, deadline);
  if (late) outcome.proven = schedule::closes(packing.least_cycles, packing.cost.cycles);
  const double bound = late ? packing.least_cycles : packing.lower_bound;
  if (outcome.proven) {
    outcome.gap = 0;
    outcome.cut_off = false;
  } else if (bound > 0) {
    outcome.gap = ((late ? packing.cost.cycles : packing.cost.energy_pj) / bound) - 1;
  }
  return outcome;
}

// The networks share the limit. Each gets the same part of the way from its fastest schedule to
// that of least energy.
Assessment schedule_within(const Assignment& assignment) {
  const double limit = assignment.candidate.envelope.cycles;
  Assessment frugal = schedule_all(assignment, Objective::energy);
  if (!exceeds(frugal.total.cycles, limit)) return frugal;
  Assessment best = schedule_all(assignment, Objective::cycles);
  const bool cut_off = frugal.cut_off || best.cut_off;
  if (!exceeds(best.total.cycles, limit)) {
    const double part = (limit - best.total.cycles) / (frugal.total.cycles - best.total.cycles);
    std::vector<double> deadlines;
    for (std::size_t w = 0; w < best.networks.size(); ++w) {
      deadlines.push_back(std::lerp(best.networks[w].cycles, frugal.networks[w].cycles, part));
    }
    try {
      best = schedule_all(assignment, Objective::energy, deadlines);
      if (deadlines.size() > 1) best.proven = false;
    } catch (const Infeasible&) {
      best.proven = false;  // Its shorter searches missed the fastest schedule, which stands.
      best.cut_off = true;
    }
    if (!best.proven) best.gap.reset();
  }
  best.cut_off = !best.proven && (best.cut_off || cut_off);
  return best;
}

// A limit is on the chip and not on its objective. Where the `first` outcome leaves the envelope,
// this gives the least energy within the limit on latency, or else the fastest that was found.
Assessment refit(const Assignment& assignment, const Assessment& first) {
  const Candidate& candidate = assignment.candidate;
  const bool late = exceeds(first.total.cycles, candidate.envelope.cycles);
  Assessment outcome = first;
  // Nothing is faster than the first where that was its objective, nor more frugal where energy
  // was.
  if (candidate.objective != (late ? Objective::cycles : Objective::energy)) {
    outcome = assignment.method.schedule ? schedule_within(assignment) : map_within(assignment);
    const bool slower = outcome.total.cycles > first.total.cycles;
    const bool cut_off = outcome.cut_off || first.cut_off;
    if (slower && exceeds(outcome.total.cycles, candidate.envelope.cycles)) outcome = first;
    outcome.cut_off = cut_off;
  }
  outcome.envelope = candidate.envelope;
  return outcome;
}

}  // namespace

Budget Assignment::budget(std::size_t networks) const {
  // A design may take several schedules, so each has half the work of a lone one.
  const double usual = method.schedule ? kDefaultWork / 2 : kDefaultWork;
  const double each = method.seconds ? *method.seconds * kWorkPerSecond : usual;
  return {std::nullopt,
          static_cast<std::int64_t>(std::min(each * static_cast<double>(networks), 1e18)), stop};
}

bool Assessment::settles(const Envelope& wanted) const {
  if (cut_off) return false;
  if (kind == Kind::bounded) return envelope.limits_any() || !wanted.limits_any();
  if (kind != Kind::measured) return true;
  return envelope.limits_any() ? envelope == wanted : wanted.admits(total.energy_pj, total.cycles);
}

std::optional<Assessment> assess(const Assignment& assignment, const Rivals& rivals,
                                 Precedents& precedents) {
  const Candidate& candidate = assignment.candidate;
  Assessment outcome;
  try {
    // A layer's bounds do not hold in a schedule, which spares it traffic, so nothing is skipped.
    outcome = assignment.method.schedule ? schedule_all(assignment, candidate.objective)
                                         : map_layer_by_layer(assignment, rivals, precedents);
    if (outcome.kind == Assessment::Kind::measured && !assignment.stopped() &&
        !candidate.envelope.admits(outcome.total.energy_pj, outcome.total.cycles)) {
      outcome = refit(assignment, outcome);
    }
  } catch (const Error& error) {
    outcome.kind = status_of(error) == Status::unknown ? Assessment::Kind::out_of_time
                                                       : Assessment::Kind::infeasible;
    outcome.reason = error.cause();
  }
  return assignment.stopped() ? std::nullopt : std::optional(outcome);
}

}  // namespace tilewright::explore
