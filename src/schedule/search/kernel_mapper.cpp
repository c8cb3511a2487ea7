#include "schedule/search/kernel_mapper.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "schedule/deadline/deadline.h"
#include "schedule/search/borrowed_nest.h"
#include "schedule/search/countdown.h"
#include "search/threads.h"

namespace tilewright::sched {
namespace {

bool within(const Room& part, const Room& whole) {
  return std::ranges::equal(part, whole, std::less_equal{});
}

// Leaves the output's top memory only what is free, so that whatever the mapper puts there fits.
void withhold_output(const Dataflow& flow, const Step& step, const Room& free, Problem& problem) {
  const int top = problem.tops[0];
  problem.tops[0] = kNone;
  set_room(flow, step, free, problem);
  problem.tops[0] = top;
}

// A search that its time limit cuts short before any answer says nothing about the kernel, so it
// is run again with more. Sets `refuted` before it throws Infeasible, if no mapping exists.
MappedLayer map_at_least_once(const MapRequest& request, MapOptions options, bool& refuted) {
  constexpr double kLeastRetrySeconds = 0.1;
  constexpr double kMostRetrySeconds = 30;
  while (true) {
    const double seconds = options.time_limit.value();
    const Countdown time(seconds);
    try {
      return map_layers({&request, 1}, options).front();
    } catch (const Infeasible&) {
      const bool stopped = options.stop != nullptr && *options.stop;
      refuted = time.left() > 0 && !stopped;
      if (refuted || stopped || seconds >= kMostRetrySeconds) throw;
    }
    options.time_limit = std::max(kLeastRetrySeconds, 4 * seconds);
  }
}

}  // namespace

struct KernelMapper::Job {
  const Step* step = nullptr;
  MapRequest request;
  Attempt* attempt = nullptr;
  Signature family;
  double operations = 0;  // Over all runs of the kernel.
};

std::vector<TileSlot> slots_of(const Dataflow& flow, const Step& step, const Problem& problem,
                               const Traffic& traffic) {
  std::vector<TileSlot> slots;
  for (int o = 0; o < step.mapped; ++o) {
    for (const Holding& holding : traffic.operands[o]) {
      const int memory = step.memories[holding.memory];
      const bool in_place = holding.memory == problem.tops[o] &&
                            holding.bits <= problem.bits_in(holding.memory, o, false);
      if (in_place || holding.bits == 0 || holding.tile == 0) continue;
      const int unit = flow.memories[memory].size_in_elements ? 1 : holding.bits;
      slots.push_back({o, memory, 0, times(holding.tile, unit)});
    }
  }
  return slots;
}

KernelMapper::KernelMapper(const Dataflow& flow, MapOptions options, double pj_per_cycle,
                           std::function<void(int)> progress)
    : options_(std::move(options)),
      pj_per_cycle_(pj_per_cycle),
      progress_(std::move(progress)),
      capacities_(capacities_of(flow)) {
  for (const Value& value : flow.values) {
    if (value.storage == Storage::activation) capacities_[value.offchip] = kUnlimited;
  }
}

const KernelMapper::Attempt* KernelMapper::settle(const Dataflow& flow, const Step& step,
                                                  const Kernel& kernel, const Room& free,
                                                  std::vector<Job>& jobs, double& bound) {
  const int kind = kinds_.of(step);
  Signature signature{kind, kernel.problem.layer.output().bits};
  signature.insert(signature.end(), kernel.problem.tops.begin(), kernel.problem.tops.end());
  sign_shape(kernel.problem.layer, signature);
  std::deque<Attempt>& attempts = attempts_[signature];
  const auto start = [&](const Room& room, bool cautious) {
    Job& job = jobs.emplace_back(Job{&step,
                                     {kernel.problem, step.constraints},
                                     &attempts.emplace_back(Attempt{room, cautious}),
                                     {kind}});
    sign_shape(step.problem.layer, job.family);
    job.operations = static_cast<double>(kernel.runs) * static_cast<double>(kernel.layer.points());
    (cautious ? withhold_output : set_room)(flow, step, room, job.request.problem);
    charge_for_time(job.request.problem, pj_per_cycle_);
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
    if (!attempt.cautious && attempt.refuted) bound = std::numeric_limits<double>::infinity();
    if (!attempt.best || within(attempt.need, room)) return &attempt;
    if (attempt.free == room && attempt.cautious) return &attempt;
    tried = tried || attempt.free == room;
  }
  return start(room, tried);
}

// Unless `all`, it starts no search once the time is up.
void KernelMapper::search(std::vector<Job>& jobs, double seconds, bool all) {
  const int threads = usable_threads(options_.threads);
  const Countdown time(seconds);
  std::vector<Job*> open;
  for (Job& job : jobs) {
    if (!job.attempt->done) open.push_back(&job);
  }
  const int count = static_cast<int>(open.size());
  const auto late = [&] {
    return time.left() == 0 || (options_.stop != nullptr && *options_.stop);
  };
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int i = next++; i < count && (all || !late()); i = next++) {
      MapOptions options = options_;
      options.threads = std::max(1, threads / count);
      // Most searches end at once, so one may take several times its even share.
      options.time_limit =
          time.left() * std::min(1.0, 4.0 * threads / (count - i + (4.0 * threads)));
      Attempt& attempt = *open[i]->attempt;
      try {
        attempt.best = map_at_least_once(open[i]->request, options, attempt.refuted);
      } catch (const Infeasible& failure) {
        attempt.failure = failure;
      }
      attempt.done = true;
    }
  };
  limit_threads(threads, [&] { run_workers(std::min(threads, count), Waiting::helps, work); });
  for (const Job* job : open) {
    const Attempt& attempt = *job->attempt;
    if (attempt.best) lenders_[job->family].push_back(attempt.best->nest);
    cut_off_ = cut_off_ || (attempt.best ? attempt.best->cut_off : !attempt.refuted);
  }
}

// It also mends a search that was cut short.
void KernelMapper::borrow(const Job& job) const {
  constexpr std::size_t kMostLenders = 8;
  Attempt& attempt = *job.attempt;
  const auto lenders = lenders_.find(job.family);
  if (lenders == lenders_.end() || attempt.refuted || (attempt.best && attempt.best->proven))
    return;
  const std::vector<Nest>& nests = lenders->second;
  for (std::size_t n = 0; n < nests.size(); ++n) {
    // The first is of the whole step with every operand off chip, which suits any kernel.
    if (n > 0 && n + kMostLenders < nests.size()) continue;
    std::optional<MappedLayer> found = borrow_nest(job.request, options_, nests[n]);
    if (!found || (attempt.best && attempt.best->value <= found->value)) continue;
    if (attempt.best) found->lower_bound = attempt.best->lower_bound;
    attempt.best = std::move(found);
    attempt.borrowed = attempt.borrowed || !attempt.done;
    attempt.done = true;
  }
}

void KernelMapper::run(const Dataflow& flow, std::vector<Job>& jobs, double seconds) {
  std::ranges::stable_sort(jobs, std::greater{}, &Job::operations);
  search(jobs, seconds, false);
  for (const Job& job : jobs) borrow(job);
  search(jobs, 0, true);
  for (const Job& job : jobs) {
    Attempt& attempt = *job.attempt;
    if (!attempt.best) continue;
    attempt.need.resize(attempt.free.size());
    for (const TileSlot& slot :
         slots_of(flow, *job.step, job.request.problem, attempt.best->cost.traffic)) {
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

std::vector<KernelMapper::Outcome> KernelMapper::map(const Dataflow& flow,
                                                     const std::vector<Group*>& groups,
                                                     double seconds) {
  std::vector<Outcome> outcomes;
  std::vector<Job> jobs;
  const auto visit = [&](const Group& group, const Step& step, Kernel& kernel, Outcome& outcome) {
    double bound = 0;
    const Attempt* attempt = settle(flow, step, kernel, group.free, jobs, bound);
    if (attempt == nullptr) return;
    if (!attempt->best || !within(attempt->need, group.free)) {
      // Only an infinite bound proves that nothing fits.
      outcome = {false, std::isinf(bound) ? 0 : std::numeric_limits<double>::infinity(),
                 attempt->failure};
      return;
    }
    const MappedLayer& best = *attempt->best;
    kernel.nest = best.nest;
    kernel.slots = slots_of(flow, step, kernel.problem, best.cost.traffic);
    if (best.proven && !attempt->cautious) return;
    outcome.slack += static_cast<double>(kernel.runs) * std::max(0.0, best.value - bound);
  };
  const Countdown time(seconds);
  while (true) {
    outcomes.assign(groups.size(), {});
    for (std::size_t g = 0; g < groups.size(); ++g) {
      for (std::size_t s = 0; s < groups[g]->stages.size(); ++s) {
        const Step& step = flow.steps[groups[g]->decision.first + s];
        for (Kernel& kernel : groups[g]->stages[s].kernels) {
          if (kernel.runs == 0 || step.mapped == 0 || !outcomes[g].mapped) continue;
          visit(*groups[g], step, kernel, outcomes[g]);
        }
      }
    }
    if (jobs.empty()) return outcomes;
    run(flow, jobs, std::max(seconds / 4, time.left()));
  }
}

}  // namespace tilewright::sched
