#include "explore/assess.h"

#include <algorithm>
#include <ctime>

#include "core/base/stopwatch.h"
#include "core/chip/pricing.h"
#include "explore/bounds.h"
#include "explore/refit.h"
#include "mapper/driver/out_of_time.h"
#include "mapper/driver/request_key.h"
#include "schedule/scheduler.h"

namespace tilewright::explore {
namespace {

using sched::Cost;

constexpr double kMostStretch = 64;

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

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
  mapper::DistinctSearches distinct(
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
  LayerByLayer(const Candidate& candidate, const std::vector<Workload>& workloads,
               const Method& method, const std::atomic<bool>* stop)
      : tasks_(tasks_of(candidate.chip, workloads)),
        area_mm2_(area_of(candidate.chip)),
        envelope_(candidate.envelope),
        workloads_(workloads.size()),
        options_{.objective = candidate.objective, .threads = 1, .stop = stop},
        // Without a time limit, a search under `ports` timing ends after a fixed amount of work.
        timed_(method.seconds || candidate.chip.assume.timing != TimingModel::ports),
        seconds_(method.seconds.value_or(kSecondsByLayer) * static_cast<double>(workloads_)) {
    // The layers that weigh most raise the bound soonest.
    std::ranges::stable_sort(tasks_, std::greater{}, [](const Task& task) {
      return task.weight * static_cast<double>(task.request.problem.layer.points());
    });
  }

  Outcome run(const Rivals& rivals) {
    const auto hopeless = [&] {
      const Cost least = total(&Task::least);
      return stopped(options_.stop) || rivals.rule_out({least.energy_pj, least.cycles, area_mm2_});
    };
    if (rivals.rule_out({Limits::kNone, Limits::kNone, area_mm2_})) {
      for (Task& task : tasks_) {
        task.least = least_cost(task.request);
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

  // The mapper's limit is on the clock, and ours on this thread's work, so that a busy machine
  // gives the same front. A search that was starved is repeated with its limit stretched.
  MappedLayer search(const MapRequest& request, double seconds) {
    for (double stretch = 1;;) {
      if (timed_) options_.time_limit = seconds * stretch;
      const Stopwatch watch;
      const double worked_before = thread_seconds();
      const MapOutcome outcome = map_each({&request, 1}, options_).front();
      const double worked = thread_seconds() - worked_before;
      const double passed = watch.seconds();
      const auto* found = std::get_if<MappedLayer>(&outcome);
      const bool starved = timed_ && passed > seconds * stretch / 2 && worked < seconds / 2;
      if (starved && stretch < kMostStretch && !(found && found->proven) &&
          !stopped(options_.stop)) {
        stretch = std::clamp(passed / worked, 2 * stretch, 2 * kMostStretch);
        continue;
      }
      if (found == nullptr) throw Infeasible(std::get<Infeasible>(outcome));
      return *found;
    }
  }

  // Most layers need far less than an even share of the time, so each may take more.
  void map(Task& task, std::size_t layers_left) {
    const double left = std::max(0.0, seconds_ - (thread_seconds() - start_));
    const double share = std::max(0.25, 1 / static_cast<double>(layers_left));
    const MappedLayer found = search(task.request, left * share);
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

  Outcome bounded() const {
    return {.kind = Outcome::Kind::bounded, .total = total(&Task::least), .envelope = envelope_};
  }

  Outcome measured() const {
    Outcome outcome{Outcome::Kind::measured, total(&Task::cost), std::vector<Cost>(workloads_),
                    proven_};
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

  double start_ = thread_seconds();
  std::vector<Task> tasks_;
  double area_mm2_;
  Envelope envelope_;
  std::size_t workloads_;
  MapOptions options_;
  bool timed_;
  double seconds_;
  double value_ = 0;
  double lower_bound_ = 0;
  bool proven_ = true;
  bool cut_off_ = false;
};

sched::Aim aim_of(Objective objective) {
  return objective == Objective::energy   ? sched::Aim::energy
         : objective == Objective::cycles ? sched::Aim::cycles
                                          : sched::Aim::edp;
}

}  // namespace

bool Outcome::settles(const Envelope& wanted) const {
  if (cut_off) return false;
  if (kind == Kind::bounded) return envelope.limits_any() || !wanted.limits_any();
  if (kind != Kind::measured) return true;
  return envelope.limits_any() ? envelope == wanted : wanted.admits(total.energy_pj, total.cycles);
}

std::optional<Outcome> assess(const Candidate& candidate, const std::vector<Workload>& workloads,
                              const Method& method, const Rivals& rivals,
                              const std::atomic<bool>* stop) {
  Outcome outcome;
  try {
    const Assignment assignment{candidate, workloads, method, stop};
    // A layer's bounds do not hold in a schedule, which spares it traffic, so nothing is skipped.
    outcome = method.schedule ? schedule_all(assignment, aim_of(candidate.objective))
                              : LayerByLayer(candidate, workloads, method, stop).run(rivals);
    if (outcome.kind == Outcome::Kind::measured && !stopped(stop) &&
        !candidate.envelope.admits(outcome.total.energy_pj, outcome.total.cycles)) {
      outcome = refit(assignment, outcome);
    }
  } catch (const Error& error) {
    outcome.kind =
        mapper::is_out_of_time(error) ? Outcome::Kind::out_of_time : Outcome::Kind::infeasible;
    outcome.reason = error.cause();
  }
  return stopped(stop) ? std::nullopt : std::optional(outcome);
}

}  // namespace tilewright::explore
