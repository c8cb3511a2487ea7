#pragma once

// ZigZag's hardware, mapping and workload files. docs/other-tools.md says what becomes of them.

#include "io/format.h"
#include "io/onnx/onnx.h"

namespace tilewright::zigzag {

Format format();

// Applies ZigZag's conventions to an ONNX model, as far as the other files of the job are its.
void adapt_model(Reading& reading, const OnnxNodes& nodes);

}  // namespace tilewright::zigzag
