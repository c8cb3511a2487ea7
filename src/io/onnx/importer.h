#pragma once

#include <onnx.pb.h>

#include <deque>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "io/onnx/node.h"
#include "io/onnx/onnx.h"
#include "io/onnx/sizes.h"

namespace tilewright::onnx_import {

using NodeList = google::protobuf::RepeatedPtrField<::onnx::NodeProto>;

// The names that the nodes of one graph, or of one call of a function, can see.
struct Scope {
  const Scope* outer = nullptr;  // The enclosing graph. A function sees none.
  std::unordered_map<std::string_view, Value*> values;  // Null for an omitted argument.
  std::unordered_map<std::string_view, const ::onnx::ValueInfoProto*> declarations;
  std::unordered_set<std::string_view> results;  // The outputs of a graph that is not inlined.
  Attributes arguments;                          // Of the function that it lies in.
  std::string prefix;
  int opset = 0;
  int subgraph = 0;  // Which takes its operators.
  int depth = 0;
  std::optional<int> call;  // The node in whose place it is inlined.

  Scope nested() const;
  std::optional<Value*> look_up(std::string_view name) const;
  Value* find(std::string_view name) const;  // Throws Malformed for a name that it cannot see.
  const ::onnx::ValueInfoProto* declaration(std::string_view name) const;  // Null without one.
};

// One node on its way into the network.
struct Site {
  const ::onnx::NodeProto& proto;
  Scope& scope;
  int index = 0;
  Node node;
};

struct Iteration;

// Hands out each name once.
class Names {
 public:
  std::string distinct(const std::string& wanted);

 private:
  std::unordered_map<std::string, int> taken_;
};

class Importer {
 public:
  Importer(const ::onnx::ModelProto& model, const std::string& file, const LoadOptions& options,
           Notices& notices);

  Network run(OnnxNodes* nodes) &&;

 private:
  struct Function {
    const ::onnx::FunctionProto* proto = nullptr;
    mutable Count nodes = 0;  // What least_nodes() found.
  };
  using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;
  using Values = std::vector<Value*>;

  // importer.cpp: graphs and plain nodes.
  void enter(const ::onnx::GraphProto& graph, Scope& scope);
  Values leave(const ::onnx::GraphProto& graph, const Scope& scope) const;
  void import_nodes(const NodeList& nodes, Scope& scope);
  void import_node(const NodeList& nodes, int index, Scope& scope);
  void import_node(Site& site);
  void prepare(Site& site);
  void apply_rule(Site& site);
  bool alias_dequantised(Site& site);
  void open_outputs(Site& site);
  void close_outputs(Site& site);
  void emit(Site& site);
  void emit(Operator& op, int subgraph, OnnxNode source);
  void complete(Value& value, const std::string& name, const Scope& scope);
  int add_tensor(const std::string& name);
  Value* define(const std::string& name, Value value, Scope& scope);
  void describe(const Value& value);
  void spend(Count nodes, Count edges);
  void check_options() const;
  void note_contradictions() const;

  // implied.cpp: operators and inputs that the file implies, but does not list.
  Node imply(const std::string& name, const char* op, const Values& inputs);
  Value* add_output(Node& node, const std::string& name, Value value);
  void emit_implied(Node& node, const Scope& scope, int index);
  Value* widen_result(const std::string& name, Value* result, const Scope& scope);
  void add_hidden_inputs(Site& site, const ::onnx::NodeProto& holder);

  // calls.cpp: functions, branches and other graphs inside a node.
  const Function* function_for(const ::onnx::NodeProto& proto) const;
  Count least_nodes(const Function& function, int depth);
  void call_function(Site& site, const Function& function);
  void bind_results(Site& site, const Values& results, int first_new_tensor);
  void import_if(Site& site);
  void import_modifiers(Site& site);
  Values import_subgraph(Site& site, const ::onnx::GraphProto& graph, std::vector<Value> arguments);

  // loops.cpp: Loop and Scan.
  void import_loop(Site& site);
  bool can_unroll(const ::onnx::GraphProto& body, Count count);
  void unroll(Site& site, const ::onnx::GraphProto& body, const Iteration& loop);
  std::vector<int> hoist_constants(const ::onnx::GraphProto& body, Scope& scope);
  Values split_steps(Site& site, const std::string& name, int input, const Value& step,
                     Count count);
  Value* stack_steps(Site& site, const std::string& name, const Values& steps, Count axis);
  void keep_loop(Site& site, const ::onnx::GraphProto& body, const Iteration& loop);

  const ::onnx::ModelProto& model_;
  const std::string& file_;
  const LoadOptions& options_;
  Notices& notices_;
  Sizes sizes_;
  std::map<FunctionKey, Function> functions_;
  std::deque<Value> values_;
  Network network_;
  OnnxNodes nodes_;
  Names operator_names_;
  Names layer_names_;
  Names tensor_names_;
  std::set<std::string> shapes_used_;
  std::vector<std::string> contradictions_;  // Between an inferred shape and a declared one.
  Count nodes_spent_ = 0;
  Count edges_spent_ = 0;
  Count elements_folded_ = 0;
};

const ::onnx::GraphProto& graph_in(const Node& node, const char* name);

// The version of the standard operator set among a model's or a function's imports.
int opset_in(const google::protobuf::RepeatedPtrField<::onnx::OperatorSetIdProto>& imports,
             int fallback);

// The file's order where that can run, and otherwise the nearest that can.
// Throws Malformed for a cycle, and for a tensor that two nodes write.
std::vector<int> execution_order(const NodeList& nodes);

}  // namespace tilewright::onnx_import
