#pragma once

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "mapper/tables/group_counter.h"

namespace tilewright::mapper {

struct Tile;

// A dimension group's factor of a link, looked up on first use.
struct Crossing {
  Counts counts{-1, -1, -1};
  const LinkTraffic* bins = nullptr;  // Where costs go by transfer, and runs are best.
};

// The crossing of a mark that slides.
struct SlidingCrossing {
  Counts least{-1, -1, -1};
  // Wherever the lanes stand, a mark that gains by sliding moves at least one of these.
  std::vector<Counts> front;
};

// A dimension group's factors of what a link with overhead pays for.
struct GroupShapes {
  Shapes parent;  // Of its reads, or of an output's updates.
  Shapes child;
  bool are_least = true;  // False: those two are not known.
  double passes = 1;
};

// One more loop in time around a tile.
struct TileStep {
  Count factor = 1;
  bool divides = true;
  std::uint8_t gains = 0;  // As in Factor.
  Tile* tile = nullptr;
  SlidingCrossing* slid = nullptr;  // Per link shape: of a mark that slides along the loop.
};

// One dimension group's factors under one interleaving of each of its members.
struct InterleavedGroup {
  std::vector<Interleaving> interleavings;
  std::vector<Counts> counts;  // Per slot.
  std::vector<double> footprints;
  double steps = 1;
};

// What is known of one dimension group's loops and marks, which many nests have in common.
struct KnownChain {
  int meetings = 0;
  std::vector<InterleavedGroup> options;  // Those that no other beats; empty until listed.
};

// The room of a tile; then with all whole that the next of three operands ignores, that the one
// after ignores, and that either does. Some larger tile's room, times the trips that it leaves in
// those dimensions, is no less.
using Spans = std::array<double, 4>;

// One dimension group's part of what the loops in time below some point span.
struct Tile {
  const std::vector<Count>* key = nullptr;         // The extents.
  std::vector<Count> trips;                        // Per member: what is left.
  std::vector<double> footprints;                  // Per footprint shape.
  std::vector<Crossing> crossings;                 // Per link shape.
  std::vector<std::vector<TileStep>> tile_steps;   // Per member, ascending from a factor of 2.
  mutable std::vector<const GroupShapes*> shapes;  // Per transfer overhead, without sliding.
  std::vector<Spans> spans;                        // Per footprint shape.
  int pooled = -1;                                 // Its place in Halos, once known.
  DimensionSet compared = 0;                       // The members for which the next is known.
  DimensionSet rising = 0;

  std::span<const Count> extents() const { return *key; }
};

// The tiles of one unrolled dimension group, each measured when the search first meets it.
class TileTable {
 public:
  // `bytes` follows what the table has allocated.
  TileTable(const Space& space, const DimensionGroup& group, const GroupUnrolling& unrolling,
            std::size_t& bytes);

  const GroupUnrolling& unrolling() const { return unrolling_; }

  std::span<const Count> sizes() const { return counter_.sizes(); }
  bool slides_as_runs(const Tile& tile, const Link& link, Slide slide) {
    return counter_.slides_as_runs(link, tile.extents(), slide);
  }
  bool suits_runs(int member) { return counter_.suits_runs(member); }
  bool runs_are_always_best() { return counter_.runs_are_always_best(); }

  Tile* root() const { return root_; }  // The tile below every loop.
  Tile* whole();                        // And that above them.
  Tile* times(const Tile& tile, int member, Count factor);

  std::vector<TileStep>& tile_steps(Tile& tile, int member) {
    std::vector<TileStep>& list = tile.tile_steps[member];
    if (list.empty() && tile.trips[member] > 1) list_tile_steps(tile, member);
    return list;
  }
  Tile* grown(const Tile& tile, int member, TileStep& tile_step) {
    if (tile_step.tile == nullptr) tile_step.tile = times(tile, member, tile_step.factor);
    return tile_step.tile;
  }
  // Whether no span falls as a member's factor rises. Padding can clip a longer tile more.
  bool rises(Tile& tile, int member) {
    if (!group_.padded) return true;
    if (!has(tile.compared, member)) compare_tile_steps(tile, member);
    return has(tile.rising, member);
  }
  const Crossing& crossing(Tile& tile, int shape) {
    Crossing& known = tile.crossings[shape];
    if (known.counts.down < 0) known = count(tile, shape);
    return known;
  }
  const Spans& spans(Tile& tile, int shape) {
    if (tile.spans.empty()) span(tile);
    return tile.spans[shape];
  }
  const SlidingCrossing& sliding(Tile& tile, int shape, int member, TileStep& tile_step);
  const GroupShapes& shapes(const Tile& tile, const PricedLink& link, Slide slide) {
    if (slide.member >= 0) return find_shapes(tile, link, slide);
    if (tile.shapes.empty()) tile.shapes.resize(space_.bypasses.overheads);
    const GroupShapes*& known = tile.shapes[link.overhead->index];
    if (known == nullptr) known = &find_shapes(tile, link, slide);
    return *known;
  }
  KnownChain& chain(const std::vector<Count>& key);
  void remember(KnownChain& chain, std::vector<InterleavedGroup> options);

 private:
  struct KeyHash {
    std::size_t operator()(const std::vector<Count>& key) const;
  };

  using ShapesKey = std::tuple<int, int, Count>;  // The transfer overhead, then the slide.

  Tile* find(const std::vector<Count>& key);
  Crossing count(const Tile& tile, int shape);
  const GroupShapes& find_shapes(const Tile& tile, const PricedLink& link, Slide slide);
  Counts bounded(const Counts& counts, int shape) const;
  double spanning(const Tile& tile, int shape, DimensionSet whole);
  void span(Tile& tile);
  void compare_tile_steps(Tile& tile, int member);
  void list_tile_steps(Tile& tile, int member);

  const Space& space_;
  const DimensionGroup& group_;
  const GroupUnrolling& unrolling_;
  GroupCounter counter_;
  std::size_t& bytes_;
  std::unordered_map<std::vector<Count>, Tile, KeyHash> tiles_;
  std::unordered_map<std::vector<Count>, KnownChain, KeyHash> chains_;
  Tile* root_ = nullptr;
  Tile* whole_ = nullptr;
  std::vector<std::vector<SlidingCrossing>> slides_;
  std::vector<std::unique_ptr<LinkTraffic>> bins_;
  std::unordered_map<const Tile*, std::map<ShapesKey, GroupShapes>> shapes_;
  std::vector<Count> key_;
};

// One thread's tables, kept from one unrolling of the layer to the next.
class TileTables {
 public:
  explicit TileTables(const Space& space) : space_(space) {}

  TileTable& of(int group, const GroupUnrolling& unrolling);
  // Forgets everything once it has grown large. No tile may be in use. True if it did.
  bool trim();
  bool overgrown() const;

 private:
  const Space& space_;
  std::unordered_map<const GroupUnrolling*, TileTable> tables_;
  std::size_t bytes_ = 0;
};

}  // namespace tilewright::mapper
