#include "model/link/link_prices.h"

#include <gtest/gtest.h>

#include "model/timing/bandwidth_timing.h"
#include "model/traffic/traffic.h"
#include "support/effort.h"
#include "support/random_problem.h"

namespace tilewright {
namespace {

// What the linear prices make of the counts of one operand's links.
CostVector bound_of(const Problem& problem, const Nest& nest, const Traffic& traffic,
                    const std::vector<PortId>& ports, int operand) {
  std::vector<int> memories;
  for (const NestMark& mark : nest.marks[operand]) memories.push_back(mark.memory);
  const BypassPrices bypass = LinkPricer(problem, ports).price(operand, memories);

  const std::vector<Count> sizes = paid_sizes(problem, nest.loops);
  const Cut top{nest.loops, sizes};
  const auto outputs = [&](bool pooled) {
    return static_cast<double>(
        tile_elements(problem, 0, nest.marks[0].front().memory, top, pooled));
  };
  const BoundContext context{outputs(true), static_cast<double>(problem.units()),
                             static_cast<double>(traffic.points)};
  CostVector sum;
  CostVector first_write_saving;
  int level = static_cast<int>(memories.size());
  for (const LinkPrices& prices : bypass.links) {
    const Cut cut = cut_below(problem, nest, sizes, operand, --level);
    LinkTraffic moved = count_link(problem, prices.link, cut);
    apply(diagonal_of(problem, prices.link, cut, false).share(), moved.down);
    if (prices.output) apply(diagonal_of(problem, prices.link, cut, true).share(), moved.up);
    sum.add(prices.lower_bound(counts_of(moved), context));
    const double firsts = outputs(false);
    prices.add_first_write_saving(returns_sums_to_all(problem)
                                      ? counts_of(count_link(problem, prices.link, top, true))
                                      : Counts{firsts, firsts, firsts},
                                  first_write_saving);
  }
  return goes_by_transfer(problem) ? sum - first_write_saving - bypass.freed
                                   : sum - first_write_saving;
}

TEST(LinkPrices, NeverExceedTheExactCostAndOftenMeetIt) {
  const int cases = at_effort(3000);
  int met = 0;
  for (int seed = 0; seed < cases && !HasFailure(); ++seed) {
    Random random(seed);
    Layer layer = random_layer(random);
    Architecture chip = random_chip(random, {.assumptions = random.percent(70)});
    if (random.percent(40)) add_random_effects(random, layer, chip);
    const Problem problem = make_problem(layer, chip);
    const Nest nest = resolve(problem, random_mapping(random, problem));
    const LayerCost exact = price_regardless(problem, nest, count_traffic(problem, nest));
    SCOPED_TRACE("seed " + std::to_string(seed));

    const std::vector<PortId> ports = ports_to_follow(problem);
    CostVector bound;
    for (int o = 0; o < std::ssize(nest.marks); ++o)
      bound.add(bound_of(problem, nest, exact.traffic, ports, o));
    const Energy& energy = exact.energy;
    const double access_pj =
        energy.total_pj - energy.compute_pj - energy.interconnect_pj - energy.leakage_pj;
    const double slack = 1e-9 * energy.total_pj;
    EXPECT_LE(bound.energy(), access_pj + slack) << describe(problem, nest);
    if (bound.energy() >= access_pj - slack) ++met;

    CycleBound time = cycle_bound_of(problem);
    time.compute_cycles = exact.timing.compute_cycles;
    for (int p = 0; p < std::ssize(ports); ++p)
      time.per_instance.load(p) = 1 / static_cast<double>(exact.traffic.instances[ports[p].memory]);
    EXPECT_LE(time.cycles(bound), exact.timing.cycles * (1 + 1e-9)) << describe(problem, nest);
  }
  EXPECT_GT(met, cases / 5);
}

}  // namespace
}  // namespace tilewright
