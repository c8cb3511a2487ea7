#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/schedule/schedule.h"

// What each step of a group computes for each tile of the group's result.
//
// Needs flow backwards: a tile of a step needs a range of each value that it reads, and the value's
// writer covers the ranges of all its readers. Loops over tiles are independent of one another, so
// each is worked out alone. The innermost loop may instead cut what the last step reduces, which
// then adds up its result over all the tiles of that loop.
namespace tilewright::schedule {

inline constexpr int kMostStepsInGroup = 24;
inline constexpr Count kMostTilesInLoop = 1024;
inline constexpr int kMostSpans = 12;
inline constexpr int kMostShapes = 36;  // Of the tiles of one step.

// Whether the steps can be a group: every one but the last writes for the group alone.
bool can_fuse(const StepGraph& graph, int first, int last);

// A step's part in one loop.
struct StageCut {
  Slicing slicing;
  Count covered = 0;     // Indices of its dimension, over all tiles.
  int axis = 0;          // Of its output; kNone where its reduction is cut.
  Count window = 0;      // How much of that axis is in use at once.
  bool carries = false;  // Whether a tile reads what an earlier one wrote.
  // Per operand, how many times over the tiles read or write it.
  std::vector<double> passes;
};

struct LoopCut {
  TileLoop loop;
  std::vector<StageCut> stages;
  bool has_halo = false;  // Whether neighbouring tiles need some of the same intermediate values.

  bool cuts_reduction() const { return stages.back().axis == kNone; }
  Count tiles() const { return stages.back().slicing.tiles(); }
};

// Empty where a step cannot follow the loop, or a limit above is passed.
std::optional<LoopCut> cut_along(const StepGraph& graph, int first, int last, const TileLoop& loop);

// Whether the two loops cut different axes of everything, and the outer one no reduction.
bool can_nest(const StepGraph& graph, int first, const LoopCut& outer, const LoopCut& inner);

// Calls `visit` with the loops of each way to tile these steps that the search considers.
void for_each_tiling(const StepGraph& graph, int first, int last,
                     const std::function<void(const std::vector<const LoopCut*>&)>& visit);

// How many times over a stage does its work.
double repeats_of(const Step& step, int stage, const std::vector<const LoopCut*>& cuts);

// The extents of the rolling buffer after a stage. A halo that one loop keeps is as long as the
// loops inside it.
std::vector<Count> window_of(const Value& value, int stage,
                             const std::vector<const LoopCut*>& cuts);

}  // namespace tilewright::schedule
