#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/workload/widths.h"
#include "io/native/keys.h"
#include "io/native/native.h"
#include "io/native/read_layer.h"
#include "io/native/tensor_table.h"
#include "io/text/commas.h"
#include "io/text/limits.h"

namespace tilewright {
namespace native {
namespace {

constexpr Count kValuesPerEntry = 128;  // A longer entry counts as several.
constexpr Count kNameBytesPerEntry = 256;
constexpr int kMaxSubgraphs = 10'000;
constexpr int kNoTensor = -1;

Keys operator_keys() {
  return {"inputs",  "outputs",   "scratch",      "calls",
          "cascade", "overwrite", "side_effects", "pad_before"};
}

bool is_block(const Yaml& entry) { return entry.has("block"); }

Symbols block_symbols(const Yaml& block, Symbols symbols) {
  const Yaml dims = optional(block, "dims");
  for (const Yaml& dim : dims.entries()) symbols[dim.key()] = evaluate(dim, symbols, 0);
  return symbols;
}

Count repeats_of(const Yaml& block, const Symbols& symbols) {
  return block.has("repeat") ? evaluate(block.at("repeat"), symbols) : 1;
}

// Operators and blocks, with every repeat unrolled. `prefix` is the length that blocks add to each
// name. Throws as soon as the count passes `room`, before anything is built.
Count count_entries(const Yaml& list, const Symbols& symbols, Count prefix, Count room) {
  Count entries = 0;
  for (const Yaml& entry : list.items()) {
    Count own = 1;
    if (is_block(entry)) {
      const Symbols inner = block_symbols(entry, symbols);
      const Count longer = prefix + std::ssize(entry.at("block").text());
      const Yaml tensors = optional(entry, "tensors");
      own += std::ssize(tensors.items()) + (tensors.values() + std::ssize(inner)) / kValuesPerEntry;
      own *= 1 + longer / kNameBytesPerEntry;
      own += count_entries(optional(entry, "layers"), inner, longer, room);
      own = std::min(own, room + 1) * std::min(repeats_of(entry, inner), room + 1);
    } else {
      if (entry.has("layers")) own += std::ssize(entry.at("layers").items());
      own = (own + entry.values() / kValuesPerEntry) * (1 + prefix / kNameBytesPerEntry);
    }
    entries += own;
    if (entries > room) {
      entry.fail(
          "the workload has too many layers, with its blocks repeated",
          "the limit is " + format_count(kMaxOperators) + "; repeat less, and scale the result");
    }
  }
  return entries;
}

// Where the file does not list them: inputs are read before they are written, and outputs are
// written and never read.
void find_ends(const std::vector<Tensor>& tensors, Subgraph& graph) {
  std::set<int> read;
  std::set<int> written;
  const auto is_activation = [&](int t) {
    return t != kNoTensor && tensors[t].storage == Storage::activation;
  };
  for (const Operator& op : graph.operators) {
    for (const int t : op.inputs) {
      if (read.insert(t).second && is_activation(t) && !written.contains(t))
        graph.inputs.push_back(t);
    }
    written.insert(op.outputs.begin(), op.outputs.end());
  }
  for (const Operator& op : graph.operators) {
    for (const int t : op.outputs) {
      if (is_activation(t) && read.insert(t).second) graph.outputs.push_back(t);
    }
  }
}

// The least number of elements that an operand touches, in a type that cannot overflow.
double least_elements(const Layer& layer, const Operand& operand) {
  double elements = 1;
  const std::vector<Count> shape = shape_of(layer, operand);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const Index& index = operand.indices[i];
    const bool dense = index.terms.size() == 1 && index.terms[0].coefficient == 1;
    if (dense || index.extent) elements *= static_cast<double>(shape[i]);
  }
  return elements;
}

class WorkloadReader {
 public:
  explicit WorkloadReader(Notices& notices) : notices_(notices), table_(network_.tensors) {}

  Network read(const Yaml& root, const LoadOptions& options) {
    const Scope top{.symbols = read_symbols(root, options, notices_)};
    require_shapes(root, top.symbols, options);
    network_.name = name_or_stem(root);
    table_.declare(optional(root, "tensors"), top);

    std::vector<Yaml> graphs{root};
    graph_names_ = {"main"};
    for (const Yaml& graph :
         optional(root, "subgraphs").at_most(kMaxSubgraphs, "subgraphs").items()) {
      graph.allow_keys({"name", "inputs", "outputs", "layers"});
      const std::string name = graph.at("name").text();
      if (std::ranges::count(graph_names_, name) > 0) {
        graph.fail(fmt::format("two subgraphs are named '{}'", name), "rename one");
      }
      graph_names_.push_back(name);
      graphs.push_back(graph);
    }
    Count room = kMaxOperators;
    for (const Yaml& graph : graphs)
      room -= count_entries(graph.at("layers"), top.symbols, 0, room);
    for (const Yaml& graph : graphs) read_graph(graph, top);
    if (root.at("layers").is_null() ||
        (network_.subgraphs[0].operators.empty() && network_.tensors.empty())) {
      root.at("layers").fail("'layers' is empty", "list at least one");
    }
    if (!root.has("requantise") || !root.at("requantise").flag()) keep_own_widths(network_);
    return std::move(network_);
  }

 private:
  void read_graph(const Yaml& entry, const Scope& top) {
    Subgraph& graph = network_.subgraphs.emplace_back();
    graph.name = graph_names_[network_.subgraphs.size() - 1];
    std::vector<int> inputs;
    for (const Yaml& name : optional(entry, "inputs").items())
      inputs.push_back(table_.obtain(name, top));
    read_entries(entry.at("layers"), top, inputs.empty() ? kNoTensor : inputs.front());
    find_ends(network_.tensors, graph);
    if (entry.has("inputs")) graph.inputs = inputs;
    if (entry.has("outputs")) graph.outputs = find_all(entry.at("outputs"), top);
  }

  // Returns the last output.
  int read_entries(const Yaml& list, const Scope& scope, int last) {
    int position = 0;
    for (const Yaml& entry : list.items()) {
      ++position;
      if (is_block(entry)) {
        last = read_block(entry, scope, last);
        continue;
      }
      const std::string name =
          scope.prefix +
          (entry.has("name") ? entry.at("name").text() : fmt::format("layer{}", position));
      Operator op = entry.has("einsum") ? read_lone_layer(entry, name, scope)
                                        : read_operator(entry, name, scope);
      read_graph_keys(entry, scope, op);
      if (!op.outputs.empty() && op.outputs.front() != kNoTensor) {
        last = op.outputs.front();
        table_.add_alias(name, last);
      }
      network_.subgraphs.back().operators.push_back(std::move(op));
    }
    return last;
  }

  int read_block(const Yaml& block, const Scope& outer, int last) {
    block.allow_keys({"block", "repeat", "from", "dims", "tensors", "layers"});
    const std::string name = outer.prefix + block.at("block").text();
    if (block.at("layers").items().empty()) {
      block.fail(fmt::format("the block '{}' has no layers", name), "list at least one");
    }
    Scope scope{.outer = &outer, .symbols = block_symbols(block, outer.symbols)};
    if (const auto from = block.find("from")) last = table_.find(*from, outer);
    for (Count i = 0, repeats = repeats_of(block, scope.symbols); i < repeats; ++i) {
      scope.prefix = block.has("repeat") ? fmt::format("{}.{}.", name, i) : name + ".";
      if (last != kNoTensor) table_.add_alias(scope.prefix + "in", last);
      table_.declare(optional(block, "tensors"), scope);
      last = read_entries(block.at("layers"), scope, last);
    }
    if (last != kNoTensor) table_.add_alias(name, last);
    return last;
  }

  // An operator that is one layer. Every operand of it has a tensor.
  Operator read_lone_layer(const Yaml& entry, const std::string& name, const Scope& scope) {
    entry.allow_keys(layer_keys() + operator_keys());
    Layer layer = read_linked_layer(entry, name, scope);
    Operator op{.name = name, .op = layer.op};
    for (Operand& operand : layer.operands) {
      const bool is_output = operand.role == Role::output;
      if (operand.tensor == kNoTensor) {
        link(entry, layer, operand,
             table_.obtain(is_output ? name : name + "." + operand.name,
                           operand.role == Role::weight ? Storage::constant : Storage::activation));
      }
      (is_output ? op.outputs : op.inputs).push_back(operand.tensor);
    }
    op.layers.push_back(std::move(layer));
    return op;
  }

  Operator read_operator(const Yaml& entry, const std::string& name, const Scope& scope) {
    const Keys own = operator_keys() + Keys{"treatment", "reason", "layers"};
    if (std::ranges::none_of(own, [&](const std::string& key) { return entry.has(key); })) {
      entry.allow_keys(layer_keys() + own + Keys{"block"});
      entry.at("einsum");
    }
    entry.allow_keys(own + Keys{"name", "op", "einsum"});
    Operator op{.name = name, .op = entry.at("op").text()};
    for (const Yaml& part : optional(entry, "layers").items()) {
      part.allow_keys(layer_keys());
      Layer layer = read_linked_layer(part, scope.prefix + part.at("name").text(), scope);
      if (!part.has("op")) layer.op = op.op;
      for (const Operand& operand : layer.operands) {
        std::vector<int>& ends = operand.role == Role::output ? op.outputs : op.inputs;
        const bool listed = std::ranges::count(op.inputs, operand.tensor) > 0 ||
                            std::ranges::count(op.outputs, operand.tensor) > 0;
        if (operand.tensor != kNoTensor && !listed) ends.push_back(operand.tensor);
      }
      op.layers.push_back(std::move(layer));
    }
    read_treatment(entry, op);
    if (op.outputs.empty() && !entry.has("outputs")) {
      op.outputs = {table_.obtain(name)};
      if (!op.layers.empty()) {
        Layer& last = op.layers.back();
        link(entry.at("layers").items().back(), last, last.operands[0], op.outputs[0]);
      }
    }
    return op;
  }

  static void read_treatment(const Yaml& entry, Operator& op) {
    if (const auto treatment = entry.find("treatment")) {
      op.treatment = static_cast<Treatment>(treatment->choice(kTreatmentWords));
    } else if (op.layers.empty() && !entry.has("calls")) {
      op.treatment = Treatment::not_modelled;
    }
    if (const auto reason = entry.find("reason")) op.reason = reason->text();
    if (op.treatment == Treatment::not_modelled && op.reason.empty())
      op.reason = "it has no einsum";
    if (op.treatment != Treatment::modelled && !op.layers.empty()) {
      entry.fail(fmt::format("'{}' has layers, so it is modelled", op.name), "remove 'treatment'");
    }
  }

  void read_graph_keys(const Yaml& entry, const Scope& scope, Operator& op) {
    if (entry.has("inputs")) op.inputs = find_all(entry.at("inputs"), scope);
    if (entry.has("outputs")) op.outputs.clear();
    for (const Yaml& name : optional(entry, "outputs").items()) {
      op.outputs.push_back(name.is_null() ? kNoTensor : table_.obtain(name, scope));
    }
    op.scratch = find_all(optional(entry, "scratch"), scope);
    for (const Yaml& call : optional(entry, "calls").items()) {
      require_known(call.text(), graph_names_, "there is no subgraph", call.where());
      op.calls.push_back(
          static_cast<int>(std::ranges::find(graph_names_, call.text()) - graph_names_.begin()));
    }
    if (const auto cascade = entry.find("cascade")) op.cascade = scope.prefix + cascade->text();
    if (const auto overwrite = entry.find("overwrite")) {
      op.overwrite = static_cast<Overwrite>(overwrite->choice(kOverwriteWords));
    }
    if (const auto effects = entry.find("side_effects")) op.side_effects = effects->flag();
    for (const Yaml& amount : optional(entry, "pad_before").items()) {
      op.pad_before.push_back(amount.count(0));
    }
    if (op.treatment != Treatment::view) return;
    if (op.inputs.empty() || op.outputs.empty() || std::min(op.inputs[0], op.outputs[0]) < 0) {
      entry.fail(fmt::format("the view '{}' lacks an input or an output", op.name), "add 'inputs'");
    }
    table_.infer(op.outputs[0], network_.tensors[op.inputs[0]]);
  }

  Layer read_linked_layer(const Yaml& entry, const std::string& name, const Scope& scope) {
    if (!layer_names_.insert(name).second) {
      entry.fail(fmt::format("two layers are named '{}'", name), "rename one");
    }
    Layer layer = read_layer(entry, name, scope.symbols, notices_);
    const Yaml from = optional(entry, "from");
    for (const Yaml& source : from.entries()) {
      for (Operand* operand : operands_keyed(source, layer)) {
        if (operand->role == Role::output) {
          source.fail(fmt::format("'{}' is the output", operand->name),
                      "name its tensor with 'to'");
        }
        link(entry, layer, *operand, table_.find(source, scope));
        note_mismatch(layer, *operand, source);
      }
    }
    if (const auto to = entry.find("to")) {
      link(entry, layer, layer.operands[0], table_.obtain(*to, scope));
    }
    return layer;
  }

  // Where only one of an operand and its tensor has a width, the other takes it.
  void link(const Yaml& entry, Layer& layer, Operand& operand, int tensor) {
    operand.tensor = tensor;
    table_.infer(
        tensor,
        {.shape = shape_of(layer, operand), .bits = operand.bits, .floating = operand.floating});
    if (states_width(entry, layer, operand)) return;
    operand.bits = network_.tensors[tensor].bits;
    operand.floating = network_.tensors[tensor].floating;
  }

  void note_mismatch(const Layer& layer, const Operand& operand, const Yaml& source) {
    const Tensor& tensor = network_.tensors[operand.tensor];
    if (!tensor.shape) return;
    double held = 1;
    for (const Count size : *tensor.shape) held *= static_cast<double>(size);
    // Wide elements may pack several of a narrow operand's.
    const double packed = operand.bits > 0 ? 1.0 * tensor.bits / operand.bits : 1;
    const double needed = least_elements(layer, operand);
    if (needed > held * std::max(packed, 1.0)) {
      notices_.push_back(
          located(source.where(),
                  fmt::format("'{}' of layer '{}' has {:.0f} elements, but '{}' has only {:.0f}",
                              operand.name, layer.name, needed, tensor.name, held)));
    }
  }

  std::vector<int> find_all(const Yaml& names, const Scope& scope) const {
    std::vector<int> tensors;
    for (const Yaml& name : names.items()) {
      tensors.push_back(name.is_null() && same_word(names.key(), "inputs")
                            ? kNoTensor
                            : table_.find(name, scope));
    }
    return tensors;
  }

  Notices& notices_;
  Network network_;
  TensorTable table_;
  Keys graph_names_;
  std::unordered_set<std::string> layer_names_;
};

}  // namespace
}  // namespace native

Network read_native_workload(const YamlFile& file, const LoadOptions& options, Notices& notices) {
  const Yaml root = native::open_root(file, native::workload_keys());
  Network network = native::WorkloadReader{notices}.read(root, options);
  note_doubtful_comma(root, notices);
  return network;
}

}  // namespace tilewright
