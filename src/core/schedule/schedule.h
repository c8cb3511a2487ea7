#pragma once

#include <vector>

#include "core/mapping/nest.h"
#include "core/schedule/step_graph.h"

// How a step graph runs: in groups of steps, each tile after tile. Offsets and sizes are in bits,
// or in elements in a memory that counts those.
namespace tilewright::schedule {

// A loop over tiles of a group's result.
struct TileLoop {
  int dimension = 0;  // Of the group's last step. In the innermost loop, it may be reduced.
  Count size = 1;
  bool keeps_halo = true;  // False: what neighbouring tiles share is computed for each.
  bool operator==(const TileLoop&) const = default;
};

// All that the search decides about one group.
struct Decision {
  int first = 0;  // Both steps are included.
  int last = 0;
  std::vector<TileLoop> loops;  // Outermost first. Empty for a lone step, which is not tiled.
  int buffer_memory = kNone;    // Of the rolling buffers.
  bool holds_weights = false;   // Constants that every tile reads are first copied on chip.
  int result_memory = kNone;    // Where the last step's output stays; kNone for off chip.
  bool operator==(const Decision&) const = default;
};

// Successive tiles in which a step covers `size` indices of a dimension, perhaps none.
struct Span {
  Count first = 0;
  Count size = 0;
  Count stride = 0;  // From one tile's first index to the next's.
  Count tiles = 1;
  bool operator==(const Span&) const = default;
};

// A step's part in one loop over tiles.
struct Slicing {
  int dimension = 0;
  std::vector<Span> spans;
  Count tiles() const {
    Count tiles = 0;
    for (const Span& span : spans) tiles += span.tiles;
    return tiles;
  }
  bool operator==(const Slicing&) const = default;
};

// The room of one operand in one memory while a kernel runs. In the operand's top memory it is for
// partial sums alone, as the rest lies in the value's own block.
struct TileSlot {
  int operand = 0;
  int memory = 0;  // In StepGraph::memories, as are all memories in this file.
  Count offset = 0;
  Count size = 0;
  bool operator==(const TileSlot&) const = default;
};

// The tiles of a step that have one shape, as a layer of their own.
struct Kernel {
  Count runs = 0;  // 0 where the tiles are empty, and nothing else is set.
  Layer layer;     // With the direct operands.
  Problem problem;
  Nest nest;
  std::vector<TileSlot> slots;
  // Where a loop cuts the reduction: it adds the sums so far, which are a direct operand.
  bool resumes = false;
  // Where a loop cuts the reduction: it writes its sums in place of its output, with no epilogue.
  bool suspends = false;

  int value_of(const Step& step, int operand) const {
    return operand == 0 && suspends ? step.sums : step.accesses[operand].value;
  }
};

struct Stage {
  std::vector<Slicing> slicings;  // Per loop of the group.
  std::vector<int> homes;         // Per operand, the memory in which the step finds it.
  std::vector<Kernel> kernels;    // For each choice of a span in every slicing, row-major.
  int sums_home = kNone;          // Where a loop cuts its reduction.

  int home_of(const Kernel& kernel, int operand) const {
    return operand == 0 && kernel.suspends ? sums_home : homes[operand];
  }
};

// Where a value lies. An element's place is its coordinates, each modulo the window, row-major.
struct Block {
  int value = kNone;
  int memory = kNone;  // kNone for a value that exists only in a rolling buffer.
  std::vector<Count> window;
  Count size = 0;
  Count offset = 0;
};

struct Group {
  Decision decision;
  std::vector<Stage> stages;   // Per step.
  std::vector<Block> buffers;  // Rolling ones: for the values between its steps, then any sums.
  std::vector<Block> held;     // Copies of constants.
  std::vector<Count> free;     // Per memory, the bits that all values leave to the tiles.

  Count tiles() const;
};

struct Schedule {
  std::vector<Block> homes;  // Per value. A constant that lies on chip stays there for good.
  std::vector<Group> groups;
};

// The bits that move at each memory, over all its instances.
struct Movement {
  std::vector<Count> read_bits;
  std::vector<Count> written_bits;
  Count offchip_bits = 0;
  bool operator==(const Movement&) const = default;
};

}  // namespace tilewright::schedule
