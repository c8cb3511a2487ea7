#include "schedule/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "model/link/link_rules.h"
#include "schedule/deadline/on_time.h"
#include "schedule/fusion/loads.h"
#include "schedule/search/placement.h"
#include "schedule/search/search.h"

namespace tilewright::schedule {
namespace {

constexpr int kMostStepsToProve = 8;
constexpr int kCurvePoints = 8;

// What each step takes beside any search: to reach a first fused schedule, and to finish one.
constexpr double kSecondsToFuseStep = 5e-4;
constexpr double kSecondsToFinishStep = 1e-4;
constexpr double kLeastSearchShare = 0.25;
constexpr double kLeastSeconds = 1;  // A shorter limit would cost small networks their fusions.
constexpr double kOverrun = 1.05;

// The share of a time limit that leaves room for the rest.
double search_share(const StepGraph& graph, const ScheduleOptions& options) {
  if (options.time_limit.value_or(0) <= 0) return 1;
  return std::max(kLeastSearchShare,
                  1 - (kSecondsToFuseStep * graph.step_count() / *options.time_limit));
}

std::optional<double> seconds_of_patience(const StepGraph& graph, const ScheduleOptions& options) {
  if (!options.time_limit) return std::nullopt;
  return std::max(kLeastSeconds, kOverrun * *options.time_limit) -
         (kSecondsToFinishStep * graph.step_count());
}

struct Found {
  const StepGraph* graph = nullptr;
  Schedule schedule;
  Figures figures;
  bool proven = false;
};

// Energy breaks the ties in memory, and is all that a kernel's nest can change.
Objective kernel_objective(Objective objective) {
  return objective == Objective::memory ? Objective::energy : objective;
}

// A memory that could hold everything at once, with the widest partial sums, limits nothing.
Room binding_capacities(const StepGraph& graph) {
  Room capacities = capacities_of(graph);
  for (int m = 0; m < graph.memory_count(); ++m) {
    double all = 0;
    double largest = 0;
    for (int v = 0; v < std::ssize(graph.values); ++v) {
      if (graph.values[v].offchip != m || graph.values[v].last == kNone) continue;
      all += static_cast<double>(block_size(graph, v, m));
      largest = std::max(largest, static_cast<double>(block_size(graph, v, m)));
    }
    if (all > 0 && all + (16 * largest) < static_cast<double>(capacities[m])) {
      capacities[m] = kUnlimited;
    }
  }
  return capacities;
}

// Constants stay for good, the largest first, while they take at most this share of a memory.
Homes pinned_homes(const StepGraph& graph, double share) {
  Homes homes = offchip_homes(graph);
  std::vector<int> order(graph.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](int v) { return graph.values[v].elements(); });
  std::vector<double> left;
  for (const Count capacity : capacities_of(graph))
    left.push_back(share * static_cast<double>(capacity));
  for (const int v : order) {
    const Value& value = graph.values[v];
    if (value.storage != Storage::constant || value.hosts.empty()) continue;
    const auto size = static_cast<double>(block_size(graph, v, value.hosts.front()));
    if (size > left[value.hosts.front()]) continue;
    homes[v] = value.hosts.front();
    left[homes[v]] -= size;
  }
  return homes;
}

class Scheduler {
 public:
  Scheduler(const StepGraph& plain, const ScheduleOptions& options, double pj_per_cycle)
      : plain_(plain),
        options_(options),
        given_(budget_of(options)),
        budget_(given_.share(search_share(plain, options))),
        whole_(budget_.left()),
        patience_(given_, seconds_of_patience(plain, options)),
        fused_(with_free_fusions(plain)),
        capacities_(binding_capacities(plain)),
        mapper_(plain,
                {.objective = kernel_objective(options.objective), .threads = options.threads},
                patience_, pj_per_cycle, options.progress) {
    for (const Value& value : fused_.values) {
      if (value.storage != Storage::activation || value.last == kNone) continue;
      arena_ = std::min(arena_.value_or(value.offchip), value.offchip);
    }
  }

  Trial run() {
    Trial trial = run_layer_by_layer();
    Scheduled& result = trial.found;
    const bool for_memory = options_.objective == Objective::memory;
    std::deque<FusionCandidates> all_candidates;
    bool proven = false;
    try {
      proven = search_all(all_candidates);
    } catch (const Overdue&) {
      cut_off_ = true;
    }
    if (!best_) refuse(all_candidates.front());
    if (options_.curve && !for_memory) trace_curve(all_candidates, result);

    Homes homes = offchip_homes(fused_);
    for (std::size_t v = 0; v < homes.size(); ++v) {
      if (fused_.values[v].storage == Storage::constant) homes[v] = best_->schedule.homes[v].memory;
    }
    result.schedule = std::move(best_->schedule);
    result.total = best_->figures;
    result.least_offchip_bits = least_offchip_bits(fused_, homes);
    if (best_->graph != &fused_) fused_ = *best_->graph;  // This reuses its memory.
    result.graph = std::move(fused_);
    result.proven = proven && !options_.steady;
    // A proof of the least memory says nothing of the energy, nor does any speak of the curve.
    result.cut_off = cut_off() && (!result.proven || for_memory || options_.curve);
    return trial;
  }

 private:
  // Whether the best is then proven. Throws Overdue.
  bool search_all(std::deque<FusionCandidates>& all_candidates) {
    const bool for_memory = options_.objective == Objective::memory;
    patience_.check();
    if (!for_memory) loaded_ = with_loads(fused_);
    std::vector<const StepGraph*> graphs{&fused_};
    if (has_loads(loaded_)) graphs.push_back(&loaded_);
    bool proven = true;
    for (const StepGraph* graph : graphs) {
      const double share = (options_.steady || options_.curve ? 0.4 : 1) /
                           static_cast<double>(graphs.size() - all_candidates.size());
      const FusionCandidates& candidates = all_candidates.emplace_back(
          candidates_for(*graph, offchip_homes(*graph), budget_.share(1.0 / 3)));
      std::optional<Found> found =
          for_memory ? search_least_memory(candidates)
                     : search(candidates, capacities_, budget_.share(share), proven);
      proven = proven && found && found->proven;
      offer(std::move(found));
    }
    for (const StepGraph* graph : graphs) {
      if (options_.steady && !for_memory) pin_constants(*graph);
    }
    return proven;
  }

  std::pair<double, double> rank_of(const Figures& figures) const {
    const auto [energy, cycles] = figures.sums.cost;
    const bool energy_breaks_ties =
        options_.objective == Objective::memory || options_.objective == Objective::cycles;
    return {value_of(options_.objective, figures) + (mapper_.pj_per_cycle() * cycles),
            energy_breaks_ties ? energy : cycles};
  }

  bool cut_off() const { return cut_off_ || mapper_.cut_off(); }

  void offer(std::optional<Found> found) {
    if (!found) return;
    patience_.secure();
    if (!best_ || rank_of(found->figures) <= rank_of(best_->figures)) {
      best_ = std::move(found);
    }
  }

  // Maps the kernels within `capacities`, and then gives them the room that the chip really has.
  std::optional<Schedule> realize(const StepGraph& graph, const std::vector<Decision>& decisions,
                                  const Homes& homes, const Room& capacities, Budget budget) {
    std::optional<Schedule> schedule = lay_out(graph, decisions, homes, capacities);
    if (!schedule) return std::nullopt;
    std::vector<Group>& groups = schedule->groups;
    if (!budget.over()) mapper_.forget_borrowed();
    for (const KernelMapper::GroupMapping& outcome : mapper_.map(graph, groups, budget)) {
      if (outcome.failure) failure_ = outcome.failure;
      if (!outcome.mapped) return std::nullopt;
    }
    std::optional<Schedule> real =
        lay_out(graph, decisions, homes, capacities_of(graph), nullptr, Detail::room);
    for (std::size_t g = 0; real && g < groups.size(); ++g) {
      for (std::size_t s = 0; s < groups[g].stages.size(); ++s) {
        for (Kernel& kernel : groups[g].stages[s].kernels) {
          if (kernel.problem.tops.empty()) continue;
          set_room(graph, graph.steps[decisions[g].first + s], real->groups[g].free,
                   kernel.problem);
        }
      }
    }
    return schedule;
  }

  // It is the yardstick even where the activations overfill their top memory.
  Trial run_layer_by_layer() {
    const auto trial_of = [&](const Schedule& schedule) {
      return Trial{.found = {.layer_by_layer = figures_of(plain_, schedule)},
                   .layer_by_layer = options_.deadline ? schedule : Schedule{}};
    };
    const std::vector<Decision> decisions = layer_by_layer(plain_);
    const Homes homes = offchip_homes(plain_);
    if (auto schedule = realize(plain_, decisions, homes, capacities_, budget_.share(1.0 / 3))) {
      const bool fits = place(plain_, capacities_of(plain_), *schedule) == kNone;
      Trial trial = trial_of(*schedule);
      if (fits) offer(Found{&plain_, std::move(*schedule), trial.found.layer_by_layer});
      return trial;
    }
    StepGraph roomy = plain_;
    for (const Value& value : roomy.values) roomy.arenas[value.offchip] = kUnlimited;
    auto schedule =
        realize(roomy, decisions, homes, capacities_of(roomy), budget_.overdraft(whole_ / 6));
    if (!schedule) failure_.value_or(Failure(Infeasible({}, "a layer has no mapping", ""))).raise();
    return trial_of(*schedule);
  }

  FusionCandidates candidates_for(const StepGraph& graph, Homes homes, Budget budget) {
    const bool for_memory = options_.objective == Objective::memory;
    const bool tight = arena_ && capacities_[*arena_] != kUnlimited;
    return {graph,
            {std::move(homes), !for_memory, for_memory || tight,
             fused_.step_count() <= kMostStepsToProve},
            kernel_objective(options_.objective),
            mapper_,
            budget};
  }

  // Under `ports` timing a nest's cycles depend on the spare room, so no optimum carries over.
  bool can_prove() const {
    const bool ports = std::ranges::any_of(
        fused_.steps, [](const Step& step) { return has_port_timing(step.problem); });
    if (options_.objective == Objective::energy)
      return !ports || fused_.leakage_pj + mapper_.pj_per_cycle() == 0;
    return options_.objective == Objective::cycles && !ports;
  }

  // What fits by its sizes may still have no addresses. Then the search is given less room.
  std::optional<Found> search(const FusionCandidates& candidates, Room capacities, Budget budget,
                              bool prove) {
    constexpr int kMostMargins = 5;
    const StepGraph& graph = candidates.graph();

    Room limits = capacities_of(graph);
    for (int m = 0; m < graph.memory_count(); ++m) {
      if (options_.objective != Objective::memory) limits[m] = std::min(limits[m], capacities[m]);
    }
    for (int margin = 0; margin < kMostMargins; ++margin) {
      Search search(candidates, mapper_, capacities);
      if (!search.find(budget)) {
        cut_off_ = cut_off_ || search.cut_off();
        break;
      }
      const bool proven =
          prove && margin == 0 && can_prove() && search.prove(options_.proof_effort, budget);
      cut_off_ = cut_off_ || search.cut_off();
      std::optional<Schedule> schedule = realize(
          graph, search.best().value(), candidates.scope().homes, capacities, budget.share(1));
      if (!schedule) break;
      const int full = place(graph, limits, *schedule);
      if (full == kNone) {
        const Figures figures = figures_of(graph, *schedule);
        return Found{&graph, std::move(*schedule), figures, proven};
      }
      capacities[full] = std::min(capacities[full], limits[full]);
      capacities[full] -= capacities[full] >> (kMostMargins - margin);
    }
    return std::nullopt;
  }

  // The least load becomes the arena's capacity, within which energy decides. Partial sums that
  // spill into the arena are not known before the mapping, and can call for more.
  std::optional<Found> search_least_memory(const FusionCandidates& candidates) {
    if (!arena_ || !fused_.arenas[*arena_])
      return search(candidates, capacities_, budget_.share(1), false);
    Count lasting = 0;
    for (int v = 0; v < std::ssize(fused_.values); ++v) {
      const Value& value = fused_.values[v];
      if (value.storage == Storage::activation || value.offchip != *arena_) continue;
      lasting += block_size(fused_, v, *arena_);
    }
    const Count least = least_load(candidates, *arena_) - lasting;
    Room capacities = capacities_;
    for (Count room = least;; room = plus(room, std::max(room / 16, kOffchipAlignmentBits))) {
      capacities[*arena_] = std::min(plus(room, lasting), capacities_[*arena_]);
      if (std::optional<Found> found = search(candidates, capacities, budget_.share(1), false)) {
        found->proven = found->figures.peak_bytes * 8 == least && !candidates.cut_off();
        return found;
      }
      if (capacities[*arena_] == capacities_[*arena_] || room / 1024 > least) return std::nullopt;
    }
  }

  void pin_constants(const StepGraph& graph) {
    Homes before = offchip_homes(graph);
    for (const double share : {0.9, 0.6, 0.3}) {
      const Homes homes = pinned_homes(graph, share);
      if (std::exchange(before, homes) == homes) continue;
      const FusionCandidates candidates = candidates_for(graph, homes, budget_.share(1.0 / 6));
      offer(search(candidates, capacities_, budget_.share(1.0 / 3), false));
    }
  }

  // What fits a smaller memory fits a larger one, so the curve keeps the best so far.
  void trace_curve(const std::deque<FusionCandidates>& all_candidates, Scheduled& result) {
    for (const Value& value : fused_.values) {
      if (!value.movable || value.hosts.empty() || capacities_[value.hosts[0]] == kUnlimited)
        continue;
      if (result.curve_memory == kNone || value.hosts[0] < result.curve_memory) {
        result.curve_memory = value.hosts[0];
      }
    }
    if (result.curve_memory == kNone) return;
    const Count whole = capacities_[result.curve_memory];
    const double each = options_.time_limit ? budget_.left() / kCurvePoints : whole_ / 2;
    std::optional<Found> smaller;
    for (int halvings = kCurvePoints - 1; halvings > 0; --halvings) {
      if (budget_.stopped() || patience_.over()) {
        cut_off_ = true;
        break;
      }
      Room capacities = capacities_;
      const Count bytes = (whole >> halvings) / 8;
      capacities[result.curve_memory] = bytes * 8;
      std::optional<Found> found;
      try {
        found = search(best_->graph == &loaded_ ? all_candidates.back() : all_candidates.front(),
                       capacities, budget_.overdraft(each), false);
      } catch (const Overdue&) {
        cut_off_ = true;
        break;
      }
      if (found && (!smaller || rank_of(found->figures) < rank_of(smaller->figures))) {
        smaller = std::move(found);
      }
      if (smaller) result.curve.push_back({bytes, smaller->figures.sums});
    }
    offer(std::move(smaller));
    result.curve.push_back({whole / 8, best_->figures.sums});
  }

  [[noreturn]] void refuse(const FusionCandidates& candidates) const {
    for (int m = 0; m < fused_.memory_count(); ++m) {
      const Count need = loads_of(fused_, candidates.scope().homes).front()[m];
      const Count least =
          options_.objective == Objective::memory ? least_load(candidates, m) : need;
      if (least <= capacities_[m]) continue;
      throw Infeasible(
          fused_.memories[m].where,
          fmt::format("no schedule fits: '{}' needs at least {}, and has {}",
                      fused_.memories[m].name, format_bits(least), format_bits(capacities_[m])),
          "enlarge the memory, or put a larger one above it");
    }
    if (cut_off()) {
      throw Undecided({}, "the search was cut off before it found a schedule that fits",
                      "raise the time limit");
    }
    throw Infeasible({}, "no schedule was found whose tensors and tiles fit the memories",
                     "enlarge the outermost memory, or try --objective memory");
  }

  const StepGraph& plain_;
  const ScheduleOptions& options_;
  Budget given_;
  Budget budget_;  // For searches.
  double whole_;   // All of that.
  Patience patience_;
  StepGraph fused_;
  StepGraph loaded_;  // Once the search for fusions has begun.
  Room capacities_;
  KernelMapper mapper_;
  std::optional<int> arena_;  // Where activations lie off chip.
  std::optional<Found> best_;
  std::optional<Failure> failure_;
  bool cut_off_ = false;
};

}  // namespace

Objective objective_for(std::optional<Objective> chosen, std::optional<double> deadline) {
  return chosen.value_or(deadline ? Objective::energy : ScheduleOptions{}.objective);
}

double value_of(Objective objective, const Figures& figures) {
  const auto [energy, cycles] = figures.sums.cost;
  if (objective == Objective::memory) return static_cast<double>(figures.peak_bytes);
  return score_of(objective, energy, cycles).first;
}

Figures figures_of(const StepGraph& graph, const Schedule& schedule) {
  return {cost_of(graph, schedule), peak_bytes(graph, schedule)};
}

Trial search_once(const StepGraph& graph, const ScheduleOptions& options, double pj_per_cycle) {
  return Scheduler(graph, options, pj_per_cycle).run();
}

Scheduled find_schedule(const StepGraph& graph, const ScheduleOptions& options) {
  if (options.deadline) return search_on_time(graph, options, *options.deadline);
  return search_once(graph, options, 0).found;
}

}  // namespace tilewright::schedule
