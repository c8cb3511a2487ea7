#pragma once

#include "core/workload/network.h"

namespace tilewright::onnx_import {

// The axes of an elementwise layer are named by its rank, which cannot tell channels of a 1-D
// convolution from tokens. This names `c` the one in which its input's writer put channels.
void name_channels(Network& network);

}  // namespace tilewright::onnx_import
