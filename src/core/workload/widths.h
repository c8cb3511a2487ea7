#pragma once

#include "core/workload/network.h"

// A chip's precision stands for a quantisation that is still to come, so it is only for the wide
// floats of a model that has had none.
namespace tilewright {

// Floats of fewer bits come from quantisation.
inline constexpr int kWideFloatBits = 16;

// In a quantised model, one in which a product has a narrow float or an integer of up to 16 bits
// as a factor, no operand or tensor stays `floating`. In any other, no narrow float does.
// `known_quantised` is for a file that says so itself, and so need have no such product.
void keep_own_widths(Network& network, bool known_quantised = false);

// Whether keep_own_widths() would leave the network as it is.
bool keeps_own_widths(const Network& network);

}  // namespace tilewright
