#include "schedule/fusion/tiling.h"

#include <algorithm>
#include <set>

#include "schedule/fusion/geometry.h"

namespace tilewright::schedule {
namespace {

// What the readers of a value need of it in each tile.
struct Need {
  int axis = kNone;
  std::vector<Range> ranges;
};

bool can_cut(const Step& step, int axis) {
  // The output has the value's axes only if it is aligned.
  const std::vector<Index>& indices = step.layer.output().indices;
  if (axis == kNone || axis >= std::ssize(indices) || !step.accesses[0].aligned) return false;
  const Index& index = indices[axis];
  if (!is_plain(index)) return false;
  const Dimension& dimension = step.layer.dimensions[index.terms[0].dimension];
  return !dimension.sequential && dimension.size == step.accesses[0].shape[axis];
}

bool can_cut_reduction(const Step& step, int dimension) {
  return step.sums != kNone && step.layer.output().index_with(dimension) == nullptr &&
         std::ranges::all_of(step.layer.operands, [&](const Operand& operand) {
           const Index* index = operand.index_with(dimension);
           return index == nullptr || is_plain(*index);
         });
}

// A writer works from the start of the axis to its end and skips nothing, so a fused layer does at
// least the work that it does alone.
std::vector<Range> ranges_for(const Need& need, Count extent, bool keeps, StageCut& cut,
                              bool& has_halo) {
  const std::size_t tiles = need.ranges.size();
  std::vector<Count> oldest(tiles + 1, extent);  // The least index that is still to be read.
  for (std::size_t t = tiles; t-- > 0;) {
    oldest[t] = std::min(oldest[t + 1], need.ranges[t].size() > 0 ? need.ranges[t].low : extent);
  }
  std::vector<Range> ranges;
  ranges.reserve(tiles);
  Count done = 0;
  for (std::size_t t = 0; t < tiles; ++t) {
    const Range& wanted = need.ranges[t];
    const Count high = t + 1 == tiles ? extent : wanted.size() > 0 ? wanted.high : done;
    const Count low = std::min(done, keeps ? oldest[t] : wanted.size() > 0 ? wanted.low : done);
    has_halo = has_halo || low < done;
    cut.carries = cut.carries || (keeps && low < done);
    ranges.push_back(keeps ? Range{done, std::max(done, high)} : Range{low, high});
    cut.window = std::max(cut.window, ranges.back().high - low);
    done = std::max(done, high);
  }
  return ranges;
}

// Whether a range of its dimension reaches just that range.
bool takes_as_is(const Layer& layer, const Index& index) {
  return is_plain(index) &&
         index.extent.value_or(kUnlimited) >= layer.dimensions[index.terms[0].dimension].size;
}

// Tiles have one shape when they have one size and meet the same padding.
bool same_shape(std::span<const Reach> reaches, Range a, Range b) {
  if (a.size() != b.size()) return false;
  return a.size() == 0 || std::ranges::all_of(reaches, [&](const Reach& reach) {
           return !reach.starts_in_padding(a.low < b.low ? a : b) &&
                  reach.of(a).size() == reach.of(b).size();
         });
}

// Ends early once there are too many.
std::vector<Span> spans_of(const Layer& layer, int dimension, const std::vector<Range>& ranges) {
  const bool reduced = layer.output().index_with(dimension) == nullptr;
  std::vector<Reach> reaches;
  for (const Operand& operand : layer.operands) {
    const Index* index = operand.index_with(dimension);
    if (index != nullptr && !takes_as_is(layer, *index))
      reaches.emplace_back(layer, *index, dimension);
  }
  std::vector<Span> spans;
  for (std::size_t t = 0; t < ranges.size() && std::ssize(spans) <= kMostSpans; ++t) {
    const Count stride = t == 0 ? 0 : ranges[t].low - ranges[t - 1].low;
    // The first and the last part of a sum differ from those between.
    const bool apart = t == 0 || (reduced && (t == 1 || t + 1 == ranges.size()));
    if (!apart && (spans.back().tiles == 1 || spans.back().stride == stride) &&
        same_shape(reaches, ranges[t - 1], ranges[t])) {
      spans.back().stride = stride;
      ++spans.back().tiles;
    } else {
      spans.push_back({ranges[t].low, ranges[t].size()});
    }
  }
  return spans;
}

class Cutter {
 public:
  Cutter(const StepGraph& graph, int first, int last)
      : graph_(graph), first_(first), needs_(last - first + 1) {}

  // Records what the step covers, and what it needs of the steps before it.
  bool follow(int stage, int dimension, const std::vector<Range>& ranges, StageCut& cut) {
    const Step& step = graph_.steps[first_ + stage];
    cut.slicing = {dimension, spans_of(step.layer, dimension, ranges)};
    Count busy = 0;
    for (const Range& range : ranges) {
      cut.covered += range.size();
      busy += range.size() > 0 ? 1 : 0;
    }
    if (std::ssize(cut.slicing.spans) > kMostSpans) return false;
    cut.passes.reserve(step.accesses.size());
    for (int o = 0; o < std::ssize(step.accesses); ++o) {
      const int writer = graph_.values[step.accesses[o].value].first;
      Need* need = o > 0 && writer >= first_ ? &needs_[writer - first_] : nullptr;
      if (step.layer.operands[o].index_with(dimension) == nullptr) {
        if (need != nullptr) return false;
        const bool at_the_end = cut.axis == kNone && (o == 0 || o >= step.mapped);
        cut.passes.push_back(at_the_end ? 1 : static_cast<double>(busy));
      } else if (!touch(step, o, ranges, need, cut)) {
        return false;
      }
    }
    return true;
  }

  const Need& need(int stage) const { return needs_[stage]; }

 private:
  bool touch(const Step& step, int o, const std::vector<Range>& ranges, Need* need,
             StageCut& cut) const {
    const Access& access = step.accesses[o];
    const int dimension = cut.slicing.dimension;
    const int axis = axis_with(step.layer.operands[o], dimension);
    const Index& index = step.layer.operands[o].indices[axis];
    Count scale = 1;
    if (need != nullptr) {
      const auto match = match_axis(access.shape, axis, graph_.values[access.value].shape);
      if (!access.aligned || !match || (need->axis != kNone && need->axis != match->axis)) {
        return false;
      }
      need->axis = match->axis;
      need->ranges.resize(ranges.size());
      scale = match->scale;
    }
    const Reach reaches(step.layer, index, dimension);
    const bool known = need == nullptr && takes_as_is(step.layer, index);
    Count touched = known ? cut.covered : 0;
    for (std::size_t t = 0; !known && t < ranges.size(); ++t) {
      if (ranges[t].size() == 0) continue;
      Range reach = reaches.of(ranges[t]);
      if (reach.size() == 0) return false;
      touched += reach.size();
      if (need == nullptr) continue;
      reach = {reach.low * scale, reach.high * scale};
      Range& all = need->ranges[t];
      all = all.size() == 0 ? reach
                            : Range{std::min(all.low, reach.low), std::max(all.high, reach.high)};
    }
    const auto once = static_cast<double>(reach_of(step.layer, index).size());
    cut.passes.push_back(std::max(1.0, static_cast<double>(touched) / once));
    return true;
  }

  const StepGraph& graph_;
  int first_;
  std::vector<Need> needs_;  // Per stage, of its output.
};

bool is_halving(Count size, Count extent) {
  while (extent > size) extent = ceil_div(extent, 2);
  return extent == size;
}

std::vector<LoopCut> cuts_of(const StepGraph& graph, int first, int last) {
  const Layer& sink = graph.steps[last].layer;
  std::vector<int> dimensions;
  for (const Index& index : sink.output().indices) {
    if (is_plain(index)) dimensions.push_back(index.terms[0].dimension);
  }
  for (int dimension = 0; dimension < std::ssize(sink.dimensions); ++dimension) {
    if (can_cut_reduction(graph.steps[last], dimension)) dimensions.push_back(dimension);
  }
  std::vector<LoopCut> cuts;
  for (const int dimension : dimensions) {
    const Count extent = sink.dimensions[dimension].size;
    std::set<Count, std::greater<>> sizes;
    for (Count power = 1, half = extent; half > 1; power *= 2) {
      half = ceil_div(half, 2);
      sizes.insert({power, half});
    }
    for (const Count size : sizes) {
      for (const bool keeps : {true, false}) {
        std::optional<LoopCut> cut = cut_along(graph, first, last, {dimension, size, keeps});
        const bool has_halo = !cut || cut->has_halo;
        if (cut && (keeps || has_halo)) cuts.push_back(std::move(*cut));
        if (!has_halo) break;
      }
    }
  }
  return cuts;
}

// Recomputing may double the work and no more, or the least memory would come at any price.
bool is_reasonable(const StepGraph& graph, int first, const std::vector<const LoopCut*>& cuts) {
  double once = 0;
  double tiled = 0;
  for (int stage = 0; stage < std::ssize(cuts[0]->stages); ++stage) {
    const Step& step = graph.steps[first + stage];
    std::size_t shapes = 1;
    for (const LoopCut* cut : cuts) shapes *= cut->stages[stage].slicing.spans.size();
    if (shapes > kMostShapes) return false;
    const auto points = static_cast<double>(step.layer.points());
    once += points;
    tiled += points * repeats_of(step, stage, cuts);
  }
  return tiled <= 2 * once;
}

}  // namespace

void for_each_tiling(const StepGraph& graph, int first, int last,
                     const std::function<void(const std::vector<const LoopCut*>&)>& visit) {
  const std::vector<LoopCut> cuts = cuts_of(graph, first, last);
  const auto offer = [&](const std::vector<const LoopCut*>& loops) {
    if (is_reasonable(graph, first, loops)) visit(loops);
  };
  const auto halves = [&](const LoopCut& cut) {
    return is_halving(cut.loop.size, graph.steps[last].layer.dimensions[cut.loop.dimension].size);
  };
  for (auto outer = cuts.begin(); outer != cuts.end(); ++outer) {
    offer({&*outer});
    if (!halves(*outer)) continue;
    for (auto inner = outer + 1; inner != cuts.end(); ++inner) {
      // Where whole rows are kept, recomputing along them saves nothing.
      const bool pointless = outer->has_halo && outer->loop.keeps_halo && !inner->loop.keeps_halo;
      if (inner->loop.dimension == outer->loop.dimension || !halves(*inner) || pointless) continue;
      if (can_nest(graph, first, *outer, *inner)) offer({&*outer, &*inner});
    }
  }
}

double repeats_of(const Step& step, int stage, const std::vector<const LoopCut*>& cuts) {
  double repeats = 1;
  for (const LoopCut* cut : cuts) {
    const StageCut& own = cut->stages[stage];
    repeats *= static_cast<double>(own.covered) /
               static_cast<double>(step.layer.dimensions[own.slicing.dimension].size);
  }
  return repeats;
}

bool can_fuse(const StepGraph& graph, int first, int last) {
  if (last <= first || last - first >= kMostStepsInGroup) return false;
  for (int s = first; s <= last; ++s) {
    if (graph.steps[s].opaque()) return false;
    const Value& output = graph.values[graph.steps[s].accesses[0].value];
    if (output.first != s || (s < last && (!output.movable || output.last > last))) return false;
  }
  return true;
}

std::optional<LoopCut> cut_along(const StepGraph& graph, int first, int last,
                                 const TileLoop& loop) {
  const Step& sink = graph.steps[last];
  const int axis = axis_with(sink.layer.output(), loop.dimension);
  const Count extent = sink.layer.dimensions[loop.dimension].size;
  if ((axis == kNone && !can_cut_reduction(sink, loop.dimension)) || loop.size >= extent ||
      ceil_div(extent, loop.size) > kMostTilesInLoop) {
    return std::nullopt;
  }
  Need result{axis};
  result.ranges.reserve(ceil_div(extent, loop.size));
  for (Count low = 0; low < extent; low += loop.size) {
    result.ranges.push_back({low, std::min(extent, low + loop.size)});
  }
  LoopCut cut{loop, std::vector<StageCut>(last - first + 1)};
  Cutter cutter(graph, first, last);
  for (int stage = last - first; stage >= 0; --stage) {
    const Step& step = graph.steps[first + stage];
    const Need& need = stage == last - first ? result : cutter.need(stage);
    StageCut& own = cut.stages[stage];
    own.axis = need.axis;
    if (&need == &result && axis == kNone) {
      if (!cutter.follow(stage, loop.dimension, result.ranges, own)) return std::nullopt;
      continue;
    }
    if (!can_cut(step, need.axis)) return std::nullopt;
    const int dimension = step.layer.output().indices[need.axis].terms[0].dimension;
    const std::vector<Range> ranges =
        ranges_for(need, step.accesses[0].shape[need.axis], loop.keeps_halo, own, cut.has_halo);
    if (!cutter.follow(stage, dimension, ranges, own)) return std::nullopt;
  }
  return cut;
}

bool can_nest(const StepGraph& graph, int first, const LoopCut& outer, const LoopCut& inner) {
  if (outer.cuts_reduction()) return false;
  for (std::size_t stage = 0; stage < outer.stages.size(); ++stage) {
    for (const Operand& operand : graph.steps[first + stage].layer.operands) {
      const Index* index = operand.index_with(outer.stages[stage].slicing.dimension);
      if (index != nullptr && index == operand.index_with(inner.stages[stage].slicing.dimension)) {
        return false;
      }
    }
  }
  return true;
}

std::vector<Count> window_of(const Value& value, int stage,
                             const std::vector<const LoopCut*>& cuts) {
  std::vector<Count> window = value.shape;
  for (const LoopCut* cut : cuts) {
    if (cut->stages[stage].axis == kNone) break;
    window[cut->stages[stage].axis] = cut->stages[stage].window;
    if (cut->stages[stage].carries) break;
  }
  return window;
}

}  // namespace tilewright::schedule
