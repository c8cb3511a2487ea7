#include "explore/assess.h"

#include <algorithm>
#include <cmath>

#include "core/chip/pricing.h"
#include "mapper/mapper.h"
#include "model/link/link_rules.h"
#include "schedule/deadline/deadline.h"
#include "schedule/deadline/knapsack.h"
#include "schedule/scheduler.h"

namespace tilewright::explore {
namespace {

bool stopped(const std::atomic<bool>* stop) { return stop != nullptr && *stop; }

// The workloads on one design, for one thread.
struct Assignment {
  const Candidate& candidate;
  const std::vector<Workload>& workloads;
  const Method& method;
  const std::atomic<bool>* stop = nullptr;

  // For so many networks. A method's seconds are counted as work, so that a busy machine gives the
  // same front.
  Budget budget(std::size_t networks) const {
    // A design may take several schedules, so each has half the work of a lone one.
    const double usual = method.schedule ? kDefaultWork / 2 : kDefaultWork;
    const double each = method.seconds ? *method.seconds * kWorkPerSecond : usual;
    return {std::nullopt,
            static_cast<std::int64_t>(std::min(each * static_cast<double>(networks), 1e18)), stop};
  }
};

// One of the distinct layers of all workloads.
struct Task {
  MapRequest request;
  std::vector<double> uses;  // Per workload.
  double weight = 0;         // Over all of them.
  Cost cost;                 // Once it is mapped.
  Cost least;  // Its bounds, or what its proven cost shows that no further search can beat.
};

std::vector<Task> tasks_of(const Architecture& chip, const std::vector<Workload>& workloads) {
  std::vector<Task> tasks;
  DistinctSearches distinct(
      [&](std::size_t task) -> const MapRequest& { return tasks[task].request; });
  for (std::size_t w = 0; w < workloads.size(); ++w) {
    for (const Layer* layer : layers_of(workloads[w].network)) {
      MapRequest request{make_problem(*layer, chip), chip.constraints};
      const std::size_t task = distinct.number_of(request);
      if (task == tasks.size()) {
        tasks.push_back({std::move(request), std::vector<double>(workloads.size())});
      }
      tasks[task].uses[w] += 1;
      tasks[task].weight += workloads[w].weight;
    }
  }
  return tasks;
}

class LayerByLayer {
 public:
  explicit LayerByLayer(const Assignment& assignment)
      : tasks_(tasks_of(assignment.candidate.chip, assignment.workloads)),
        area_mm2_(area_of(assignment.candidate.chip)),
        envelope_(assignment.candidate.envelope),
        workloads_(assignment.workloads.size()),
        options_{
            .objective = assignment.candidate.objective, .threads = 1, .stop = assignment.stop},
        // Left to itself, a search under `ports` timing ends after a fixed amount of work.
        budgeted_(assignment.method.seconds || !has_port_timing(assignment.candidate.chip)),
        budget_(assignment.budget(workloads_)) {
    // The layers that weigh most raise the bound soonest.
    std::ranges::stable_sort(tasks_, std::greater{}, [](const Task& task) {
      return task.weight * static_cast<double>(task.request.problem.layer.points());
    });
  }

  Assessment run(const Rivals& rivals) {
    const auto hopeless = [&] {
      const Cost least = total(&Task::least);
      return stopped(options_.stop) || rivals.rule_out({least.energy_pj, least.cycles, area_mm2_});
    };
    if (rivals.rule_out({Limits::kNone, Limits::kNone, area_mm2_})) {
      for (Task& task : tasks_) {
        task.least = lower_bound(task.request);
        if (hopeless()) return bounded();
      }
    }
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      if (hopeless()) return bounded();
      map(tasks_[i], tasks_.size() - i);
    }
    return measured();
  }

 private:
  Cost total(Cost Task::*part) const {
    Cost sum;
    for (const Task& task : tasks_) sum += task.*part * task.weight;
    return sum;
  }

  // Most layers need far less than an even share of the budget, so each may take more.
  void map(Task& task, std::size_t layers_left) {
    Budget share = budget_.share(std::max(0.25, 1 / static_cast<double>(layers_left)));
    const MappedLayer found =
        map_layers({&task.request, 1}, budgeted_ ? drawing_on(share, options_) : options_).front();
    task.cost = {found.cost.energy.total_pj, found.cost.timing.cycles};
    if (found.proven) raise_bounds(task);
    cut_off_ = cut_off_ || found.cut_off;
    value_ += found.value * task.weight;
    lower_bound_ += found.lower_bound * task.weight;
    proven_ = proven_ && found.proven;
  }

  // A refit may trade either figure for the other, so only the objective's own is then a bound.
  void raise_bounds(Task& task) const {
    const bool settled = !envelope_.limits_any();
    if (settled || options_.objective == Objective::energy) {
      task.least.energy_pj = task.cost.energy_pj;
    }
    if (settled || options_.objective == Objective::cycles) task.least.cycles = task.cost.cycles;
  }

  Assessment bounded() const {
    return {.kind = Assessment::Kind::bounded, .total = total(&Task::least), .envelope = envelope_};
  }

  Assessment measured() const {
    Assessment outcome{Assessment::Kind::measured, total(&Task::cost),
                       std::vector<Cost>(workloads_), proven_};
    for (const Task& task : tasks_) {
      for (std::size_t w = 0; w < workloads_; ++w) outcome.networks[w] += task.cost * task.uses[w];
    }
    outcome.cut_off = cut_off_;
    if (proven_) {
      outcome.gap = 0;
    } else if (lower_bound_ > 0) {
      outcome.gap = value_ / lower_bound_ - 1;
    }
    return outcome;
  }

  std::vector<Task> tasks_;
  double area_mm2_;
  Envelope envelope_;
  std::size_t workloads_;
  MapOptions options_;
  bool budgeted_;
  Budget budget_;
  double value_ = 0;
  double lower_bound_ = 0;
  bool proven_ = true;
  bool cut_off_ = false;
};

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

bool Assessment::settles(const Envelope& wanted) const {
  if (cut_off) return false;
  if (kind == Kind::bounded) return envelope.limits_any() || !wanted.limits_any();
  if (kind != Kind::measured) return true;
  return envelope.limits_any() ? envelope == wanted : wanted.admits(total.energy_pj, total.cycles);
}

std::optional<Assessment> assess(const Candidate& candidate, const std::vector<Workload>& workloads,
                                 const Method& method, const Rivals& rivals,
                                 const std::atomic<bool>* stop) {
  Assessment outcome;
  try {
    const Assignment assignment{candidate, workloads, method, stop};
    // A layer's bounds do not hold in a schedule, which spares it traffic, so nothing is skipped.
    outcome = method.schedule ? schedule_all(assignment, candidate.objective)
                              : LayerByLayer(assignment).run(rivals);
    if (outcome.kind == Assessment::Kind::measured && !stopped(stop) &&
        !candidate.envelope.admits(outcome.total.energy_pj, outcome.total.cycles)) {
      outcome = refit(assignment, outcome);
    }
  } catch (const Error& error) {
    outcome.kind = status_of(error) == Status::unknown ? Assessment::Kind::out_of_time
                                                       : Assessment::Kind::infeasible;
    outcome.reason = error.cause();
  }
  return stopped(stop) ? std::nullopt : std::optional(outcome);
}

}  // namespace tilewright::explore
