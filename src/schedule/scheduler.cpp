#include "schedule/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "mapper/driver/out_of_time.h"
#include "schedule/deadline/on_time.h"
#include "schedule/fusion/loads.h"
#include "schedule/search/countdown.h"
#include "schedule/search/placement.h"
#include "schedule/search/search.h"

namespace tilewright::sched {
namespace {

constexpr int kMostStepsToProve = 8;
constexpr int kCurvePoints = 8;

struct Found {
  const Dataflow* flow = nullptr;
  Schedule schedule;
  Figures figures;
  bool proven = false;
};

Objective objective_of(Aim aim) {
  return aim == Aim::cycles ? Objective::cycles
         : aim == Aim::edp  ? Objective::edp
                            : Objective::energy;
}

// A memory that could hold everything at once, with the widest partial sums, limits nothing.
Room binding_capacities(const Dataflow& flow) {
  Room capacities = capacities_of(flow);
  for (int m = 0; m < flow.memory_count(); ++m) {
    double all = 0;
    double largest = 0;
    for (int v = 0; v < std::ssize(flow.values); ++v) {
      if (flow.values[v].offchip != m || flow.values[v].last == kNone) continue;
      all += static_cast<double>(block_size(flow, v, m));
      largest = std::max(largest, static_cast<double>(block_size(flow, v, m)));
    }
    if (all > 0 && all + (16 * largest) < static_cast<double>(capacities[m])) {
      capacities[m] = kUnlimited;
    }
  }
  return capacities;
}

// Constants stay for good, the largest first, while they take at most this share of a memory.
Homes pinned_homes(const Dataflow& flow, double share) {
  Homes homes = offchip_homes(flow);
  std::vector<int> order(flow.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](int v) { return flow.values[v].elements(); });
  std::vector<double> left;
  for (const Count capacity : capacities_of(flow))
    left.push_back(share * static_cast<double>(capacity));
  for (const int v : order) {
    const Value& value = flow.values[v];
    if (value.storage != Storage::constant || value.hosts.empty()) continue;
    const auto size = static_cast<double>(block_size(flow, v, value.hosts.front()));
    if (size > left[value.hosts.front()]) continue;
    homes[v] = value.hosts.front();
    left[homes[v]] -= size;
  }
  return homes;
}

class Scheduler {
 public:
  Scheduler(const Dataflow& plain, const ScheduleOptions& options, double pj_per_cycle)
      : plain_(plain),
        fused_(with_free_fusions(plain)),
        loaded_(with_loads(fused_)),
        options_(options),
        seconds_(options.time_limit.value_or(kDefaultSeconds)),
        time_(seconds_),
        capacities_(binding_capacities(plain)),
        mapper_(plain,
                {.objective = objective_of(options.aim),
                 .threads = options.threads,
                 .stop = options.stop},
                pj_per_cycle, options.progress) {
    for (const Value& value : fused_.values) {
      if (value.storage != Storage::activation || value.last == kNone) continue;
      arena_ = std::min(arena_.value_or(value.offchip), value.offchip);
    }
  }

  Trial run() {
    Trial trial{.layer_by_layer = run_layer_by_layer()};
    Scheduled& result = trial.found;
    result.layer_by_layer = figures_of(plain_, trial.layer_by_layer);
    const bool for_memory = options_.aim == Aim::memory;
    std::vector<const Dataflow*> flows{&fused_};
    if (!for_memory && has_loads(loaded_)) flows.push_back(&loaded_);
    std::deque<Catalog> catalogs;
    bool proven = true;
    for (const Dataflow* flow : flows) {
      const double share = (options_.steady || options_.curve ? 0.4 : 1) /
                           static_cast<double>(flows.size() - catalogs.size());
      const Catalog& catalog =
          catalogs.emplace_back(catalog_for(*flow, offchip_homes(*flow), time_.left() / 3));
      std::optional<Found> found = for_memory
                                       ? search_least_memory(catalog)
                                       : search(catalog, capacities_, share * time_.left(), proven);
      proven = proven && found && found->proven;
      offer(std::move(found));
    }
    for (const Dataflow* flow : flows) {
      if (options_.steady && !for_memory) pin_constants(*flow);
    }
    if (!best_) refuse(catalogs.front());
    if (options_.curve && !for_memory) {
      trace_curve(best_->flow == &loaded_ ? catalogs.back() : catalogs.front(), result);
    }

    Homes homes = offchip_homes(fused_);
    for (std::size_t v = 0; v < homes.size(); ++v) {
      if (fused_.values[v].storage == Storage::constant) homes[v] = best_->schedule.homes[v].memory;
    }
    result.flow = *best_->flow;
    result.schedule = std::move(best_->schedule);
    result.total = best_->figures;
    result.least_offchip_bits = least_offchip_bits(fused_, homes);
    result.proven = proven && !options_.steady;
    // A proof of the least memory says nothing of the energy, nor does any speak of the curve.
    result.cut_off = cut_off() && (!result.proven || for_memory || options_.curve);
    return trial;
  }

 private:
  std::pair<double, double> rank_of(const Figures& figures) const {
    const auto [energy, cycles] = figures.bill.cost;
    const bool energy_breaks_ties = options_.aim == Aim::memory || options_.aim == Aim::cycles;
    return {value_of(options_.aim, figures) + (mapper_.pj_per_cycle() * cycles),
            energy_breaks_ties ? energy : cycles};
  }

  bool cut_off() const { return cut_off_ || mapper_.cut_off(); }

  void offer(std::optional<Found> found) {
    if (!found) return;
    if (!best_ || rank_of(found->figures) <= rank_of(best_->figures)) {
      best_ = std::move(found);
    }
  }

  // Maps the kernels within `capacities`, and then gives them the room that the chip really has.
  std::optional<Schedule> realize(const Dataflow& flow, const std::vector<Decision>& decisions,
                                  const Homes& homes, const Room& capacities, double seconds) {
    std::optional<Schedule> schedule = lay_out(flow, decisions, homes, capacities);
    if (!schedule) return std::nullopt;
    std::vector<Group*> groups;
    for (Group& group : schedule->groups) groups.push_back(&group);
    if (seconds > 0) mapper_.forget_borrowed();
    for (const KernelMapper::Outcome& outcome : mapper_.map(flow, groups, seconds)) {
      if (outcome.failure) failure_ = outcome.failure;
      if (!outcome.mapped) return std::nullopt;
    }
    std::optional<Schedule> real = lay_out(flow, decisions, homes, capacities_of(flow));
    for (std::size_t g = 0; real && g < groups.size(); ++g) {
      for (std::size_t s = 0; s < groups[g]->stages.size(); ++s) {
        for (Kernel& kernel : groups[g]->stages[s].kernels) {
          if (kernel.problem.tops.empty()) continue;
          set_room(flow, flow.steps[decisions[g].first + s], real->groups[g].free, kernel.problem);
        }
      }
    }
    return schedule;
  }

  // It is the yardstick even where the activations overfill their top memory.
  Schedule run_layer_by_layer() {
    const std::vector<Decision> decisions = layer_by_layer(plain_);
    const Homes homes = offchip_homes(plain_);
    if (auto schedule = realize(plain_, decisions, homes, capacities_, seconds_ / 3)) {
      if (place(plain_, capacities_of(plain_), *schedule) == kNone) {
        offer(Found{&plain_, *schedule, figures_of(plain_, *schedule)});
      }
      return std::move(*schedule);
    }
    Dataflow roomy = plain_;
    for (const Value& value : roomy.values) roomy.arenas[value.offchip] = kUnlimited;
    auto schedule = realize(roomy, decisions, homes, capacities_of(roomy), seconds_ / 6);
    if (!schedule) throw failure_.value_or(Infeasible({}, "a layer has no mapping", ""));
    return std::move(*schedule);
  }

  Catalog catalog_for(const Dataflow& flow, Homes homes, double seconds) {
    const bool for_memory = options_.aim == Aim::memory;
    const bool tight = arena_ && capacities_[*arena_] != kUnlimited;
    return {flow,
            {std::move(homes), !for_memory, for_memory || tight,
             fused_.step_count() <= kMostStepsToProve},
            objective_of(options_.aim),
            mapper_,
            seconds};
  }

  // Under `ports` timing a nest's cycles depend on the spare room, so no optimum carries over.
  bool can_prove() const {
    const bool ports = std::ranges::any_of(fused_.steps, [](const Step& step) {
      return step.problem.assume.timing == TimingModel::ports;
    });
    if (options_.aim == Aim::energy)
      return !ports || fused_.leakage_pj + mapper_.pj_per_cycle() == 0;
    return options_.aim == Aim::cycles && !ports;
  }

  // What fits by its sizes may still have no addresses. Then the search is given less room.
  std::optional<Found> search(const Catalog& catalog, Room capacities, double seconds, bool prove) {
    constexpr int kMostMargins = 5;
    const Dataflow& flow = catalog.flow();
    const Countdown time(seconds);
    Room limits = capacities_of(flow);
    for (int m = 0; m < flow.memory_count(); ++m) {
      if (options_.aim != Aim::memory) limits[m] = std::min(limits[m], capacities[m]);
    }
    for (int margin = 0; margin < kMostMargins; ++margin) {
      Search search(catalog, mapper_, capacities, options_.stop);
      if (!search.find(time.left())) break;
      const bool proven =
          prove && margin == 0 && can_prove() && search.prove(options_.proof_effort, time.left());
      cut_off_ = cut_off_ || search.cut_off();
      std::optional<Schedule> schedule =
          realize(flow, search.best().value(), catalog.scope().homes, capacities, time.left());
      if (!schedule) break;
      const int full = place(flow, limits, *schedule);
      if (full == kNone) {
        const Figures figures = figures_of(flow, *schedule);
        return Found{&flow, std::move(*schedule), figures, proven};
      }
      capacities[full] = std::min(capacities[full], limits[full]);
      capacities[full] -= capacities[full] >> (kMostMargins - margin);
    }
    return std::nullopt;
  }

  // The least load becomes the arena's capacity, within which energy decides. Partial sums that
  // spill into the arena are not known before the mapping, and can call for more.
  std::optional<Found> search_least_memory(const Catalog& catalog) {
    if (!arena_ || !fused_.arenas[*arena_])
      return search(catalog, capacities_, time_.left(), false);
    Count lasting = 0;
    for (int v = 0; v < std::ssize(fused_.values); ++v) {
      const Value& value = fused_.values[v];
      if (value.storage == Storage::activation || value.offchip != *arena_) continue;
      lasting += block_size(fused_, v, *arena_);
    }
    const Count least = least_load(catalog, *arena_) - lasting;
    Room capacities = capacities_;
    for (Count room = least;; room = plus(room, std::max(room / 16, kOffchipAlignmentBits))) {
      capacities[*arena_] = std::min(plus(room, lasting), capacities_[*arena_]);
      if (std::optional<Found> found = search(catalog, capacities, time_.left(), false)) {
        found->proven = found->figures.peak_bytes * 8 == least;
        return found;
      }
      if (capacities[*arena_] == capacities_[*arena_] || room / 1024 > least) return std::nullopt;
    }
  }

  void pin_constants(const Dataflow& flow) {
    Homes before = offchip_homes(flow);
    for (const double share : {0.9, 0.6, 0.3}) {
      const Homes homes = pinned_homes(flow, share);
      if (std::exchange(before, homes) == homes) continue;
      const Catalog catalog = catalog_for(flow, homes, time_.left() / 6);
      offer(search(catalog, capacities_, time_.left() / 3, false));
    }
  }

  // What fits a smaller memory fits a larger one, so the curve keeps the best so far.
  void trace_curve(const Catalog& catalog, Scheduled& result) {
    for (const Value& value : fused_.values) {
      if (!value.movable || value.hosts.empty() || capacities_[value.hosts[0]] == kUnlimited)
        continue;
      if (result.curve_memory == kNone || value.hosts[0] < result.curve_memory) {
        result.curve_memory = value.hosts[0];
      }
    }
    if (result.curve_memory == kNone) return;
    const Count whole = capacities_[result.curve_memory];
    const double seconds = options_.time_limit ? time_.left() / kCurvePoints : kDefaultSeconds / 2;
    std::optional<Found> smaller;
    for (int halvings = kCurvePoints - 1; halvings > 0; --halvings) {
      if (options_.stop != nullptr && *options_.stop) {
        cut_off_ = true;
        break;
      }
      Room capacities = capacities_;
      const Count bytes = (whole >> halvings) / 8;
      capacities[result.curve_memory] = bytes * 8;
      std::optional<Found> found = search(catalog, capacities, seconds, false);
      if (found && (!smaller || rank_of(found->figures) < rank_of(smaller->figures))) {
        smaller = std::move(found);
      }
      if (smaller) result.curve.push_back({bytes, smaller->figures.bill});
    }
    offer(std::move(smaller));
    result.curve.push_back({whole / 8, best_->figures.bill});
  }

  [[noreturn]] void refuse(const Catalog& catalog) const {
    for (int m = 0; m < fused_.memory_count(); ++m) {
      const Count need = loads_of(fused_, catalog.scope().homes).front()[m];
      const Count least = options_.aim == Aim::memory ? least_load(catalog, m) : need;
      if (least <= capacities_[m]) continue;
      throw Infeasible(
          fused_.memories[m].where,
          fmt::format("no schedule fits: '{}' needs at least {}, and has {}",
                      fused_.memories[m].name, format_bits(least), format_bits(capacities_[m])),
          "enlarge the memory, or put a larger one above it");
    }
    if (cut_off()) {
      throw Infeasible({}, "the search was cut off before it found a schedule that fits",
                       mapper::kRaiseTheTimeLimit);
    }
    throw Infeasible({}, "no schedule was found whose tensors and tiles fit the memories",
                     "enlarge the outermost memory, or try --objective memory");
  }

  const Dataflow& plain_;
  const Dataflow fused_;
  const Dataflow loaded_;
  const ScheduleOptions& options_;
  double seconds_;
  Countdown time_;
  Room capacities_;
  KernelMapper mapper_;
  std::optional<int> arena_;  // Where activations lie off chip.
  std::optional<Found> best_;
  std::optional<Infeasible> failure_;
  bool cut_off_ = false;
};

}  // namespace

std::string_view name_of(Aim aim) {
  constexpr std::array<std::string_view, kAims.size()> kNames{"energy", "cycles", "edp", "memory"};
  return kNames[static_cast<std::size_t>(aim)];
}

Aim aim_for(std::optional<Aim> chosen, std::optional<double> deadline) {
  return chosen.value_or(deadline ? Aim::energy : ScheduleOptions{}.aim);
}

double value_of(Aim aim, const Figures& figures) {
  const auto [energy, cycles] = figures.bill.cost;
  if (aim == Aim::memory) return static_cast<double>(figures.peak_bytes);
  if (aim == Aim::cycles) return cycles;
  return aim == Aim::edp ? energy * cycles : energy;
}

Figures figures_of(const Dataflow& flow, const Schedule& schedule) {
  return {bill_of(flow, schedule), peak_bytes(flow, schedule)};
}

Trial search_once(const Dataflow& flow, const ScheduleOptions& options, double pj_per_cycle) {
  return Scheduler(flow, options, pj_per_cycle).run();
}

Scheduled find_schedule(const Dataflow& flow, const ScheduleOptions& options) {
  if (options.deadline) return search_on_time(flow, options, *options.deadline);
  return search_once(flow, options, 0).found;
}

}  // namespace tilewright::sched
