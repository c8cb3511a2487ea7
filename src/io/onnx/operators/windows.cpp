// Convolutions and pooling: the operators that slide a window.
#include <fmt/core.h>

#include <algorithm>

#include "io/onnx/bounds.h"
#include "io/onnx/layers.h"
#include "io/onnx/operators/operators.h"

namespace tilewright::onnx_import {
namespace {

// One spatial axis. A transposed convolution takes its steps on the input, and its window lies on
// the output.
struct Window {
  Count taps = 1;
  Count stride = 1;
  Count dilation = 1;
  Count before = 0;
  Count after = 0;
  Count extent = 0;  // Of the tensor on which the window lies.
  Count steps = 0;

  Count span() const { return plus(times(taps - 1, dilation), 1); }
  Count reach() const { return plus(times(steps - 1, stride), span()); }
};

Shape per_axis(const Node& node, const char* name, std::size_t count, Count least) {
  Shape values = node.integers(name, Shape(count, least));
  if (values.size() != count) {
    throw Malformed{fmt::format("its '{}' has {} entries, not {}", name, values.size(), count)};
  }
  for (const Count value : values) {
    if (value < least) {
      throw Malformed{fmt::format("its '{}' holds {}, not {} or more", name, value, least)};
    }
  }
  return values;
}

std::string auto_pad(const Node& node) {
  std::string mode = node.text("auto_pad", "NOTSET");
  if (mode != "NOTSET" && mode != "VALID" && mode != "SAME_UPPER" && mode != "SAME_LOWER") {
    throw Malformed{fmt::format("its 'auto_pad' is '{}'", mode)};
  }
  return mode;
}

std::vector<Window> read_windows(const Node& node, const Shape& kernel) {
  const std::size_t rank = kernel.size();
  const Shape strides = per_axis(node, "strides", rank, 1);
  const Shape dilations = per_axis(node, "dilations", rank, 1);
  const Shape pads =
      auto_pad(node) == "NOTSET" ? per_axis(node, "pads", 2 * rank, 0) : Shape(2 * rank, 0);
  std::vector<Window> windows;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    require(kernel[axis] > 0, "its kernel has a size of zero");
    windows.push_back(
        {kernel[axis], strides[axis], dilations[axis], pads[axis], pads[rank + axis]});
  }
  return windows;
}

// The odd element goes at the end for SAME_UPPER, and otherwise at the start.
Count padding_before(Count total, const std::string& mode) {
  total = std::max<Count>(total, 0);
  return mode == "SAME_UPPER" ? total / 2 : total - total / 2;
}

std::vector<Window> slide(const Node& node, const Shape& sizes, const Shape& kernel) {
  std::vector<Window> windows = read_windows(node, kernel);
  const std::string mode = auto_pad(node);
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    Window& window = windows[axis];
    window.extent = sizes[axis];
    if (mode.starts_with("SAME")) {
      window.steps = ceil_div(window.extent, window.stride);
      window.before = padding_before(window.reach() - window.extent, mode);
      continue;
    }
    const Count padded = plus(window.extent, plus(window.before, window.after));
    const bool round_up = node.integer("ceil_mode", 0) != 0 && mode == "NOTSET";
    const Count room = plus(padded - window.span(), round_up ? window.stride - 1 : 0);
    if (room < 0 && window.extent == 0) continue;
    if (room < 0) {
      throw Malformed{fmt::format("its window spans {}, but its input only {} with the padding",
                                  window.span(), padded)};
    }
    window.steps = room / window.stride + 1;
    // Rounding up never starts a window in the padding at the end.
    if (round_up && (window.steps - 1) * window.stride >= window.extent + window.before) {
      --window.steps;
    }
  }
  return windows;
}

std::vector<Window> spread(const Node& node, const Shape& sizes, const Shape& kernel) {
  std::vector<Window> windows = read_windows(node, kernel);
  const std::string mode = auto_pad(node);
  const Shape extra = per_axis(node, "output_padding", sizes.size(), 0);
  const Shape wanted = node.integers("output_shape", {});  // Some exporters add the first axes.
  require(wanted.empty() || wanted.size() >= sizes.size(), "its 'output_shape' lacks an axis");
  for (std::size_t axis = 0; axis < windows.size(); ++axis) {
    Window& window = windows[axis];
    window.steps = sizes[axis];
    if (window.steps == 0) continue;
    const Count whole = plus(window.reach(), extra[axis]);
    if (wanted.empty() && !mode.starts_with("SAME")) {
      window.extent = whole - plus(window.before, window.after);
    } else {
      window.extent = wanted.empty() ? times(window.steps, window.stride)
                                     : wanted[wanted.size() - sizes.size() + axis];
      if (window.extent > 0) window.before = padding_before(whole - window.extent, mode);
    }
    require(window.extent > 0, "its output would have a size of zero or less");
  }
  return windows;
}

// The spatial axes of the three tensors.
struct Spatial {
  std::vector<Index> steps;
  std::vector<Index> taps;
  std::vector<Index> windows;
  Shape step_sizes;
  Shape extents;
};

Spatial add_spatial(Box& box, const std::vector<Window>& windows) {
  const std::size_t rank = windows.size();
  const auto name = [rank](const char* letters, std::size_t axis) {
    return rank <= 3 ? std::string{letters[axis + 3 - rank]} : letters[2] + std::to_string(axis);
  };
  std::vector<int> steps;
  std::vector<int> taps;
  for (std::size_t a = 0; a < rank; ++a) steps.push_back(box.add(name("zyx", a), windows[a].steps));
  for (std::size_t a = 0; a < rank; ++a) taps.push_back(box.add(name("trs", a), windows[a].taps));
  Spatial spatial{Box::along(steps), Box::along(taps)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Window& window = windows[axis];
    Index index{{{steps[axis], window.stride}, {taps[axis], window.dilation}}, window.before};
    if (window.before > 0 || window.reach() > window.extent) index.extent = window.extent;
    spatial.windows.push_back(index);
    spatial.step_sizes.push_back(window.steps);
    spatial.extents.push_back(window.extent);
  }
  return spatial;
}

// The order of an activation's axes. ONNX Runtime's operators may put the channels last.
class Layout {
 public:
  explicit Layout(const Node& node)
      : last_(node.integer("channels_last", 0) != 0 || node.result.op.starts_with("Nhwc")) {}

  Count channels(const Shape& shape) const { return last_ ? shape.back() : shape[1]; }
  Shape spatial(const Shape& shape) const {
    return last_ ? part(shape, 1, std::ssize(shape) - 1) : part(shape, 2, kMaxRank);
  }
  template <class Axis>
  std::vector<Axis> arrange(std::vector<Axis> batch_and_channels,
                            const std::vector<Axis>& spatial) const {
    batch_and_channels.insert(last_ ? batch_and_channels.begin() + 1 : batch_and_channels.end(),
                              spatial.begin(), spatial.end());
    return batch_and_channels;
  }

 private:
  bool last_;
};

std::vector<Index> filter_indices(const std::vector<int>& channels, const Spatial& spatial) {
  std::vector<Index> indices = Box::along(channels);
  indices.insert(indices.end(), spatial.taps.begin(), spatial.taps.end());
  return indices;
}

void convolve(Node& node, int weight, int type) {
  const Shape& input = node.shape(0, 3, kMaxRank);
  const int rank = static_cast<int>(input.size());
  const Shape& filters = node.shape(weight, rank, rank);
  const Shape kernel = part(filters, 2, rank);
  require(node.integers("kernel_shape", kernel) == kernel,
          "its 'kernel_shape' is not that of its weights");
  const Count groups = node.attribute("group") != nullptr ? node.positive("group") : 1;
  require(filters[0] % groups == 0, "its 'group' does not divide the first axis of its weights");
  const bool transposed = node.is("ConvTranspose");
  const Layout layout(node);
  const Count depth = transposed ? filters[0] / groups : filters[1];
  const Count width = transposed ? filters[1] : filters[0] / groups;
  require_equal(layout.channels(input), times(groups, depth),
                "the channels of its input and its weights");

  Box box;
  const int b = box.add("b", input[0]);
  const int g = groups > 1 ? box.add("g", groups) : -1;
  const int k = box.add("k", width);
  const int c = box.add("c", depth);
  const Spatial at =
      add_spatial(box, (transposed ? spread : slide)(node, layout.spatial(input), kernel));
  const Value& output = node.set_output(
      0, layout.arrange({input[0], times(groups, width)}, transposed ? at.extents : at.step_sizes),
      type);
  Value activations = node.input(0);
  activations.constant = false;  // The filters are the weight, whatever is constant.
  box.add_product(
      node, "", {output, layout.arrange(Box::along({b, g, k}), transposed ? at.windows : at.steps)},
      {activations, layout.arrange(Box::along({b, g, c}), transposed ? at.steps : at.windows)},
      {node.input(weight), filter_indices({g, transposed ? c : k, transposed ? k : c}, at)});
}

void conv(Node& node) { convolve(node, 1, node.input(0).type); }

void fused_conv(Node& node) {
  conv(node);
  if (!node.has(3) || node.result.layers.empty()) return;
  const Value& output = node.outputs[0];
  node.result.layers.front().operands.front().tensor = -1;
  add_elementwise(node, "add", output, {output.inner(shape_of(output)), node.input(3)});
}

void pool_with(Node& node, const std::vector<Window>& windows) {
  const Shape& input = node.shape(0);
  const Layout layout(node);
  Box box;
  const int b = box.add("b", input[0]);
  const int c = box.add("c", layout.channels(input));
  const Spatial at = add_spatial(box, windows);
  const Shape shape = layout.arrange({input[0], layout.channels(input)}, at.step_sizes);
  Value& output = node.set_output(0, shape, node.input(0));
  // Only a maximum is one of its input's values, and so as narrow as a quantised input.
  if (!node.result.op.ends_with("MaxPool")) output.set_type(output.type);
  if (node.wants(1)) node.set_output(1, shape, kInt64);
  box.add_layer(node, "", LayerKind::pooling,
                {output, layout.arrange(Box::along({b, c}), at.steps)},
                {{node.input(0), layout.arrange(Box::along({b, c}), at.windows)}});
}

void pool(Node& node) {
  const Shape sizes = Layout(node).spatial(node.shape(0, 3, kMaxRank));
  require(node.attribute("kernel_shape") != nullptr, "it lacks the attribute 'kernel_shape'");
  pool_with(node, slide(node, sizes, per_axis(node, "kernel_shape", sizes.size(), 1)));
}

void global_pool(Node& node) {
  std::vector<Window> windows;
  for (const Count size : Layout(node).spatial(node.shape(0, 2, kMaxRank))) {
    windows.push_back({.taps = size, .extent = size, .steps = 1});
  }
  pool_with(node, windows);
}

// The samples that a causal convolution hands to its next call. ONNX Runtime's attributes may
// lengthen them, turn them round, or keep those of several steps.
Shape carried_shape(const Node& node, const Shape& channel_axes, Count history) {
  const Count stated = node.integer("state_length", 0);
  const Shape length{stated > 0 ? stated : history};
  const Count turned = node.integer("state_channels_last", -1);
  const bool last = (turned < 0 ? node.integer("channels_last", 0) : turned) != 0;
  const Count steps = node.integer("state_window", 0);
  return Shape(steps > 0 ? 1 : 0, steps) + Shape{node.shape(0)[0]} +
         (last ? length + channel_axes : channel_axes + length);
}

// Depthwise. The window sees the history as padding, and the layer "state" carries that over.
void causal_conv(Node& node) {
  Shape shape = node.shape(0, 3, kMaxRank);
  const int type = node.input(0).type;
  if (node.integer("ndim", 1) != 1) {
    node.set_output(0, shape, type);
    return node.leave_unmodelled("it has more than one spatial axis");
  }
  const bool last = node.integer("channels_last", 0) != 0;
  if (const Count used = node.integer("input_channels", 0); used > 0) shape.back() = used;
  const Shape channel_axes = last ? part(shape, 2, kMaxRank) : Shape{shape[1]};
  const Shape& filters = node.shape(1, 3, 3);
  require_equal(elements(channel_axes), filters[0], "the channels of its input and its weights");
  require(filters[1] == 1 && filters[2] > 0, "its weights are not one kernel for each channel");
  const Count length = shape[last ? 1 : 2];
  Window window{.taps = filters[2],
                .dilation = node.attribute("dilation") != nullptr ? node.positive("dilation") : 1,
                .extent = length,
                .steps = length};
  window.before = window.span() - 1;

  const Value& output = node.set_output(0, shape, type);
  const Value& present = node.set_output(1, carried_shape(node, channel_axes, window.before), type);
  node.set_output(2, {shape[0], node.integer("state_update_capacity", 0), filters[0]}, type);
  Box box;
  const int b = box.add("b", shape[0]);
  const int g = box.add("g", filters[0]);
  const Spatial at = add_spatial(box, {window});
  const Layout layout(node);
  Value activations = node.input(0);
  activations.constant = false;
  box.add_product(node, "", {output, layout.arrange(Box::along({b, g}), at.steps)},
                  {activations, layout.arrange(Box::along({b, g}), at.windows)},
                  {node.input(1), filter_indices({g}, at)});
  if (node.has(3) && node.wants(1)) add_elementwise(node, "state", present, {node.input(3)});
}

// Sums squares over a window of channels, then scales.
void local_response(Node& node) {
  const Shape& shape = node.shape(0, 2, kMaxRank);
  const Count size = node.positive("size");
  const Value sums = node.input(0).inner(shape);
  Box box;
  const int b = box.add("b", shape[0]);
  const int c = box.add("c", shape[1]);
  const int y = box.add("y", elements(part(shape, 2, 3)));
  const int x = box.add("x", elements(part(shape, 3, kMaxRank)));
  const int r = box.add("r", size);
  std::vector<Index> window = Box::along({b, c, y, x});
  window[1] = {{{c, 1}, {r, 1}}, (size - 1) / 2, shape[1]};
  box.add_layer(node, "sum", LayerKind::pooling, {sums, Box::along({b, c, y, x})},
                {{node.input(0), window}});
  add_elementwise(node, "scale", node.set_output(0, shape, node.input(0).type),
                  {node.input(0), sums});
}

void max_unpool(Node& node) {
  node.only_move_data();
  const Shape& input = node.shape(0, 3, kMaxRank);
  const Shape sizes = part(input, 2, kMaxRank);
  Shape shape = part(input, 0, 2);
  for (const Window& window :
       spread(node, sizes, per_axis(node, "kernel_shape", sizes.size(), 1))) {
    shape.push_back(window.extent);
  }
  node.set_output(0, node.has(2) ? node.integers(2) : shape, node.input(0));
}

}  // namespace

void add_window_rules(Rules& rules) {
  // A deformable convolution does a plain one's products, on inputs sampled nearby.
  rules.add_product("Conv ConvTranspose DeformConv", conv);
  rules.add_product("CausalConvWithState ms.CausalConvWithState", causal_conv);
  rules.add_product("ms.FusedConv", fused_conv);
  rules.add_product("ConvInteger", [](Node& node) { convolve(node, 1, kInt32); });
  rules.add_product("QLinearConv ms.QLinearConv",
                    [](Node& node) { convolve(node, 3, node.input(7).type); });
  rules.add("MaxPool AveragePool LpPool ms.QLinearAveragePool ms.NhwcMaxPool", pool);
  rules.add("GlobalMaxPool GlobalAveragePool GlobalLpPool ms.QLinearGlobalAveragePool",
            global_pool);
  rules.add("LRN", local_response);
  rules.add("MaxUnpool", max_unpool);
}

}  // namespace tilewright::onnx_import
