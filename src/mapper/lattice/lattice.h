#pragma once

// The tiles whose extents divide the trips of one unrolling. A tile is a point, with one axis for
// each prime of each dimension, and a nest is a rising line with marks on it. Points and the
// links above them are measured on first use.

#include <array>
#include <cstdint>
#include <vector>

#include "mapper/bounds/port_bounds.h"
#include "mapper/uneven/partial_nest.h"
#include "model/link/transfer_pricer.h"

namespace tilewright::mapper {

class Lattice {
 public:
  static constexpr int kMaxAxes = 16;
  using Powers = std::array<std::uint8_t, kMaxAxes>;

  struct Axis {
    int dimension = 0;
    Count prime = 1;
    int most = 0;  // The greatest power.
    int stride = 1;
  };
  struct Point {
    Powers powers{};
    std::uint32_t open = 0;    // The axes along which it can grow.
    DimensionSet spanned = 0;  // Those with a loop inside.
    double steps = 1;          // The product of those loops.
  };
  // A slot's link, with its mark directly above a point.
  struct Price {
    double energy = 0;
    int entry = -1;  // Where the rest is, once that has been asked for.
    bool known = false;
    bool partial = false;  // Its parent holds partial sums.
  };
  struct Entry {
    CostVector cost;
    LinkSummary summary;
  };

  explicit Lattice(PartialNest& nest) : nest_(nest) {}

  // For a partial nest that has just started. False when there would be more than `most` points.
  // Without `loads`, a link adds only its energy to a sum.
  bool reset(int most, bool loads);
  // From here on, the loads of a cost are those of PortBounds.
  void follow_ports(const PortTimer& timer);
  const PortBounds* port_bounds() const { return ported_ ? &bounds_ : nullptr; }

  PartialNest& nest() const { return nest_; }
  int size() const { return size_; }
  int slots() const { return slots_; }
  std::span<const Axis> axes() const { return axes_; }
  int index_of(const Powers& powers) const;

  const Point& point(int index) {
    if (rows_[index] < 0) add_point(index);
    return points_[rows_[index]];
  }
  // Per slot, the elements of its tile. Good until the next new point.
  const double* footprints(int index) {
    point(index);
    return &footprints_[static_cast<std::size_t>(rows_[index]) * slots_];
  }
  Price price(int index, int slot) {
    Price& known = price_at(index, slot);
    if (!known.known) measure(index, slot, loads_);
    return known;
  }
  // Good until the next new entry.
  const Entry& entry(int index, int slot) {
    const Price& known = price_at(index, slot);
    if (known.entry < 0) measure(index, slot, true);
    return entries_[known.entry];
  }

  // Adds a link to a sum. True when its parent holds partial sums.
  bool add_link(CostVector& sum, int index, int slot) {
    const Price own = price(index, slot);
    if (loads_) {
      add(sum, entries_[own.entry].cost);
    } else {
      sum.energy() += own.energy;
    }
    return own.partial;
  }
  // Adds a link's cost, or that of several, to a sum.
  void add(CostVector& sum, const CostVector& cost) const {
    const double worst =
        std::max(sum.values[PortBounds::kWorstLink], cost.values[PortBounds::kWorstLink]);
    sum.add(cost);
    if (ported_) sum.values[PortBounds::kWorstLink] = worst;
  }

 private:
  void bind(int slot);
  void add_point(int index);
  Price& price_at(int index, int slot) {
    point(index);
    return prices_[static_cast<std::size_t>(rows_[index]) * slots_ + slot];
  }
  void measure(int index, int slot, bool in_full);

  PartialNest& nest_;
  int size_ = 0;
  int slots_ = 0;
  int groups_ = 0;
  bool loads_ = false;
  bool ported_ = false;
  std::vector<Axis> axes_;
  std::vector<TransferPricer> pricers_;      // Per slot.
  std::vector<const LinkTraffic*> factors_;  // Per dimension group, of the link being measured.
  PortBounds bounds_;
  std::vector<int> rows_;  // Per point: in the next four, or -1.
  std::vector<Point> points_;
  std::vector<Tile*> tiles_;        // Per row and dimension group.
  std::vector<double> footprints_;  // Per row and slot.
  std::vector<Price> prices_;
  std::vector<Entry> entries_;
};

}  // namespace tilewright::mapper
