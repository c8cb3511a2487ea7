#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/count.h"

namespace tilewright {

// Steps in which a buffer needs only its bytes [low, high): none of them where the two are equal.
struct Gap {
  Count first = 0;  // Both steps are included.
  Count last = 0;
  Count low = 0;
  Count high = 0;

  friend bool operator==(const Gap&, const Gap&) = default;
};

struct Buffer {
  std::string name;
  Count size = 0;   // In bytes. It is not rounded to the alignment.
  Count first = 0;  // Both steps are included. Steps may be sparse or negative.
  Count last = 0;
  Count alignment = 1;          // Of the offset.
  std::optional<Count> offset;  // Fixed in advance.
  std::optional<Count> hint;    // An offset to try first; it binds nothing.
  std::vector<Gap> gaps;        // Within its life, in order of time, and disjoint.

  friend bool operator==(const Buffer&, const Buffer&) = default;
};

enum class Share : std::uint8_t {
  // The two must have one offset. Buffers so joined, directly or not, never collide.
  alias,
  // The two may have one offset. Otherwise they stay apart.
  in_place,
  // The two may overlap if the output starts `distance` or more bytes below the input.
  overlap,
};

// A permission covers the two buffers that it names, and not their aliases: an output cannot take
// the place of an input while an alias of that input is live, unless that is permitted too.
// A pair may have several permissions.
struct Sharing {
  Share kind = Share::alias;
  int input = 0;  // Both in AllocationProblem::buffers.
  int output = 0;
  Count distance = 0;  // For Share::overlap; 0 or more.
};

// The buffers of one memory area.
struct AllocationProblem {
  std::vector<Buffer> buffers;
  std::vector<Sharing> sharing;
};

enum class Fit : std::uint8_t {
  fits,         // Within the capacity, or none was given.
  impossible,   // Proven: the lower bound is above the capacity.
  out_of_time,  // Neither a fit nor a proof was found.
};

// Always a valid placement: where the capacity is not met, the smallest one found.
struct Allocation {
  std::vector<Count> offsets;  // One for each buffer.
  Count arena = 0;             // The largest offset plus size.
  Count lower_bound = 0;       // No placement has a smaller arena.
  bool proven = false;         // The two are equal.
  Fit fit = Fit::fits;
};

// Limits that keep every sum of the allocator within 64 bits.
inline constexpr Count kMaxTotalBytes = Count{1} << 60;
inline constexpr Count kMaxStep = Count{1} << 62;

// Throws BadInput, naming the buffer, if its fields contradict one another or pass a limit.
void validate(const Buffer& buffer);

// Throws BadInput for any faulty buffer or constraint.
void validate(const AllocationProblem& problem);

}  // namespace tilewright
