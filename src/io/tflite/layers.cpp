#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "io/tflite/import.h"

namespace tilewright::tflite {
namespace {

using Layers = std::vector<Layer>;
using Axes = std::vector<Index>;

constexpr int kSumBits = 32;

void require(bool condition) { Operands::require(condition); }

Axes join(std::initializer_list<Axes> parts) {
  Axes all;
  for (const Axes& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

class Builder {
 public:
  Builder(const Operands& operands, LayerKind kind, std::string part = "")
      : operands_(operands), layer_{.name = std::move(part), .kind = kind} {}

  Index axis(std::string name, Count size, bool sequential = false) {
    layer_.dimensions.push_back({std::move(name), size, sequential});
    return {.terms = {{.dimension = static_cast<int>(layer_.dimensions.size()) - 1}}};
  }

  // One dimension for each axis, with the names of an image where it has four.
  Axes axes(const Shape& shape) {
    Axes all;
    for (std::size_t a = 0; a < shape.size(); ++a) {
      all.push_back(
          axis(shape.size() == 4 ? std::string(1, "byxg"[a]) : fmt::format("d{}", a), shape[a]));
    }
    return all;
  }

  // A value inside the operator, with the element type of `like`.
  Builder& value(std::string name, Role role, Axes indices, const ModelTensor& like) {
    Operands::require(like.bits > 0, "an operand's elements have no fixed size");
    layer_.operands.push_back({.name = std::move(name),
                               .role = role,
                               .indices = std::move(indices),
                               .bits = like.bits,
                               .floating = like.floating()});
    return *this;
  }

  // Sums inside the operator, which are wider than a quantised tensor's elements.
  Builder& sums(std::string name, Role role, Axes indices) {
    value(std::move(name), role, std::move(indices), operands_.output());
    if (!layer_.operands.back().floating) layer_.operands.back().bits = kSumBits;
    return *this;
  }

  Builder& output(Axes indices) {
    value("O", Role::output, std::move(indices), operands_.output());
    layer_.operands.back().tensor = operands_.op().outputs.front();
    return *this;
  }

  Builder& input(std::size_t at, Axes indices, Role role = Role::input, std::string name = "") {
    if (name.empty()) name = role == Role::weight ? "W" : "I";
    value(std::move(name), role, std::move(indices), operands_.input(at));
    layer_.operands.back().tensor = operands_.op().inputs[at];
    return *this;
  }

  Builder& weight(std::size_t at, Axes indices) {
    return input(at, std::move(indices), Role::weight);
  }

  Layer done() { return std::move(layer_); }

 private:
  const Operands& operands_;
  Layer layer_;
};

// The spatial axes of a window between channels-last tensors. It steps once for each position of
// the narrow one: the output, or the input of a transposed convolution.
struct Sliding {
  Axes positions;
  Axes taps;
  Axes windows;
};

Sliding slide(Builder& layer, const Window& window, const Shape& wide, const Shape& narrow,
              std::span<const Count> taps) {
  const std::size_t rank = taps.size();
  Operands::require(window.strides.size() == rank, "its options are missing");
  const std::string_view position_names = std::string_view("zyx").substr(3 - rank);
  const std::string_view tap_names = std::string_view("trs").substr(3 - rank);
  Sliding sliding;
  for (std::size_t a = 0; a < rank; ++a) {
    Operands::require(window.strides[a] > 0 && window.dilations[a] > 0 && taps[a] > 0,
                      "a stride, dilation or window is below 1");
    sliding.positions.push_back(layer.axis({position_names[a]}, narrow[a + 1]));
  }
  for (std::size_t a = 0; a < rank; ++a) {
    sliding.taps.push_back(layer.axis({tap_names[a]}, taps[a]));
    sliding.windows.push_back(
        {.terms = {{sliding.positions[a].terms.front().dimension, window.strides[a]},
                   {sliding.taps[a].terms.front().dimension, window.dilations[a]}},
         .pad_before = padding_before(window, a, wide[a + 1], taps[a]),
         .extent = wide[a + 1]});
  }
  return sliding;
}

enum class Filter : std::uint8_t { plain, depthwise, transposed, volume, transposed_volume };

template <Filter kFilter>
Layers convolution(const Operands& operands) {
  constexpr bool kVolume = kFilter == Filter::volume || kFilter == Filter::transposed_volume;
  constexpr bool kTransposed =
      kFilter == Filter::transposed || kFilter == Filter::transposed_volume;
  constexpr std::size_t kRank = kVolume ? 5 : 4;
  constexpr std::size_t kInput = kTransposed ? 2 : 0;
  const Shape& in = operands.input(kInput, kRank).shape;
  const Shape& filter = operands.input(1, kRank).shape;
  const Shape& out = operands.output(kRank).shape;
  const Count channels =
      kFilter == Filter::depthwise ? 1 : filter[kFilter == Filter::transposed_volume ? 4 : 3];
  const Count groups = in.back() / channels;
  require(in.back() % channels == 0 && out.back() % groups == 0 && in[0] == out[0]);

  Builder layer(operands, LayerKind::product);
  const Axes b{layer.axis("b", out[0])};
  const Axes g{layer.axis("g", groups)};
  const Axes k{layer.axis("k", out.back() / groups)};
  const Axes c{layer.axis("c", channels)};
  const auto sizes = std::span(filter).subspan(kVolume ? 0 : 1, kRank - 2);
  const auto [positions, taps, windows] =
      slide(layer, operands.op().window, kTransposed ? out : in, kTransposed ? in : out, sizes);
  Count weights = times(out.back(), channels);
  for (const Count size : sizes) weights = times(weights, size);
  require(weights == operands.input(1).elements());

  layer.output(join({b, kTransposed ? windows : positions, g, k}));
  if (kFilter == Filter::plain || kFilter == Filter::transposed) {
    layer.weight(1, join({g, k, taps, c}));
  } else {
    layer.weight(1, kFilter == Filter::volume ? join({taps, c, g, k}) : join({taps, g, k, c}));
  }
  return {layer.input(kInput, join({b, kTransposed ? positions : windows, g, c})).done()};
}

Layers pooling(const Operands& operands) {
  const Shape& in = operands.input(0, 4).shape;
  const Shape& out = operands.output(4).shape;
  const Window& window = operands.op().window;
  require(in[0] == out[0] && in[3] == out[3] && window.sizes.size() == 2);
  Builder layer(operands, LayerKind::pooling);
  const Axes b{layer.axis("b", out[0])};
  const Axes g{layer.axis("g", out[3])};
  const Sliding sliding = slide(layer, window, in, out, window.sizes);
  layer.output(join({b, sliding.positions, g})).input(0, join({b, sliding.windows, g}));
  return {layer.done()};
}

Layers fully_connected(const Operands& operands) {
  const Shape& weights = operands.input(1, 2).shape;
  const Count batch = operands.output().elements() / weights[0];
  require(batch * weights[0] == operands.output().elements() &&
          times(batch, weights[1]) == operands.input(0).elements());
  Builder layer(operands, LayerKind::product);
  const Index b = layer.axis("b", batch);
  const Index k = layer.axis("k", weights[0]);
  const Index c = layer.axis("c", weights[1]);
  return {layer.output({b, k}).weight(1, {k, c}).input(0, {b, c}).done()};
}

// The axes that a shape has when it is stretched to another, aligned at their ends.
Axes broadcast(std::span<const Count> shape, std::span<const Count> full, const Axes& axes) {
  Axes kept;
  for (std::size_t a = 0; a < shape.size(); ++a) {
    const Count at = std::ssize(full) - std::ssize(shape) + static_cast<Count>(a);
    if (at >= 0 && shape[a] == full[at]) {
      kept.push_back(axes[at]);
    } else {
      require(shape[a] == 1);
    }
  }
  return kept;
}

Layers batch_matmul(const Operands& operands) {
  const Shape& out = operands.output().shape;
  const Shape& left = operands.input(0).shape;
  const Shape& right = operands.input(1).shape;
  require(out.size() >= 2 && left.size() >= 2 && right.size() >= 2);
  const bool flip_left = operands.op().transpose_left;
  const bool flip_right = operands.op().transpose_right;
  const Count depth = left.rbegin()[flip_left ? 1 : 0];
  require(depth == right.rbegin()[flip_right ? 0 : 1] &&
          out.rbegin()[1] == left.rbegin()[flip_left ? 0 : 1] &&
          out.back() == right.rbegin()[flip_right ? 1 : 0]);

  const auto batch_of = [](const Shape& shape) { return std::span(shape).first(shape.size() - 2); };
  Builder layer(operands, LayerKind::product);
  Axes batch;
  for (const Count size : batch_of(out))
    batch.push_back(layer.axis(fmt::format("b{}", batch.size()), size));
  const Index m = layer.axis("m", out.rbegin()[1]);
  const Index k = layer.axis("k", out.back());
  const Index c = layer.axis("c", depth);
  const std::array factors{
      join({broadcast(batch_of(left), batch_of(out), batch), flip_left ? Axes{c, m} : Axes{m, c}}),
      join({broadcast(batch_of(right), batch_of(out), batch),
            flip_right ? Axes{k, c} : Axes{c, k}})};
  const std::size_t weight = operands.input(0).constant && !operands.input(1).constant ? 0 : 1;
  layer.output(join({batch, {m, k}})).weight(weight, factors[weight]);
  return {layer.input(1 - weight, factors[1 - weight]).done()};
}

// Filters over the features append to a history, and filters over time sum that into the units.
Layers svdf(const Operands& operands) {
  const Shape& features = operands.input(1, 2).shape;
  const Shape& time = operands.input(2, 2).shape;
  const Shape& out = operands.output(2).shape;
  require(features[0] == time[0] && time[0] % out[1] == 0);

  Builder first(operands, LayerKind::product, "features");
  Index b = first.axis("b", out[0]);
  Index k = first.axis("k", features[0]);
  Index c = first.axis("c", features[1]);
  first.value("O", Role::output, {b, k}, operands.input(4)).weight(1, {k, c}).input(0, {b, c});

  Builder second(operands, LayerKind::product, "time");
  b = second.axis("b", out[0]);
  k = second.axis("g", out[1]);
  c = second.axis("c", times(time[0] / out[1], time[1]));
  second.output({b, k}).weight(2, {k, c}).input(4, {b, k, c});
  return {first.done(), second.done()};
}

// Where a recurrent cell has its matrices among the operator's inputs.
struct Cell {
  std::string_view prefix;
  std::size_t first_forward;    // These multiply the operator's input.
  std::size_t first_recurrent;  // These multiply the state.
  std::size_t gates;
  std::optional<std::size_t> projection;
  std::optional<std::size_t> first_auxiliary;
};

Layer gate(const Operands& operands, std::string part, std::size_t at,
           std::optional<std::size_t> source) {
  const ModelTensor& in = operands.input(0);
  const Shape& matrix = operands.input(at).shape;
  require(!in.shape.empty() && (matrix.size() == 1 || matrix.size() == 2));
  const Count rows = in.elements() / in.shape.back();
  // The state has a row for each of the batch, whichever way the input is laid out.
  Count batch = rows;
  for (const int input : operands.op().inputs) {
    if (input >= 0 && operands.tensor(input).variable && operands.tensor(input).shape.size() == 2) {
      batch = operands.tensor(input).shape[0];
    }
  }
  require(batch > 0 && rows % batch == 0);

  Builder layer(operands, LayerKind::product, std::move(part));
  const Axes steps{layer.axis("t", rows / batch, !source), layer.axis("b", batch)};
  const Axes k{layer.axis("k", matrix[0])};
  const bool diagonal = matrix.size() == 1;
  const Axes c = diagonal ? Axes{} : Axes{layer.axis("c", matrix[1])};
  layer.sums("O", Role::output, join({steps, k})).weight(at, join({k, c}));
  const Axes read = join({steps, diagonal ? k : c});
  return (source ? layer.input(*source, read)
                 : layer.value("I", Role::input, read, operands.output()))
      .done();
}

Layers recurrent(const Operands& operands, std::initializer_list<Cell> cells,
                 std::size_t auxiliary_input = 0) {
  Layers layers;
  for (const Cell& cell : cells) {
    const auto add = [&](std::string_view kind, std::size_t first, std::size_t count,
                         std::optional<std::size_t> source) {
      for (std::size_t g = 0; g < count; ++g) {
        if (!operands.has_input(first + g)) continue;
        const std::string suffix = count > 1 ? std::string{'_', "ifco"[g]} : "";
        layers.push_back(
            gate(operands, fmt::format("{}{}{}", cell.prefix, kind, suffix), first + g, source));
      }
    };
    add("input", cell.first_forward, cell.gates, 0);
    if (cell.first_auxiliary) add("auxiliary", *cell.first_auxiliary, cell.gates, auxiliary_input);
    add("recurrent", cell.first_recurrent, cell.gates, std::nullopt);
    if (cell.projection) add("projection", *cell.projection, 1, std::nullopt);
  }
  Builder last(operands, LayerKind::elementwise, "cell");
  const Axes all = last.axes(operands.output().shape);
  last.output(all);
  for (std::size_t g = 0; g < cells.begin()->gates; ++g)
    last.sums(fmt::format("G{}", g), Role::input, all);
  layers.push_back(last.done());
  return layers;
}

Layers lstm(const Operands& operands) {
  Operands::require(operands.op().inputs.size() >= 18, "only the full LSTM kernel is modelled");
  return recurrent(operands, {{"", 1, 5, 4, 16}});
}

Layers rnn(const Operands& operands) { return recurrent(operands, {{"", 1, 2, 1}}); }

Layers two_way_lstm(const Operands& operands) {
  return recurrent(operands, {{"forward_", 1, 5, 4, 16, 40}, {"backward_", 18, 22, 4, 33, 44}}, 39);
}

Layers two_way_rnn(const Operands& operands) {
  return recurrent(operands, {{"forward_", 1, 2, 1, {}, 10}, {"backward_", 5, 6, 1, {}, 11}}, 9);
}

Layers reduction(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  std::set<Count> reduced;
  for (const Count axis : operands.integers(1))
    reduced.insert(axis < 0 ? axis + std::ssize(in) : axis);
  Builder layer(operands, LayerKind::pooling);
  const Axes all = layer.axes(in);
  Axes kept;
  Count elements = 1;
  for (Count a = 0; a < std::ssize(in); ++a) {
    if (reduced.contains(a)) continue;
    kept.push_back(all[a]);
    elements *= in[a];
  }
  require(elements == operands.output().elements());
  return {layer.output(kept).input(0, all).done()};
}

// A statistic of each row, and then each element scaled by it.
Layers normalisation(const Operands& operands) {
  const Shape& shape = operands.input(0).shape;
  require(!shape.empty() && operands.input(0).elements() == operands.output().elements());
  Builder reduce(operands, LayerKind::pooling, "reduce");
  const Axes all = reduce.axes(shape);
  const Axes rows(all.begin(), all.end() - 1);
  reduce.sums("O", Role::output, rows).input(0, all);
  Builder scale(operands, LayerKind::elementwise, "scale");
  scale.output(scale.axes(shape)).input(0, all).sums("S", Role::input, rows);
  return {reduce.done(), scale.done()};
}

Layers elementwise(const Operands& operands) {
  const Shape& out = operands.output().shape;
  Builder layer(operands, LayerKind::elementwise);
  const Axes all = layer.axes(out);
  layer.output(all);
  const std::size_t count = operands.op().inputs.size();
  Operands::require(count > 0 && count < kMaxOperands, "it has too many inputs, or none");
  for (std::size_t at = 0; at < count; ++at) {
    layer.input(at, broadcast(operands.input(at).shape, out, all), Role::input,
                count == 1 ? "I" : fmt::format("I{}", at));
  }
  return {layer.done()};
}

using Lowering = Layers (*)(const Operands&);

std::map<std::string_view, Lowering> lowerings() {
  std::map<std::string_view, Lowering> table{
      {"CONV_2D", convolution<Filter::plain>},
      {"DEPTHWISE_CONV_2D", convolution<Filter::depthwise>},
      {"TRANSPOSE_CONV", convolution<Filter::transposed>},
      {"CONV_3D", convolution<Filter::volume>},
      {"CONV_3D_TRANSPOSE", convolution<Filter::transposed_volume>},
      {"FULLY_CONNECTED", fully_connected},
      {"BATCH_MATMUL", batch_matmul},
      {"SVDF", svdf},
      {"BIDIRECTIONAL_SEQUENCE_LSTM", two_way_lstm},
      {"BIDIRECTIONAL_SEQUENCE_RNN", two_way_rnn}};
  const auto add = [&](Lowering lowering, std::initializer_list<std::string_view> ops) {
    for (const std::string_view op : ops) table.emplace(op, lowering);
  };
  add(lstm, {"LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"});
  add(rnn, {"RNN", "UNIDIRECTIONAL_SEQUENCE_RNN"});
  add(pooling, {"AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"});
  add(normalisation, {"SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION"});
  add(reduction, {"MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY",
                  "REDUCE_ALL", "ARG_MAX", "ARG_MIN"});
  // clang-format off
  add(elementwise, {
      "ABS", "ADD", "ADD_N", "ATAN2", "BITWISE_XOR", "CAST", "CEIL", "COMPLEX_ABS", "COS",
      "DEQUANTIZE", "DIV", "ELU", "EQUAL", "EXP", "FAKE_QUANT", "FLOOR", "FLOOR_DIV", "FLOOR_MOD",
      "GELU", "GREATER", "GREATER_EQUAL", "HARD_SWISH", "IMAG", "LEAKY_RELU", "LESS", "LESS_EQUAL",
      "LOG", "LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR", "LOGISTIC", "MAXIMUM", "MINIMUM", "MUL",
      "NEG", "NOT_EQUAL", "POW", "PRELU", "QUANTIZE", "REAL", "RELU", "RELU6", "RELU_0_TO_1",
      "RELU_N1_TO_1", "RIGHT_SHIFT", "ROUND", "RSQRT", "SELECT", "SELECT_V2", "SIGN", "SIN", "SQRT",
      "SQUARE", "SQUARED_DIFFERENCE", "SUB", "TANH"});
  // clang-format on
  return table;
}

}  // namespace

Count padding_before(const Window& window, std::size_t axis, Count size, Count taps) {
  if (!window.same_padding) return 0;
  Operands::require(window.strides[axis] > 0);
  const Count positions = ceil_div(size, window.strides[axis]);
  const Count reach =
      plus(times(positions - 1, window.strides[axis]), times(taps - 1, window.dilations[axis])) + 1;
  return std::max<Count>(reach - size, 0) / 2;
}

std::vector<Layer> layers_of(const Operands& operands) {
  static const auto kLowerings = lowerings();
  const auto found = kLowerings.find(operands.op().op);
  return found == kLowerings.end() || operands.op().custom ? Layers{} : found->second(operands);
}

}  // namespace tilewright::tflite
