#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "mapper/space/rules.h"
#include "mapper/tables/cost_vector.h"
#include "model/traffic/link.h"

namespace tilewright::mapper {

struct PortId {
  int memory = 0;
  int port = 0;
};

// The cost of one element of each count.
struct LinkPrice {
  CostVector arrivals;
  CostVector down;
  CostVector up;
};

// What the floor of a link needs to know beyond its least counts.
struct FloorContext {
  double outputs = 0;  // Counts above this carry partial sums.
  double lanes = 1;    // At most so many arrivals make one update.
  double points = 0;   // No count is greater.
};

// The prices of one side of a link whose cost follows the shapes of its transfers.
struct SidePrices {
  Direction direction = Direction::read;
  CostVector bit;
  CostVector starting;                 // Of one cycle in which a transfer or a row starts.
  std::array<CostVector, 2> linear;    // Per element, final and partial: what is paid already.
  std::array<double, 2> least_bits{};  // Of an element, likewise.
  double burst_bits = 0;
  double most_in_transfer = 1;
  double least_starting = 0;  // The cycles of a transfer of one row.

  // What so many elements cost beyond their prices, as bursts and transfers come in wholes.
  CostVector rounding(double elements, bool partial) const;
};

// What a link costs beyond its prices per element.
struct Surcharge {
  int index = 0;  // Among those of the problem.
  std::optional<SidePrices> parent;
  std::optional<SidePrices> child;
  std::optional<CostVector> pass;
  bool shaped = false;  // One of its sides pays for the rows or the padding of each transfer.
  // The dimensions that its mark may take in, although the operand does not reuse them.
  DimensionSet lengthens = 0;
};

// A link with its prices. They are linear in its counts, but for the width of an output.
struct PricedLink {
  Link link;
  int shape = 0;      // In Paths::shapes.
  int room = -1;      // In Paths::rooms, for the child's tile; -1 when that always fits.
  bool held = false;  // The child is the compute unit, which holds the operand.
  std::array<double, 2> weights{1, 1};  // The least room of an element in the child; if partial.
  bool output = false;
  bool wide_until_reduced = true;
  bool monotone = true;            // No cost falls as a count rises.
  std::array<LinkPrice, 3> price;  // With final sums; partial ones in the child; in both.
  // What first accumulations save, per element that the link would move with its mark on top.
  LinkPrice rebate;
  // Where the child holds one element, its mark is stuck at the bottom unless the operand ignores
  // the innermost loop. These are the shapes of that case, for final and for partial sums, or -1.
  std::array<int, 2> stuck{-1, -1};
  int bottom = -1;  // That shape whatever the child holds, where ReuseBound can use it.
  // Its cost also follows the shapes or the number of its tiles, so its prices give only a bound.
  std::shared_ptr<const Surcharge> surcharge;

  bool movable() const { return held || link.child != kComputeUnit; }
  int widths(const Counts& counts, double outputs) const {
    if (!output) return 0;
    return counts.up > outputs ? 2 : (wide_until_reduced && counts.arrivals > outputs ? 1 : 0);
  }
  CostVector cost(const Counts& counts, double outputs) const {
    const LinkPrice& each = price[widths(counts, outputs)];
    CostVector total;
    for (int i = 0; i < CostVector::kSize; ++i) {
      total.values[i] = each.arrivals.values[i] * counts.arrivals +
                        each.down.values[i] * counts.down + each.up.values[i] * counts.up;
    }
    return rounds() ? total.add(rounding(counts, outputs)) : total;
  }
  bool rounds() const { return surcharge != nullptr && surcharge->parent.has_value(); }
  CostVector rounding(const Counts& counts, double outputs) const {
    return surcharge->parent->rounding(output ? counts.up : counts.down,
                                       widths(counts, outputs) == 2);
  }
  // No counts from `least` upwards cost less, in any component.
  CostVector floor(const Counts& least, const FloorContext& context) const {
    return monotone ? cost(least, context.outputs) : falling_floor(least, context);
  }
  double energy_floor(const Counts& least, const FloorContext& context) const {
    if (!monotone) return falling_floor(least, context).energy();
    if (rounds()) return cost(least, context.outputs).energy();
    const LinkPrice& each = price[widths(least, context.outputs)];
    return each.arrivals.energy() * least.arrivals + each.down.energy() * least.down +
           each.up.energy() * least.up;
  }
  CostVector falling_floor(const Counts& least, const FloorContext& context) const;
};

// A direction whose total `whole_accesses` rounds down.
struct WholeAccesses {
  int link = 0;  // In its path.
  Direction direction = Direction::read;
  double per_element = 0;  // Of a final value.
  double pj = 0;
};

// The memories that one operand uses.
struct Path {
  std::vector<PricedLink> links;  // From the compute unit upwards.
  CostVector freed;               // The most that `whole_accesses` takes off its links' costs.
  std::vector<WholeAccesses> wholes;

  // The energy of `freed` that no counts from these floors upwards can have.
  double never_freed(std::span<const Counts> floors, double outputs) const;
};

// Links that differ in nothing but their prices have one shape.
struct LinkShape {
  Link link;
  bool held = false;
  bool top = false;     // Its parent is the operand's top memory.
  bool stuck = false;   // Its mark stands below every loop.
  bool single = false;  // Its child has room for one element, so no window is reused there.
};

// A tile whose size matters. For kComputeUnit, the one element that the unit holds.
struct RoomShape {
  int operand = 0;
  int memory = 0;
};

struct Paths {
  std::vector<PortId> ports;   // Those that CostVector follows.
  int surcharges = 0;          // How many links have one.
  bool follows_stuck = false;  // PricedLink::stuck is set.
  std::vector<LinkShape> shapes;
  std::vector<RoomShape> rooms;
  std::vector<std::vector<Path>> of;  // Per operand; those with the most memories first.
};

// Whether some cost depends on the size of each transfer, and not only on their sum.
bool goes_by_transfer(const Problem& problem);

bool works_in_passes(const Problem& problem);

// The dimensions of which an operand's tile has an element for each index, whatever its padding.
DimensionSet counted_in_full(const Problem& problem, int operand);

// Throws Infeasible when the rules leave an operand no path.
Paths list_paths(const Problem& problem, const Rules& rules);

// The cost of one access of a memory, in the components of these ports.
CostVector access_price(const Problem& problem, const std::vector<PortId>& ports, int memory,
                        int operand, Direction direction);

// The least that one element takes in accesses, in one direction of a link.
double least_accesses(const Problem& problem, const Link& link, Direction direction, bool partial);

// The least that one element costs there, with its share of starting a transfer.
CostVector least_price(const Problem& problem, const std::vector<PortId>& ports, const Link& link,
                       Direction direction, bool partial);

// What one element takes of a memory's size.
double room_per_element(const Problem& problem, int memory, int operand, bool partial);
// The same, where sums that are not partial yet may turn out to be.
double least_room_per_element(const Problem& problem, int memory, int operand, bool partial);

// Of one path for each operand.
double count_choices(const Paths& paths);

}  // namespace tilewright::mapper
