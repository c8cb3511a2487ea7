#include "mapper/space/nest_writer.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "model/traffic/traffic.h"

namespace tilewright::mapper {
namespace {

// An unrolled loop and its place.
struct Standing {
  NestLoop loop;
  int loops_below = 0;  // In time.
  // Among the unrolled loops at that place, the greater stands outside. Upper arrays do, unless
  // the dimension's own order says otherwise.
  std::tuple<int, int, int> rank;
};

// Cuts the loops in time into their pieces.
NestOutline in_pieces(NestOutline outline) {
  if (outline.interleavings.empty()) return outline;
  std::vector<NestLoop> pieces;
  std::vector<int> positions{0};
  std::array<int, kMaxDimensions> passed{};
  for (const NestLoop& loop : outline.loops) {
    const int own = passed[loop.dimension]++;
    for (const Piece& piece : outline.interleavings[loop.dimension]) {
      if (piece.array_group == kInTime && piece.loop == own)
        pieces.push_back({loop.dimension, piece.factor});
    }
    positions.push_back(static_cast<int>(pieces.size()));
  }
  outline.loops = std::move(pieces);
  for (NestOutline::Mark& mark : outline.marks) mark.loops_below = positions[mark.loops_below];
  return outline;
}

// Only the dimension's own loops matter. So lanes with one below them rise to a mark of a memory
// that they are above, as a reader expects.
int place_above(const Space& space, const NestOutline& outline, int dimension, int passed) {
  if (passed == 0) return 0;
  int next = passed;
  while (next < std::ssize(outline.loops) && outline.loops[next].dimension != dimension) ++next;
  int place = passed;
  for (const NestOutline::Mark& mark : outline.marks) {
    if (mark.operand == space.window_operand[dimension] && mark.loops_below <= next &&
        space.problem.serves[mark.memory] != space.problem.all_axes()) {
      place = std::max(place, mark.loops_below);
    }
  }
  return place;
}

// A piece of an array group's lanes takes what it can of the lowest array's.
void add_standings(const Space& space, const NestOutline& outline, int dimension,
                   std::vector<NestLoop>& left, std::vector<Standing>& standings) {
  int passed = 0;
  std::tuple<int, int, int> rank{-kMaxArrays, 0, 0};
  for (Piece piece : outline.interleavings[dimension]) {
    if (piece.array_group == kInTime) {
      while (outline.loops[passed++].dimension != dimension) continue;
      rank = {-kMaxArrays, 0, 0};
      continue;
    }
    const ArrayGroup& array_group = space.array_groups[piece.array_group];
    for (int array = array_group.first + array_group.count - 1; array >= array_group.first;
         --array) {
      const auto own = std::ranges::find_if(left, [&](const NestLoop& loop) {
        return loop.dimension == dimension && loop.array == array;
      });
      const Count factor = own == left.end() ? 1 : std::gcd(own->factor, piece.factor);
      if (factor == 1) continue;
      own->factor /= factor;
      piece.factor /= factor;
      const auto [level, turn, order] = rank;
      rank = {std::max(level, -array), -array > level ? 0 : turn + 1,
              static_cast<int>(left.end() - own)};
      standings.push_back(
          {{dimension, factor, array}, place_above(space, outline, dimension, passed), rank});
    }
  }
}

// Outermost first.
std::vector<Standing> list_standings(const Space& space, const NestOutline& outline) {
  std::vector<Standing> standings;
  std::vector<NestLoop> left(outline.unrolled.begin(), outline.unrolled.end());
  for (int d = 0; d < std::ssize(outline.interleavings); ++d)
    add_standings(space, outline, d, left, standings);
  for (const NestLoop& loop : left) {
    if (loop.factor > 1) standings.push_back({loop, 0, {-loop.array, 0, 0}});
  }
  std::ranges::stable_sort(standings, std::greater{}, &Standing::rank);
  return standings;
}

// A mark says that it does not slide only where it otherwise would.
void clear_idle_flags(const Problem& problem, Nest& nest) {
  const std::vector<Count> sizes = paid_sizes(problem, nest.loops);
  for (int o = 0; o < std::ssize(nest.marks); ++o) {
    for (int level = 1; level < std::ssize(nest.marks[o]); ++level) {
      NestMark& mark = nest.marks[o][level];
      const Link link = link_below(nest, o, level - 1);
      const Cut sliding{nest.loops, sizes, mark.position, true};
      if (mark.slides) continue;
      mark.slides =
          sliding_loop(problem, link, sliding) < 0 ||
          (o != 0 &&
           count_link(problem, link, sliding).arrivals.elements ==
               count_link(problem, link, {nest.loops, sizes, mark.position}).arrivals.elements);
    }
  }
}

}  // namespace

Nest write_nest(const Space& space, const NestOutline& whole_loops) {
  const NestOutline outline = in_pieces(whole_loops);
  const std::vector<Standing> unrolled = list_standings(space, outline);
  Nest nest;
  nest.marks.resize(space.operands());
  for (int o = 0; o < space.operands(); ++o)
    nest.marks[o].push_back({space.problem.holders(o).front(), 0});
  const auto add_marks = [&](int below, auto wanted) {
    for (auto mark = outline.marks.rbegin(); mark != outline.marks.rend(); ++mark) {
      if (mark->loops_below != below || !wanted(mark->memory)) continue;
      nest.marks[mark->operand].push_back(
          {mark->memory, static_cast<int>(nest.loops.size()), mark->slides});
    }
  };
  const auto shared = [&](int memory) {
    return space.problem.serves[memory] == space.problem.all_axes();
  };
  for (int below = static_cast<int>(outline.loops.size()); below >= 0; --below) {
    add_marks(below, shared);
    for (const Standing& standing : unrolled) {
      if (standing.loops_below == below) nest.loops.push_back(standing.loop);
    }
    add_marks(below, std::not_fn(shared));
    if (below > 0) nest.loops.push_back(outline.loops[below - 1]);
  }
  clear_idle_flags(space.problem, nest);
  return nest;
}

}  // namespace tilewright::mapper
