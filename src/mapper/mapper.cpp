#include "mapper/mapper.h"

#include <fmt/format.h>

#include <algorithm>

#include "mapper/driver/layer_search.h"
#include "mapper/driver/request_key.h"
#include "model/figures.h"
#include "search/threads.h"

namespace tilewright {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr double kDefaultSeconds = 8;
constexpr double kMostSeconds = 1e8;
constexpr std::size_t kMostFailuresNamed = 40;

// One of the distinct layers.
struct Task {
  const MapRequest* request = nullptr;
  std::unique_ptr<mapper::LayerSearch> search;
  std::optional<MappedLayer> answer;
  std::optional<Infeasible> failure;
  bool open() const { return !answer && !failure; }
  bool can_wait() const { return search != nullptr && search->can_wait(); }
};

class Run {
 public:
  Run(std::span<const MapRequest> requests, const MapOptions& options)
      : requests_(requests), options_(options) {
    const double seconds =
        std::clamp(options.time_limit.value_or(kDefaultSeconds), 0.0, kMostSeconds);
    deadline_ = start_ + std::chrono::duration_cast<Clock::duration>(Seconds(seconds));
    mapper::DistinctSearches distinct(
        [&](std::size_t task) -> const MapRequest& { return *tasks_[task].request; });
    for (const MapRequest& request : requests) {
      const std::size_t task = distinct.number_of(request);
      if (task == tasks_.size()) tasks_.push_back({&request});
      task_of_.push_back(task);
    }
  }

  // The first half of the time goes to proofs, and the second to the gaps that remain.
  void search() {
    std::vector<Task*> open;
    for (Task& task : tasks_) open.push_back(&task);
    const Clock::time_point halfway = start_ + (deadline_ - start_) / 2;
    while (!open.empty() && !over(halfway)) round(open, halfway, false);
    do {
      round(open, deadline_, true);
    } while (!open.empty() && !over(deadline_));
    for (Task* task : open) conclude(*task);
  }

  std::vector<MappedLayer> answers() const {
    std::vector<MappedLayer> answers;
    std::vector<std::size_t> failed;
    for (std::size_t i = 0; i < requests_.size(); ++i) {
      const Task& task = tasks_[task_of_[i]];
      if (task.answer) answers.push_back(*task.answer);
      if (task.failure) failed.push_back(i);
    }
    if (!failed.empty()) report(failed);
    return answers;
  }

  std::vector<MapOutcome> outcomes() const {
    std::vector<MapOutcome> outcomes;
    for (const std::size_t index : task_of_) {
      const Task& task = tasks_[index];
      outcomes.push_back(task.answer ? MapOutcome{*task.answer} : MapOutcome{*task.failure});
    }
    return outcomes;
  }

 private:
  bool over(Clock::time_point end) const {
    return Clock::now() >= end || (options_.stop != nullptr && *options_.stop);
  }

  // Each layer may take its share of the time that is left. Most need far less, so in the first
  // half none is cut short early.
  void round(std::vector<Task*>& open, Clock::time_point end, bool pressed) {
    const int threads = usable_threads();
    std::vector<Task*> due = open;
    if (!pressed && !std::ranges::all_of(open, &Task::can_wait))
      std::erase_if(due, std::mem_fn(&Task::can_wait));
    std::atomic<int> next = 0;
    run_workers(std::min<int>(threads, std::ssize(due)), Waiting::helps, [&] {
      for (int i = next++; i < std::ssize(due) && (pressed || !over(end)); i = next++) {
        const double share =
            std::clamp(threads / static_cast<double>(due.size() - i), pressed ? 0 : 0.25, 1.0);
        const Clock::time_point now = Clock::now();
        advance(*due[i], now + std::chrono::duration_cast<Clock::duration>((end - now) * share),
                pressed);
      }
    });
    std::erase_if(open, [](const Task* task) { return !task->open(); });
  }

  void advance(Task& task, Clock::time_point until, bool pressed) {
    const Layer& layer = task.request->problem.layer;
    try {
      if (task.search == nullptr) {
        task.search = std::make_unique<mapper::LayerSearch>(*task.request, options_);
      }
      task.search->advance(
          until, options_.stop, [&] { tell(0); }, pressed);
      if (task.search->finished()) conclude(task);
    } catch (const Infeasible& failure) {
      task.failure = failure;
    } catch (const BadInput& error) {
      if (!error.where().file.empty() || error.cause().starts_with("layer ")) throw;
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
      task.failure = failure;
    }
    task.search.reset();
    tell(1);
  }

  void tell(int newly_finished) {
    const std::scoped_lock lock(mutex_);
    finished_ += newly_finished;
    if (!options_.progress) return;
    options_.progress(
        {finished_, static_cast<int>(tasks_.size()), Seconds(Clock::now() - start_).count()});
  }

  [[noreturn]] void report(const std::vector<std::size_t>& failed) const {
    const Infeasible& first = *tasks_[task_of_[failed.front()]].failure;
    if (failed.size() == 1) throw first;
    std::string cause = fmt::format("{} layers have no mapping", failed.size());
    for (std::size_t n = 0; n < std::min(failed.size(), kMostFailuresNamed); ++n) {
      const Task& task = tasks_[task_of_[failed[n]]];
      cause += "\n  " + (task.request == &requests_[failed[n]]
                             ? task.failure->cause()
                             : fmt::format("layer '{}' has none either, as it is like '{}'",
                                           requests_[failed[n]].problem.layer.name,
                                           task.request->problem.layer.name));
    }
    if (failed.size() > kMostFailuresNamed) {
      cause += fmt::format("\n  and {} more", failed.size() - kMostFailuresNamed);
    }
    throw Infeasible({first.where().file}, cause, first.remedy());
  }

  std::span<const MapRequest> requests_;
  const MapOptions& options_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point deadline_;
  std::vector<Task> tasks_;
  std::vector<std::size_t> task_of_;  // Per request.
  std::mutex mutex_;
  int finished_ = 0;
};

}  // namespace

std::string_view name_of(Objective objective) {
  constexpr std::array<std::string_view, 4> kNames{"energy", "cycles", "edp", "wart"};
  return kNames[static_cast<std::size_t>(objective)];
}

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

double value_of(const MapOptions& options, const Problem& problem, const LayerCost& cost) {
  if (options.objective == Objective::wart) {
    return 1 / wart_of(problem, cost, options.utilization_exponent);
  }
  return mapper::score_of(options.objective, cost.energy.total_pj, cost.timing.cycles).first;
}

}  // namespace tilewright
