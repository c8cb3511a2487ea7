#include "mapper/tables/hops.h"

#include <algorithm>

#include "model/energy/interconnect.h"

namespace tilewright::mapper {

bool has_hops(const Problem& problem) {
  return std::ranges::any_of(problem.arrays, [](const Array& array) {
    return array.interconnect != Interconnect::none && array.hop_pj > 0;
  });
}

// Partial sums on their way back down are left to the full score.
void price_hops(const Space& space, std::span<const NestLoop> unrolled,
                UnrollingBound& unrolling_bound) {
  const Problem& problem = space.problem;
  unrolling_bound.repriced = space.bypasses.of;
  for (std::vector<BypassChoice>& bypasses : unrolling_bound.repriced) {
    for (BypassChoice& bypass : bypasses) {
      for (PricedLink& priced : bypass.links) {
        const Link& link = priced.link;
        const AxisSet below = link.child == kComputeUnit ? 0 : problem.serves[link.child];
        if ((problem.serves[link.parent] & ~below) == 0) continue;
        const double pj = interconnect_price(problem, link, unrolled, priced.output);
        for (int widths = 0; widths < std::ssize(priced.price); ++widths) {
          if (problem.bits_in(link.parent, link.operand, widths == 2) == 0) continue;
          (priced.output ? priced.price[widths].up : priced.price[widths].down).energy() += pj;
        }
      }
    }
  }
}

}  // namespace tilewright::mapper
