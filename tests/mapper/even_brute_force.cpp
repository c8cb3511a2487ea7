#include "even_brute_force.h"

#include <algorithm>

#include "core/mapping/even_mapping.h"

namespace tilewright {
namespace {

struct TooMany {};

class Walk {
 public:
  Walk(const MapRequest& request, int most, const std::function<void(const Nest&)>& visit)
      : problem_(request.problem),
        constraints_(request.constraints),
        left_(most),
        visit_(visit),
        mapping_(blank_even_mapping(problem_)) {
    const auto by_transfer = [](const Memory& memory) {
      return memory.assume.rounding == Rounding::transfer ||
             memory.assume.multicast == Multicast::diagonal;
    };
    divisors_ = constraints_.divisors || problem_.assume.short_tiles_in_full ||
                problem_.assume.timing == TimingModel::ports ||
                std::ranges::any_of(problem_.memories, by_transfer);
  }

  void unroll(int d, std::vector<Count> factors) {
    if (d == std::ssize(problem_.layer.dimensions)) return permute(0);
    const Dimension& dimension = problem_.layer.dimensions[d];
    if (factors.size() == problem_.arrays.size()) return unrolled(d, factors);
    const std::size_t a = factors.size();
    Count free = dimension.sequential ? 1 : problem_.arrays[a].size;
    for (const NestLoop& loop : mapping_.arrays[a]) free /= dimension.sequential ? 1 : loop.factor;
    factors.push_back(1);
    for (; factors[a] <= free; ++factors[a]) {
      if (factors[a] > 1) mapping_.arrays[a].push_back({d, factors[a]});
      unroll(d, factors);
      if (factors[a] > 1) mapping_.arrays[a].pop_back();
    }
  }

 private:
  std::pair<Count, Count> range(int m, int d) const {
    const Dimension& dimension = problem_.layer.dimensions[d];
    std::pair<Count, Count> range{1, kUnlimited};
    for (const MemoryRule& rule : constraints_.memories) {
      for (const FactorRule& factor : rule.factors) {
        if (rule.memory != problem_.memories[m].name || factor.dimension != dimension.name)
          continue;
        range = {std::max(range.first, std::min(factor.least, dimension.size)),
                 std::min(range.second, factor.most)};
      }
    }
    return range;
  }

  bool fixed_factors_divide(int d) const {
    Count product = 1;
    for (int m = 0; m < std::ssize(problem_.memories); ++m) {
      if (range(m, d).first == range(m, d).second) product *= range(m, d).first;
    }
    return problem_.layer.dimensions[d].size % product == 0;
  }

  void unrolled(int d, const std::vector<Count>& factors) {
    const Count size = problem_.layer.dimensions[d].size;
    Count lanes = 1;
    for (const Count factor : factors) lanes *= factor;
    const Count trips = ceil_div(size, lanes);
    for (const Count factor : factors) {
      if (factor > 1 && ceil_div(size, lanes / factor * (factor - 1)) == trips) return;
    }
    if (constraints_.divisors && size % lanes != 0) return;
    block(d, factors, static_cast<int>(problem_.memories.size()) - 1, trips, 1);
  }

  bool admits(int m, int d, Count factor, Count trips) const {
    const auto [least, most] = range(m, d);
    if (factor > most || factor < std::min(least, trips)) return false;
    if (least == most && factor < least && divisors_ && fixed_factors_divide(d)) return false;
    if (factor == trips || m == 0) return factor == trips;
    if (divisors_) return trips % factor == 0 || (least == most && !fixed_factors_divide(d));
    return factor == least || factor == ceil_div(trips, ceil_div(trips, factor));
  }

  void block(int d, const std::vector<Count>& lanes, int m, Count all_trips, Count below) {
    if (m < 0) return unroll(d + 1, {});
    const Count trips = ceil_div(all_trips, below);
    const bool unrolled_above = std::any_of(lanes.begin(), lanes.begin() + problem_.arrays_above[m],
                                            [](Count factor) { return factor > 1; });
    for (Count factor = 1; factor <= trips; ++factor) {
      if (!admits(m, d, factor, trips) || (unrolled_above && below * factor > all_trips)) continue;
      if (factor > 1) mapping_.memories[m].loops.push_back({d, factor});
      block(d, lanes, m - 1, all_trips, below * factor);
      if (factor > 1) mapping_.memories[m].loops.pop_back();
    }
  }

  void permute(std::size_t next) {
    const std::size_t memories = problem_.memories.size();
    if (next == memories + problem_.arrays.size()) return bypass(0, 1);
    if (next >= memories && problem_.arrays[next - memories].interconnect == Interconnect::none) {
      return permute(next + 1);
    }
    std::vector<NestLoop>& loops =
        next < memories ? mapping_.memories[next].loops : mapping_.arrays[next - memories];
    do {
      permute(next + 1);
    } while (std::ranges::next_permutation(loops, {}, &NestLoop::dimension).found);
  }

  void bypass(int operand, std::size_t holder) {
    if (operand == std::ssize(problem_.layer.operands) || !constraints_.bypass) return emit();
    const std::vector<int> holders = problem_.holders(operand);
    if (holder == holders.size()) return bypass(operand + 1, 1);
    for (const bool keeps : {false, true}) {
      mapping_.memories[holders[holder]].keeps[operand] = keeps;
      bypass(operand, holder + 1);
    }
  }

  void emit() {
    if (--left_ < 0) throw TooMany{};
    if (!visit_) return;
    bool free = false;
    for (const EvenLevel& level : mapping_.memories) {
      for (const NestLoop& loop : level.loops) {
        const bool sequential = problem_.layer.dimensions[loop.dimension].sequential;
        if (sequential && free) return;
        free = free || !sequential;
      }
    }
    visit_(raise_marks(problem_, mapping_));
  }

  const Problem& problem_;
  const Constraints& constraints_;
  int left_;
  const std::function<void(const Nest&)>& visit_;
  EvenMapping mapping_;
  bool divisors_ = false;
};

}  // namespace

bool for_each_even_nest(const MapRequest& request, int most,
                        const std::function<void(const Nest&)>& visit) {
  try {
    Walk(request, most, visit).unroll(0, {});
  } catch (const TooMany&) {
    return false;
  }
  return true;
}

}  // namespace tilewright
