#include "explore/sensitivity.h"

#include <algorithm>
#include <map>

#include "core/chip/parameter.h"

namespace tilewright::explore {
namespace {

// What is unlimited already is left out.
std::vector<Parameter> resources_of(const Architecture& chip) {
  std::vector<Parameter> all = parameters_of(chip);
  std::erase_if(all, [&](const Parameter& parameter) {
    if (parameter.resource.empty()) return true;
    const double value = parameter.value_in(chip);
    return value == 0 || whole_part(value) == kUnlimited ||
           (parameter.unit == Unit::bandwidth && chip.assume.timing == TimingModel::compute);
  });
  return all;
}

Architecture doubled(Architecture chip, const Parameter& resource) {
  resource.change(chip, [](double value) { return 2 * value; });
  validate(chip);
  return chip;
}

// The outermost of each kind first, then the next of each, in case the time runs out.
std::vector<Doubling*> in_order_of_trial(std::vector<Doubling>& doublings) {
  std::map<std::string, int> seen;
  std::multimap<int, Doubling*> ranked;
  for (Doubling& doubling : doublings) ranked.emplace(seen[doubling.resource]++, &doubling);
  std::vector<Doubling*> order;
  for (const auto& [rank, doubling] : ranked) order.push_back(doubling);
  return order;
}

}  // namespace

const Doubling* Finding::best_for(double Reached::*figure) const {
  const Doubling* best = nullptr;
  double least = base.*figure * (1 - kLeastGain);
  for (const Doubling& doubling : doublings) {
    if (!doubling.reached || (*doubling.reached).*figure >= least) continue;
    least = (*doubling.reached).*figure;
    best = &doubling;
  }
  return best;
}

std::vector<Doubling> try_doublings(const Architecture& chip, const Trials& trials, Budget budget) {
  const std::vector<Parameter> resources = resources_of(chip);
  std::vector<Doubling> doublings;
  doublings.reserve(resources.size());
  for (const Parameter& each : resources) doublings.push_back({each.resource, each.level});
  auto waiting = static_cast<double>(doublings.size());
  for (Doubling* doubling : in_order_of_trial(doublings)) {
    const double left = budget.left();
    // Most searches end early, so each may take about twice its even share.
    const double share = std::min(left, std::max(2 * left / (1 + waiting--), trials.least));
    if (budget.stopped()) {
      doubling->reason = "not tried after Ctrl-C";
    } else if (left <= trials.least / 2) {
      doubling->reason = "not tried for want of time";
    } else {
      if (trials.progress) trials.progress(*doubling);
      try {
        const Parameter& resource = resources[doubling - doublings.data()];
        Budget own = budget.share(share / left);
        const Reached reached = trials.search(doubled(chip, resource), own);
        // A search that was cut off would hide the gain, or show a loss.
        if (budget.stopped() && !reached.proven) {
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

}  // namespace tilewright::explore
