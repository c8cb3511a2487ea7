#include "explore/assess.h"

#include <algorithm>

#include "core/chip/pricing.h"
#include "explore/refit.h"
#include "mapper/mapper.h"
#include "model/link/link_rules.h"
#include "schedule/scheduler.h"

namespace tilewright::explore {
namespace {

bool stopped(const std::atomic<bool>* stop) { return stop != nullptr && *stop; }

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
