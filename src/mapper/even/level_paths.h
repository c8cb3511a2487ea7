#pragma once

// Where every factor divides, an even mapping is a path through the grid of tiles: a loop
// multiplies the tile by its primes, an array by its lanes, and each mark pays where the first loop
// moves it. The cheapest path from each point is a dynamic program. It admits more than the space
// does, such as two loops over a dimension in one level and any order, so it is a lower bound.
//
// A tier is the levels between two arrays. Its paths depend on the lanes above it, but not on those
// below, so all unrollings share the outermost tier's.

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "mapper/driver/score.h"
#include "mapper/even/divisor_grid.h"

namespace tilewright::mapper {

using MarkSet = std::uint64_t;
using Digits = std::array<int, kMaxDimensions>;  // Per axis of the grid.

// A link, as the paths see it.
struct PathMark {
  int operand = 0;
  int parent = 0;
  int child = 0;  // For the compute unit, the number of memories.
  bool slides = false;
  std::array<double, 2> prices{};  // Of an element at the parent: final, partial.
  int shape = -1;                  // Of the parent's tile; -1 in a top memory.
};

// The cheapest paths from the levels of one tier, each found when it is first asked for.
class LevelPaths {
 public:
  // What the paths of one thread have in common.
  struct Common {
    const Space& space;
    DivisorGrid grid;
    double outputs = 0;
    Pruner* pruner = nullptr;
    std::int64_t work = 0;  // So far.
    std::size_t bytes = 0;
    Digits digits{};  // Of the present point.
  };

  // `marks` are those whose parents lie in the tier or above it, by parent. `lanes` are those above
  // each level, down to the tier's last. `above` is the next tier up, and must outlive this one.
  LevelPaths(Common& common, std::span<const PathMark> marks, std::span<const Digits> lanes,
             LevelPaths* above);
  LevelPaths(const LevelPaths&) = delete;
  LevelPaths& operator=(const LevelPaths&) = delete;
  ~LevelPaths() { common_.bytes -= bytes_; }

  // The least energy of the marks that are rising or still to open, from a tile within a level.
  // Infinite if nothing fits. Throws Interrupted.
  double least(int level, MarkSet rising, const Digits& tile);

 private:
  using AxisMask = std::uint32_t;

  struct Mark {
    const double* traffic = nullptr;
    std::array<double, 2> prices{};
    double share = 1;      // Of the traffic: what the lanes between this tier and the parent leave.
    AxisMask whole = 0;    // Such lanes may share all of a window.
    AxisMask windows = 0;  // It may slide along these.
    AxisMask ignored = 0;
    double copies = 1;  // The lanes above the tier that hold the same elements.
  };
  struct Holding {
    const double* footprints = nullptr;
    std::array<double, 2> weights{};  // The least room of an element; and of a partial sum.
    double most_weight = 0;
    MarkSet sums = 0;  // The mark below, if it is the output's.
  };
  struct Row;
  struct Level {
    std::vector<std::pair<MarkSet, Row*>> rows;
    std::vector<Holding> holdings;
    double capacity = 0;
    double least_room = 0;  // That its tiles must take.
    AxisMask loops = 0;
    MarkSet parents = 0;
    MarkSet children = 0;
  };
  // The states of one level with one set of rising marks.
  struct Row {
    int level = 0;
    MarkSet rising = 0;
    std::vector<int> pages;                    // Where each page of points starts in least_.
    std::array<Row*, kMaxDimensions> after{};  // A loop along each axis.
    Row* above = nullptr;
  };

  void take_bytes(std::size_t bytes);
  void add_mark(const PathMark& given, std::span<const Digits> lanes);
  void list_steps(std::span<const Digits> lanes);
  Row& row_of(int level, MarkSet rising);
  double least(Row& row, int point);
  double find(Row& row, int point);
  double solve(Row& row, int point);
  double end_level(Row& row, int point);
  double pass_arrays(Row& row, MarkSet rising, int point);
  bool fits(int level, int point) const;
  bool takes(const Level& level, MarkSet rising, int point) const;
  bool is_whole(AxisMask axes) const;
  double traffic(const Mark& mark, int point, AxisMask whole) const;
  double price(const Mark& mark, double elements) const;
  double close(MarkSet marks, int point, AxisMask moving = 0) const;

  Common& common_;
  LevelPaths* above_;
  int first_ = 0;  // The tier's outermost level.
  std::vector<Mark> marks_;
  std::vector<Level> levels_;
  AxisMask reduced_ = 0;
  std::array<MarkSet, kMaxDimensions> moved_by_{};  // Per axis, as are the next.
  std::array<int, kMaxDimensions> offsets_{};       // Of its digits in the next two.
  std::vector<int> steps_of_;                       // Where a digit's steps start.
  std::vector<int> over_arrays_;                    // The digit with the next lanes up.
  std::vector<int> steps_;                          // Digits with one more prime.
  Digits whole_{};                                  // The tile of one instance's whole share.
  std::deque<Row> rows_;
  // Few tiles fit a small memory, so a row gets its pages as it needs them. Until then they are the
  // first, which stays empty. An entry is negative until it is known.
  std::vector<double> least_;
  std::size_t bytes_ = 0;
};

}  // namespace tilewright::mapper
