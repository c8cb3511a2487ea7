// Linear attention: each head keeps a matrix, which every token updates and then reads. The
// tokens are sequential and do not index that state, so it may stay in one memory throughout.
#include <algorithm>

#include "io/onnx/layers.h"
#include "io/onnx/operators/operators.h"

namespace tilewright::onnx_import {
namespace {

constexpr int kPast = 3;
constexpr int kDecay = 4;
constexpr int kRate = 5;

struct Heads {
  Count batch = 0;
  Count tokens = 0;
  Count queries = 0;
  Count keys = 0;
  Count states = 0;
  Count key_size = 0;
  Count value_size = 0;
};

// The dimensions of a layer that meets the state with a vector of `heads` heads. The side with
// fewer heads shares each among several of the other's.
struct Frame {
  Box box;
  std::vector<Index> state;
  std::vector<Index> vector;  // A query or a key.
  std::vector<Index> values;

  Frame(const Heads& all, Count heads) {
    const auto [few, many] = std::minmax(heads, all.states);
    require(few > 0 && many % few == 0, "its numbers of heads do not divide one another");
    const int t = box.add("t", all.tokens, true);
    const int b = box.add("b", all.batch);
    const int h = box.add("bh", few);
    const int q = many > few ? box.add("bq", many / few) : -1;
    const int n = box.add("n", all.value_size);
    const int k = box.add("k", all.key_size);
    state = Box::along({b, h, all.states > few ? q : -1, k, n});
    vector = Box::along({b, t, h, heads > few ? q : -1, k});
    values = Box::along({b, t, h, q, n});
  }
};

Heads read_heads(const Node& node) {
  const Shape& queries = node.shape(0, 3, 3);
  Heads all{.batch = queries[0], .tokens = queries[1], .queries = node.positive("q_num_heads")};
  all.key_size = per_head(queries[2], all.queries);
  all.keys = per_head(node.shape(1, 3, 3)[2], all.key_size);
  const Count stated = node.integer("v_num_heads", 0);
  all.states = stated != 0 ? stated : node.positive("kv_num_heads");
  all.value_size = per_head(node.shape(2, 3, 3)[2], all.states);
  return all;
}

// Returns the state that has decayed, by one factor for each head or for each of its rows.
Value add_decay(Node& node, const Heads& all, const Value& present) {
  const Frame at(all, all.states);
  std::vector<Access> inputs{{node.input(kDecay), at.vector}};
  if (node.shape(kDecay, 3, 3)[2] == all.states) inputs[0].indices.pop_back();
  if (node.has(kPast)) inputs.push_back({node.input(kPast), at.state});
  Value decayed = present.inner({});
  at.box.add_layer(node, "decay", LayerKind::pooling, {decayed, at.state}, inputs);
  return decayed;
}

// The delta rule writes only what the state does not yet recall for the key. Returns that.
Value add_correction(Node& node, const Heads& all, const Value& state) {
  const Shape shape{all.batch, all.tokens, all.states, all.value_size};
  Value recalled = node.outputs[0].inner(shape);
  const Frame at(all, all.keys);
  at.box.add_product(node, "recall", {recalled, at.values}, {node.input(1), at.vector},
                     {state, at.state});
  add_elementwise(node, "correct", recalled,
                  {node.input(2).as(shape), recalled,
                   node.input(kRate).as(node.shape(kRate, 3, 3) + Shape{1})});
  return recalled;
}

void linear_attention(Node& node) {
  const std::string rule = node.text("update_rule", "gated_delta");
  require(rule == "linear" || rule == "gated" || rule == "delta" || rule == "gated_delta",
          "its 'update_rule' is unknown");
  const Heads all = read_heads(node);
  const Shape matrices{all.states, all.key_size, all.value_size};
  const Count steps = node.integer("state_window", 0);  // ONNX Runtime may keep several states.
  const int state_type = node.input(node.has(kPast) ? kPast : 0).type;
  const Value& output = node.set_output(
      0, {all.batch, all.tokens, times(std::max(all.queries, all.states), all.value_size)},
      node.input(0).type);
  const Value& present =
      node.set_output(1, Shape(steps > 0 ? 1 : 0, steps) + Shape{all.batch} + matrices, state_type);
  node.set_output(2, Shape{all.batch, all.tokens} + matrices, state_type);

  const Value state = rule.starts_with("gated") ? add_decay(node, all, present)
                      : node.has(kPast)         ? node.input(kPast)
                                                : present.inner({});
  const Value update = rule.ends_with("delta") ? add_correction(node, all, state) : node.input(2);
  const Frame write(all, all.keys);
  write.box.add_product(node, "update", {present, write.state}, {update, write.values},
                        {node.input(1), write.vector});
  const Frame read(all, all.queries);
  read.box.add_product(node, "context", {output, read.values}, {node.input(0), read.vector},
                       {present, read.state});
}

}  // namespace

void add_linear_attention_rules(Rules& rules) {
  rules.add_product("LinearAttention ms.LinearAttention", linear_attention);
}

}  // namespace tilewright::onnx_import
