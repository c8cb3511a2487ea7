#pragma once

// What transfers cost beyond their elements: padded axes, set-up, rows and bursts.

#include <span>

#include "model/traffic/link.h"

namespace tilewright {

// Of all the transfers in one direction of a link.
struct Moved {
  double transfers = 0;
  double rows = 0;
  double bits = 0;  // Padded, packed, and in whole bursts.
};

// Whether that direction's cost depends on more than its count of elements.
bool follows_shapes(const Problem& problem, const Link& link, Direction direction);

// `axes` are per axis of the operand.
Moved moved_by(const Problem& problem, const Link& link, Direction direction, bool partial,
               double copies, std::span<const AxisShapes* const> axes);
Moved moved_by(const Problem& problem, const Link& link, Direction direction, bool partial,
               const Shapes& shapes);

// However the operand is tiled, padding and bursts multiply its bits by at least this.
double least_padding(const Problem& problem, const Link& link, Direction direction, bool partial);

// No transfer of a link's parent has more elements.
double most_in_transfer(const Problem& problem, const Link& link);

// The cycles for which starting these keeps a port busy.
inline double starting_cycles(const TransferCosts& costs, double transfers, double rows) {
  return transfers * costs.setup_cycles + rows * costs.row_cycles;
}

// The share of a direction's accesses that zeros leave.
inline double active_share(const Problem& problem, int memory, int operand, Direction direction) {
  return at_parent(direction) ? problem.arrangement_in(memory, operand).active : 1;
}

}  // namespace tilewright
