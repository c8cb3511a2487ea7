#include "schedule/deadline/on_time.h"

#include <algorithm>
#include <deque>
#include <map>

#include "schedule/deadline/deadline.h"
#include "schedule/fusion/loads.h"
#include "schedule/search/placement.h"

namespace tilewright::schedule {
namespace {

constexpr int kMostPrices = 8;

// The groups of several schedules of one step graph, as the arcs between the states that they
// share.
class Splicer {
 public:
  Splicer(const StepGraph& graph, const std::vector<const Schedule*>& schedules) : graph_(graph) {
    std::map<State, int> nodes;
    for (const Schedule* schedule : schedules) {
      State state;
      for (const Group& group : schedule->groups) {
        pieces_.push_back({schedule, &group, state, after(state, group)});
        nodes[state] = 0;
        nodes[state = pieces_.back().to] = 0;
      }
    }
    int count = 0;
    for (auto& [state, node] : nodes) node = count++;
    std::ranges::stable_sort(pieces_, {}, &Piece::from);
    for (const Piece& piece : pieces_) {
      arcs_.push_back({nodes[piece.from], nodes[piece.to], cost_of(graph, *piece.group).cost});
    }
    homes_ = schedules.front()->homes;
  }

  // It has no addresses yet.
  Schedule cheapest(double deadline) const {
    Schedule spliced{homes_};
    for (const int arc : cheapest_within(arcs_, deadline)) {
      const Piece& piece = pieces_[arc];
      spliced.groups.push_back(*piece.group);
      for (int s = piece.group->decision.first; s <= piece.group->decision.last; ++s) {
        for (const int id : newborn(graph_, s)) spliced.homes[id] = piece.schedule->homes[id];
      }
    }
    return spliced;
  }

 private:
  // The next step, and the live values on chip, each with its memory.
  using State = std::pair<int, std::map<int, int>>;

  struct Piece {
    const Schedule* schedule = nullptr;
    const Group* group = nullptr;
    State from;
    State to;
  };

  State after(State state, const Group& group) const {
    const Decision& decision = group.decision;
    state.first = decision.last + 1;
    for (const int id : newborn(graph_, decision.last)) {
      if (decision.result_memory != kNone) state.second[id] = decision.result_memory;
    }
    std::erase_if(state.second, [&](const auto& resident) {
      return graph_.values[resident.first].last <= decision.last;
    });
    return state;
  }

  const StepGraph& graph_;
  std::vector<Piece> pieces_;
  std::vector<TimedArc> arcs_;  // Per piece.
  std::vector<Block> homes_;
};

// Whether they have the same steps, and the same constants on chip.
bool can_splice(const Scheduled& a, const Scheduled& b) {
  if (a.graph.free_fusions != b.graph.free_fusions || has_loads(a.graph) != has_loads(b.graph)) {
    return false;
  }
  return std::ranges::equal(a.schedule.homes, b.schedule.homes,
                            [&](const Block& x, const Block& y) {
                              return a.graph.values[x.value].first != kNone || x.memory == y.memory;
                            });
}

class DeadlineSearch {
 public:
  DeadlineSearch(const StepGraph& graph, const ScheduleOptions& options, double deadline)
      : graph_(graph), options_(options), deadline_(deadline), budget_(budget_of(options)) {}

  Scheduled run() {
    bool cut_off = false;
    if (!on_time(attempt(Objective::energy, 0))) {
      hurry();
      std::vector<double> prices{0};
      while (true) {
        const double price = critical_price(wholes_, deadline_);
        if (std::ranges::count(prices, price) > 0) break;
        cut_off = std::ssize(prices) > kMostPrices || budget_.over();
        if (cut_off) break;
        prices.push_back(price);
        attempt(Objective::energy, price);
      }
    }
    Scheduled best = trials_[cheapest_within(wholes_, deadline_).front()].found;
    splice_into(best);
    std::vector<const Schedule*> plain;
    for (const Trial& trial : trials_) plain.push_back(&trial.layer_by_layer);
    Schedule yardstick = Splicer(graph_, plain).cheapest(deadline_);
    best.layer_by_layer = figures_of(graph_, yardstick);
    offer(trials_.front().found, graph_, std::move(yardstick), best);
    best.proven = closes(bound_, best.total.sums.cost.energy_pj);
    for (const Trial& trial : trials_) cut_off = cut_off || trial.found.cut_off;
    best.cut_off = cut_off && !best.proven;
    best.deadline = deadline_;
    return best;
  }

 private:
  bool on_time(const Scheduled& found) const {
    return meets(found.total.sums.cost.cycles, deadline_);
  }

  const Scheduled& attempt(Objective objective, double price) {
    Budget third = budget_.share(1.0 / 3);
    ScheduleOptions options = drawing_on(third, options_);
    options.objective = objective;
    if (options.time_limit) options.time_limit = budget_.left() / kWorkPerSecond / 2;
    const Scheduled& found = trials_.emplace_back(search_once(graph_, options, price)).found;
    const Cost& cost = found.total.sums.cost;
    wholes_.push_back({0, 1, cost});
    if (objective == Objective::energy && found.proven) {
      // A proof allows one part in 10^7, of which the price of time takes its share.
      const double value = cost.energy_pj + (price * cost.cycles * (1 - 1e-7));
      bound_ = std::max(bound_, energy_bound(value, price, deadline_));
    }
    return found;
  }

  void hurry() {
    const bool proven = attempt(Objective::cycles, 0).proven;
    const double fastest = cost_of(wholes_, fastest_path(wholes_)).cycles;
    if (meets(fastest, deadline_)) return;
    double clock_mhz = 0;
    for (const Step& step : graph_.steps) clock_mhz = std::max(clock_mhz, step.problem.clock_mhz);
    throw missed_deadline(deadline_, fastest, proven ? fastest : 0, clock_mhz);
  }

  void splice_into(Scheduled& best) const {
    std::vector<bool> used(trials_.size());
    for (std::size_t t = 0; t < trials_.size(); ++t) {
      const Scheduled& leader = trials_[t].found;
      std::vector<const Schedule*> family;
      for (std::size_t other = t; other < trials_.size(); ++other) {
        if (used[other] || !can_splice(leader, trials_[other].found)) continue;
        used[other] = true;
        family.push_back(&trials_[other].found.schedule);
      }
      if (family.size() < 2) continue;
      offer(leader, leader.graph, Splicer(leader.graph, family).cheapest(deadline_), best);
    }
  }

  void offer(const Scheduled& like, const StepGraph& graph, Schedule schedule,
             Scheduled& best) const {
    const Cost cost = cost_of(graph, schedule).cost;
    if (!meets(cost.cycles, deadline_) || cost.energy_pj >= best.total.sums.cost.energy_pj ||
        place(graph, capacities_of(graph), schedule) != kNone ||
        find_misplacement(graph, schedule)) {
      return;
    }
    best.graph = graph;
    best.total = figures_of(graph, schedule);
    best.schedule = std::move(schedule);
    best.least_offchip_bits = like.least_offchip_bits;
  }

  const StepGraph& graph_;
  const ScheduleOptions& options_;
  double deadline_;
  Budget budget_;
  std::deque<Trial> trials_;
  std::vector<TimedArc> wholes_;  // Per trial.
  double bound_ = 0;              // On the energy of what is on time.
};

}  // namespace

Scheduled search_on_time(const StepGraph& graph, const ScheduleOptions& options, double deadline) {
  check_deadline(deadline, options.objective);
  if (options.curve) {
    throw BadInput({}, "a deadline does not go with --curve", "leave out one of them");
  }
  return DeadlineSearch(graph, options, deadline).run();
}

}  // namespace tilewright::schedule
