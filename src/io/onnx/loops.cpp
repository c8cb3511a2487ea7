// Loop and Scan. One whose count is known is unrolled, so that every iteration is counted.
#include <fmt/core.h>

#include <algorithm>

#include "io/onnx/bounds.h"
#include "io/onnx/importer.h"

namespace tilewright::onnx_import {

// What the body of a Loop or a Scan is given, and how often it runs.
struct Iteration {
  std::vector<Value> arguments;  // From `first_state` on, one for each input of the node.
  int controls = 0;              // Leading results that are no outputs: the condition of a Loop.
  int first_state = 0;
  int states = 0;
  std::optional<Count> count;
};

namespace {

Value scalar_of(int type) { return Value::number(type, 0).varying(); }

Count entry_or_zero(const Shape& list, Count index) {
  return index < std::ssize(list) ? list[index] : 0;
}

// Whether a body only hands its condition on, or gives a constant that is true.
bool stays_true(const ::onnx::GraphProto& body, const Scope& scope) {
  if (body.input_size() < 2 || body.output_size() < 1) return false;
  std::string_view name = body.output(0).name();
  const std::vector<int> order = execution_order(body.node());
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    const ::onnx::NodeProto& node = body.node(*index);
    if (std::ranges::count(node.output(), name) == 0) continue;
    if (node.op_type() == "Constant" && node.attribute_size() == 1) {
      return value_of(node.attribute(0).t()).data == Data{1};
    }
    if ((node.op_type() != "Identity" && node.op_type() != "Cast") || node.input_size() != 1) {
      return false;
    }
    name = node.input(0);
  }
  const auto input = std::ranges::find(body.input(), name, &::onnx::ValueInfoProto::name);
  if (input != body.input().end()) return input - body.input().begin() == 1;
  for (const ::onnx::TensorProto& tensor : body.initializer()) {
    if (tensor.name() == name) return value_of(tensor).data == Data{1};
  }
  const Value* outer = scope.find(name);
  return outer != nullptr && outer->data == Data{1};
}

Iteration loop_iteration(const Site& site, const ::onnx::GraphProto& body) {
  const Node& node = site.node;
  Iteration loop{{scalar_of(kInt64), scalar_of(kBool)}, 1, 2, std::max(node.input_count() - 2, 0)};
  for (int i = 2; i < node.input_count(); ++i) {
    require(node.has(i), "one of its states has no first value");
    loop.arguments.push_back(node.inputs[i]->varying());
  }
  loop.arguments[1].data = Data{1};  // Or the body would not run.
  const bool runs_out =
      !node.has(1) || (node.inputs[1]->data == Data{1} && stays_true(body, site.scope));
  if (const std::optional<Count> count = node.known_count(0); count && runs_out) {
    loop.count = std::max<Count>(*count, 0);
  }
  if (node.has(1) && node.inputs[1]->data == Data{0}) loop.count = 0;
  return loop;
}

Iteration scan_iteration(const Node& node) {
  const Count scanned = node.positive("num_scan_inputs");
  require(scanned <= node.input_count(), "it scans more inputs than it has");
  Iteration scan{.states = node.input_count() - static_cast<int>(scanned)};
  const Shape axes = node.integers("scan_input_axes", {});
  for (int i = 0; i < node.input_count(); ++i) {
    require(node.has(i), "one of its inputs is missing");
    std::optional<Shape>& shape = scan.arguments.emplace_back(node.inputs[i]->varying()).shape;
    if (i < scan.states || !shape) continue;
    const int axis = axis_in(entry_or_zero(axes, i - scan.states), shape->size());
    require_equal(scan.count.value_or((*shape)[axis]), (*shape)[axis], "the lengths that it scans");
    scan.count = (*shape)[axis];
    shape->erase(shape->begin() + axis);
  }
  return scan;
}

std::optional<Shape> stacked(std::optional<Shape> step, Count axis, Count count) {
  if (step) step->insert(step->begin() + axis_in(axis, step->size() + 1), count);
  return step;
}

}  // namespace

void Importer::import_loop(Site& site) {
  const ::onnx::GraphProto& body = graph_in(site.node, "body");
  const Iteration loop =
      site.node.is("Loop") ? loop_iteration(site, body) : scan_iteration(site.node);
  require(body.input_size() == std::ssize(loop.arguments),
          "its body has the wrong number of inputs");
  require(body.output_size() >= loop.controls + std::max(loop.states, site.proto.output_size()),
          "it has more outputs than its body");
  if (can_unroll(body, loop.count.value_or(0))) return unroll(site, body, loop);
  keep_loop(site, body, loop);
}

// Half of the model's limit is left for what follows its loops.
bool Importer::can_unroll(const ::onnx::GraphProto& body, Count count) {
  Count nodes = body.input_size();
  for (const ::onnx::NodeProto& node : body.node()) {
    const Function* called = function_for(node);
    nodes += called == nullptr ? 1 : least_nodes(*called, 0);
  }
  return count > 0 && count <= std::min(kMaxUnrolled, kMaxNodes / 2 - nodes_spent_) / nodes;
}

void Importer::unroll(Site& site, const ::onnx::GraphProto& body, const Iteration& loop) {
  const Count count = loop.count.value();
  const auto first_new_tensor = static_cast<int>(network_.tensors.size());
  Scope shared = site.scope.nested();
  shared.prefix = site.node.result.name + "/";
  shared.call = shared.call.value_or(site.index);
  enter(body, shared);
  const std::vector<int> repeated = hoist_constants(body, shared);
  const int first_scanned = loop.first_state + loop.states;
  Values states;
  std::vector<Values> scanned;
  for (int i = loop.first_state; i < body.input_size(); ++i) {
    if (i < first_scanned) {
      states.push_back(site.scope.find(site.proto.input(i)));
    } else {
      scanned.push_back(
          split_steps(site, shared.prefix + body.input(i).name(), i, loop.arguments[i], count));
    }
  }

  std::vector<Values> gathered(std::max(site.proto.output_size() - loop.states, 0));
  for (Count step = 0; step < count; ++step) {
    spend(std::ssize(repeated), body.input_size() + body.output_size() + body.value_info_size());
    Scope scope = site.scope.nested();
    scope.outer = &shared;
    scope.prefix = fmt::format("{}{}/", shared.prefix, step);
    scope.call = shared.call;
    scope.declarations = shared.declarations;
    if (loop.first_state > 0) {
      define(body.input(0).name(), Value::number(kInt64, static_cast<double>(step)), scope);
      define(body.input(1).name(), Value::number(kBool, 1), scope);
    }
    for (int i = loop.first_state; i < body.input_size(); ++i) {
      scope.values[body.input(i).name()] =
          i < first_scanned ? states[i - loop.first_state] : scanned[i - first_scanned][step];
    }
    for (const int index : repeated) import_node(body.node(), index, scope);
    const Values results = leave(body, scope);
    std::copy_n(results.begin() + loop.controls, loop.states, states.begin());
    for (int i = 0; i < std::ssize(gathered); ++i) {
      gathered[i].push_back(results[loop.controls + loop.states + i]);
    }
  }

  const Shape axes = site.node.integers("scan_output_axes", {});
  for (int i = 0; i < std::ssize(gathered); ++i) {
    const std::string& name = body.output(loop.controls + loop.states + i).name();
    states.push_back(stack_steps(site, shared.prefix + name, gathered[i], entry_or_zero(axes, i)));
  }
  bind_results(site, states, first_new_tensor);
}

// Imports once what every iteration would compute from the same constants, so that they all share
// their weights. Returns the other nodes, in an order that can run.
std::vector<int> Importer::hoist_constants(const ::onnx::GraphProto& body, Scope& scope) {
  std::unordered_set<std::string_view> varying;
  for (const auto& input : body.input()) varying.insert(input.name());
  const auto fixed = [&](const std::string& name) {
    if (name.empty()) return true;
    if (varying.contains(name)) return false;
    const Value* value = scope.find(name);
    return value == nullptr || value->constant;
  };
  spend(body.node_size(), 0);
  std::vector<int> repeated;
  for (const int index : execution_order(body.node())) {
    const ::onnx::NodeProto& node = body.node(index);
    if (std::ranges::all_of(node.input(), fixed) &&
        std::ranges::none_of(node.attribute(), &::onnx::AttributeProto::has_g)) {
      import_node(body.node(), index, scope);
    } else {
      repeated.push_back(index);
      varying.insert(node.output().begin(), node.output().end());
    }
  }
  return repeated;
}

Importer::Values Importer::split_steps(Site& site, const std::string& name, int input,
                                       const Value& step, Count count) {
  Node node = imply(name, "Split", {site.scope.find(site.proto.input(input))});
  node.only_move_data();
  Values steps;
  while (std::ssize(steps) < count) {
    steps.push_back(add_output(node, fmt::format("{}/{}", name, steps.size()), step));
  }
  emit_implied(node, site.scope, site.index);
  return steps;
}

Value* Importer::stack_steps(Site& site, const std::string& name, const Values& steps, Count axis) {
  Node node = imply(name, "Concat", steps);
  node.only_move_data();
  Value whole = steps.back()->varying();
  const auto alike = [&](const Value* step) { return step->shape == whole.shape; };
  whole.shape = std::ranges::all_of(steps, alike) ? stacked(whole.shape, axis, std::ssize(steps))
                                                  : std::nullopt;
  Value* output = add_output(node, name, whole);
  emit_implied(node, site.scope, site.index);
  return output;
}

void Importer::keep_loop(Site& site, const ::onnx::GraphProto& body, const Iteration& loop) {
  Node& node = site.node;
  const std::size_t first_graph = network_.subgraphs.size();
  const auto first_own_tensor = static_cast<int>(network_.tensors.size());
  const Values results = import_subgraph(site, body, loop.arguments);
  // Most of the work on the body's weights is left out, so they are the loop's inputs too.
  for (int tensor = first_own_tensor; tensor < std::ssize(network_.tensors); ++tensor) {
    if (network_.tensors[tensor].storage == Storage::constant) node.result.inputs.push_back(tensor);
  }
  open_outputs(site);
  const Shape axes = node.integers("scan_output_axes", {});
  bool steady = true;  // No state changes its shape, so every iteration is like the first.
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    const Value& result = *results[loop.controls + i];
    std::optional<Shape> shape;
    if (i < loop.states) {
      const std::optional<Shape>& first = loop.arguments[loop.first_state + i].shape;
      if (result.shape == first || loop.count == 0) shape = first;
      steady = steady && shape.has_value();
    } else if (loop.count && steady) {
      shape = stacked(result.shape, entry_or_zero(axes, i - loop.states), *loop.count);
    }
    node.outputs[i].set_like(result, shape);
  }
  if (loop.count == 0) {
    network_.subgraphs.resize(first_graph);
    nodes_.resize(first_graph);
    node.result.calls.clear();
    node.result.inputs.resize(node.inputs.size());
    node.only_move_data();
  } else {
    node.leave_unmodelled(
        loop.count
            ? fmt::format("its body is counted once: its {} iterations are too many to unroll",
                          format_count(*loop.count))
            : "its body is counted once; only a run tells how often it repeats");
  }
  close_outputs(site);
  emit(site);
}

}  // namespace tilewright::onnx_import
