#include "commands/job/left_out.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "schedule/fusion/geometry.h"
#include "schedule/graph/copies.h"

namespace tilewright {
namespace {

// A shape, its axes or its paddings have no more entries than this.
constexpr Count kLongestSetting = 16;

bool is_among(const Operator& op, std::initializer_list<std::string_view> kinds) {
  const std::string kind = schedule::kind_of(op);
  return std::ranges::count(kinds, kind.substr(kind.rfind('.') + 1)) > 0;
}

// These carry a compiled network, or their weights, in their options.
bool hides_weights(const Operator& op) {
  return is_among(
      op, {"ethos-u", "edgetpu-custom-op", "neutrongraph", "vsi-npu", "dispatchop", "trtengineop",
           "epcontext", "snpe", "linearclassifier", "linearregressor", "svmclassifier",
           "svmregressor", "treeensemble", "treeensembleclassifier", "treeensembleregressor"});
}

// The constants of these are coordinates, tables to look up in, masks or values to fill in.
bool takes_no_weights(const Operator& op) {
  return is_among(op, {"gather", "gatherelements", "gathernd", "embeddinglookup", "gridsample",
                       "roialign", "scatterelements", "scatternd", "trilu", "assignvariable",
                       "tflitedetectionpostprocess"});
}

class Weights {
 public:
  explicit Weights(const Network& network) : network_(network) {
    for (const Tensor& tensor : network.tensors) {
      constant_.push_back(tensor.storage == Storage::constant);
    }
    for (const Subgraph& graph : network.subgraphs) {
      for (const Operator& op : graph.operators) {
        const bool hands_on = op.treatment == Treatment::view || op.treatment == Treatment::folded;
        if (!hands_on || op.inputs.empty() || op.outputs.empty() ||
            std::min(op.inputs[0], op.outputs[0]) < 0) {
          continue;
        }
        constant_[op.outputs[0]] = constant_[op.outputs[0]] || constant_[op.inputs[0]];
      }
    }
  }

  // An operator that only moves data does the work of a copy, even out of a table of weights.
  bool belong_to(const Operator& op) const {
    if (hides_weights(op) || steers_products(op)) return true;
    return std::ranges::any_of(op.inputs, [&](int input) { return is_weight(input); }) &&
           !takes_no_weights(op) && schedule::copies_of(network_, op).empty();
  }

 private:
  bool is_weight(int id) const {
    if (id < 0 || !constant_[id]) return false;
    const Tensor& tensor = network_.tensors[id];
    if (!tensor.shape) return true;
    const auto long_axes = std::ranges::count_if(*tensor.shape, [](Count n) { return n > 1; });
    if (long_axes <= 1 && schedule::product_of(*tensor.shape) <= kLongestSetting) return false;
    const bool indices = !tensor.floating && tensor.bits >= 32;
    return !indices || schedule::product_of(*tensor.shape) > kLongestSetting;
  }

  // The totals count each of its subgraphs once, however often it runs.
  bool steers_products(const Operator& op) const {
    if (!is_among(op, {"if", "loop", "scan", "while", "stablehlowhile"})) return false;
    return std::ranges::any_of(op.calls, [&](int callee) {
      return std::ranges::any_of(network_.subgraphs[callee].operators, [](const Operator& inner) {
        return std::ranges::count(inner.layers, LayerKind::product, &Layer::kind) > 0;
      });
    });
  }

  const Network& network_;
  std::vector<bool> constant_;  // Per tensor, also through views and conversions.
};

}  // namespace

std::vector<NotModelled> list_not_modelled(const Network& network) {
  const Weights weights(network);
  std::vector<NotModelled> list;
  for (const Operator* op : not_modelled(network)) {
    list.push_back({op->name, op->op, op->reason, weights.belong_to(*op)});
  }
  return list;
}

std::string why_incomplete(const std::vector<NotModelled>& operators) {
  const auto first = std::ranges::find_if(operators, &NotModelled::essential);
  if (first == operators.end()) return "";
  const auto others = std::ranges::count_if(operators, &NotModelled::essential) - 1;
  return fmt::format("the totals leave out the weights of '{}' ({}){}", first->name, first->op,
                     others > 0 ? fmt::format(" and of {} more", others) : "");
}

}  // namespace tilewright
