#include <algorithm>
#include <map>
#include <utility>

#include "io/tflite/shapes.h"

namespace tilewright::tflite {
namespace {

using Shapes = std::vector<Shape>;

// Twice what any kernel takes. It keeps a chain of gathers from growing shapes without end.
constexpr std::size_t kMaxRank = 16;

struct Disagreement {};

void agree(bool condition) {
  if (!condition) throw Disagreement{};
}

// A negative axis counts from the end.
Count axis_in(Count axis, std::size_t rank) {
  if (axis < 0) axis += static_cast<Count>(rank);
  agree(axis >= 0 && axis < static_cast<Count>(rank));
  return axis;
}

Shape with_last(Shape shape, Count size) {
  agree(!shape.empty());
  shape.back() = size;
  return shape;
}

Shape stretched(Shape a, Shape b) {
  if (a.size() < b.size()) a.swap(b);
  for (auto own = a.rbegin(), other = b.rbegin(); other != b.rend(); ++own, ++other) {
    agree(*own == *other || *own == 1 || *other == 1);
    *own = std::max(*own, *other);
  }
  return a;
}

// The stored shape stands where a kernel may leave the end of its output alone.
Shape at_least(const Operands& operands, std::size_t output, const Shape& shape) {
  const std::vector<int>& outputs = operands.op().outputs;
  Operands::require(output < outputs.size() && outputs[output] >= 0);
  const Shape& stored = operands.tensor(outputs[output]).shape;
  return !is_open(stored) && elements_of(stored) >= elements_of(shape) ? stored : shape;
}

Shapes like_input(const Operands& operands) { return {operands.input(0).shape}; }

Shapes broadcast(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  for (std::size_t at = 1; at < operands.op().inputs.size(); ++at)
    shape = stretched(shape, operands.input(at).shape);
  return {shape};
}

Shape slid(const Operands& operands, const Shape& taps, Count channels) {
  const Window& window = operands.op().window;
  Operands::require(window.strides.size() == 2 && taps.size() == 2);
  Shape shape = with_last(operands.input(0, 4).shape, channels);
  for (const std::size_t a : {0, 1}) {
    Operands::require(window.strides[a] > 0 && window.dilations[a] > 0 && taps[a] > 0);
    const Count lost = window.same_padding ? 0 : times(taps[a] - 1, window.dilations[a]);
    agree(shape[a + 1] > lost);
    shape[a + 1] = ceil_div(shape[a + 1] - lost, window.strides[a]);
  }
  return shape;
}

// These kernels fill as many rows and columns as their output has, so it may be cropped.
Shapes windowed(const Operands& operands, const Shape& taps, Count channels) {
  Shape shape = slid(operands, taps, channels);
  const Shape& out = operands.output().shape;
  if (operands.input(0).stored_shape || out.size() != 4) return {shape};
  for (const int a : {1, 2}) shape[a] = std::min(shape[a], out[a]);
  return {shape};
}

Shapes convolution(const Operands& operands) {
  const Shape& filter = operands.input(1, 4).shape;
  const Count channels = operands.input(0, 4).shape[3];
  agree(channels % filter[3] == 0 && filter[0] % (channels / filter[3]) == 0);
  return windowed(operands, {filter[1], filter[2]}, filter[0]);
}

Shapes depthwise(const Operands& operands) {
  const Shape& filter = operands.input(1, 4).shape;
  const Count channels = operands.input(0, 4).shape[3];
  const Count multiplier = operands.op().multiplier;
  agree(filter[3] % channels == 0 && (multiplier == 0 || multiplier == filter[3] / channels));
  return windowed(operands, {filter[1], filter[2]}, filter[3]);
}

Shapes transposed_convolution(const Operands& operands) {
  const Shape& in = operands.input(2, 4).shape;
  const Shape& filter = operands.input(1, 4).shape;
  const Shape& out = operands.output(4).shape;
  agree(in[3] == filter[3]);
  return {{in[0], out[1], out[2], filter[0]}};
}

Shapes pooling(const Operands& operands) {
  return windowed(operands, operands.op().window.sizes, operands.input(0, 4).shape[3]);
}

Shapes l2_pooling(const Operands& operands) {
  return {slid(operands, operands.op().window.sizes, operands.input(0, 4).shape[3])};
}

Shapes fully_connected(const Operands& operands) {
  const ModelTensor& in = operands.input(0);
  const Shape& weights = operands.input(1, 2).shape;
  agree(in.elements() % weights[1] == 0);
  const bool keeps_axes = in.shape.size() > 2 && in.shape.back() == weights[1] &&
                          in.shape.size() == operands.output().shape.size();
  return {keeps_axes ? with_last(in.shape, weights[0])
                     : Shape{in.elements() / weights[1], weights[0]}};
}

Shapes batch_matmul(const Operands& operands) {
  Shape left = operands.input(0).shape;
  Shape right = operands.input(1).shape;
  agree(left.size() >= 2 && right.size() >= 2);
  if (operands.op().transpose_left) std::swap(left.rbegin()[0], left.rbegin()[1]);
  if (operands.op().transpose_right) std::swap(right.rbegin()[0], right.rbegin()[1]);
  agree(left.back() == right.rbegin()[1]);
  left.back() = right.rbegin()[1] = 1;
  return {stretched(left, right)};
}

Shapes reduction(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  if (shape.empty()) return {shape};
  for (const Count axis : operands.integers(1)) shape[axis_in(axis, shape.size())] = 0;
  if (operands.output().shape.size() != shape.size()) std::erase(shape, 0);
  std::ranges::replace(shape, 0, 1);
  return {shape};
}

// The shape with its one open size filled in, if it can have that many elements.
std::optional<Shape> filled(Shape shape, Count elements) {
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  if (std::ranges::any_of(shape, [](Count size) { return size < 1; })) return std::nullopt;
  if (open != shape.end()) *open = elements / elements_of(shape);
  return elements_of(shape) == elements ? std::optional(shape) : std::nullopt;
}

// The kernel copies all of its input, and never looks at the shape among its operands.
Shapes reshape(const Operands& operands) {
  const Count elements = operands.input(0).elements();
  const Shape& stored = operands.tensor(operands.op().outputs.front()).shape;
  std::optional<Shape> shape = filled(stored, elements);
  agree(shape || !is_open(stored));
  if (!shape && operands.has_input(1) && operands.input(1).constant)
    shape = filled(operands.integers(1), elements);
  return {shape.value_or(Shape{elements})};
}

Shapes squeeze(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  // A size of 1 that the output keeps is most likely its batch, so the last ones go first.
  for (Count a = std::ssize(shape) - 1; a >= 0; --a) {
    if (shape[a] == 1 && shape.size() > operands.output().shape.size())
      shape.erase(shape.begin() + a);
  }
  return {shape};
}

Shape with_axis(Shape shape, Count axis, Count size) {
  shape.insert(shape.begin() + axis_in(axis, shape.size() + 1), size);
  return shape;
}

Shapes expand_dims(const Operands& operands) {
  return {with_axis(operands.input(0).shape, operands.integers(1, 1)[0], 1)};
}

Shapes concatenation(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  const Count axis = axis_in(operands.op().axis, shape.size());
  for (std::size_t at = 1; at < operands.op().inputs.size(); ++at) {
    Shape part = operands.input(at, shape.size()).shape;
    part[axis] = shape[axis] = plus(shape[axis], part[axis]);
    agree(part == shape);
  }
  return {shape};
}

Shapes pack(const Operands& operands) {
  const ModelOperator& op = operands.op();
  for (std::size_t at = 1; at < op.inputs.size(); ++at)
    agree(operands.input(at).elements() == operands.input(0).elements());
  return {with_axis(operands.input(0).shape, op.axis, std::ssize(op.inputs))};
}

Shapes unpack(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  const auto axis = shape.begin() + axis_in(operands.op().axis, shape.size());
  agree(*axis == std::ssize(operands.op().outputs));
  shape.erase(axis);
  return Shapes(operands.op().outputs.size(), shape);
}

Shapes split(const Operands& operands) {
  Shape shape = operands.input(1).shape;
  const Count parts = std::ssize(operands.op().outputs);
  Count& size = shape[axis_in(operands.integers(0, 1)[0], shape.size())];
  agree(size % parts == 0);
  size /= parts;
  return Shapes(parts, shape);
}

Shapes split_unevenly(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  const Count axis = axis_in(operands.integers(2, 1)[0], in.size());
  Shape sizes = operands.integers(1, operands.op().outputs.size());
  Count rest = in[axis];
  for (const Count size : sizes) rest = plus(rest, -std::max<Count>(size, 0));
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end())
    *open = std::exchange(rest, 0);
  agree(rest == 0);
  Shapes shapes;
  for (const Count size : sizes) shapes.emplace_back(in)[axis] = size;
  return shapes;
}

Shapes pad(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  const Shape amounts = operands.integers(1, 2 * shape.size());
  for (std::size_t at = 0; at < amounts.size(); ++at)
    shape[at / 2] = plus(shape[at / 2], amounts[at]);
  return {shape};
}

Shapes transpose(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  Shape shape = operands.integers(1, in.size());
  for (Count& size : shape) size = in[axis_in(size, in.size())];
  return {shape};
}

Shapes slice(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  Shape shape = operands.integers(2, in.size());
  if (!operands.input(1).constant && !is_open(shape)) return {shape};
  const Shape begin = operands.integers(1, in.size());
  for (std::size_t a = 0; a < in.size(); ++a) {
    agree(begin[a] >= 0 && shape[a] <= in[a] - begin[a]);
    if (shape[a] == -1) shape[a] = in[a] - begin[a];
  }
  return {shape};
}

Shapes resize(const Operands& operands) {
  const Shape& in = operands.input(0, 4).shape;
  const Shape size = operands.integers(1, 2);
  return {{in[0], size[0], size[1], in[3]}};
}

Shapes gather(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  const Shape& indices = operands.input(1).shape;
  const Count axis = axis_in(operands.op().axis, in.size());
  Count batch = operands.op().batch_axes;
  if (batch < 0) batch += std::ssize(indices);
  agree(batch >= 0 && batch <= std::min(axis, std::ssize(indices)));
  Shape shape = in;
  shape.insert(shape.erase(shape.begin() + axis), indices.begin() + batch, indices.end());
  return {shape};
}

Shapes gather_points(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  Shape shape = operands.input(1).shape;
  agree(!shape.empty() && shape.back() <= std::ssize(in));
  const Count depth = shape.back();
  shape.pop_back();
  shape.insert(shape.end(), in.begin() + depth, in.end());
  return {shape};
}

Shapes embedding(const Operands& operands) {
  Shape shape = operands.input(1).shape;
  agree(!shape.empty());
  shape.front() = operands.input(0, 1).shape[0];
  return {shape};
}

// Moves a factor from one axis to another.
void move_factor(Count factor, Count& from, Count& to) {
  agree(factor > 0 && from % factor == 0);
  from /= factor;
  to = times(to, factor);
}

Shapes space_to_depth(const Operands& operands) {
  Shape shape = operands.input(0, 4).shape;
  for (const int a : {1, 2}) move_factor(operands.op().block, shape[a], shape[3]);
  return {shape};
}

Shapes depth_to_space(const Operands& operands) {
  Shape shape = operands.input(0, 4).shape;
  for (const int a : {1, 2}) move_factor(operands.op().block, shape[3], shape[a]);
  return {shape};
}

template <bool kToBatch>
Shapes between_space_and_batch(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  const Shape blocks = operands.integers(1);
  const Shape margins = operands.integers(2, 2 * blocks.size());
  agree(blocks.size() < shape.size());
  for (std::size_t a = 0; a < blocks.size(); ++a) {
    const Count margin = plus(margins[2 * a], margins[(2 * a) + 1]);
    Count& size = shape[a + 1];
    if constexpr (kToBatch) {
      size = plus(size, margin);
      move_factor(blocks[a], size, shape[0]);
    } else {
      move_factor(blocks[a], shape[0], size);
      size = plus(size, times(margin, -1));
    }
  }
  return {shape};
}

Shapes shape_itself(const Operands& operands) { return {{std::ssize(operands.input(0).shape)}}; }

Shapes broadcast_shapes(const Operands& operands) {
  return {{std::max(operands.input(0).elements(), operands.input(1).elements())}};
}

// The fast suppression steps by the classes of a box twice over, so it writes their square.
Shapes detection(const Operands& operands) {
  Count rows = operands.option("max_detections");
  if (operands.option("use_regular_nms", 0) == 0) {
    const Count classes =
        std::min(operands.option("max_classes_per_detection"), operands.option("num_classes"));
    rows = times(std::min(rows, operands.input(0, 3).shape[1]), times(classes, classes));
  }
  return {at_least(operands, 0, {1, rows, 4}), at_least(operands, 1, {1, rows}),
          at_least(operands, 2, {1, rows}), at_least(operands, 3, {1})};
}

// The real and the imaginary part of each bin.
Count spectrum_size(const Operands& operands) {
  return ((operands.option("fft_length") / 2) + 1) * 2;
}

Shapes fourier(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  agree(!in.empty() && in.back() <= operands.option("fft_length"));
  return {with_last(in, spectrum_size(operands))};
}

Shapes inverse_fourier(const Operands& operands) {
  const Shape& in = operands.input(0).shape;
  agree(!in.empty() && in.back() == spectrum_size(operands));
  return {with_last(in, operands.option("fft_length"))};
}

Shapes tapered(const Operands& operands) {
  agree(operands.input(0).elements() % operands.input(1).elements() == 0);
  return like_input(operands);
}

Shapes gain_controlled(const Operands& operands) {
  agree(operands.input(1).elements() >= operands.input(0).elements());
  return like_input(operands);
}

Shapes scaled_for_fourier(const Operands& operands) { return {operands.input(0).shape, {}}; }

Shapes energy(const Operands& operands) {
  const Count bins = operands.option("end_index");
  agree(operands.input(0).elements() >= 2 * bins);
  return {at_least(operands, 0, {bins})};
}

Shapes filter_bank(const Operands& operands) {
  const Shape starts = operands.integers(3);
  const Shape widths = operands.integers(5, starts.size());
  for (std::size_t c = 0; c < starts.size(); ++c)
    agree(starts[c] + widths[c] <= operands.input(0).elements());
  return {{operands.option("num_channels")}};
}

Shapes denoised(const Operands& operands) {
  const Count channels = operands.option("num_channels");
  agree(operands.input(0).elements() >= channels);
  return {{channels}, {channels}};
}

Shapes frames(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  agree(!shape.empty());
  shape.back() /= operands.option("frame_step");
  shape.push_back(operands.option("frame_size"));
  return {shape, {}};
}

Shapes overlapped_frames(const Operands& operands) {
  Shape shape = operands.input(0).shape;
  agree(shape.size() >= 2);
  shape.pop_back();
  return {with_last(shape, times(shape.back(), operands.option("frame_step")))};
}

Shapes stacked_frames(const Operands& operands) {
  agree(operands.input(0).elements() >= operands.option("num_channels"));
  return {{stacked_samples(operands)}, {}};
}

struct Rule {
  Shapes (*shapes)(const Operands&) = nullptr;
  std::optional<std::size_t> typed_like;  // An input.
  bool set_by_kernel = false;
};

std::map<std::string_view, Rule> all_rules() {
  std::map<std::string_view, Rule> table;
  const auto add = [&](Rule rule, std::initializer_list<std::string_view> ops) {
    for (const std::string_view op : ops) table.emplace(op, rule);
  };
  // clang-format off
  add({like_input, 0}, {
      "ABS", "CEIL", "COS", "CUMSUM", "DYNAMIC_UPDATE_SLICE", "ELU", "EXP", "FLOOR", "GELU",
      "HARD_SWISH", "L2_NORMALIZATION", "LEAKY_RELU", "LOG", "LOG_SOFTMAX", "LOGICAL_NOT", "NEG",
      "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "REVERSE_V2", "ROUND", "RSQRT", "SIN", "SQRT",
      "SQUARE", "TANH", "ZEROS_LIKE"});
  add({like_input}, {
      "CAST", "DEQUANTIZE", "LOGISTIC", "QUANTIZE", "SOFTMAX", "SignalDelay", "SignalFilterBankLog",
      "SignalFilterBankSquareRoot"});
  add({broadcast, 0}, {
      "ADD", "ADD_N", "DIV", "FLOOR_DIV", "FLOOR_MOD", "LOGICAL_AND", "LOGICAL_OR", "MAXIMUM",
      "MINIMUM", "POW", "PRELU", "SQUARED_DIFFERENCE", "SUB"});
  // clang-format on
  add({broadcast}, {"EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "MUL", "NOT_EQUAL"});
  add({broadcast, 1}, {"SELECT_V2"});
  add({convolution}, {"CONV_2D"});
  add({depthwise}, {"DEPTHWISE_CONV_2D"});
  add({transposed_convolution}, {"TRANSPOSE_CONV"});
  add({pooling, 0}, {"AVERAGE_POOL_2D", "MAX_POOL_2D"});
  add({l2_pooling, 0, true}, {"L2_POOL_2D"});
  add({fully_connected}, {"FULLY_CONNECTED"});
  add({batch_matmul, {}, true}, {"BATCH_MATMUL"});
  add({reduction, 0}, {"MEAN", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN", "SUM"});
  add({reduction}, {"ARG_MAX", "ARG_MIN"});
  add({reshape, 0}, {"RESHAPE"});
  add({squeeze, 0}, {"SQUEEZE"});
  add({expand_dims, 0}, {"EXPAND_DIMS"});
  add({concatenation, 0}, {"CONCATENATION"});
  add({pack, 0}, {"PACK"});
  add({unpack, 0}, {"UNPACK"});
  add({split, 1}, {"SPLIT"});
  add({split_unevenly, 0}, {"SPLIT_V"});
  add({pad, 0}, {"MIRROR_PAD", "PAD", "PADV2"});
  add({transpose, 0}, {"TRANSPOSE"});
  add({slice, 0}, {"SLICE"});
  add({resize, 0}, {"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"});
  add({gather, 0, true}, {"GATHER"});
  add({gather_points, 0, true}, {"GATHER_ND"});
  add({embedding, {}, true}, {"EMBEDDING_LOOKUP"});
  add({space_to_depth, 0, true}, {"SPACE_TO_DEPTH"});
  add({depth_to_space, 0, true}, {"DEPTH_TO_SPACE"});
  add({between_space_and_batch<true>, 0}, {"SPACE_TO_BATCH_ND"});
  add({between_space_and_batch<false>, 0}, {"BATCH_TO_SPACE_ND"});
  add({shape_itself}, {"SHAPE"});
  add({broadcast_shapes, 0}, {"BROADCAST_ARGS"});
  add({detection}, {"TFLite_Detection_PostProcess"});
  add({fourier}, {"SignalRfft"});
  add({inverse_fourier}, {"SignalIrfft"});
  add({scaled_for_fourier}, {"SignalFftAutoScale"});
  add({energy}, {"SignalEnergy"});
  add({tapered}, {"SignalWindow"});
  add({gain_controlled}, {"SignalPCAN"});
  add({filter_bank}, {"SignalFilterBank"});
  add({denoised}, {"SignalFilterBankSpectralSubtraction"});
  add({frames}, {"SignalFramer"});
  add({overlapped_frames}, {"SignalOverlapAdd"});
  add({stacked_frames}, {"SignalStacker"});
  return table;
}

const Rule* rule_for(const ModelOperator& op) {
  static const auto kRules = all_rules();
  const auto found = kRules.find(op.op);
  return found == kRules.end() || op.outputs.empty() || op.outputs.front() < 0 ? nullptr
                                                                               : &found->second;
}

}  // namespace

OutputShapes output_shapes(const Operands& operands) {
  const Rule* rule = rule_for(operands.op());
  const auto too_deep = [&](int t) { return t >= 0 && operands.tensor(t).shape.size() > kMaxRank; };
  if (rule == nullptr || std::ranges::any_of(operands.op().inputs, too_deep)) return {};
  try {
    Shapes shapes = rule->shapes(operands);
    agree(std::ranges::none_of(shapes, is_open));
    Operands::require(shapes.front().size() <= kMaxRank);
    return {.shapes = std::move(shapes), .set_by_kernel = rule->set_by_kernel};
  } catch (const Operands::Mismatch&) {
    return {};
  } catch (const Disagreement&) {
    return {.inputs_disagree = true};
  }
}

std::optional<int> source_of_type(const Operands& operands) {
  const Rule* rule = rule_for(operands.op());
  if (rule == nullptr || !rule->typed_like || !operands.has_input(*rule->typed_like))
    return std::nullopt;
  return operands.op().inputs[*rule->typed_like];
}

Count stacked_samples(const Operands& operands) {
  return times(
      operands.option("num_channels"),
      operands.option("stacker_left_context", 0) + operands.option("stacker_right_context", 0) + 1);
}

}  // namespace tilewright::tflite
