// Sequences of tensors, which exporters use for unbind, chunk and stack. Only shapes are followed.
#include <algorithm>

#include "io/onnx/bounds.h"
#include "io/onnx/operators/operators.h"

namespace tilewright::onnx_import {
namespace {

using Items = std::vector<Shape>;

const Items& items_of(const Node& node) {
  require(node.has(0), "it has no input");
  if (!node.inputs[0]->items) throw Unresolved{0};
  return *node.inputs[0]->items;
}

// In the graph, a sequence is a flat tensor with room for all its items.
void set_items(Node& node, Items items, int type) {
  node.only_move_data();
  if (std::ssize(items) > kMaxFolded) throw Unresolved{};
  Count room = 0;
  for (const Shape& item : items) room = plus(room, elements(item));
  node.set_output(0, {room}, type).items = std::make_shared<const Items>(std::move(items));
}

void construct(Node& node) {
  Items items;
  for (int i = 0; i < node.input_count(); ++i) items.push_back(node.shape(i));
  set_items(node, items,
            node.has(0) ? node.input(0).type : static_cast<int>(node.integer("dtype", kFloat)));
}

void split_to_sequence(Node& node) {
  Shape shape = node.shape(0);
  const int axis = axis_in(node.integer("axis", 0), shape.size());
  Shape sizes = node.has(1) ? node.integers(1) : Shape{1};
  require(std::ranges::all_of(sizes, [](Count size) { return size >= 0; }), "a size is negative");
  if (!node.has(1) || node.shape(1).empty()) {
    const Count each = sizes.front();
    require(each > 0, "its parts have a size of zero");
    if (ceil_div(shape[axis], each) > kMaxFolded) throw Unresolved{};
    sizes.assign(shape[axis] / each, each);
    if (shape[axis] % each != 0) sizes.push_back(shape[axis] % each);
  }
  const bool keeps_axis = node.has(1) || node.integer("keepdims", 1) != 0;
  Items items;
  for (const Count size : sizes) {
    shape[axis] = size;
    items.push_back(keeps_axis ? shape : part(shape, 0, axis) + part(shape, axis + 1, kMaxRank));
  }
  set_items(node, items, node.input(0).type);
}

void insert(Node& node) {
  Items items = items_of(node);
  Count place = node.has(2) ? to_count(node.scalar(2)) : std::ssize(items);
  if (place != std::ssize(items)) place = axis_in(place, items.size());
  items.insert(items.begin() + place, node.shape(1));
  set_items(node, items, node.input(1).type);
}

void erase(Node& node) {
  Items items = items_of(node);
  items.erase(items.begin() + axis_in(node.has(1) ? to_count(node.scalar(1)) : -1, items.size()));
  set_items(node, items, node.input(0).type);
}

void item_at(Node& node) {
  node.only_move_data();
  const Items& items = items_of(node);
  const bool alike = !items.empty() && std::ranges::count(items, items[0]) == std::ssize(items);
  node.set_output(0, items[alike ? 0 : axis_in(to_count(node.scalar(1)), items.size())],
                  node.input(0));
}

void length(Node& node) {
  node.result.treatment = Treatment::folded;
  node.set_output(0, {}, kInt64).data = Data{static_cast<double>(items_of(node).size())};
}

void join(Node& node) {
  node.only_move_data();
  const Items& items = items_of(node);
  require(!items.empty(), "its sequence is empty");
  Shape shape = items.front();
  const bool stacks = node.integer("new_axis", 0) != 0;
  const int axis = axis_in(node.integer("axis"), shape.size() + (stacks ? 1 : 0));
  if (stacks) shape.insert(shape.begin() + axis, 0);
  shape[axis] = 0;
  for (const Shape& item : items) {
    require(item.size() == items.front().size(), "its items differ in their number of axes");
    shape[axis] = plus(shape[axis], stacks ? 1 : item[axis]);
  }
  node.set_output(0, shape, node.input(0));
}

}  // namespace

void add_sequence_rules(Rules& rules) {
  rules.add("SequenceConstruct SequenceEmpty", construct);
  rules.add("SplitToSequence", split_to_sequence);
  rules.add("SequenceInsert", insert);
  rules.add("SequenceErase", erase);
  rules.add("SequenceAt", item_at);
  rules.add("SequenceLength", length);
  rules.add("ConcatFromSequence", join);
}

}  // namespace tilewright::onnx_import
