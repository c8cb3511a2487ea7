#include <onnx.pb.h>

#include <algorithm>
#include <sstream>

#include "checks.h"
#include "io/onnx/onnx.h"
#include "io/onnx/operators/operators.h"
#include "text_mutator.h"

namespace tilewright::fuzz {
namespace {

using Words = std::vector<std::string>;
using Type = ::onnx::TensorProto;

// A ZigZag chip changes how a model is read. It is slow to parse, so only some inputs get it.
constexpr std::string_view kZigZagChip = R"(name: chip
memories:
  dram: {size: 4096, r_cost: 1, w_cost: 1, operands: [I1, I2, O], served_dimensions: [D1], ports: [
    {name: p, type: read_write, bandwidth_min: 8, bandwidth_max: 8,
     allocation: ["I1, tl", "I2, tl", "O, tl", "O, fl"]}]}
operational_array: {unit_energy: 1, dimensions: [D1], sizes: [4]})";

void run_onnx(std::string_view input) {
  if (!is_onnx(input)) throw BadInput({}, "this is no ONNX model", "");
  JobSources sources{.workloads = {"model"}, .held = {{"model", input}, {"chip", kZigZagChip}}};
  if (input.size() % 16 == 0) sources.architectures = {"chip"};
  Notices notices;
  check_network(load_job(sources, {.dims = {{"n", 3}}}, notices).network);
}

// The operators whose rules share a source file, and the attributes and values that it names.
struct Family {
  Words operators;
  Words keywords;
};

const std::vector<Family>& families() {
  static const std::vector<Family> all = [] {
    std::vector<Family> found;
    for (std::string source : files_in("src/io/onnx")) {
      Family family{.keywords = keywords_in(source)};
      std::ranges::replace(source, '"', ' ');
      std::istringstream words{source.substr(std::min(source.find("rules.add"), source.size()))};
      for (std::string word; words >> word;) {
        if (onnx_import::Rules::find("", word) != nullptr) family.operators.push_back(word);
      }
      if (!family.operators.empty()) found.push_back(std::move(family));
    }
    return found;
  }();
  return all;
}

const Family& family_of(const std::string& op, Dice& dice) {
  for (const Family& family : families()) {
    if (std::ranges::count(family.operators, op) > 0) return family;
  }
  return dice.pick(families());
}

void set_operator(::onnx::NodeProto& node, const std::string& op) {
  const bool contributed = op.starts_with("ms.");
  node.set_domain(contributed ? "com.microsoft" : "");
  node.set_op_type(op.substr(contributed ? 3 : 0));
}

void add_input(::onnx::GraphProto& graph, const std::string& name,
               const std::vector<Count>& shape) {
  ::onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name(name);
  auto& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(Type::FLOAT);
  type.mutable_shape();
  for (const Count size : shape) type.mutable_shape()->add_dim()->set_dim_value(size);
}

Type& add_numbers(::onnx::GraphProto& graph, const std::string& name,
                  const std::vector<Count>& values) {
  Type& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(Type::INT64);
  tensor.add_dims(std::ssize(values));
  tensor.mutable_int64_data()->Add(values.begin(), values.end());
  return tensor;
}

template <class List>
void erase_some(List& list, Dice& dice) {
  if (!list.empty()) list.erase(list.begin() + dice.below(list.size()));
}

template <class List>
auto& some_of(List& list, Dice& dice) {
  return list.empty() || dice.one_in(6) ? *list.Add() : dice.pick(list);
}

class GraphMutator {
 public:
  GraphMutator(::onnx::GraphProto& graph, Dice& dice) : graph_(graph), dice_(dice) {}

  void change() {
    const int choice = dice_.below(12);
    if (choice < 3) return change_shape();
    if (choice < 5 && graph_.initializer_size() > 0) return change_constant();
    if (choice == 5 || graph_.node_size() == 0) return add_node();
    ::onnx::NodeProto& node = dice_.pick(*graph_.mutable_node());
    if (choice < 9) return change_attribute(node);
    if (choice == 9) return set_operator(node, dice_.pick(family(node).operators));
    if (dice_.one_in(6)) return erase_some(*node.mutable_input(), dice_);
    if (dice_.one_in(6)) return node.add_output(dice_.one_in(4) ? "" : new_name());
    some_of(*node.mutable_input(), dice_) = tensor();
  }

 private:
  const Family& family(const ::onnx::NodeProto& node) {
    if (dice_.one_in(8)) return dice_.pick(families());
    return family_of((node.domain().empty() ? "" : "ms.") + node.op_type(), dice_);
  }

  std::string new_name() { return "t" + std::to_string(dice_.below(1000)); }

  std::vector<Count> numbers() {
    std::vector<Count> list(dice_.below(6));
    for (Count& number : list) number = dice_.one_in(4) ? dice_.number() : 1 + dice_.below(4);
    return list;
  }

  // The name of one that the graph has, or has now.
  std::string tensor() {
    Words names{""};
    for (const auto& input : graph_.input()) names.push_back(input.name());
    for (const auto& constant : graph_.initializer()) names.push_back(constant.name());
    for (const auto& node : graph_.node())
      names.insert(names.end(), node.output().begin(), node.output().end());
    if (!dice_.one_in(3)) return dice_.pick(names);
    std::string name = new_name();
    if (dice_.one_in(3)) {
      add_input(graph_, name, numbers());
    } else if (dice_.one_in(2)) {
      add_numbers(graph_, name, numbers());
    } else {
      add_numbers(graph_, name, {dice_.number()}).clear_dims();
    }
    return name;
  }

  void add_node() {
    ::onnx::NodeProto node;
    set_operator(node, dice_.pick(dice_.pick(families()).operators));
    for (int inputs = 1 + dice_.below(3); inputs > 0; --inputs) node.add_input(tensor());
    node.add_output(new_name());
    *graph_.add_node() = std::move(node);
  }

  template <class List>
  void change_numbers(List& list) {
    if (dice_.one_in(6)) return erase_some(list, dice_);
    auto& number = some_of(list, dice_);
    number = static_cast<std::remove_reference_t<decltype(number)>>(dice_.number());
  }

  void change_attribute(::onnx::NodeProto& node) {
    const Words& keywords = family(node).keywords;
    if (dice_.one_in(10)) return erase_some(*node.mutable_attribute(), dice_);
    ::onnx::AttributeProto& attribute = some_of(*node.mutable_attribute(), dice_);
    if (attribute.has_g()) return GraphMutator{*attribute.mutable_g(), dice_}.change();
    if (!attribute.has_name() || dice_.one_in(5)) attribute.set_name(dice_.pick(keywords));
    const int kind = dice_.below(8);
    if (kind == 0 || attribute.has_s()) attribute.set_s(dice_.pick(keywords));
    if (kind == 1) change_numbers(*attribute.mutable_floats());
    if (attribute.ints().empty()) attribute.set_i(dice_.number(attribute.i()));
    if (kind < 4 || !attribute.ints().empty()) change_numbers(*attribute.mutable_ints());
  }

  void change_constant() {
    Type& constant = dice_.pick(*graph_.mutable_initializer());
    if (dice_.one_in(8)) return constant.set_data_type(dice_.below(26));
    if (dice_.one_in(6)) return change_numbers(*constant.mutable_dims());
    const bool real = constant.data_type() == Type::FLOAT;
    real ? change_numbers(*constant.mutable_float_data())
         : change_numbers(*constant.mutable_int64_data());
    constant.clear_raw_data();
    if (constant.dims_size() != 1) return;
    constant.set_dims(0, real ? constant.float_data_size() : constant.int64_data_size());
  }

  void change_shape() {
    auto& type = *some_of(*graph_.mutable_input(), dice_).mutable_type()->mutable_tensor_type();
    auto& axes = *type.mutable_shape()->mutable_dim();
    if (dice_.one_in(12)) return type.set_elem_type(dice_.below(26));
    if (dice_.one_in(8)) return erase_some(axes, dice_);
    auto& axis = some_of(axes, dice_);
    if (dice_.one_in(12)) return axis.set_dim_param(dice_.one_in(2) ? "n" : "2*n + 1");
    const Count old = axis.dim_value();
    axis.set_dim_value(dice_.number(old));
    if (dice_.one_in(2)) return;
    // The size changes everywhere at once, so that the shapes still agree.
    const Count size = axis.dim_value();
    for (auto& input : *graph_.mutable_input()) {
      for (auto& other :
           *input.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim()) {
        if (other.dim_value() == old) other.set_dim_value(size);
      }
    }
  }

  ::onnx::GraphProto& graph_;
  Dice& dice_;
};

std::string mutate(const std::string& input, Dice& dice) {
  ::onnx::ModelProto model;
  if (!model.ParseFromString(input)) return "";
  if (dice.one_in(30)) some_of(*model.mutable_opset_import(), dice).set_version(dice.below(26));
  GraphMutator{*model.mutable_graph(), dice}.change();
  return model.SerializeAsString();
}

std::vector<Count> numbers_in(const std::string& text) {
  std::vector<Count> numbers;
  std::istringstream stream{text};
  for (std::string number; std::getline(stream, number, ',');)
    numbers.push_back(std::stoll(number));
  return numbers;
}

// "Conv 1,3,8,8 4,3,3,3 strides=2,2". An input is a shape, or "=" and the values of a constant.
// An attribute is "name=numbers" or "name:text", and "name{}" is a graph that returns the first
// input.
std::string model_of(const std::string& line) {
  ::onnx::ModelProto model;
  model.set_ir_version(10);
  model.add_opset_import()->set_version(23);
  ::onnx::GraphProto& graph = *model.mutable_graph();
  ::onnx::NodeProto& node = *graph.add_node();
  std::istringstream words{line};
  std::string word;
  words >> word;
  set_operator(node, word);
  node.add_output("y");
  graph.add_output()->set_name("y");
  while (words >> word) {
    const std::size_t sign = word.find_first_of("=:{");
    if (sign == 0 || sign == std::string::npos) {
      const std::string name = "x" + std::to_string(node.input_size());
      node.add_input(name);
      if (sign == 0) add_numbers(graph, name, numbers_in(word.substr(1)));
      if (sign != 0) add_input(graph, name, numbers_in(word));
      continue;
    }
    ::onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(word.substr(0, sign));
    if (word[sign] == ':') attribute.set_s(word.substr(sign + 1));
    if (word[sign] == '{') attribute.mutable_g()->add_output()->set_name("x0");
    if (word[sign] != '=') continue;
    for (const Count number : numbers_in(word.substr(sign + 1))) attribute.add_ints(number);
    attribute.set_i(attribute.ints(0));
  }
  return model.SerializeAsString();
}

}  // namespace

Target onnx_target() {
  Inputs starts = lines_of(files_in("tests/fuzz/inputs/onnx").at(0));
  std::ranges::transform(starts, starts.begin(), model_of);
  return {"onnx", run_onnx, starts, mutate};
}

}  // namespace tilewright::fuzz
