// Local functions, which are expanded in place, branches, and other graphs inside a node.
#include <fmt/core.h>

#include <algorithm>

#include "io/onnx/bounds.h"
#include "io/onnx/importer.h"
#include "io/onnx/operators/operators.h"

namespace tilewright::onnx_import {

const ::onnx::GraphProto& graph_in(const Node& node, const char* name) {
  const ::onnx::AttributeProto* attribute = node.attribute(name);
  if (attribute == nullptr || !attribute->has_g()) {
    throw Malformed{fmt::format("it lacks the graph '{}'", name)};
  }
  return attribute->g();
}

const Importer::Function* Importer::function_for(const ::onnx::NodeProto& proto) const {
  if (functions_.empty() || Rules::find(proto.domain(), proto.op_type()) != nullptr) return nullptr;
  const auto found = functions_.find({proto.domain(), proto.op_type(), proto.overload()});
  return found == functions_.end() ? nullptr : &found->second;
}

// The nodes that a call brings whichever branches are taken, up to just past the limit. Counting
// them first refuses functions that multiply before any memory is spent on them.
Count Importer::least_nodes(const Function& function, int depth) {
  if (depth > kMaxNesting || function.nodes > 0) return function.nodes;
  function.nodes = 1;  // Ends a recursion, which the call then reports.
  Count count = 1;
  for (const ::onnx::NodeProto& node : function.proto->node()) {
    const Function* called = function_for(node);
    count =
        std::min(count + (called == nullptr ? 1 : least_nodes(*called, depth + 1)), kMaxNodes + 1);
  }
  return function.nodes = count;
}

void Importer::call_function(Site& site, const Function& function) {
  if (const Count nodes = least_nodes(function, 0); nodes > kMaxNodes) spend(nodes, 0);
  const ::onnx::FunctionProto& body = *function.proto;
  require(site.proto.input_size() <= body.input_size() &&
              site.proto.output_size() <= body.output_size(),
          "it has more inputs or outputs than its function");
  spend(0, body.input_size() + body.attribute_proto_size() + body.value_info_size());
  Scope scope = site.scope.nested();
  scope.outer = nullptr;
  scope.prefix = site.node.result.name + "/";
  scope.opset = opset_in(body.opset_import(), scope.opset);
  scope.call = scope.call.value_or(site.index);
  scope.arguments = site.node.attributes;
  for (const auto& fallback : body.attribute_proto())
    scope.arguments.emplace(fallback.name(), &fallback);
  for (const auto& tensor : body.value_info()) scope.declarations[tensor.name()] = &tensor;
  for (int i = 0; i < body.input_size(); ++i) {
    scope.values[body.input(i)] = site.node.has(i) ? site.scope.find(site.proto.input(i)) : nullptr;
  }
  const auto first_new_tensor = static_cast<int>(network_.tensors.size());
  import_nodes(body.node(), scope);
  Values results;
  for (int i = 0; i < site.proto.output_size(); ++i) results.push_back(scope.find(body.output(i)));
  bind_results(site, results, first_new_tensor);
}

// The results of an inlined body take the caller's names.
void Importer::bind_results(Site& site, const Values& results, int first_new_tensor) {
  require(site.proto.output_size() <= std::ssize(results), "it has more outputs than its body");
  for (int i = 0; i < site.proto.output_size(); ++i) {
    const std::string& name = site.proto.output(i);
    if (name.empty()) continue;
    Value* result = site.scope.values[name] = results[i];
    if (result == nullptr || result->tensor < first_new_tensor) continue;
    std::string& known_as = network_.tensors[result->tensor].name;
    if (known_as != site.scope.prefix + name) {
      known_as = tensor_names_.distinct(site.scope.prefix + name);
    }
    complete(*result, name, site.scope);
  }
}

Importer::Values Importer::import_subgraph(Site& site, const ::onnx::GraphProto& graph,
                                           std::vector<Value> arguments) {
  require(graph.input_size() == std::ssize(arguments), "its body has the wrong number of inputs");
  Scope scope = site.scope.nested();
  scope.subgraph = static_cast<int>(network_.subgraphs.size());
  scope.call.reset();
  network_.subgraphs.push_back({.name = site.node.result.name + "/" + graph.name()});
  nodes_.emplace_back();
  const auto first_own_tensor = static_cast<int>(network_.tensors.size());
  enter(graph, scope);
  for (int i = 0; i < graph.input_size(); ++i) {
    Value* argument = define(graph.input(i).name(), std::move(arguments[i]), scope);
    network_.subgraphs[scope.subgraph].inputs.push_back(argument->tensor);
  }
  for (const auto& output : graph.output()) scope.results.insert(output.name());
  import_nodes(graph.node(), scope);
  Values results = leave(graph, scope);

  // The caller reads whatever the body takes from outside, which keeps that alive.
  Subgraph& subgraph = network_.subgraphs[scope.subgraph];
  for (const Value* result : results) subgraph.outputs.push_back(result->tensor);
  std::set<int> reads(subgraph.outputs.begin(), subgraph.outputs.end());
  for (const Operator& op : subgraph.operators) reads.insert(op.inputs.begin(), op.inputs.end());
  Operator& caller = site.node.result;
  for (const int input : caller.inputs) reads.erase(input);
  caller.inputs.insert(caller.inputs.end(), reads.lower_bound(0),
                       reads.lower_bound(first_own_tensor));
  caller.calls.push_back(scope.subgraph);
  return results;
}

void Importer::import_if(Site& site) {
  Node& node = site.node;
  require(node.has(0), "it has no condition");
  if (node.inputs[0]->data) {
    const ::onnx::GraphProto& taken =
        graph_in(node, node.scalar(0) != 0 ? "then_branch" : "else_branch");
    Scope scope = site.scope.nested();
    scope.call = scope.call.value_or(site.index);
    const auto first_new_tensor = static_cast<int>(network_.tensors.size());
    enter(taken, scope);
    import_nodes(taken.node(), scope);
    return bind_results(site, leave(taken, scope), first_new_tensor);
  }
  const Values yes = import_subgraph(site, graph_in(node, "then_branch"), {});
  const Values no = import_subgraph(site, graph_in(node, "else_branch"), {});
  open_outputs(site);
  require(yes.size() == node.outputs.size() && no.size() == yes.size(),
          "its branches do not have one result for each output");
  for (std::size_t i = 0; i < yes.size(); ++i) {
    node.outputs[i].set_like(*yes[i], yes[i]->shape == no[i]->shape ? yes[i]->shape : std::nullopt);
  }
  node.leave_unmodelled("only a run tells which branch is taken, so both are counted");
  close_outputs(site);
  emit(site);
}

// The graphs of FlexAttention each run once, on all of its scores.
void Importer::import_modifiers(Site& site) {
  Node& node = site.node;
  if (!node.is("FlexAttention") || node.result.layers.empty()) return;
  const Value scores = node.outputs.at(3).varying();
  for (const char* name : {"score_mod", "prob_mod"}) {
    if (node.attribute(name) != nullptr) import_subgraph(site, graph_in(node, name), {scores});
  }
}

}  // namespace tilewright::onnx_import
