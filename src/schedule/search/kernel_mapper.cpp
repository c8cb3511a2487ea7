#include "schedule/search/kernel_mapper.h"

#include <algorithm>
#include <cmath>

#include "schedule/deadline/deadline.h"
#include "schedule/search/borrowed_nest.h"
#include "search/threads.h"

namespace tilewright::schedule {
namespace {

constexpr std::size_t kMostLenders = 8;
// Against the clock, so many kernels with nothing to borrow are searched beyond the budget.
constexpr int kMostLateSearches = 64;

bool within(const Room& part, const Room& whole) {
  return std::ranges::equal(part, whole, std::less_equal{});
}

// Leaves the output's top memory only what is free, so that whatever the mapper puts there fits.
void withhold_output(const StepGraph& graph, const Step& step, const Room& free, Problem& problem) {
  const int top = problem.tops[0];
  problem.tops[0] = kNone;
  set_room(graph, step, free, problem);
  problem.tops[0] = top;
}

// A search that its budget cuts short before any answer says nothing about the kernel, so it is run
// again with more.
MapOutcome map_at_least_once(const MapRequest& request, const MapOptions& options, Budget& budget,
                             double amount) {
  constexpr double kLeastRetry = 0.1 * kWorkPerSecond;
  constexpr double kMostRetry = 30 * kWorkPerSecond;
  for (;; amount = std::max(kLeastRetry, 4 * amount)) {
    Budget own = budget.overdraft(amount);
    MapOutcome outcome = map_each({&request, 1}, drawing_on(own, options)).front();
    if (outcome.status() != Status::unknown || budget.stopped() || amount >= kMostRetry)
      return outcome;
  }
}

}  // namespace

struct KernelMapper::Job {
  const StepGraph* graph = nullptr;
  const Step* step = nullptr;
  const Kernel* kernel = nullptr;
  Attempt* attempt = nullptr;
  Signature family;
  double operations = 0;  // Over all runs of the kernel.

  // Made on demand, as thousands of jobs may wait at once.
  MapRequest request(double pj_per_cycle) const {
    MapRequest own{kernel->problem, step->constraints};
    (attempt->cautious ? withhold_output : set_room)(*graph, *step, attempt->free, own.problem);
    charge_for_time(own.problem, pj_per_cycle);
    return own;
  }
};

KernelMapper::KernelMapper(const StepGraph& graph, MapOptions options, const Patience& patience,
                           double pj_per_cycle, std::function<void(int)> progress)
    : options_(std::move(options)),
      patience_(patience),
      pj_per_cycle_(pj_per_cycle),
      progress_(std::move(progress)),
      capacities_(capacities_of(graph)) {
  for (const Value& value : graph.values) {
    if (value.storage == Storage::activation) capacities_[value.offchip] = kUnlimited;
  }
}

const KernelMapper::Attempt* KernelMapper::settle(const StepGraph& graph, const Step& step,
                                                  const Kernel& kernel, const Room& free,
                                                  std::vector<Job>& jobs, double& bound) {
  const int kind = kinds_.of(step);
  Signature signature{kind, kernel.problem.layer.output().bits};
  signature.insert(signature.end(), kernel.problem.tops.begin(), kernel.problem.tops.end());
  sign_shape(kernel.problem.layer, signature);
  std::deque<Attempt>& attempts = attempts_[signature];
  const auto start = [&](const Room& room, bool cautious) {
    Job& job = jobs.emplace_back(
        Job{&graph, &step, &kernel, &attempts.emplace_back(Attempt{room, cautious}), {kind}});
    sign_shape(step.problem.layer, job.family);
    job.operations = static_cast<double>(kernel.runs) * static_cast<double>(kernel.layer.points());
    return nullptr;
  };
  if (attempts.empty()) return start(capacities_, false);

  Room room = free;
  for (std::size_t m = 0; m < room.size(); ++m) room[m] = std::min(room[m], capacities_[m]);
  bool tried = false;
  bound = 0;
  for (const Attempt& attempt : attempts) {
    if (!within(room, attempt.free) || (attempt.cautious && !tried)) continue;
    if (!attempt.done) return nullptr;
    if (!attempt.cautious && attempt.best) bound = std::max(bound, attempt.best->lower_bound);
    if (!attempt.cautious && attempt.refuted()) bound = kInfinity;
    if (!attempt.best || within(attempt.need, room)) return &attempt;
    if (attempt.free == room && attempt.cautious) return &attempt;
    tried = tried || attempt.free == room;
  }
  return start(room, tried);
}

// `starts` is asked from any thread, with the job's place among those not yet done.
void KernelMapper::search(std::span<Job> jobs, Budget budget,
                          const std::function<bool(int)>& starts) {
  const int threads = usable_threads(options_.threads);
  std::vector<Job*> open;
  for (Job& job : jobs) {
    if (!job.attempt->done) open.push_back(&job);
  }
  const int count = static_cast<int>(open.size());
  const double sharers = 4.0 * budget.sharers(threads);
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int i = next++; i < count && starts(i); i = next++) {
      MapOptions options = options_;
      options.threads = std::max(1, threads / count);
      // Most searches end at once, so one may take several times its even share.
      const double amount = budget.left() * sharers / (count - i + sharers);
      MapOutcome outcome =
          map_at_least_once(open[i]->request(pj_per_cycle_), options, budget, amount);
      Attempt& attempt = *open[i]->attempt;
      attempt.best = std::move(outcome.answer);
      attempt.failure = std::move(outcome.failure);
      attempt.done = true;
    }
  };
  limit_threads(threads, [&] { run_workers(std::min(threads, count), Waiting::helps, work); });
  for (const Job* job : open) {
    const Attempt& attempt = *job->attempt;
    if (attempt.best) {
      std::vector<Nest>& lenders = lenders_[job->family];
      if (lenders.empty()) kin_[job->family.front()].push_back(attempt.best->nest);
      lenders.push_back(attempt.best->nest);
    }
    cut_off_ = cut_off_ || (attempt.best ? attempt.best->cut_off : !attempt.refuted());
  }
}

// Whether the nest serves better than what the job has.
bool KernelMapper::borrow(const Job& job, const Nest& nest) const {
  Attempt& attempt = *job.attempt;
  std::optional<MappedLayer> found = borrow_nest(job.request(pj_per_cycle_), options_, nest);
  if (!found || (attempt.best && attempt.best->value <= found->value)) return false;
  if (attempt.best) found->lower_bound = attempt.best->lower_bound;
  attempt.best = std::move(found);
  attempt.borrowed = attempt.borrowed || !attempt.done;
  attempt.done = true;
  return true;
}

// It also mends a search that was cut short.
void KernelMapper::borrow_from_step(const Job& job) const {
  const Attempt& attempt = *job.attempt;
  const auto lenders = lenders_.find(job.family);
  if (lenders == lenders_.end() || attempt.refuted() || (attempt.best && attempt.best->proven))
    return;
  const std::vector<Nest>& nests = lenders->second;
  for (std::size_t n = 0; n < nests.size() && !(attempt.best && patience_.over()); ++n) {
    // The first is of the whole step with every operand off chip, which suits any kernel.
    if (n == 0 || n + kMostLenders >= nests.size()) borrow(job, nests[n]);
  }
}

// Jobs come by falling size, so the latest of its kin are the most like it.
void KernelMapper::make_do(Job& job, Budget& budget) {
  cut_off_ = true;
  borrow_from_step(job);
  const std::vector<Nest>& kin = kin_[job.family.front()];
  for (std::size_t n = 1; !job.attempt->done && n <= std::min(kin.size(), kMostLenders); ++n) {
    if (borrow(job, kin[kin.size() - n])) lenders_[job.family].push_back(job.attempt->best->nest);
  }
  if (!job.attempt->done) search({&job, 1}, budget.share(0), [](int) { return true; });
}

void KernelMapper::run(const StepGraph& graph, std::vector<Job>& jobs, Budget budget,
                       const std::function<void()>& check) {
  std::ranges::stable_sort(jobs, std::greater{}, &Job::operations);
  search(jobs, budget.share(1), [&](int) { return !budget.over(); });
  for (const Job& job : jobs) {
    check();
    if (borrows_well(job.kernel->problem, job.step->constraints)) borrow_from_step(job);
  }
  search(jobs, budget.share(0), [&](int job) {
    return !patience_.pressed() || (job < kMostLateSearches && !patience_.over());
  });
  for (Job& job : jobs) {
    check();
    if (!job.attempt->done) make_do(job, budget);
  }
  for (const Job& job : jobs) {
    Attempt& attempt = *job.attempt;
    if (!attempt.best) continue;
    attempt.need.resize(attempt.free.size());
    for (const TileSlot& slot :
         slots_of(graph, *job.step, job.kernel->problem, attempt.best->cost.traffic)) {
      attempt.need[slot.memory] += slot.size;
    }
  }
  searches_ += static_cast<int>(jobs.size());
  jobs.clear();
  if (progress_) progress_(searches_);
}

void KernelMapper::forget_borrowed() {
  for (auto& [signature, attempts] : attempts_) {
    std::erase_if(attempts, [](const Attempt& attempt) { return attempt.borrowed; });
  }
}

std::vector<KernelMapper::GroupMapping> KernelMapper::map(const StepGraph& graph,
                                                          std::span<Group> groups, Budget& budget) {
  return map(graph, groups, budget, [] {});
}

std::vector<KernelMapper::GroupMapping> KernelMapper::try_map(const StepGraph& graph,
                                                              std::span<Group> groups,
                                                              Budget& budget) {
  try {
    return map(graph, groups, budget, [&] { patience_.check(); });
  } catch (const Overdue&) {
    const auto unfinished = [](const Attempt& attempt) {
      return !attempt.done || (attempt.best && attempt.need.empty());
    };
    for (auto& [signature, attempts] : attempts_) std::erase_if(attempts, unfinished);
    throw;
  }
}

std::vector<KernelMapper::GroupMapping> KernelMapper::map(const StepGraph& graph,
                                                          std::span<Group> groups, Budget& budget,
                                                          const std::function<void()>& check) {
  std::vector<GroupMapping> outcomes;
  std::vector<Job> jobs;
  const auto visit = [&](const Group& group, const Step& step, Kernel& kernel,
                         GroupMapping& outcome) {
    double bound = 0;
    const Attempt* attempt = settle(graph, step, kernel, group.free, jobs, bound);
    if (attempt == nullptr) return;
    if (!attempt->best || !within(attempt->need, group.free)) {
      // Only an infinite bound proves that nothing fits.
      outcome = {false, std::isinf(bound) ? 0 : kInfinity, attempt->failure};
      return;
    }
    const MappedLayer& best = *attempt->best;
    kernel.nest = best.nest;
    kernel.slots = slots_of(graph, step, kernel.problem, best.cost.traffic);
    if (best.proven && !attempt->cautious) return;
    outcome.slack += static_cast<double>(kernel.runs) * std::max(0.0, best.value - bound);
  };
  const double least = budget.left() / 4;
  while (true) {
    outcomes.assign(groups.size(), {});
    for (std::size_t g = 0; g < groups.size(); ++g) {
      check();
      for (std::size_t s = 0; s < groups[g].stages.size(); ++s) {
        const Step& step = graph.steps[groups[g].decision.first + s];
        for (Kernel& kernel : groups[g].stages[s].kernels) {
          if (kernel.runs == 0 || step.mapped == 0 || !outcomes[g].mapped) continue;
          visit(groups[g], step, kernel, outcomes[g]);
        }
      }
    }
    if (jobs.empty()) return outcomes;
    run(graph, jobs, budget.overdraft(std::max(least, budget.left())), check);
  }
}

}  // namespace tilewright::schedule
