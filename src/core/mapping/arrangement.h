#pragma once

// Applies a chip's layouts, compression and handling of zeros to one layer.

#include "core/mapping/problem.h"

namespace tilewright {

// In a layout, the word for the axis of a tensor's channels, whatever its layer does with them.
inline constexpr std::string_view kDepth = "depth";

// That axis, or -1.
int depth_axis(const Layer& layer, const Operand& operand);

// The share of its width that an element needs as room. Operands that are told where they lie
// (Problem::tops) have addresses, which cannot rest on a statistic, so they count unpacked.
double room_share(const Problem& problem, int memory, int operand, bool partial);

// Fills Problem::arrangements, scales the compute unit's price and cycles by the work that zeros
// leave, and lowers bandwidths to what latency allows.
void settle_effects(Problem& problem);

// Whether a memory's costs need more than counts of elements.
bool has_effects(const Memory& memory);

// Whether a price, a time or an area is finite and not negative.
bool is_amount(double value);

// Throws BadInput for effects out of range, or in a memory whose conventions exclude them.
void validate_effects(const Architecture& chip);

}  // namespace tilewright
