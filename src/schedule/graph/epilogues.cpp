// Free fusions: an elementwise layer works on its producer's results as they leave it. That spares
// the tensor between the two, but not the time of its compute unit.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "model/rules.h"
#include "schedule/fusion/geometry.h"
#include "schedule/graph/lowering.h"

namespace tilewright::schedule {
namespace {

bool covers_plainly(const Step& step, int o) {
  const Operand& operand = step.layer.operands[o];
  return step.accesses[o].aligned && std::ranges::all_of(operand.indices, is_plain) &&
         elements_touched(step.layer, operand) == product_of(step.accesses[o].shape);
}

// The dimensions that matter of an operand, in the order of its axes.
std::vector<int> long_dimensions(const Layer& layer, const Operand& operand) {
  std::vector<int> dimensions;
  for (const Index& index : operand.indices) {
    const int dimension = index.terms[0].dimension;
    if (layer.dimensions[dimension].size > 1) dimensions.push_back(dimension);
  }
  return dimensions;
}

// The epilogue's other operands in the carrier's dimensions. Empty where they cannot be said so.
std::optional<std::vector<Operand>> restate(const Step& epilogue, int fed, const Step& carrier) {
  const std::vector<int> own = long_dimensions(epilogue.layer, epilogue.layer.operands[fed]);
  const std::vector<int> theirs = long_dimensions(carrier.layer, carrier.layer.output());
  const bool same_shape = std::ranges::equal(own, theirs, [&](int a, int b) {
    return epilogue.layer.dimensions[a].size == carrier.layer.dimensions[b].size;
  });
  std::vector<Operand> restated;
  for (int o = 1; o < epilogue.mapped; ++o) {
    if (o == fed) continue;
    if (!same_shape) return std::nullopt;
    Operand& operand = restated.emplace_back(epilogue.layer.operands[o]);
    operand.name = epilogue.layer.name + "." + operand.name;
    for (Index& index : operand.indices) {
      std::erase_if(index.terms,
                    [&](const Term& term) { return std::ranges::count(own, term.dimension) == 0; });
      for (Term& term : index.terms) {
        term.dimension = theirs[std::ranges::find(own, term.dimension) - own.begin()];
      }
    }
  }
  return restated;
}

// The least time that a layer keeps its unit busy for each point: every array is as full as the
// constraints let it be.
double cycles_per_point(const Step& step) {
  const Problem& problem = step.problem;
  double lanes = 1;
  const ResolvedRules rules = resolve_rules(problem, step.constraints);
  std::vector<double> sizes;
  for (const Dimension& dimension : problem.layer.dimensions) {
    sizes.push_back(static_cast<double>(dimension.size));
  }
  for (std::size_t a = 0; a < rules.axes.size(); ++a) {
    std::vector<double> factors;
    for (std::size_t d = 0; d < sizes.size(); ++d) {
      factors.push_back(std::min(sizes[d], static_cast<double>(rules.axes[a].factors[d].most)));
    }
    std::ranges::sort(factors, std::greater{});
    factors.resize(std::min<std::size_t>(factors.size(), rules.axes[a].most_dimensions));
    lanes *= std::min(static_cast<double>(problem.arrays[a].size),
                      std::reduce(factors.begin(), factors.end(), 1.0, std::multiplies{}));
  }
  return problem.compute.cycles / std::min(lanes, static_cast<double>(problem.layer.points()));
}

class Riding {
 public:
  explicit Riding(StepGraph& graph)
      : graph_(graph), reads_(graph.values.size()), writer_(graph.values.size(), kNone) {
    for (const Step& step : graph.steps) {
      for (std::size_t o = 1; o < step.accesses.size(); ++o) ++reads_[step.accesses[o].value];
    }
  }

  void run() {
    const int end = graph_.step_count();
    for (Step& step : graph_.steps) {
      if (ride(step)) continue;
      const int place = static_cast<int>(kept_.size());
      if (!step.opaque()) writer_[step.accesses[0].value] = place;
      for (const int value : step.opaque_writes) writer_[value] = place;
      kept_.push_back(std::move(step));
    }
    graph_.steps = std::move(kept_);
    for (Value& value : graph_.values) value.last = value.last >= end ? kMaxSteps : kNone;
  }

 private:
  // It rides on whichever of its inputs is written last, so that the others are ready.
  bool ride(const Step& epilogue) {
    if (epilogue.mapped == 0 || epilogue.layer.kind != LayerKind::elementwise) return false;
    int fed = 1;
    for (int o = 2; o < epilogue.mapped; ++o) {
      if (writer_[epilogue.accesses[o].value] > writer_[epilogue.accesses[fed].value]) fed = o;
    }
    const int between = epilogue.accesses[fed].value;
    if (!graph_.values[between].movable || reads_[between] != 1) return false;
    Step& carrier = kept_[writer_[between]];
    if (!fits(epilogue, fed, carrier)) return false;
    const std::optional<std::vector<Operand>> others = restate(epilogue, fed, carrier);
    if (!others) return false;

    carrier.layer.operands.insert(carrier.layer.operands.end(), others->begin(), others->end());
    for (int o = 1; o < epilogue.mapped; ++o) {
      if (o != fed) carrier.accesses.push_back(epilogue.accesses[o]);
    }
    const int result = epilogue.accesses[0].value;
    graph_.values[result].shape = carrier.accesses[0].shape;
    carrier.accesses[0].value = result;
    writer_[result] = writer_[between];
    carrier.epilogues.push_back(epilogue.layer.name);
    carrier.epilogue_pj += epilogue.problem.compute.pj;
    occupy_unit(epilogue, writer_[between]);
    return true;
  }

  void occupy_unit(const Step& epilogue, int place) {
    Step& carrier = kept_[place];
    const std::string& unit = epilogue.problem.compute.name;
    const double cycles = busy_[{place, unit}] += cycles_per_point(epilogue);
    if (unit == carrier.problem.compute.name) {
      carrier.epilogue_cycles = cycles;
    } else {
      carrier.side_cycles = std::max(carrier.side_cycles, cycles);
    }
  }

  bool fits(const Step& epilogue, int fed, const Step& carrier) const {
    const Value& between = graph_.values[epilogue.accesses[fed].value];
    const Value& result = graph_.values[epilogue.accesses[0].value];
    const Layer& layer = epilogue.layer;
    return carrier.mapped > 0 && result.first != kNone && result.bits == between.bits &&
           result.offchip == between.offchip && writer_[epilogue.accesses[0].value] == kNone &&
           layer.points() == between.elements() && result.elements() == between.elements() &&
           std::ranges::none_of(layer.dimensions, &Dimension::sequential) &&
           covers_plainly(epilogue, 0) && covers_plainly(epilogue, fed) &&
           covers_plainly(carrier, 0) &&
           long_dimensions(layer, layer.output()) == long_dimensions(layer, layer.operands[fed]);
  }

  StepGraph& graph_;
  std::vector<int> reads_;   // Per value.
  std::vector<int> writer_;  // Per value, the last of kept_ that writes it.
  std::vector<Step> kept_;
  std::map<std::pair<int, std::string>, double> busy_;  // Per carrier and unit, for each element.
};

// These values have no life of their own: only a group that cuts the reduction gives them room.
void add_sums(StepGraph& graph) {
  std::set<std::string> names;
  for (const Value& value : graph.values) names.insert(value.name);
  for (Step& step : graph.steps) {
    if (step.mapped == 0 || step.layer.kind != LayerKind::product || !covers_plainly(step, 0) ||
        step.layer.output().bits == 0 ||
        std::ranges::any_of(step.layer.dimensions, &Dimension::sequential)) {
      continue;
    }
    Value sums{.name = step.layer.name + "/sums",
               .shape = step.accesses[0].shape,
               .bits = std::max(step.problem.partial_bits, step.layer.output().bits),
               .offchip = graph.values[step.accesses[0].value].offchip};
    sums.roles[Role::output] = true;
    while (!names.insert(sums.name).second) sums.name += "#";
    step.sums = static_cast<int>(graph.values.size());
    graph.values.push_back(std::move(sums));
  }
}

}  // namespace

StepGraph with_free_fusions(StepGraph graph) {
  Riding(graph).run();
  add_sums(graph);
  graph.free_fusions = true;
  settle_values(graph);
  return graph;
}

}  // namespace tilewright::schedule
