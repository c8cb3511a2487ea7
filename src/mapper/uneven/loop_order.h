#pragma once

// Under `ports` timing, the order of the loops between two marks moves no other elements, but it
// decides how long a transfer may take. The space takes an order that stalls least, among those
// that leave the compute unit's marks where they stand.

#include <span>
#include <vector>

#include "mapper/space/nest_writer.h"
#include "model/timing/port_timing.h"

namespace tilewright::mapper {

class LoopOrder {
 public:
  explicit LoopOrder(const Space& space) : space_(space), timer_(space.problem) {}

  // `loops` and `marks` are as in NestOutline, with the compute unit's marks too, and the lowest
  // `pinned` loops stay in place. False when no order suits the compute unit's marks.
  bool start(std::span<const NestLoop> loops, std::span<const NestOutline::Mark> marks, int pinned);

  // The phases with as little stall as any order could hope for. `links` are in the order of
  // summarize_links(), and their runs are not read.
  Phases hope(std::span<const LinkSummary> links, double steps);

  // After hope(): finds the order, and gives its phases.
  Phases settle();

  std::span<const NestLoop> loops() const { return best_; }
  const PortTimer& timer() const { return timer_; }
  int timings() const { return timings_; }  // Since start().

 private:
  enum class Kind : std::uint8_t { ignored, indexing, window };
  // The loops from `bottom` up to `top` lie between a link's mark and the one below.
  struct Reach {
    int bottom = 0;
    int top = 0;
    bool tight = false;   // Its tile may have to do without a second buffer.
    bool shared = false;  // And others share the memory, so the live part of its tile matters.
  };

  Kind kind_of(int operand, int dimension) const;
  double footprint_of(const LinkSummary& link) const;
  void find_reaches();
  double least_ignored_run(int link) const;
  bool run_is_open(int link, int position) const;
  bool leaves_a_lowest(int chosen, int position) const;
  bool pick(int position);
  bool score();

  const Space& space_;
  PortTimer timer_;
  std::vector<NestOutline::Mark> marks_;
  std::vector<NestLoop> loops_;
  std::vector<NestLoop> best_;
  std::vector<int> stretch_starts_;   // Per loop: where the loops that it may swap with begin.
  std::vector<DimensionSet> lowest_;  // Per position: what may stand directly above it.
  std::vector<LinkSummary> links_;
  std::vector<Reach> reaches_;
  double steps_ = 0;
  Phases hoped_;
  Phases settled_;
  int timings_ = 0;
};

}  // namespace tilewright::mapper
