#include "commands/doubling.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "commands/totals.h"
#include "core/base/stopwatch.h"
#include "model/validity.h"
#include "schedule/search/countdown.h"

namespace tilewright {
namespace {

constexpr double kDefaultSeconds = 20;

template <class Visit>
void each_level(Architecture& chip, const Visit& visit) {
  for (Level& level : chip.levels) visit(level);
  for (SideUnit& unit : chip.units) {
    for (Level& level : unit.levels) visit(level);
  }
}

// What is unlimited already is left out.
std::vector<Doubling> resources_of(Architecture chip) {
  std::vector<Doubling> all;
  each_level(chip, [&](const Level& level) {
    if (const auto* array = std::get_if<Array>(&level)) {
      all.push_back({Resource::array, array->name});
    } else if (const auto* memory = std::get_if<Memory>(&level)) {
      if (chip.assume.timing != TimingModel::compute &&
          std::ranges::any_of(memory->ports, [](const Port& port) { return port.bandwidth > 0; })) {
        all.push_back({Resource::bandwidth, memory->name});
      }
      if (memory->size != kUnlimited) all.push_back({Resource::size, memory->name});
    }
  });
  return all;
}

Architecture doubled(Architecture chip, const Doubling& doubling) {
  each_level(chip, [&](Level& level) {
    if (std::visit([](const auto& part) { return part.name; }, level) != doubling.level) return;
    if (auto* array = std::get_if<Array>(&level)) {
      array->size = times(array->size, 2);
      return;
    }
    auto& memory = std::get<Memory>(level);
    if (doubling.resource == Resource::size) {
      memory.size = times(memory.size, 2);
    } else {
      for (Port& port : memory.ports) port.bandwidth *= 2;
    }
  });
  validate(chip);
  return chip;
}

// The outermost of each kind first, then the next of each, in case the time runs out.
std::vector<Doubling*> in_order_of_trial(std::vector<Doubling>& doublings) {
  std::map<Resource, int> seen;
  std::multimap<int, Doubling*> ranked;
  for (Doubling& doubling : doublings) ranked.emplace(seen[doubling.resource]++, &doubling);
  std::vector<Doubling*> order;
  for (const auto& [rank, doubling] : ranked) order.push_back(doubling);
  return order;
}

struct Trials {
  double seconds = 0;        // For all of them.
  double least_seconds = 0;  // What one needs for a fair result; it is not started with under half.
  const std::atomic<bool>* stop = nullptr;
  DoublingProgress progress;
  std::function<Reached(const Job&, double seconds)> search;
};

std::vector<Doubling> try_doublings(Job job, const Architecture& chip, const Trials& trials) {
  const sched::Countdown time(trials.seconds);
  std::vector<Doubling> doublings = resources_of(chip);
  const auto stopped = [&] { return trials.stop != nullptr && *trials.stop; };
  auto waiting = static_cast<double>(doublings.size());
  for (Doubling* doubling : in_order_of_trial(doublings)) {
    const double left = time.left();
    // Most searches end early, so each may take about twice its even share.
    const double share = std::min(left, std::max(2 * left / (1 + waiting--), trials.least_seconds));
    if (stopped()) {
      doubling->reason = "not tried after Ctrl-C";
    } else if (left <= trials.least_seconds / 2) {
      doubling->reason = "not tried for want of time";
    } else {
      if (trials.progress) trials.progress(*doubling);
      try {
        job.chip = doubled(chip, *doubling);
        const Reached reached = trials.search(job, share);
        // A search that was cut off would hide the gain, or show a loss.
        if (stopped() && !reached.proven) {
          doubling->reason = "cut short by Ctrl-C";
        } else {
          doubling->reached = reached;
        }
      } catch (const Error& error) {
        doubling->reason = error.cause();
      }
    }
  }
  return doublings;
}

template <class Options>
Options with_half_the_time(Options options) {
  if (options.time_limit) *options.time_limit /= 2;
  return options;
}

Reached reached_by(const Result& result) {
  const Totals totals = totals_of(result);
  const Search search = total_search(result).value_or(Search{.proven = true});
  return {totals.energy_pj, totals.cycles, search.proven,
          std::isfinite(search.gap()) ? std::optional(search.gap()) : std::nullopt, search.cut_off};
}

Reached reached_by(const ScheduleResult& result) {
  const sched::Cost& cost = result.found.total.bill.cost;
  return {cost.energy_pj, cost.cycles, result.found.proven,
          result.found.proven ? std::optional(0.0) : std::nullopt, result.found.cut_off};
}

// A search that was cut short may end above the first chip's mapping, which mostly still fits.
void keep_better(const Result& first, const Job& job, const MapOptions& options, Result& again) {
  Notices repeated;
  const std::vector<LayerDirective> directives = read_directives(job, again, repeated);
  for (std::size_t i = 0; i < again.layers.size(); ++i) {
    LayerResult& layer = again.layers[i];
    if (!layer.search || layer.search->proven) continue;
    const Nest& nest = first.layers[i].nest;
    LayerCost cost = evaluate(layer.problem, nest);
    const double value = value_of(options, layer.problem, cost);
    const Constraints rules = again.chip.constraints & directives[i].constraints;
    if (value < layer.search->value &&
        violations_of(layer.problem, nest, cost.traffic, rules).empty()) {
      layer.nest = nest;
      layer.cost = std::move(cost);
      layer.search->value = value;
    }
  }
}

}  // namespace

Result map_with_finding(const Job& job, const Selection& selection, const MapOptions& options,
                        Notices& notices, const DoublingProgress& progress,
                        std::optional<double> deadline) {
  const sched::Countdown time(options.time_limit.value_or(0));
  const auto map = [&](const Job& posed, const MapOptions& effort, Notices& told) {
    return deadline ? map_job_within(posed, selection, effort, *deadline, told)
                    : map_job(posed, selection, effort, told);
  };
  Result result = map(job, with_half_the_time(options), notices);
  const auto search = [&](const Job& changed, double seconds) {
    MapOptions brief = options;
    brief.time_limit = seconds;
    brief.progress = nullptr;
    Notices repeated;
    Result again = map(changed, brief, repeated);
    // Changing one layer's mapping could break a deadline.
    if (!deadline) keep_better(result, changed, options, again);
    return reached_by(again);
  };
  const Trials trials{.seconds = options.time_limit ? time.left() : kDefaultSeconds,
                      .stop = options.stop,
                      .progress = progress,
                      .search = search};
  result.finding = {reached_by(result), try_doublings(job, result.chip, trials)};
  return result;
}

ScheduleResult schedule_with_finding(const Job& job, const sched::ScheduleOptions& options,
                                     Notices& notices, const DoublingProgress& progress) {
  const Stopwatch watch;
  ScheduleResult result = schedule_job(job, with_half_the_time(options), notices);
  const double taken = watch.seconds();
  const auto search = [&](const Job& changed, double seconds) {
    sched::ScheduleOptions brief = options;
    brief.time_limit = seconds;
    brief.curve = false;
    brief.progress = nullptr;
    Notices repeated;
    return reached_by(schedule_job(changed, brief, repeated));
  };
  // A hurried schedule is far worse than the first, and would hide any gain.
  const Trials trials{.seconds = options.time_limit ? *options.time_limit - taken : kDefaultSeconds,
                      .least_seconds = 1.5 * taken,
                      .stop = options.stop,
                      .progress = progress,
                      .search = search};
  result.finding = {reached_by(result), try_doublings(job, result.chip, trials)};
  return result;
}

}  // namespace tilewright
