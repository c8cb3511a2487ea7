#pragma once

// ZigZag's hardware, mapping and workload files. docs/other-tools.md says what becomes of them.

#include "core/workload/network.h"
#include "io/format.h"
#include "io/onnx/onnx.h"
#include "io/text/yaml.h"

namespace tilewright::zigzag {

Format format();

// Applies ZigZag's conventions to an ONNX model, as far as the other files of the job are its.
void adapt_model(Reading& reading, const OnnxNodes& nodes);

// For one that is to run on ZigZag's hardware: whatever the tensors' types, operands have 8 bits
// and partial sums 16, unless a node has the attributes weight_size, act_size or output_size.
// Throws BadInput.
void adopt_precision(Network& network, const OnnxNodes& nodes);

bool is_workload(const Yaml& root);

// Each layer becomes one operator, after those that it reads from. Throws BadInput.
Network read_workload(const YamlFile& file, Notices& notices);

}  // namespace tilewright::zigzag
