#include "mapper/mapper.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "mapper/driver/layer_search.h"
#include "mapper/failures.h"
#include "model/figures.h"
#include "search/threads.h"

namespace tilewright {
namespace {

// One of the distinct layers.
struct Task : MapOutcome {
  const MapRequest* request = nullptr;
  std::unique_ptr<mapper::LayerSearch> search;

  bool open() const { return !answer && !failure; }
  bool can_wait() const { return search != nullptr && search->can_wait(); }
};

class Run {
 public:
  Run(std::span<const MapRequest> requests, const MapOptions& options)
      : requests_(requests), options_(options), budget_(budget_of(options)) {
    DistinctSearches distinct(
        [&](std::size_t task) -> const MapRequest& { return *tasks_[task].request; });
    for (const MapRequest& request : requests) {
      const std::size_t task = distinct.number_of(request);
      if (task == tasks_.size()) tasks_.push_back({{}, &request});
      task_of_.push_back(task);
    }
  }

  // The first half of the budget goes to proofs, and the second to the gaps that remain.
  void search() {
    std::vector<Task*> open;
    for (Task& task : tasks_) open.push_back(&task);
    Budget half = budget_.share(0.5);
    while (!open.empty() && !half.over()) round(open, half, false);
    do {
      round(open, budget_, true);
    } while (!open.empty() && !budget_.over());
    for (Task* task : open) conclude(*task);
  }

  std::vector<MappedLayer> answers() const {
    std::vector<MappedLayer> answers;
    std::vector<FailedLayer> failed;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      const Task& task = tasks_[task_of_[i]];
      if (task.answer) answers.push_back(*task.answer);
      if (task.failure)
        failed.push_back({requests_[i].problem.layer.name, &requests_[i], &*task.failure});
    }
    if (!failed.empty()) failure_of_all(failed).raise();
    return answers;
  }

  std::vector<MapOutcome> outcomes() const {
    std::vector<MapOutcome> outcomes;
    outcomes.reserve(task_of_.size());
    for (const std::size_t task : task_of_) outcomes.push_back(tasks_[task]);
    return outcomes;
  }

 private:
  // Each layer may take its share of the budget that is left. Most need far less, so in the first
  // half none is cut short early.
  void round(std::vector<Task*>& open, Budget& budget, bool pressed) {
    const int threads = usable_threads();
    std::vector<Task*> due = open;
    if (!pressed && !std::ranges::all_of(open, &Task::can_wait))
      std::erase_if(due, std::mem_fn(&Task::can_wait));
    std::atomic<int> next = 0;
    run_workers(std::min<int>(threads, std::ssize(due)), Waiting::helps, [&] {
      for (int i = next++; i < std::ssize(due) && (pressed || !budget.over()); i = next++) {
        const double share = std::clamp(
            budget.sharers(threads) / static_cast<double>(due.size() - i), pressed ? 0 : 0.25, 1.0);
        advance(*due[i], budget.share(share), pressed);
      }
    });
    std::erase_if(open, [](const Task* task) { return !task->open(); });
  }

  void advance(Task& task, Budget turn, bool pressed) {
    const Layer& layer = task.request->problem.layer;
    try {
      if (task.search == nullptr) {
        task.search = std::make_unique<mapper::LayerSearch>(*task.request, options_);
      }
      task.search->advance(
          turn, [&] { tell(0); }, pressed);
      if (task.search->finished()) conclude(task);
    } catch (const Infeasible& failure) {
      task.failure.emplace(failure);
    } catch (const mapper::LayerTooLarge&) {
      throw;
    } catch (const BadInput& error) {
      if (!error.where().file.empty()) throw;
      throw BadInput(layer.where, fmt::format("layer '{}': {}", layer.name, error.cause()),
                     error.remedy());
    }
  }

  void conclude(Task& task) {
    try {
      task.answer = task.search->result();
      // A search that runs to its end proves its answer, and settles the ties too.
      task.answer->cut_off = !task.answer->proven || !task.search->finished();
    } catch (const Infeasible& failure) {
      task.failure.emplace(failure);
    }
    task.search.reset();
    tell(1);
  }

  void tell(int newly_finished) {
    const std::scoped_lock lock(mutex_);
    finished_ += newly_finished;
    if (!options_.progress) return;
    options_.progress({finished_, static_cast<int>(tasks_.size()), watch_.seconds()});
  }

  std::span<const MapRequest> requests_;
  const MapOptions& options_;
  Stopwatch watch_;
  Budget budget_;
  std::vector<Task> tasks_;
  std::vector<std::size_t> task_of_;  // Per request.
  std::mutex mutex_;
  int finished_ = 0;
};

}  // namespace

std::vector<MappedLayer> map_layers(std::span<const MapRequest> requests,
                                    const MapOptions& options) {
  Run run(requests, options);
  limit_threads(options.threads, [&] { run.search(); });
  return run.answers();
}

std::vector<MapOutcome> map_each(std::span<const MapRequest> requests, const MapOptions& options) {
  Run run(requests, options);
  limit_threads(options.threads, [&] { run.search(); });
  return run.outcomes();
}

// The branches cover the mapping space, and each bounds its energy and its cycles apart.
Cost lower_bound(const MapRequest& request) {
  const mapper::Space space(request);
  const auto none = [](const auto& unrollings) { return unrollings.empty(); };
  if (std::ranges::any_of(space.unrollings, none)) return {};
  const mapper::UnrollingBounder bounder(space, Objective::energy);
  Cost least{kInfinity, kInfinity};
  for (const auto& [branch, bound] : mapper::UnrollingTree(space, bounder).split()) {
    least = {std::min(least.energy_pj, bound.first), std::min(least.cycles, bound.second)};
  }
  if (least.energy_pj == kInfinity) return {};
  // On a tiny layer, what a lower bound allows for rounding can take it below zero.
  return {std::max(0.0, least.energy_pj), least.cycles};
}

double value_of(const MapOptions& options, const Problem& problem, const LayerCost& cost) {
  if (options.objective == Objective::wart) {
    return 1 / wart_of(problem, cost, options.utilization_exponent);
  }
  return score_of(options.objective, cost.energy.total_pj, cost.timing.cycles).first;
}

}  // namespace tilewright
