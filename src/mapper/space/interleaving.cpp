#include "mapper/space/interleaving.h"

#include <algorithm>

namespace tilewright::mapper {
namespace {

// Up to this block, any piece may stand below lanes.
constexpr Count kShortBlock = 32;

class Interleaver {
 public:
  Interleaver(const DimensionUnrolling& unrolling, const InterleavingRules& rules,
              const std::function<bool(const Interleaving&)>& visit)
      : rules_(rules), visit_(visit), lanes_(unrolling.factors) {}

  // What the pieces so far have used up, and what they rule out.
  struct State {
    int loop = 0;
    Count left = 1;  // Of that loop.
    Count block = 1;
    Count lanes_left = 1;
    bool ragged = false;
    bool must_divide = false;
  };

  bool extend(const State& state) {
    if (state.lanes_left == 1) return finish(state);
    if (state.block > rules_.longest_block) return true;
    for (int g = static_cast<int>(lanes_.size()) - 1; g >= 0; --g) {
      if (!add_lanes(state, g)) return false;
    }
    return add_time(state);
  }

 private:
  bool with(const Piece& piece, const State& state) {
    if (state.ragged && state.must_divide) return true;
    pieces_.push_back(piece);
    const bool more = extend(state);
    pieces_.pop_back();
    return more;
  }

  bool add_lanes(const State& state, int array_group) {
    if (!pieces_.empty() && pieces_.back().array_group == array_group) return true;
    const Count all = lanes_[array_group];
    const Count least = rules_.parts_lanes && !state.ragged ? 2 : std::max<Count>(2, all);
    bool more = true;
    for (Count factor = all; more && factor >= least; --factor) {
      if (all % factor != 0) continue;
      State next = state;
      next.lanes_left /= factor;
      next.must_divide = state.must_divide || factor < all ||
                         state.block > rules_.longest_ragged_block[array_group];
      lanes_[array_group] = all / factor;
      more = with({factor, array_group, pieces_.empty() ? -1 : pieces_.back().loop}, next);
      lanes_[array_group] = all;
    }
    return more;
  }

  bool add_time(const State& state) {
    const int loops = static_cast<int>(rules_.loops.size());
    const bool begun = !pieces_.empty() && pieces_.back().array_group == kInTime &&
                       pieces_.back().loop == state.loop;
    if (state.loop == loops || begun) return true;
    const bool any_factor = rules_.ragged_splits && state.loop + 1 == loops;
    const Count most = std::min(state.left, rules_.longest_block / state.block);
    for (Count factor = rules_.loops[state.loop].splits ? 2 : state.left; factor <= most;
         ++factor) {
      const bool divides = state.left % factor == 0;
      const Count block = factor * state.block;
      const bool pays =
          block <= kShortBlock || rules_.sharing_block % block == 0 || is_tight(factor, state.left);
      if (!divides && !(any_factor && pays)) continue;
      State next = state;
      next.block = block;
      next.ragged = state.ragged || !divides;
      next.left = ceil_div(state.left, factor);
      if (next.left == 1 && ++next.loop < loops) next.left = rules_.loops[next.loop].factor;
      if (!with({factor, kInTime, state.loop}, next)) return false;
    }
    return true;
  }

  bool finish(const State& state) {
    const std::size_t count = pieces_.size();
    for (int loop = state.loop; loop < std::ssize(rules_.loops); ++loop)
      pieces_.push_back(
          {loop == state.loop ? state.left : rules_.loops[loop].factor, kInTime, loop});
    const bool more = visit_(pieces_);
    pieces_.resize(count);
    return more;
  }

  const InterleavingRules& rules_;
  const std::function<bool(const Interleaving&)>& visit_;
  std::vector<Count> lanes_;  // Per array group: those not yet placed.
  Interleaving pieces_;
};

}  // namespace

bool for_each_interleaving(const DimensionUnrolling& unrolling, const InterleavingRules& rules,
                           const std::function<bool(const Interleaving&)>& visit) {
  Count covered = unrolling.lanes;
  for (const TimeLoop& loop : rules.loops) covered = times(covered, loop.factor);
  return Interleaver(unrolling, rules, visit)
      .extend({.left = rules.loops.empty() ? 1 : rules.loops.front().factor,
               .lanes_left = unrolling.lanes,
               .ragged = covered != unrolling.size});
}

// The sliding dimension comes last above the mark, so that its loop is the nearest.
Cut InterleavedLoops::cut(std::span<const int> below, int sliding) {
  loops_.clear();
  Cut cut{.sizes = sizes_, .slides = sliding >= 0, .dimensions = 0};
  const int count = static_cast<int>(dimensions_.size());
  for (const bool above : {true, false}) {
    cut.position = static_cast<int>(loops_.size());
    for (int n = 1; n <= count; ++n) {
      const int i = (n + std::max(0, sliding)) % count;
      cut.dimensions |= 1U << dimensions_[i];
      for (auto piece = interleavings_[i].rbegin(); piece != interleavings_[i].rend(); ++piece) {
        if ((piece->loop >= below[i]) != above) continue;
        loops_.push_back(
            {dimensions_[i], piece->factor,
             piece->array_group == kInTime ? kInTime : array_groups_[piece->array_group].first});
      }
    }
  }
  cut.loops = loops_;
  return cut;
}

}  // namespace tilewright::mapper
