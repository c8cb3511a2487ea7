#pragma once

// One link: an operand, the memories on either side, and the loops around the lower one's mark.
// count_traffic() sums links over whole nests; the mapper tabulates them dimension by dimension.

#include <cstdint>
#include <span>

#include "core/mapping/nest.h"
#include "model/traffic/axis.h"

namespace tilewright {

// Bit d stands for Layer::dimensions[d].
using DimensionSet = std::uint32_t;
inline constexpr DimensionSet kAllDimensions = ~DimensionSet{0};

struct Link {
  int operand = 0;
  int parent = 0;
  int child = kComputeUnit;
};

// A mark among loops. Counts are restricted to `dimensions`, which must not part a window.
struct Cut {
  std::span<const NestLoop> loops;
  std::span<const Count> sizes;  // Of all dimensions.
  int position = 0;              // How many loops stand above the mark.
  bool slides = false;
  DimensionSet dimensions = kAllDimensions;
};

struct LinkTraffic {
  Transfers arrivals;  // At the child's instances.
  Transfers down;      // At the parent's, after multicast.
  Transfers up;        // At the parent's, after reduction; for an output alone.
};

// Before `diagonal` sharing, which is no product over dimensions. Sizes are binned where the
// memory on that side rounds each transfer. `exact` overrides a memory's boxes.
LinkTraffic count_link(const Problem& problem, const Link& link, const Cut& cut,
                       bool exact = false);

// The transfers of one side of a link, axis by axis. Children that share no read have one each.
struct Shapes {
  Count copies = 1;              // The factor of the dimensions that the operand ignores.
  std::vector<AxisShapes> axes;  // Per axis of the operand; empty for those outside the cut.
};
Shapes count_shapes(const Problem& problem, const Link& link, const Cut& cut, Direction direction);

// The passes of the array that the child's tiles cause.
Count count_passes(const Problem& problem, const Link& link, const Cut& cut);

// The memory of a link that has this direction, or kComputeUnit.
inline int side_of(const Link& link, Direction direction) {
  return at_parent(direction) ? link.parent : link.child;
}

// The axes over which the children of one parent lie.
inline AxisSet axes_across(const Problem& problem, const Link& link) {
  return problem.serves[link.parent] & ~problem.served_by(link.child);
}

// The part of each transfer that is left after `diagonal` sharing: numerator / denominator.
struct Fraction {
  Count numerator = 1;
  Count denominator = 1;
};

// What decides that share. Each figure is a product over dimensions.
struct Diagonal {
  Count parent = 1;  // Elements that the unrolling alone touches in one instance.
  Count child = 1;
  Count children = 1;  // That hold different tiles.

  Fraction share() const;
};
Diagonal diagonal_of(const Problem& problem, const Link& link, const Cut& cut, bool upwards);
void apply(const Fraction& share, Transfers& transfers);

// The product of two factors of a count.
void multiply(Transfers& transfers, const Transfers& factor, bool binned);

// The elements for which one instance needs room.
Count tile_footprint(const Problem& problem, int operand, int memory, const Cut& cut);

// The elements in the tiles of all instances and visits, were the memory the operand's top one.
// With `pooled`, its instances count as one.
Count tile_elements(const Problem& problem, int operand, int memory, const Cut& cut, bool pooled);

// The instances that see a real point, of a level that serves these axes.
Count instances_in_use(AxisSet served, const Cut& cut);

// The values of the loops in time above the mark that have a real point.
Count visits_in_use(const Cut& cut);

// The steps in time that have a real point.
Count steps_in_use(const Cut& cut);

// The loop along which a mark's window slides, or -1.
int sliding_loop(const Problem& problem, const Link& link, const Cut& cut);

bool is_free(const Memory& memory, Role role, Direction direction);

}  // namespace tilewright
