// The loops and marks that constraints pin, which the search over marks places first.

#include <algorithm>

#include "mapper/uneven/chain_search.h"

namespace tilewright::mapper {

const HoldRule& ChainSearch::rule_of(const Slot& slot) const {
  static const HoldRule free_to_move;
  const int memory = slot.link->link.child;
  return memory == kComputeUnit ? free_to_move : space_.rules.holds[slot.operand][memory];
}

// Whether one of an operand's marks must stand before this pinned loop is added.
bool ChainSearch::due(int operand, int loop) const {
  for (int i = nest_.next_slot(operand); i < nest_.end_slot(operand); ++i) {
    if (rule_of(nest_.slot(i)).loops_below.value_or(loop + 1) <= loop) return true;
  }
  return false;
}

// Above the last pinned loop: whether a mark must stand before any other loop is added.
bool ChainSearch::any_due() const {
  for (int o = 0; pins_marks_ && o < space_.operands(); ++o) {
    if (due(o, static_cast<int>(space_.rules.loops.size()))) return true;
  }
  return false;
}

// Decides, operand by operand, which marks stand directly below a pinned loop.
void ChainSearch::pin(int loop) {
  nest_.pruner().tick();
  if (!nest_.fits() || nest_.prunes(nest_.bound())) return;
  const std::vector<PinnedLoop>& pinned = space_.rules.loops;
  if (loop == std::ssize(pinned)) {
    nest_.pin_loops();
    return descend({.first_loop = static_cast<int>(nest_.loops().size())});
  }
  const int d = pinned[loop].dimension;
  const FactorRange& range = pinned[loop].factor;
  for (int other = 0; has(sequential_, d) && other < space_.dimensions(); ++other) {
    if (!has(sequential_, other) && nest_.trips(other) > 1) return;
  }
  // A least factor yields to the layer's size and to an unrolling that is demanded, but to no
  // other.
  const Position& position = space_.positions[d];
  Count left = ceil_div(space_.problem.layer.dimensions[d].size,
                        nest_.tile(position.group).extents()[position.member]);
  for (const AxisRule& axis : space_.rules.axes) left = ceil_div(left, axis.factors[d].least);
  if (nest_.trips(d) < std::min(range.least, left)) return;
  for (const Count factor : factors_of(nest_.trips(d), range, space_.divisors_in_time)) {
    const auto choose = [&](const auto& self, int o) -> void {
      TileStep tile_step = nest_.tile_step_by(d, factor);
      if (o == space_.operands()) {
        if (factor > 1) nest_.add_loop(d, tile_step);
        trail_.choose(0, [&] { pin(loop + 1); });
        if (factor > 1) nest_.remove_loop();
        return;
      }
      if (!due(o, loop)) trail_.choose(0, [&] { self(self, o + 1); });
      if (nest_.next_slot(o) == nest_.end_slot(o)) return;
      const Slot& slot = nest_.slot(nest_.next_slot(o));
      if (rule_of(slot).loops_below.value_or(loop) > loop) return;
      const bool slides = factor > 1 && nest_.may_slide(slot, d);
      nest_.place(o, slides ? SlideAlong{d, &tile_step} : SlideAlong{});
      trail_.choose(1, [&] { self(self, o); });
      nest_.take_back();
    };
    trail_.choose(factor, [&] { choose(choose, 0); });
  }
}

}  // namespace tilewright::mapper
