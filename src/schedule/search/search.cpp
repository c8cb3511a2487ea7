#include "schedule/search/search.h"

#include <algorithm>
#include <set>

#include "model/link/link_prices.h"
#include "model/link/link_rules.h"
#include "schedule/fusion/geometry.h"

namespace tilewright::schedule {
namespace {

constexpr std::size_t kMostStates = 48;  // At one point.
constexpr std::size_t kMostHurriedStates = 2;
constexpr std::size_t kMostOptions = 12;  // Of one choice, unless the scope is complete.
constexpr int kMostRounds = 400;
// What a round costs the budget beside its mappings.
constexpr std::int64_t kWorkOfArc = 20;
constexpr std::int64_t kWorkOfPick = 200'000;
constexpr double kProofTolerance = 1e-7;

// Guesses count for more as rounds go by, so that near ties do not keep the search going.
double inflation_after(int rounds) { return 1 + (0.0005 * rounds * rounds); }

Decision decision_of(int first, int steps, const Variant& variant, int result_memory) {
  return {first,        first + steps, variant.loops, variant.buffer_memory, variant.holds_weights,
          result_memory};
}

// Zeros and compression can save work and traffic that a lower bound would count.
bool is_dense(const Problem& problem) {
  return problem.arrangements.empty() &&
         std::ranges::all_of(problem.layer.operands,
                             [](const Operand& operand) { return operand.density.share == 1; });
}

}  // namespace

Search::Search(const FusionCandidates& candidates, KernelMapper& mapper, Room capacities)
    : candidates_(candidates),
      graph_(candidates.graph()),
      mapper_(mapper),
      capacities_(std::move(capacities)),

      complete_(candidates.scope().complete && !candidates.cut_off()),
      cut_off_(candidates.cut_off()) {
  build();
}

void Search::build() {
  const std::vector<Room> loads = loads_of(graph_, candidates_.scope().homes);
  states_.resize(graph_.steps.size() + 1);
  states_.front()[{}] = 0;
  reach_.push_back(0);
  const Stopwatch watch;
  for (int first = 0; first < graph_.step_count(); ++first) {
    mapper_.patience().check();
    const bool hurried = mapper_.patience().cuts_short(watch);
    const std::size_t most = hurried ? kMostHurriedStates : kMostStates;
    cut_off_ = cut_off_ || hurried;
    // The state with nothing on chip always goes on, so that layer by layer stays in the space.
    std::vector<std::pair<double, const Residents*>> order;
    for (const auto& [residents, state] : states_[first]) {
      order.emplace_back(residents.empty() ? -1 : reach_[state], &residents);
    }
    std::ranges::stable_sort(order, {}, [](const auto& entry) { return entry.first; });
    complete_ = complete_ && order.size() <= most;
    order.resize(std::min(order.size(), most));
    for (const auto& [reach, residents] : order) {
      add_arcs(first, states_[first].at(*residents), *residents, loads[first]);
    }
    states_[first].clear();
  }
}

void Search::add_arcs(int first, int state, const Residents& residents, const Room& load) {
  Room used = load;
  for (const auto& [id, memory] : residents) {
    used[graph_.values[id].offchip] -= block_size(graph_, id, graph_.values[id].offchip);
    used[memory] += block_size(graph_, id, memory);
  }
  Room free = capacities_;
  for (int m = 0; m < graph_.memory_count(); ++m) {
    if (!take(free, m, used[m])) return;
  }
  const auto add = [&](const Run& run, int result, int memory) {
    Residents after = residents;
    if (memory != kNone) after.emplace_back(result, memory);
    Choice choice{.first = first, .run = &run, .result_memory = memory, .free = free};
    for (const Terminal& terminal : run.terminals) {
      const auto resident = std::ranges::find(after, terminal.value, &std::pair<int, int>::first);
      choice.homes.push_back(resident == after.end() ? candidates_.scope().homes[terminal.value]
                                                     : resident->second);
    }
    const int id = choice_for(std::move(choice));
    if (choices_[id].options.empty()) return;
    std::erase_if(after,
                  [&](const auto& entry) { return graph_.values[entry.first].last <= run.last; });
    const auto [next, added] = states_[run.last + 1].try_emplace(std::move(after), reach_.size());
    if (added) reach_.push_back(kNever);
    reach_[next->second] =
        std::min(reach_[next->second], reach_[state] + choices_[id].options.front().guess);
    arcs_.push_back({state, next->second, id, first});
    if (residents.empty() && memory == kNone && run.last == first) alone_.emplace_back(id, 0);
  };
  for (const Run& run : candidates_.runs_from(first)) {
    add(run, kNone, kNone);
    if (!candidates_.scope().on_chip) continue;
    for (const int result : newborn(graph_, run.last)) {
      if (!graph_.values[result].movable) continue;
      for (const int memory : graph_.values[result].hosts) add(run, result, memory);
    }
  }
}

int Search::choice_for(Choice choice) {
  const Run& run = *choice.run;
  Signature signature{run.kind, choice.result_memory};
  signature.insert(signature.end(), choice.homes.begin(), choice.homes.end());
  signature.insert(signature.end(), choice.free.begin(), choice.free.end());
  const auto [entry, added] = known_.try_emplace(std::move(signature), choices_.size());
  if (!added) return entry->second;

  Room left = choice.free;
  for (const int id : newborn(graph_, run.last)) {
    const int home =
        choice.result_memory == kNone ? graph_.values[id].offchip : choice.result_memory;
    take(left, home, block_size(graph_, id, home));
  }
  for (const Variant& variant : candidates_.variants_of(run)) {
    if (!std::ranges::equal(variant.room, left, std::less_equal{})) continue;
    choice.options.push_back({&variant, candidates_.guess(run, variant, choice.homes)});
  }
  std::ranges::stable_sort(choice.options, {}, &Option::guess);
  if (!candidates_.scope().complete && choice.options.size() > kMostOptions) {
    choice.options.resize(kMostOptions);
    choice.options.shrink_to_fit();
  }
  choices_.push_back(std::move(choice));
  return entry->second;
}

int Search::home_of(const Choice& choice, int value) const {
  const std::vector<Terminal>& terminals = choice.run->terminals;
  const auto at = std::ranges::find(terminals, value, &Terminal::value) - terminals.begin();
  return at == std::ssize(terminals) ? candidates_.scope().homes[value] : choice.homes[at];
}

std::vector<double> Search::distances(const std::vector<double>& lengths, bool backwards) const {
  std::vector<double> distance(reach_.size(), kNever);
  if (!backwards) {
    distance[0] = 0;
    for (const Arc& arc : arcs_) {
      distance[arc.to] = std::min(distance[arc.to], distance[arc.from] + lengths[arc.choice]);
    }
    return distance;
  }
  for (const auto& [residents, end] : states_.back()) distance[end] = 0;
  for (auto arc = arcs_.rbegin(); arc != arcs_.rend(); ++arc) {
    distance[arc->from] = std::min(distance[arc->from], distance[arc->to] + lengths[arc->choice]);
  }
  return distance;
}

std::optional<std::vector<const Search::Arc*>> Search::shortest(
    const std::vector<double>& lengths) const {
  const std::vector<double> to_go = distances(lengths, true);
  if (to_go[0] == kNever) return std::nullopt;
  std::vector<const Arc*> path;
  int state = 0;
  for (const Arc& arc : arcs_) {
    if (arc.from != state || to_go[arc.to] + lengths[arc.choice] > to_go[state]) continue;
    path.push_back(&arc);
    state = arc.to;
  }
  return path;
}

std::vector<Search::Pick> Search::guessed_on_shortest(double inflation) const {
  std::vector<double> lengths;
  for (const Choice& choice : choices_) {
    const bool open = choice.next < choice.options.size();
    lengths.push_back(
        std::min(choice.cost, open ? inflation * choice.options[choice.next].guess : kNever));
  }
  std::set<Pick> picks;
  for (const Arc* arc : shortest(lengths).value_or(std::vector<const Arc*>{})) {
    const Choice& choice = choices_[arc->choice];
    if (lengths[arc->choice] < choice.cost) picks.emplace(arc->choice, choice.next);
  }
  return {picks.begin(), picks.end()};
}

// False, with nothing priced, when patience runs out.
bool Search::try_price(const std::vector<Pick>& picks, Budget budget) {
  try {
    price(picks, budget);
    return true;
  } catch (const Overdue&) {
    cut_off_ = true;
    return false;
  }
}

void Search::price(const std::vector<Pick>& picks, Budget& budget) {
  budget.charge(kWorkOfArc * std::ssize(arcs_) + kWorkOfPick * std::ssize(picks));
  std::vector<Group> groups;
  for (const auto& [id, option] : picks) {
    mapper_.patience().check();
    const Choice& choice = choices_[id];
    const auto home = [&](int value) { return home_of(choice, value); };
    const Decision decision = decision_of(choice.first, choice.run->last - choice.first,
                                          *choice.options[option].variant, choice.result_memory);
    groups.push_back(lay_out_group(graph_, decision, home, choice.free).value());
  }
  const std::vector<KernelMapper::GroupMapping> outcomes = mapper_.try_map(graph_, groups, budget);
  for (std::size_t i = 0; i < picks.size(); ++i) {
    Choice& choice = choices_[picks[i].first];
    Option& option = choice.options[picks[i].second];
    const ScheduleCost sums = outcomes[i].mapped ? cost_of(graph_, groups[i]) : ScheduleCost{};
    const double cost = outcomes[i].mapped ? candidates_.goal().of(sums.cost) : kNever;
    // The mapper pays for time that a wait for epilogues would take anyway, so a slower nest of
    // less energy may save up to the price of that wait.
    const double unseen = sums.waiting_cycles * ((candidates_.goal().per_pj * graph_.leakage_pj) +
                                                 mapper_.pj_per_cycle());
    option.priced = true;
    option.bound = outcomes[i].slack == kNever ? 0 : cost - outcomes[i].slack - unseen;
    if (cost < choice.cost) choice.best = option.variant;
    choice.cost = std::min(choice.cost, cost);
    while (choice.next < choice.options.size() && choice.options[choice.next].priced) ++choice.next;
  }
}

std::optional<std::vector<Decision>> Search::best() const {
  std::vector<double> lengths;
  for (const Choice& choice : choices_) lengths.push_back(choice.cost);
  const auto path = shortest(lengths);
  if (!path) return std::nullopt;
  std::vector<Decision> decisions;
  for (const Arc* arc : *path) {
    const Choice& choice = choices_[arc->choice];
    decisions.push_back(decision_of(arc->first, choice.run->last - choice.first, *choice.best,
                                    choice.result_memory));
  }
  return decisions;
}

std::optional<std::vector<Decision>> Search::find(Budget& budget) {
  if (candidates_.scope().on_chip) {
    const std::set<Pick> alone(alone_.begin(), alone_.end());
    if (!try_price({alone.begin(), alone.end()}, budget.share(1.0 / 3))) return std::nullopt;
  }
  int costly_rounds = 0;
  for (int round = 0;; ++round) {
    const bool late = budget.over();
    const std::vector<Pick> picks = guessed_on_shortest(inflation_after(costly_rounds));
    if (picks.empty()) break;
    if (round > 0 && (late || round >= kMostRounds) && best()) {
      cut_off_ = true;
      break;
    }
    const int searches = mapper_.searches();
    if (!try_price(picks, budget.share(1.0 / 3))) break;
    // Where memory is the aim, the cost only breaks ties, and is not worth many rounds.
    if (mapper_.searches() > searches) costly_rounds += candidates_.scope().on_chip ? 1 : 8;
  }
  return best();
}

// Tiles cover every point at least once, so they do all the work of the whole layers, and touch at
// its home every element of each terminal and constant.
double Search::lower_bound_of(const Choice& choice) const {
  Cost lower_bound;
  std::set<int> seen;
  for (int s = choice.first; s <= choice.run->last; ++s) {
    const Step& step = graph_.steps[s];
    if (!is_dense(step.problem)) continue;
    if (step.mapped > 0) {
      const Problem& problem = step.problem;
      lower_bound +=
          Cost{problem.compute.pj, problem.compute.cycles / static_cast<double>(problem.units())} *
          static_cast<double>(step.layer.points());
    }
    for (int o = 0; o < std::ssize(step.accesses); ++o) {
      const int id = step.accesses[o].value;
      const Value& value = graph_.values[id];
      if ((value.first >= choice.first && value.first < choice.run->last) ||
          !seen.insert(id).second) {
        continue;
      }
      const int home = home_of(choice, id);
      const Memory& memory = graph_.memories[home];
      if (!pays_for_every_element(memory)) continue;
      const Operand& operand = step.layer.operands[o];
      const int bits = std::min(graph_.bits_in(id, home), memory.stored_bits[operand.role] > 0
                                                              ? memory.stored_bits[operand.role]
                                                              : operand.bits);
      lower_bound.energy_pj +=
          direct_price(graph_.memories[home], operand.role, o == 0, graph_.timed).energy_pj * bits *
          static_cast<double>(elements_touched(step.layer, operand)) *
          std::min(1.0, value.paid_share(home));
    }
  }
  return candidates_.goal().of(lower_bound);
}

std::vector<Search::Pick> Search::not_ruled_out(bool& settled) const {
  std::vector<double> costs;
  std::vector<double> lower_bounds;
  std::vector<double> bounds;
  for (const Choice& choice : choices_) {
    costs.push_back(choice.cost);
    lower_bounds.push_back(lower_bound_of(choice));
    double bound = kNever;
    for (const Option& option : choice.options) {
      bound = std::min(bound, std::max(option.bound, lower_bounds.back()));
    }
    bounds.push_back(bound);
  }
  const double target = distances(costs, true)[0] * (1 - kProofTolerance);
  const std::vector<double> so_far = distances(bounds, false);
  const std::vector<double> to_go = distances(bounds, true);
  settled = to_go[0] >= target;
  std::set<Pick> picks;
  for (const Arc& arc : arcs_) {
    if (so_far[arc.from] + lower_bounds[arc.choice] + to_go[arc.to] >= target) continue;
    const std::vector<Option>& options = choices_[arc.choice].options;
    for (std::size_t o = 0; o < options.size(); ++o) {
      if (!options[o].priced) picks.emplace(arc.choice, o);
    }
  }
  return {picks.begin(), picks.end()};
}

// Lone steps go first: they are few, and their prices tighten the bounds around all other arcs.
bool Search::prove(int most, Budget& budget) {
  constexpr std::size_t kBatch = 32;
  if (!complete_) return false;

  while (true) {
    bool settled = false;
    std::vector<Pick> picks = not_ruled_out(settled);
    if (picks.empty() || settled) return settled;
    const auto lone = [&](const Pick& pick) {
      return choices_[pick.first].run->last == choices_[pick.first].first;
    };
    if (std::ranges::any_of(picks, lone)) std::erase_if(picks, std::not_fn(lone));
    if (std::ssize(picks) > most) return false;
    if (budget.over()) {
      cut_off_ = true;
      return false;
    }
    picks.resize(std::min(picks.size(), kBatch));
    if (!try_price(picks, budget.share(0.5))) return false;
  }
}

Count least_load(const FusionCandidates& candidates, int memory) {
  const StepGraph& graph = candidates.graph();
  const std::vector<Room> loads = loads_of(graph, candidates.scope().homes);
  std::vector<Count> least(graph.steps.size() + 1, kUnlimited);
  least[0] = loads[0][memory];
  for (int first = 0; first < graph.step_count(); ++first) {
    for (const Run& run : candidates.runs_from(first)) {
      Count load = loads[first][memory];
      for (const int id : newborn(graph, run.last)) {
        if (graph.values[id].offchip == memory) load = plus(load, block_size(graph, id, memory));
      }
      for (const Variant& variant : candidates.variants_of(run)) {
        const Count peak = std::max(least[first], plus(load, variant.room[memory]));
        least[run.last + 1] = std::min(least[run.last + 1], peak);
      }
    }
  }
  return least.back();
}

}  // namespace tilewright::schedule
