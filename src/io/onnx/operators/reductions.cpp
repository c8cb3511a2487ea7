#include <algorithm>

#include "io/onnx/layers.h"
#include "io/onnx/operators/operators.h"

namespace tilewright::onnx_import {
namespace {

// Shape arithmetic reduces whole vectors only.
void fold_reduction(Node& node) {
  const std::optional<Data>& data = node.input(0).data;
  if (!data || elements(shape_of(node.outputs[0])) != 1) return;
  double sum = 0;
  double product = 1;
  for (const double x : *data) {
    sum += x;
    product *= x;
  }
  std::optional<Data>& result = node.outputs[0].data;
  if (node.is("ReduceSum")) result = Data{sum};
  if (node.is("ReduceProd")) result = Data{product};
  if (data->empty()) return;
  if (node.is("ReduceMin")) result = Data{std::ranges::min(*data)};
  if (node.is("ReduceMax")) result = Data{std::ranges::max(*data)};
}

void reduce_over(Node& node, const std::vector<bool>& axes, int type) {
  const Shape kept = reduced(node.shape(0), axes);
  Shape shape;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (!axes[axis] || node.integer("keepdims", 1) != 0) shape.push_back(kept[axis]);
  }
  add_reduction(node, "", node.set_output(0, shape, type).as(kept), node.input(0));
  fold_reduction(node);
}

void reduce(Node& node) {
  const std::size_t rank = node.shape(0).size();
  const Shape axes = node.list("axes", 1).value_or(Shape{});
  const bool all = axes.empty() && node.integer("noop_with_empty_axes", 0) == 0;
  reduce_over(node, all ? axes_from(0, rank) : axes_in(axes, rank), node.input(0).type);
}

void find_extreme(Node& node) {
  reduce_over(node, axes_in({node.integer("axis", 0)}, node.shape(0).size()), kInt64);
}

// Before operator set 13, the input counts as a matrix whose columns start at the axis.
void softmax(Node& node) {
  const std::size_t rank = node.shape(0).size();
  const bool flattens = node.integer("opset", node.opset) < 13;
  const int axis = axis_in(node.integer("axis", flattens && rank > 1 ? 1 : -1), rank);
  add_softmax(node, "", node.set_output(0, node.shape(0), node.input(0).type), node.input(0),
              flattens ? axes_from(axis, rank) : axes_in({axis}, rank));
}

void hardmax(Node& node) {
  const std::size_t rank = node.shape(0).size();
  const int axis = axis_in(node.integer("axis", node.opset < 13 ? 1 : -1), rank);
  const Value& input = node.input(0);
  const Value row = input.inner(
      reduced(node.shape(0), node.opset < 13 ? axes_from(axis, rank) : axes_in({axis}, rank)));
  add_reduction(node, "max", row, input);
  add_elementwise(node, "select", node.set_output(0, node.shape(0), input.type), {input, row});
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.add(
      "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
      "ReduceSum ReduceSumSquare",
      reduce);
  rules.add("ArgMax ArgMin", find_extreme);
  rules.add("Softmax LogSoftmax ms.QLinearSoftmax", softmax);
  rules.add("Hardmax", hardmax);
}

}  // namespace tilewright::onnx_import
