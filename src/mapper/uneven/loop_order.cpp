#include "mapper/uneven/loop_order.h"

#include <algorithm>

#include "mapper/driver/score.h"

namespace tilewright::mapper {

LoopOrder::Kind LoopOrder::kind_of(int operand, int dimension) const {
  const Index* index = space_.problem.layer.operands[operand].index_with(dimension);
  if (index == nullptr) return Kind::ignored;
  return index->terms.size() > 1 ? Kind::window : Kind::indexing;
}

double LoopOrder::footprint_of(const LinkSummary& link) const {
  return space_.problem.memories[link.child].size_in_elements ? link.tile_elements : link.tile_bits;
}

bool LoopOrder::start(std::span<const NestLoop> loops, std::span<const NestOutline::Mark> marks,
                      int pinned) {
  const int count = static_cast<int>(loops.size());
  marks_.assign(marks.begin(), marks.end());
  loops_.assign(loops.begin(), loops.end());
  stretch_starts_.assign(count + 2, 0);
  lowest_.assign(count + 1, kAllDimensions);
  for (std::size_t i = 0; i < marks.size(); ++i) {
    const NestOutline::Mark& mark = marks[i];
    const int position = mark.loops_below;
    stretch_starts_[position] = position;
    if (mark.slides) stretch_starts_[position + 1] = position + 1;
    const bool stopped = i + 1 < marks.size() && marks[i + 1].operand == mark.operand &&
                         marks[i + 1].loops_below == position;
    if (mark.memory == kComputeUnit && !stopped) lowest_[position] &= ~space_.ignored[mark.operand];
  }
  for (int i = 0; i < count; ++i) {
    if (i < pinned || space_.problem.layer.dimensions[loops[i].dimension].sequential) {
      stretch_starts_[i] = i;
      stretch_starts_[i + 1] = i + 1;
    }
    if (i > 0) stretch_starts_[i] = std::max(stretch_starts_[i], stretch_starts_[i - 1]);
  }
  links_.clear();
  reaches_.clear();
  timings_ = 0;
  return pick(count);
}

void LoopOrder::find_reaches() {
  reaches_.assign(links_.size(), {});
  for (int i = static_cast<int>(links_.size()) - 1; i >= 0; --i) {
    const LinkSummary& link = links_[i];
    if (link.child == kNoMemory) continue;
    Reach& reach = reaches_[i];
    reach = {reaches_[i + 1].top, static_cast<int>(loops_.size())};
    for (const NestOutline::Mark& mark : marks_) {
      if (mark.operand == link.operand && mark.memory == link.child) reach.top = mark.loops_below;
    }
    double used = 0;
    int fed = 0;
    for (const LinkSummary& other : links_) {
      if (other.child != link.child) continue;
      used += footprint_of(other);
      if (&other != &link && other.parent != kNoMemory) ++fed;
    }
    reach.tight = 2 * used > static_cast<double>(space_.problem.memories[link.child].size);
    reach.shared = reach.tight && fed > 0;
  }
}

// Over the stretches directly below the mark in which the operand ignores every loop.
double LoopOrder::least_ignored_run(int link) const {
  double run = 1;
  double stretch = 1;
  for (int i = reaches_[link].top - 1; i >= reaches_[link].bottom; --i) {
    if (!has(space_.ignored[links_[link].operand], loops_[i].dimension)) break;
    stretch *= static_cast<double>(loops_[i].factor);
    if (stretch_starts_[i] == i) run = stretch;
  }
  return run;
}

// A tile of more than half its memory has no second buffer while it is all live. Every other
// transfer gets its whole period, and a longer window never stalls more.
Phases LoopOrder::hope(std::span<const LinkSummary> links, double steps) {
  links_.assign(links.begin(), links.end());
  steps_ = steps;
  find_reaches();
  for (int i = 0; i < std::ssize(links_); ++i) {
    LinkSummary& link = links_[i];
    const bool single =
        link.child != kNoMemory &&
        2 * footprint_of(link) > static_cast<double>(space_.problem.memories[link.child].size);
    link.indexing_run = 1;
    link.ignored_run = single ? least_ignored_run(i) : 1;
  }
  ++timings_;
  return hoped_ = timer_.time(links_, steps);
}

Phases LoopOrder::settle() {
  settled_.stall = kInfinity;
  pick(static_cast<int>(loops_.size()));
  return settled_;
}

// Whether the loop below `position` can still change a run that matters.
bool LoopOrder::run_is_open(int link, int position) const {
  const Reach& reach = reaches_[link];
  if (!reach.tight || position > reach.top || position <= reach.bottom) return false;
  if (position == reach.top) return true;
  const int operand = links_[link].operand;
  const Kind kind = kind_of(operand, loops_[position].dimension);
  if (kind == Kind::window || (kind == Kind::indexing && !reach.shared)) return false;
  return std::all_of(
      loops_.begin() + position, loops_.begin() + reach.top,
      [&](const NestLoop& loop) { return kind_of(operand, loop.dimension) == kind; });
}

// Whether the stretch can end in a loop that stops the compute unit's marks.
bool LoopOrder::leaves_a_lowest(int chosen, int position) const {
  const int start = stretch_starts_[position - 1];
  for (int i = start; i < position; ++i) {
    if ((i != chosen || position == start + 1) && has(lowest_[start], loops_[i].dimension)) {
      return true;
    }
  }
  return false;
}

// Chooses the loops below `position`, from the top down. True when no order can be better.
bool LoopOrder::pick(int position) {
  if (position == 0) return score();
  bool matters = false;
  DimensionSet shortens = 0;
  for (int link = 0; link < std::ssize(reaches_); ++link) {
    if (!run_is_open(link, position)) continue;
    matters = true;
    shortens |= space_.ignored[links_[link].operand];
  }
  for (const bool harmful : {false, true}) {
    for (int i = position - 1; i >= stretch_starts_[position - 1]; --i) {
      if (has(shortens, loops_[i].dimension) != harmful || !leaves_a_lowest(i, position)) continue;
      std::swap(loops_[i], loops_[position - 1]);
      const bool done = pick(position - 1);
      std::swap(loops_[i], loops_[position - 1]);
      if (done || !matters) return done;
    }
  }
  return false;
}

bool LoopOrder::score() {
  if (links_.empty()) {
    best_ = loops_;
    return true;
  }
  bool as_hoped = settled_.stall == kInfinity;
  for (int i = 0; i < std::ssize(links_); ++i) {
    LinkSummary& link = links_[i];
    const double hoped = link.ignored_run;
    link.indexing_run = link.ignored_run = 1;
    for (int p = reaches_[i].top - 1; reaches_[i].tight && p >= reaches_[i].bottom; --p) {
      const Kind kind = kind_of(link.operand, loops_[p].dimension);
      if (kind == Kind::window ||
          (kind == Kind::ignored ? link.indexing_run : link.ignored_run) > 1)
        break;
      (kind == Kind::ignored ? link.ignored_run : link.indexing_run) *=
          static_cast<double>(loops_[p].factor);
    }
    as_hoped = as_hoped && link.ignored_run == hoped;
  }
  timings_ += as_hoped ? 0 : 1;
  const Phases phases = as_hoped ? hoped_ : timer_.time(links_, steps_);
  if (phases.stall < settled_.stall) {
    settled_ = phases;
    best_ = loops_;
  }
  return phases.stall <= hoped_.stall;
}

}  // namespace tilewright::mapper
