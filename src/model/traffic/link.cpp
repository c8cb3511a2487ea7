#include "model/traffic/link.h"

#include <algorithm>
#include <cmath>

#include "model/link/link_rules.h"

namespace tilewright {
namespace {

using DigitList = SmallVector<Digit, 32>;

// The loops as digits. Unrolling on `served` lies inside the tile, and all other stands apart.
DigitList digits_of(const Cut& cut, AxisSet served) {
  std::array<Count, kMaxDimensions> strides;
  std::fill_n(strides.begin(), cut.sizes.size(), 1);
  DigitList digits;
  digits.resize(cut.loops.size());
  for (int i = static_cast<int>(cut.loops.size()) - 1; i >= 0; --i) {
    const NestLoop& loop = cut.loops[i];
    const bool inside = loop.array == kInTime ? i >= cut.position : has(served, loop.array);
    digits[i] = {loop.dimension, loop.factor, strides[loop.dimension],
                 inside ? Scope::tile : Scope::apart};
    strides[loop.dimension] = times(strides[loop.dimension], loop.factor);
  }
  return digits;
}

// The digits as the child of a link sees them.
DigitList digits_of(const Problem& problem, const Link& link, const Cut& cut) {
  DigitList digits = digits_of(cut, problem.served_by(link.child));
  if (const int slide = sliding_loop(problem, link, cut); slide >= 0)
    digits[slide].scope = Scope::slide;
  return digits;
}

bool within(const Cut& cut, const Index& index) {
  // An axis without a term belongs to the first dimension, so that it counts once.
  return has(cut.dimensions, index.terms.empty() ? 0 : index.terms.front().dimension);
}

Count count_all_apart(const DigitList& digits, const Cut& cut) {
  Count count = 1;
  for (int d = 0; d < std::ssize(cut.sizes); ++d) {
    if (has(cut.dimensions, d)) count = times(count, count_apart({digits, cut.sizes}, d));
  }
  return count;
}

Transfers count_transfers(const Operand& operand, const DigitList& digits, const Cut& cut,
                          const AxisRules& rules) {
  Transfers transfers;
  if (rules.binned) transfers.bins.push_back({1, 1});
  for (int d = 0; d < std::ssize(cut.sizes); ++d) {
    if (!has(cut.dimensions, d) || operand.index_with(d) != nullptr) continue;
    multiply(transfers, count_ignored({digits, cut.sizes}, d, rules.binned), rules.binned);
  }
  for (const Index& index : operand.indices) {
    if (!within(cut, index)) continue;
    multiply(transfers, count_axis({digits, cut.sizes}, index, rules), rules.binned);
  }
  return transfers;
}

// The axes of a link across which one transfer of the parent serves several children.
AxisSet sharing_axes(const Problem& problem, const Link& link, bool upwards) {
  AxisSet axes = axes_across(problem, link);
  for (int a = 0; a < std::ssize(problem.arrays); ++a) {
    if (!(upwards ? problem.arrays[a].reduction : problem.arrays[a].multicast)) axes &= ~(1U << a);
  }
  return axes;
}

// What an unrolled loop between the two levels does to the parent's transfers. Lanes whose reads
// may overlap, and are not shared, have the scope `unshared`.
Scope scope_at_parent(const Index* index, bool shares, const MemoryAssumptions& parent,
                      const AxisRules& rules, Scope unshared) {
  if (shares && (parent.multicast == Multicast::overlapping || index == nullptr))
    return Scope::lane;
  // Reads that cannot overlap add up to their union, which is quicker to count.
  const bool disjoint = index != nullptr && index->terms.size() == 1 && !rules.box &&
                        !(rules.moves_padding && index->extent);
  return disjoint ? Scope::lane : unshared;
}

// A memory that drains a sum must have had it back. So an output stays in the child only if it can
// stay in every memory above, where a window that is parted among instances does not slide.
bool output_can_slide(const Problem& problem, const Link& link, const Cut& cut,
                      const Index* window) {
  const std::vector<int> holders = problem.holders(link.operand);
  const auto drops_overlap = [&](int memory) {
    return memory <= link.parent && !problem.memories[memory].assume.keeps_overlap;
  };
  const AxisSet between = problem.serves[holders.front()] & ~problem.serves[link.child];
  const auto parts_window = [&](const NestLoop& loop) {
    return loop.array != kInTime && has(between, loop.array) &&
           problem.layer.operands[link.operand].index_with(loop.dimension) == window;
  };
  return std::none_of(holders.begin() + 1, holders.end(), drops_overlap) &&
         std::ranges::none_of(cut.loops, parts_window);
}

// The elements that the unrolling on some axes alone touches.
Count unrolled_footprint(const Operand& operand, const Cut& cut, AxisSet axes, bool within_extent) {
  SmallVector<Count, kMaxDimensions> sizes(cut.sizes.size(), 1);
  for (const NestLoop& loop : cut.loops) {
    if (loop.array != kInTime && has(axes, loop.array)) sizes[loop.dimension] *= loop.factor;
  }
  DigitList digits;
  for (int d = 0; d < std::ssize(sizes); ++d) {
    if (sizes[d] > 1) digits.push_back({d, sizes[d], 1, Scope::tile});
  }
  Count elements = 1;
  for (const Index& index : operand.indices) {
    if (!within(cut, index)) continue;
    // Where padding moves, only the extent limits a tile.
    const Count own = within_extent || !index.extent
                          ? count_axis({digits, sizes}, index, {.moves_padding = true}).elements
                          : count_axis({digits, sizes}, {index.terms}, {}).elements;
    elements = times(elements, own);
  }
  return elements;
}

}  // namespace

void multiply(Transfers& transfers, const Transfers& factor, bool binned) {
  transfers.elements = times(transfers.elements, factor.elements);
  if (!binned) return;
  if (factor.bins.size() == 1) {
    for (Bin& bin : transfers.bins) bin = bin * factor.bins[0];
    return;
  }
  // In place, from the back.
  Bins& bins = transfers.bins;
  const std::size_t each = factor.bins.size();
  std::size_t from = each == 0 ? 0 : bins.size();
  bins.resize(from * each);
  while (from-- > 0) {
    const Bin own = bins[from];
    for (std::size_t i = 0; i < each; ++i) bins[from * each + i] = own * factor.bins[i];
  }
}

int sliding_loop(const Problem& problem, const Link& link, const Cut& cut) {
  if (!cut.slides || link.child == kComputeUnit ||
      !problem.memories[link.child].assume.keeps_overlap) {
    return -1;
  }
  int above = cut.position - 1;
  while (above >= 0 && cut.loops[above].array != kInTime) --above;
  if (above < 0) return -1;
  const Operand& operand = problem.layer.operands[link.operand];
  const Index* window = operand.index_with(cut.loops[above].dimension);
  if (window == nullptr || window->terms.size() < 2) return -1;
  return operand.role != Role::output || output_can_slide(problem, link, cut, window) ? above : -1;
}

LinkTraffic count_link(const Problem& problem, const Link& link, const Cut& cut, bool exact) {
  const Operand& operand = problem.layer.operands[link.operand];
  const MemoryAssumptions& parent = problem.memories[link.parent].assume;
  const MemoryAssumptions child =
      link.child == kComputeUnit ? MemoryAssumptions{} : problem.memories[link.child].assume;
  DigitList digits = digits_of(problem, link, cut);
  const bool child_bins = child.rounding == Rounding::transfer;
  const bool parent_bins =
      parent.rounding == Rounding::transfer || parent.multicast == Multicast::diagonal;
  AxisRules rules{.box = !exact && child.strided_traffic == StridedTile::box,
                  .moves_padding = problem.assume.moves_padding,
                  .binned = child_bins || parent_bins};
  LinkTraffic traffic;
  traffic.arrivals = count_transfers(operand, digits, cut, rules);
  rules.binned = parent_bins;
  const AxisSet between = axes_across(problem, link);
  const auto shared_over = [&](AxisSet axes) {
    bool shares = false;
    for (std::size_t i = 0; i < digits.size(); ++i) {
      const NestLoop& loop = cut.loops[i];
      if (loop.array == kInTime || !has(between, loop.array)) continue;
      digits[i].scope = scope_at_parent(operand.index_with(loop.dimension), has(axes, loop.array),
                                        parent, rules, rules.binned ? Scope::beside : Scope::apart);
      shares = shares || digits[i].scope != Scope::apart;
    }
    return shares ? count_transfers(operand, digits, cut, rules) : traffic.arrivals;
  };
  const AxisSet down = sharing_axes(problem, link, false);
  traffic.down = shared_over(down);
  if (operand.role == Role::output) {
    const AxisSet up = sharing_axes(problem, link, true);
    traffic.up = up == down ? traffic.down : shared_over(up);
  }
  return traffic;
}

Shapes count_shapes(const Problem& problem, const Link& link, const Cut& cut, Direction direction) {
  const Operand& operand = problem.layer.operands[link.operand];
  const int memory = side_of(link, direction);
  const AxisRules rules{.box = moves_boxes(problem, link.child),
                        .moves_padding = problem.assume.moves_padding};
  DigitList digits = digits_of(problem, link, cut);
  const AxisSet between = axes_across(problem, link);
  const AxisSet shared = sharing_axes(problem, link, direction == Direction::update);
  for (std::size_t i = 0; memory == link.parent && i < digits.size(); ++i) {
    const NestLoop& loop = cut.loops[i];
    if (loop.array == kInTime || !has(between, loop.array)) continue;
    digits[i].scope = scope_at_parent(operand.index_with(loop.dimension), has(shared, loop.array),
                                      problem.memories[memory].assume, rules, Scope::apart);
  }
  Shapes shapes{.axes = std::vector<AxisShapes>(operand.indices.size())};
  for (int d = 0; d < std::ssize(cut.sizes); ++d) {
    if (!has(cut.dimensions, d) || operand.index_with(d) != nullptr) continue;
    shapes.copies = times(shapes.copies, count_apart({digits, cut.sizes}, d));
  }
  for (std::size_t a = 0; a < operand.indices.size(); ++a) {
    const Index& index = operand.indices[a];
    if (!within(cut, index)) continue;
    Count reach = rules.moves_padding ? 1 : 1 - index.pad_before;
    for (const Term& term : index.terms)
      reach += term.coefficient * (cut.sizes[term.dimension] - 1);
    shapes.axes[a] = count_shapes({digits, cut.sizes}, index, rules, index.extent.value_or(reach),
                                  problem.arrangement_in(memory, link.operand).multiple(a));
  }
  return shapes;
}

Count count_passes(const Problem& problem, const Link& link, const Cut& cut) {
  Cut swept = cut;
  Cut stepped = cut;
  swept.dimensions &= problem.arrangement_in(link.child, link.operand).swept;
  stepped.dimensions &= ~swept.dimensions;
  return times(visits_in_use(swept), steps_in_use(stepped));
}

Diagonal diagonal_of(const Problem& problem, const Link& link, const Cut& cut, bool upwards) {
  if (problem.memories[link.parent].assume.multicast != Multicast::diagonal) return {};
  const AxisSet lower = problem.served_by(link.child);
  const AxisSet between = problem.serves[link.parent] & ~lower;
  if (sharing_axes(problem, link, upwards) != between) return {};
  const Operand& operand = problem.layer.operands[link.operand];
  Count children = 1;
  for (const NestLoop& loop : cut.loops) {
    if (loop.array != kInTime && has(between, loop.array) &&
        operand.index_with(loop.dimension) != nullptr) {
      children *= loop.factor;
    }
  }
  if (children == 1) return {};
  const bool within_extent = problem.assume.moves_padding;
  return {unrolled_footprint(operand, cut, lower | between, within_extent),
          unrolled_footprint(operand, cut, lower, within_extent), children};
}

Fraction Diagonal::share() const {
  const Count tiles = std::llrint(static_cast<double>(parent) / static_cast<double>(child));
  return tiles < children ? Fraction{tiles, children} : Fraction{};
}

void apply(const Fraction& share, Transfers& transfers) {
  if (share.numerator == share.denominator) return;
  transfers.elements = 0;
  for (Bin& bin : transfers.bins) {
    bin.elements = ceil_div(times(bin.elements, share.numerator), share.denominator);
    transfers.elements += bin.elements * bin.transfers;
  }
}

Count tile_footprint(const Problem& problem, int operand, int memory, const Cut& cut) {
  const DigitList digits = digits_of(cut, problem.serves[memory]);
  const AxisRules rules{.box = stores_boxes(problem.memories[memory]),
                        .moves_padding = problem.assume.moves_padding};
  Count room = 1;
  const Arrangement& arrangement = problem.arrangement_in(memory, operand);
  const std::vector<Index>& indices = problem.layer.operands[operand].indices;
  for (std::size_t a = 0; a < indices.size(); ++a) {
    if (!within(cut, indices[a])) continue;
    room = times(room, round_up(axis_footprint({digits, cut.sizes}, indices[a], rules),
                                arrangement.multiple(a)));
  }
  return room;
}

Count tile_elements(const Problem& problem, int operand, int memory, const Cut& cut, bool pooled) {
  const AxisRules rules{.box = moves_boxes(problem, memory),
                        .moves_padding = problem.assume.moves_padding};
  return count_transfers(problem.layer.operands[operand],
                         digits_of(cut, pooled ? problem.all_axes() : problem.serves[memory]), cut,
                         rules)
      .elements;
}

Count instances_in_use(AxisSet served, const Cut& cut) {
  Cut top = cut;
  top.position = 0;
  return count_all_apart(digits_of(top, served), top);
}

Count visits_in_use(const Cut& cut) { return count_all_apart(digits_of(cut, ~AxisSet{0}), cut); }

Count steps_in_use(const Cut& cut) {
  Cut bottom = cut;
  bottom.position = static_cast<int>(cut.loops.size());
  return visits_in_use(bottom);
}

bool is_free(const Memory& memory, Role role, Direction direction) {
  if (direction == Direction::fill) return memory.assume.free_fills;
  if (direction == Direction::drain) return memory.assume.free_drains;
  return direction == Direction::read && memory.assume.free_partial_reads && role == Role::output;
}

}  // namespace tilewright
