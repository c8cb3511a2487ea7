// Steps that only prepare a value for one other step are set aside, and run just before it. The
// rest is cut at the steps that every order has in the same place, and the stretches between are
// searched apart (order_search.h), the heaviest first.

#include "memory/graph/reorder.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "memory/graph/order_search.h"

namespace tilewright {
namespace {

using ordering::Liveness;

std::vector<int> as_given(const OrderGraph& graph) {
  std::vector<int> order(graph.steps.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// A graph without its preparing steps, such as those that widen a constant weight. Leaving them out
// shortens lives and drops steps, so its least peak is a lower bound.
struct Core {
  OrderGraph graph;
  std::vector<std::vector<int>> steps;  // For each of its steps, those that it stands for.
};

// For each step, the one step that it prepares for, or -1.
std::vector<int> find_preparers(const OrderGraph& graph) {
  std::vector<std::vector<int>> successors(graph.steps.size());
  std::vector<std::vector<int>> users(graph.values.size());
  for (int step = 0; step < std::ssize(graph.steps); ++step) {
    for (const int earlier : graph.steps[step].after) successors[earlier].push_back(step);
    for (const int value : graph.steps[step].uses) users[value].push_back(step);
  }
  std::vector<int> prepares(graph.steps.size(), -1);
  for (int index = 0; index < std::ssize(graph.steps); ++index) {
    const OrderGraph::Step& step = graph.steps[index];
    if (!step.after.empty() || step.scratch > 0 || successors[index].size() != 1) continue;
    const int next = successors[index].front();
    const auto handed_over = [&](int value) {
      return !graph.values[value].from_start && users[value] == std::vector{index, next};
    };
    // Then it is never heavier than the step that it prepares for.
    Count surely_born = graph.steps[next].scratch;
    for (const int value : graph.steps[next].uses) {
      const auto later = [&](int user) {
        return user == next || std::ranges::count(graph.steps[user].after, next) > 0;
      };
      if (!graph.values[value].from_start && std::ranges::all_of(users[value], later)) {
        surely_born += graph.values[value].bytes;
      }
      if (surely_born >= graph.steps[next].reuse_limit) break;
    }
    if (std::ranges::all_of(step.uses, handed_over) &&
        surely_born >= graph.steps[next].reuse_limit) {
      prepares[index] = next;
    }
  }
  return prepares;
}

Core core_of(const OrderGraph& graph) {
  const std::vector<int> prepares = find_preparers(graph);
  Core core{{graph.values, {}}, {}};
  std::vector<int> position(graph.steps.size());
  for (int index = 0; index < std::ssize(graph.steps); ++index) {
    if (prepares[index] >= 0) continue;
    position[index] = static_cast<int>(core.steps.size());
    OrderGraph::Step& step = core.graph.steps.emplace_back(graph.steps[index]);
    std::vector<int>& members = core.steps.emplace_back();
    step.after.clear();
    for (const int earlier : graph.steps[index].after) {
      prepares[earlier] >= 0 ? members.push_back(earlier) : step.after.push_back(position[earlier]);
    }
    members.push_back(index);
  }
  return core;
}

// The ends of the stretches. A step that all earlier ones precede and all later ones follow is a
// stretch of its own.
std::vector<int> stretch_ends(const OrderGraph& graph) {
  const int count = static_cast<int>(graph.steps.size());
  std::vector<int> first_successor(count, count);
  std::vector<int> loosest_after(count + 1, count);  // The least last predecessor from here on.
  for (int step = count - 1; step >= 0; --step) {
    int last_predecessor = -1;
    for (const int earlier : graph.steps[step].after) {
      first_successor[earlier] = step;
      last_predecessor = std::max(last_predecessor, earlier);
    }
    loosest_after[step] = std::min(loosest_after[step + 1], last_predecessor);
  }
  std::vector<int> ends;
  for (int step = 0, reach = 0; step < count; reach = std::max(reach, first_successor[step++])) {
    if (reach > step || loosest_after[step + 1] < step) continue;
    if (step > (ends.empty() ? 0 : ends.back())) ends.push_back(step);
    ends.push_back(step + 1);
  }
  if (count > (ends.empty() ? 0 : ends.back())) ends.push_back(count);
  return ends;
}

// Steps [begin, end) as a graph of their own. `liveness` is at `begin`, and is left at `end`.
OrderGraph stretch_of(const OrderGraph& graph, int begin, int end, Liveness& liveness) {
  OrderGraph stretch;
  std::map<int, int> local;
  Count passing = liveness.live();
  for (int index = begin; index < end; ++index) {
    OrderGraph::Step& step = stretch.steps.emplace_back(graph.steps[index]);
    std::erase_if(step.after, [&](int earlier) { return earlier < begin; });
    for (int& earlier : step.after) earlier -= begin;
    for (int& value : step.uses) {
      const auto [entry, is_new] = local.emplace(value, stretch.values.size());
      if (is_new) {
        stretch.values.push_back({graph.values[value].bytes, liveness.is_live(value)});
        if (liveness.is_live(value)) passing -= graph.values[value].bytes;
      }
      value = entry->second;
    }
    for (OrderGraph::Reuse& reuse : step.reuse) reuse.input = local.at(reuse.input);
  }
  for (int step = begin; step < end; ++step) liveness.take(step);
  for (const auto& [value, index] : local) stretch.values[index].to_end = liveness.is_live(value);
  stretch.values.push_back({passing, true, true});
  return stretch;
}

// What is live during a step in any order: what it uses, and what is always live.
Count forced_peak(const OrderGraph& graph) {
  const auto always = [](const OrderGraph::Value& value) {
    return value.from_start && value.to_end;
  };
  Count base = 0;
  for (const OrderGraph::Value& value : graph.values) base += always(value) ? value.bytes : 0;
  Count peak = 0;
  for (const OrderGraph::Step& step : graph.steps) {
    Count bytes = base + step.scratch;
    Count reused = 0;
    for (const int value : step.uses) {
      if (!always(graph.values[value])) bytes += graph.values[value].bytes;
    }
    for (const OrderGraph::Reuse& reuse : step.reuse) {
      if (!graph.values[reuse.input].to_end) reused += reuse.bytes;
    }
    peak = std::max(peak, bytes - std::min(reused, step.reuse_limit));
  }
  return peak;
}

struct Stretch {
  int begin = 0;
  OrderGraph graph;
  std::vector<int> order;
  Count peak = 0;
};

// Lowers the peak towards `goal`. True if it is proven that no order does better than the result.
bool improve(Stretch& stretch, Count goal, Budget& budget) {
  ordering::OrderSearch search(stretch.graph);
  while (stretch.peak > goal) {
    std::optional<std::vector<int>> order = search.find(stretch.peak - 1, budget);
    if (!order) return !budget.exhausted();
    stretch.order = std::move(*order);
    stretch.peak = peak_of(stretch.graph, stretch.order);
  }
  return false;
}

// Returns a lower bound. Each round gives every stretch a larger share, so that a hard one does not
// starve the others.
Count improve_all(std::vector<Stretch>& stretches, Budget& budget) {
  Count bound = 0;
  std::vector<Stretch*> open;
  for (Stretch& stretch : stretches) {
    bound = std::max(bound, forced_peak(stretch.graph));
    open.push_back(&stretch);
  }
  for (std::int64_t effort = 2'000'000; !open.empty() && !budget.exhausted(); effort *= 8) {
    std::ranges::stable_sort(open, std::greater{}, &Stretch::peak);
    Count stuck_at = 0;
    for (Stretch* stretch : open) {
      if (stretch->peak <= std::max(bound, stuck_at) || budget.exhausted()) continue;
      Budget share(budget, effort);
      if (improve(*stretch, std::max(bound, stuck_at), share)) bound = stretch->peak;
      stuck_at = std::max(stuck_at, stretch->peak);
    }
    std::erase_if(open, [&](const Stretch* stretch) { return stretch->peak <= bound; });
  }
  return bound;
}

}  // namespace

Count peak_of(const OrderGraph& graph, const std::vector<int>& order) {
  Liveness liveness(graph);
  Count peak = 0;
  for (const int step : order) peak = std::max(peak, liveness.take(step).during);
  return peak;
}

StepOrder least_peak_order(const OrderGraph& graph, Budget& budget) {
  const Core core = core_of(graph);
  std::vector<Stretch> stretches;
  Liveness liveness(core.graph);
  int begin = 0;
  for (const int end : stretch_ends(core.graph)) {
    Stretch stretch{begin, stretch_of(core.graph, begin, end, liveness)};
    stretch.order = as_given(stretch.graph);
    stretch.peak = peak_of(stretch.graph, stretch.order);
    stretches.push_back(std::move(stretch));
    begin = end;
  }
  StepOrder result;
  result.lower_bound = improve_all(stretches, budget);
  for (const Stretch& stretch : stretches) {
    for (const int step : stretch.order) {
      const std::vector<int>& members = core.steps[stretch.begin + step];
      result.steps.insert(result.steps.end(), members.begin(), members.end());
    }
  }
  result.given_peak = peak_of(graph, as_given(graph));
  result.peak = std::min(result.given_peak, peak_of(graph, result.steps));
  if (result.peak == result.given_peak) result.steps = as_given(graph);
  result.proven = result.peak == result.lower_bound;
  return result;
}

}  // namespace tilewright
