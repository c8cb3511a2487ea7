#include "schedule/deadline/on_time.h"

#include <algorithm>
#include <deque>
#include <map>

#include "schedule/deadline/deadline.h"
#include "schedule/fusion/loads.h"
#include "schedule/search/countdown.h"
#include "schedule/search/placement.h"

namespace tilewright::sched {
namespace {

constexpr int kMostPrices = 8;

// The groups of several schedules of one dataflow, as the arcs between the states that they share.
class Splicer {
 public:
  Splicer(const Dataflow& flow, const std::vector<const Schedule*>& schedules) : flow_(flow) {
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
      arcs_.push_back({nodes[piece.from], nodes[piece.to], bill_of(flow, *piece.group).cost});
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
        for (const int id : newborn(flow_, s)) spliced.homes[id] = piece.schedule->homes[id];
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
    for (const int id : newborn(flow_, decision.last)) {
      if (decision.result_memory != kNone) state.second[id] = decision.result_memory;
    }
    std::erase_if(state.second, [&](const auto& resident) {
      return flow_.values[resident.first].last <= decision.last;
    });
    return state;
  }

  const Dataflow& flow_;
  std::vector<Piece> pieces_;
  std::vector<TimedArc> arcs_;  // Per piece.
  std::vector<Block> homes_;
};

// Whether they have the same steps, and the same constants on chip.
bool can_splice(const Scheduled& a, const Scheduled& b) {
  if (a.flow.free_fusions != b.flow.free_fusions || has_loads(a.flow) != has_loads(b.flow)) {
    return false;
  }
  return std::ranges::equal(a.schedule.homes, b.schedule.homes,
                            [&](const Block& x, const Block& y) {
                              return a.flow.values[x.value].first != kNone || x.memory == y.memory;
                            });
}

class DeadlineSearch {
 public:
  DeadlineSearch(const Dataflow& flow, const ScheduleOptions& options, double deadline)
      : flow_(flow),
        options_(options),
        deadline_(deadline),
        time_(options.time_limit.value_or(kDefaultSeconds)) {}

  Scheduled run() {
    bool cut_off = false;
    if (!on_time(attempt(Aim::energy, 0))) {
      hurry();
      std::vector<double> prices{0};
      while (true) {
        const double price = critical_price(wholes_, deadline_);
        if (std::ranges::count(prices, price) > 0) break;
        cut_off = std::ssize(prices) > kMostPrices || time_.left() == 0 ||
                  (options_.stop != nullptr && *options_.stop);
        if (cut_off) break;
        prices.push_back(price);
        attempt(Aim::energy, price);
      }
    }
    Scheduled best = trials_[cheapest_within(wholes_, deadline_).front()].found;
    splice_into(best);
    std::vector<const Schedule*> plain;
    for (const Trial& trial : trials_) plain.push_back(&trial.layer_by_layer);
    Schedule yardstick = Splicer(flow_, plain).cheapest(deadline_);
    best.layer_by_layer = figures_of(flow_, yardstick);
    offer(trials_.front().found, flow_, std::move(yardstick), best);
    best.proven = closes(bound_, best.total.bill.cost.energy_pj);
    for (const Trial& trial : trials_) cut_off = cut_off || trial.found.cut_off;
    best.cut_off = cut_off && !best.proven;
    best.deadline = deadline_;
    return best;
  }

 private:
  bool on_time(const Scheduled& found) const {
    return meets(found.total.bill.cost.cycles, deadline_);
  }

  const Scheduled& attempt(Aim aim, double price) {
    ScheduleOptions options = options_;
    options.aim = aim;
    options.time_limit = time_.left() / 3;
    const Scheduled& found = trials_.emplace_back(search_once(flow_, options, price)).found;
    const Cost& cost = found.total.bill.cost;
    wholes_.push_back({0, 1, cost});
    if (aim == Aim::energy && found.proven) {
      // A proof allows one part in 10^7, of which the price of time takes its share.
      const double value = cost.energy_pj + (price * cost.cycles * (1 - 1e-7));
      bound_ = std::max(bound_, energy_bound(value, price, deadline_));
    }
    return found;
  }

  void hurry() {
    const bool proven = attempt(Aim::cycles, 0).proven;
    const double fastest = cost_of(wholes_, fastest_path(wholes_)).cycles;
    if (meets(fastest, deadline_)) return;
    double clock_mhz = 0;
    for (const Step& step : flow_.steps) clock_mhz = std::max(clock_mhz, step.problem.clock_mhz);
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
      offer(leader, leader.flow, Splicer(leader.flow, family).cheapest(deadline_), best);
    }
  }

  void offer(const Scheduled& like, const Dataflow& flow, Schedule schedule,
             Scheduled& best) const {
    const Cost cost = bill_of(flow, schedule).cost;
    if (!meets(cost.cycles, deadline_) || cost.energy_pj >= best.total.bill.cost.energy_pj ||
        place(flow, capacities_of(flow), schedule) != kNone || find_misplacement(flow, schedule)) {
      return;
    }
    best.flow = flow;
    best.total = figures_of(flow, schedule);
    best.schedule = std::move(schedule);
    best.least_offchip_bits = like.least_offchip_bits;
  }

  const Dataflow& flow_;
  const ScheduleOptions& options_;
  double deadline_;
  Countdown time_;
  std::deque<Trial> trials_;
  std::vector<TimedArc> wholes_;  // Per trial.
  double bound_ = 0;              // On the energy of what is on time.
};

}  // namespace

Scheduled search_on_time(const Dataflow& flow, const ScheduleOptions& options, double deadline) {
  check_deadline(deadline, name_of(options.aim));
  if (options.curve) {
    throw BadInput({}, "a deadline does not go with --curve", "leave out one of them");
  }
  return DeadlineSearch(flow, options, deadline).run();
}

}  // namespace tilewright::sched
