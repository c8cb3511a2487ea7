// Normalisations, as the reductions and the elementwise pass that they are made of.
#include "io/onnx/bounds.h"
#include "io/onnx/layers.h"
#include "io/onnx/operators/operators.h"

namespace tilewright::onnx_import {
namespace {

enum class Moments : std::uint8_t { mean_and_variance, mean_square };

// Returns the shape of the statistics.
Shape normalise(Node& node, Moments moments, const Value& output, const Value& input,
                const std::vector<bool>& axes, const std::vector<Value>& parameters) {
  const Value statistic = input.inner(reduced(shape_of(input), axes));
  std::vector<Value> operands{input, statistic};
  if (moments == Moments::mean_and_variance) {
    add_reduction(node, "mean", statistic, input);
    operands.push_back(statistic);
  }
  add_reduction(node, moments == Moments::mean_square ? "squares" : "variance", statistic, input);
  operands.insert(operands.end(), parameters.begin(), parameters.end());
  add_elementwise(node, "scale", output, operands);
  return shape_of(statistic);
}

std::vector<Value> given(const Node& node, const std::vector<int>& inputs) {
  std::vector<Value> values;
  for (const int i : inputs) {
    if (node.has(i)) values.push_back(node.input(i));
  }
  return values;
}

const Value& same_shape(Node& node) {
  return node.set_output(0, node.shape(0), node.input(0).type);
}

void normalise_last_axes(Node& node, Moments moments, const Value& input,
                         const std::vector<int>& parameters) {
  const std::size_t rank = shape_of(input).size();
  const Shape statistics =
      normalise(node, moments, same_shape(node), input,
                axes_from(axis_in(node.integer("axis", -1), rank), rank), given(node, parameters));
  node.set_output(1, statistics, kFloat);
  node.set_output(2, statistics, kFloat);
}

void add_and_normalise(Node& node, Moments moments) {
  const bool centred = moments == Moments::mean_and_variance;
  const Value sum = node.set_output(3, node.shape(0), node.input(0).type);
  add_elementwise(node, "add", sum, given(node, {0, 1, centred ? 4 : 3}));
  normalise_last_axes(node, moments, sum, centred ? std::vector{2, 3} : std::vector{2});
}

// Each table gives one row per token.
void embed_and_normalise(Node& node) {
  const Shape shape = node.shape(0, 2, 2) + Shape{node.shape(2, 2, 2)[1]};
  const int type = node.is("QEmbedLayerNormalization") ? kFloat : node.input(2).type;
  std::vector<Value> rows;
  for (const Value& table : given(node, {2, 3, 4})) rows.push_back(table.as(shape));
  node.set_output(1, {shape[0]}, kInt32);
  const Value& sum = node.set_output(2, shape, type);
  add_elementwise(node, "add", sum, rows);
  normalise(node, Moments::mean_and_variance, node.set_output(0, shape, type), sum, axes_from(2, 3),
            given(node, {5, 6}));
}

// The parameters are per channel, or in operator set 18 per group.
void normalise_groups(Node& node, Count groups, bool channels_last) {
  const Shape& shape = node.shape(0, 2, kMaxRank);
  const Count channels = channels_last ? shape.back() : shape[1];
  require(groups > 0 && channels % groups == 0, "its groups do not divide its channels");
  const Count pixels =
      elements(channels_last ? part(shape, 1, std::ssize(shape) - 1) : part(shape, 2, kMaxRank));
  const Shape split = channels_last ? Shape{shape[0], pixels, groups, channels / groups}
                                    : Shape{shape[0], groups, channels / groups, pixels};
  std::vector<Value> parameters;
  for (const Value& parameter : given(node, {1, 2})) {
    const Shape own{groups, elements(shape_of(parameter)) / groups};
    parameters.push_back(parameter.as(channels_last ? own : own + Shape{1}));
  }
  normalise(node, Moments::mean_and_variance, same_shape(node).as(split), node.input(0).as(split),
            axes_in({channels_last ? 1 : 2, 3}, 4), parameters);
}

void normalise_instances(Node& node) {
  const Shape& shape = node.shape(0, 2, kMaxRank);
  const Shape channels = Shape{elements(node.shape(1))} + Shape(shape.size() - 2, 1);
  normalise(node, Moments::mean_and_variance, same_shape(node), node.input(0),
            axes_from(2, shape.size()), {node.input(1).as(channels), node.input(2).as(channels)});
}

void normalise_over(Node& node, Moments moments, const Shape& axes) {
  normalise(node, moments, same_shape(node), node.input(0), axes_in(axes, node.shape(0).size()),
            {});
}

}  // namespace

void add_normalisation_rules(Rules& rules) {
  rules.add("LayerNormalization ms.LayerNormalization", [](Node& node) {
    normalise_last_axes(node, Moments::mean_and_variance, node.input(0), {1, 2});
  });
  rules.add(
      "RMSNormalization SimplifiedLayerNormalization ms.SimplifiedLayerNormalization",
      [](Node& node) { normalise_last_axes(node, Moments::mean_square, node.input(0), {1}); });
  rules.add("ms.SkipLayerNormalization",
            [](Node& node) { add_and_normalise(node, Moments::mean_and_variance); });
  rules.add("ms.SkipSimplifiedLayerNormalization",
            [](Node& node) { add_and_normalise(node, Moments::mean_square); });
  rules.add("ms.EmbedLayerNormalization ms.QEmbedLayerNormalization", embed_and_normalise);
  rules.add("InstanceNormalization", normalise_instances);
  rules.add("GroupNormalization",
            [](Node& node) { normalise_groups(node, node.positive("num_groups"), false); });
  rules.add("ms.GroupNorm", [](Node& node) {
    normalise_groups(node, node.positive("groups"), node.integer("channels_last", 1) != 0);
  });
  rules.add("MeanVarianceNormalization", [](Node& node) {
    normalise_over(node, Moments::mean_and_variance, node.integers("axes", {0, 2, 3}));
  });
  rules.add("LpNormalization", [](Node& node) {
    normalise_over(node, Moments::mean_square, {node.integer("axis", -1)});
  });
}

}  // namespace tilewright::onnx_import
