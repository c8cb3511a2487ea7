#pragma once

// All that an entry of a workload says, whichever repetition of a block it stands in. Its names
// lack the block's prefix, and it has no tensors yet.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/workload/network.h"
#include "io/native/read_layer.h"

namespace tilewright::native {

struct OperandEntry {
  std::optional<std::vector<Count>> shape;  // Of a tensor that just holds it.
  double least_elements = 1;                // That it touches, in a type that cannot overflow.
  bool states_width = false;
};

struct LayerEntry {
  Yaml source;
  Layer layer;
  std::vector<OperandEntry> operands;
  std::vector<std::pair<std::size_t, Yaml>> from;  // An operand, and the name of its tensor.
  std::optional<Yaml> to;
};

struct OperatorEntry {
  Yaml source;
  Operator op;
  bool lone = false;  // It is one layer.
  std::vector<LayerEntry> layers;
  std::optional<std::vector<Yaml>> inputs;
  std::optional<std::vector<Yaml>> outputs;
  std::vector<Yaml> scratch;
  std::optional<std::string> cascade;
};

struct EntryPlace {
  const std::string& prefix;  // For messages.
  int position;               // In its list, from 1.
  const Symbols& symbols;
  const Keys& subgraphs;
};

OperatorEntry read_operator(const Yaml& source, const EntryPlace& place, Notices& notices);

}  // namespace tilewright::native
