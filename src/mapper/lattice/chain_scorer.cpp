#include "mapper/lattice/chain_scorer.h"

#include <algorithm>
#include <numeric>

namespace tilewright::mapper {
namespace {

constexpr int kWorkOfTiming = 40;

}  // namespace

void ChainScorer::reset(std::span<const int> paths) {
  const Draft& draft = lattice_.draft();
  const Space& space = draft.space();
  const auto weights = [&](int memory, int operand) -> std::array<double, 2> {
    if (memory == kComputeUnit) return {1, 1};
    return {room_per_element(space.problem, memory, operand, false),
            room_per_element(space.problem, memory, operand, true)};
  };
  paths_ = paths;
  weights_.clear();
  for (int i = 0; i < lattice_.slots(); ++i) {
    weights_.push_back(weights(draft.slot(i).link->link.child, draft.slot(i).operand));
  }
  free_.clear();
  for (const int memory : draft.stores()) {
    free_.push_back(memory == kComputeUnit ? 1 : space.capacities[memory]);
  }
  for (int o = space.operands() - 1; o >= 0; --o) {
    const int top = draft.slot(draft.end_slot(o) - 1).link->link.parent;
    const double room = draft.outlook().measures.top_rooms[o];
    const auto [narrow, wide] = weights(top, o);
    const double least = std::min(narrow, wide);
    top_store_ = static_cast<int>(std::ranges::find(draft.stores(), top) - draft.stores().begin());
    top_growth_ = {room * (narrow - least), room * (wide - least)};
    free_[top_store_] -= room * least;
  }
}

CostVector ChainScorer::start() const {
  const Draft& draft = lattice_.draft();
  CostVector cost;
  if (const PortBounds* bounds = lattice_.port_bounds()) cost = bounds->start();
  cost.energy() = draft.outlook().fixed_energy;
  return cost - draft.outlook().rebate_of(draft.space().paths.of[0][paths_[0]]);
}

std::optional<CostVector> ChainScorer::cost(const Chain& chain) {
  const Draft& draft = lattice_.draft();
  draft.judge().tick(2);
  left_ = free_;
  CostVector sum = start();
  bool partial = false;
  for (int i = 0; i < lattice_.slots(); ++i) {
    const Slot& slot = draft.slot(i);
    const double room = lattice_.rooms(chain[i])[i] * weights_[i][partial ? 1 : 0];
    if (!((left_[slot.store] -= room) >= 0)) return std::nullopt;
    partial = lattice_.add_link(sum, chain[i], i);
    if (slot.top && slot.operand == 0) left_[top_store_] -= top_growth(partial);
  }
  return left_[top_store_] >= 0 ? std::optional(sum) : std::nullopt;
}

void ChainScorer::outline(const Chain& chain) {
  rising_.resize(chain.size());
  std::iota(rising_.begin(), rising_.end(), 0);
  std::ranges::sort(rising_, {}, [&](int slot) { return std::pair(chain[slot], slot); });
  loops_.clear();
  loops_below_.resize(chain.size());
  Lattice::Powers reached{};
  const auto reach = [&](int point) {
    const Lattice::Powers& powers = lattice_.point(point).powers;
    const std::size_t first = loops_.size();
    for (std::size_t a = 0; a < lattice_.axes().size(); ++a) {
      const Lattice::Axis& axis = lattice_.axes()[a];
      for (; reached[a] < powers[a]; ++reached[a]) {
        if (loops_.size() == first || loops_.back().dimension != axis.dimension) {
          loops_.push_back({axis.dimension, 1});
        }
        loops_.back().factor *= axis.prime;
      }
    }
  };
  for (const int slot : rising_) {
    reach(chain[slot]);
    loops_below_[slot] = static_cast<int>(loops_.size());
  }
  reach(lattice_.size() - 1);
}

std::optional<Phases> ChainScorer::hope(const Chain& chain) {
  const Draft& draft = lattice_.draft();
  draft.judge().tick(4);
  outline(chain);
  marks_.clear();
  for (int i = 0; i < lattice_.slots(); ++i) {
    const Slot& slot = draft.slot(i);
    if (slot.link->movable())
      marks_.push_back({slot.operand, slot.link->link.child, loops_below_[i]});
  }
  if (!lattice_.draft().order().start(loops_, marks_, 0)) return std::nullopt;
  draft.judge().tick(kWorkOfTiming);
  links_.clear();
  for (int o = 0, first = 0; o < draft.space().operands(); first = draft.end_slot(o++)) {
    const int top = draft.slot(draft.end_slot(o) - 1).link->link.parent;
    const double room = draft.outlook().measures.top_rooms[o];
    links_.push_back({.operand = o,
                      .child = top,
                      .tile_elements = room,
                      .tile_bits = room * draft.space().problem.bits_in(top, o, false)});
    for (int i = draft.end_slot(o) - 1; i >= first; --i) {
      links_.push_back(lattice_.entry(chain[i], i).summary);
    }
  }
  return lattice_.draft().order().hope(links_, draft.outlook().measures.steps);
}

double ChainScorer::settle() {
  const double cycles = lattice_.draft().order().settle().total();
  lattice_.draft().judge().tick(kWorkOfTiming * (lattice_.draft().order().timings() - 1));
  return cycles;
}

void ChainScorer::offer(const Chain& chain) {
  Draft& draft = lattice_.draft();
  outline(chain);
  for (const int slot : rising_) {
    while (std::ssize(draft.loops()) < loops_below_[slot]) {
      const NestLoop& loop = loops_[draft.loops().size()];
      Growth growth = draft.growth_by(loop.dimension, loop.factor);
      draft.add_loop(loop.dimension, growth);
    }
    if (draft.slot(slot).link->movable()) draft.place(draft.slot(slot).operand);
  }
  draft.finish();
  draft.start(paths_, {});
}

}  // namespace tilewright::mapper
