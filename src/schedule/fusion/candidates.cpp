#include "schedule/fusion/candidates.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/link/link_prices.h"
#include "schedule/fusion/geometry.h"
#include "schedule/fusion/tiling.h"

namespace tilewright::schedule {
namespace {

using Cuts = std::vector<const LoopCut*>;

// The second measure only breaks ties.
constexpr double kTieWeight = 1e-9;

Cost price_of(const StepGraph& graph, int value, int memory, Role role, bool written,
              double elements) {
  return direct_price(graph.memories[memory], role, written, graph.timed) *
         (elements * graph.bits_in(value, memory) * graph.values[value].paid_share(memory));
}

double doubt_of(const Cuts& cuts) {
  double doubt = 1;
  for (const LoopCut* cut : cuts) {
    doubt += 0.002 * (1 + std::log2(static_cast<double>(cut->tiles())));
  }
  return doubt;
}

std::vector<int> buffer_memories(const StepGraph& graph, const Scope& scope, int first, int last) {
  std::set<int> memories;
  if (scope.offchip_buffers || first == last) memories.insert(kNone);
  for (int s = first; s < last && scope.on_chip; ++s) {
    const std::vector<int>& hosts = graph.values[graph.steps[s].accesses[0].value].hosts;
    memories.insert(hosts.begin(), hosts.end());
  }
  return {memories.begin(), memories.end()};
}

// Adds up one variant, operand by operand.
class Estimate {
 public:
  Estimate(const StepGraph& graph, const Scope& scope, int first, const Run& run, const Cuts& cuts,
           int buffer_memory, bool holds)
      : graph_(graph), scope_(scope), first_(first), run_(run), cuts_(cuts) {
    variant_ = {.buffer_memory = buffer_memory,
                .holds_weights = holds,
                .room = Room(graph.memories.size()),
                .moved = std::vector<double>(run.terminals.size()),
                .doubt = doubt_of(cuts)};
    for (const LoopCut* cut : cuts) variant_.loops.push_back(cut->loop);
  }

  void add_step(int stage, const Cost& work, const std::vector<double>& touched) {
    const Step& step = graph_.steps[first_ + stage];
    variant_.work += work * repeats_of(step, stage, cuts_);
    for (int o = 0; o < std::ssize(touched); ++o) {
      double elements = touched[o];
      for (const LoopCut* cut : cuts_) elements *= cut->stages[stage].passes[o];
      add_operand(stage, o, elements);
    }
    if (!cuts_.empty() && cuts_.back()->stages[stage].axis == kNone) add_sums(stage, step.sums);
  }

  bool holds_any() const { return !held_.empty(); }
  Variant& variant() { return variant_; }

 private:
  // Gives a value its rolling buffer, and returns the memory.
  int roll(int stage, int id, bool written) {
    const Value& value = graph_.values[id];
    const int home = buffer_home(value, variant_.buffer_memory);
    if (written) {
      variant_.room[home] += block_size(graph_, id, home, window_of(value, stage, cuts_));
    }
    return home;
  }

  void add_sums(int stage, int id) {
    const int home = roll(stage, id, true);
    const double elements = static_cast<double>(graph_.values[id].elements()) *
                            static_cast<double>(cuts_.back()->tiles() - 1);
    for (const bool written : {false, true}) {
      variant_.transfers += price_of(graph_, id, home, Role::output, written, elements);
    }
  }

  void add_operand(int stage, int o, double elements) {
    const Step& step = graph_.steps[first_ + stage];
    const int id = step.accesses[o].value;
    const Value& value = graph_.values[id];
    const Role role = step.layer.operands[o].role;
    int home = scope_.homes[id];
    if (value.first >= first_ && value.first < run_.last) {
      home = roll(stage, id, o == 0);
    } else if (value.storage != Storage::constant) {
      const auto terminal = std::ranges::find(run_.terminals, id, &Terminal::value);
      variant_.moved[terminal - run_.terminals.begin()] += elements;
      return;
    } else if (variant_.holds_weights && home == value.offchip) {
      home = hold(stage, o);
    }
    variant_.transfers += price_of(graph_, id, home, role, o == 0, elements);
  }

  int hold(int stage, int o) {
    const Step& step = graph_.steps[first_ + stage];
    const int id = step.accesses[o].value;
    const Value& value = graph_.values[id];
    std::vector<int> dimensions;
    for (const LoopCut* cut : cuts_) dimensions.push_back(cut->stages[stage].slicing.dimension);
    const int memory = holding_memory(graph_, step, o, dimensions);
    if (memory == kNone) return value.offchip;
    if (std::ranges::count(held_, id) > 0) return memory;
    held_.push_back(id);
    const Role role = step.layer.operands[o].role;
    const auto elements = static_cast<double>(value.elements());
    variant_.room[memory] += block_size(graph_, id, memory);
    variant_.transfers += price_of(graph_, id, value.offchip, role, false, elements);
    variant_.transfers += price_of(graph_, id, memory, role, true, elements);
    return memory;
  }

  const StepGraph& graph_;
  const Scope& scope_;
  int first_;
  const Run& run_;
  const Cuts& cuts_;
  Variant variant_;
  std::vector<int> held_;
};

std::vector<Terminal> terminals_of(const StepGraph& graph, int first, int last) {
  std::vector<Terminal> terminals;
  for (int s = first; s <= last; ++s) {
    const Step& step = graph.steps[s];
    for (std::size_t o = 0; o < step.accesses.size(); ++o) {
      const int id = step.accesses[o].value;
      const Value& value = graph.values[id];
      const bool inner = value.first >= first && value.first < last;
      if (inner || value.storage == Storage::constant) continue;
      if (std::ranges::count(terminals, id, &Terminal::value) > 0) continue;
      terminals.push_back({id, step.layer.operands[o].role, o == 0});
    }
  }
  return terminals;
}

}  // namespace

FusionCandidates::FusionCandidates(const StepGraph& graph, Scope scope, Objective objective,
                                   KernelMapper& mapper, Budget& budget)
    : graph_(graph), scope_(std::move(scope)), step_kinds_(step_kinds(graph)) {
  price_alone(mapper, budget);
  set_goal(objective);
  goal_.per_cycle += mapper.pj_per_cycle();
  std::map<Signature, int> kinds;
  const Stopwatch watch;
  for (int first = 0; first < graph.step_count(); ++first) {
    mapper.patience().check();
    add_runs_from(first, mapper.patience().cuts_short(watch), kinds);
  }
}

// Guesses start from each layer's cost with its activations on chip and room to spare.
void FusionCandidates::price_alone(KernelMapper& mapper, Budget& budget) {
  const auto stays = [&](int id) {
    return scope_.on_chip && graph_.values[id].movable && !graph_.values[id].hosts.empty();
  };
  const auto home_of = [&](int id) {
    return stays(id) ? graph_.values[id].hosts.front() : scope_.homes[id];
  };
  std::vector<Group> groups;
  for (int s = 0; s < graph_.step_count(); ++s) {
    if (step_kinds_[s] < std::ssize(groups)) continue;
    mapper.patience().check();
    Decision decision{s, s};
    for (const int result : newborn(graph_, s)) {
      if (stays(result)) decision.result_memory = home_of(result);
    }
    groups.push_back(
        lay_out_group(graph_, decision, home_of, Room(graph_.memories.size(), kUnlimited)).value());
  }
  const std::vector<KernelMapper::GroupMapping> outcomes = mapper.try_map(graph_, groups, budget);
  for (std::size_t kind = 0; kind < groups.size(); ++kind) {
    const Step& step = graph_.steps[groups[kind].decision.first];
    Cost& work =
        work_.emplace_back(outcomes[kind].mapped ? cost_of(graph_, groups[kind]).cost : Cost{});
    std::vector<double>& touched = touched_.emplace_back();
    for (std::size_t o = 0; o < step.accesses.size(); ++o) {
      const Operand& operand = step.layer.operands[o];
      touched.push_back(static_cast<double>(elements_touched(step.layer, operand)));
      work.energy_pj -= price_of(graph_, step.accesses[o].value, groups[kind].stages[0].homes[o],
                                 operand.role, o == 0, touched.back())
                            .energy_pj;
    }
    work.energy_pj = std::max(0.0, work.energy_pj);
    if (step.mapped == 0) work.cycles = 0;
  }
}

// EDP is no sum over groups. Near a schedule, it falls as the sum of the two relative changes does.
void FusionCandidates::set_goal(Objective objective) {
  Cost total{1, 1};
  for (int s = 0; s < graph_.step_count(); ++s) {
    const Step& step = graph_.steps[s];
    total += work_[step_kinds_[s]];
    for (std::size_t o = 0; o < step.accesses.size(); ++o) {
      const int id = step.accesses[o].value;
      if (graph_.values[id].movable) continue;
      total.energy_pj += price_of(graph_, id, scope_.homes[id], step.layer.operands[o].role, o == 0,
                                  touched_[step_kinds_[s]][o])
                             .energy_pj;
    }
  }
  const double pj_per_cycle = total.energy_pj / total.cycles;
  goal_ = objective == Objective::energy   ? Goal{1, kTieWeight * pj_per_cycle}
          : objective == Objective::cycles ? Goal{kTieWeight / pj_per_cycle, 1}
                                           : Goal{1, pj_per_cycle};
}

// A run's kind follows from that of the run one shorter, its last step, and whose values that uses.
void FusionCandidates::add_runs_from(int first, bool hurried, std::map<Signature, int>& kinds) {
  std::vector<Run>& runs = runs_.emplace_back();
  std::vector<int> seen;
  int kind = kNone;
  for (int last = first; last < std::min(graph_.step_count(), first + kMostStepsInGroup); ++last) {
    Signature signature{kind, step_kinds_[last]};
    for (const Access& access : graph_.steps[last].accesses) {
      const auto place = std::ranges::find(seen, access.value) - seen.begin();
      if (place == std::ssize(seen)) seen.push_back(access.value);
      signature.insert(signature.end(), {place, scope_.homes[access.value]});
    }
    kind = kinds.try_emplace(std::move(signature), kinds.size()).first->second;
    variants_.resize(kinds.size());
    if (last > first && !can_fuse(graph_, first, last)) continue;
    if (last > first && hurried && !variants_[kind]) {
      cut_off_ = true;
      break;
    }
    Run run{last, kind, terminals_of(graph_, first, last)};
    if (!variants_[kind]) variants_[kind] = find_variants(first, run);
    if (!variants_[kind]->empty()) runs.push_back(std::move(run));
  }
}

std::vector<Variant> FusionCandidates::find_variants(int first, const Run& run) const {
  std::vector<Variant> variants;
  const std::vector<int> memories = buffer_memories(graph_, scope_, first, run.last);
  const auto add = [&](const Cuts& cuts) {
    for (const int memory : memories) {
      for (const bool holds : {false, true}) {
        if (holds && cuts.empty()) continue;
        Estimate estimate(graph_, scope_, first, run, cuts, memory, holds);
        for (int s = first; s <= run.last; ++s) {
          estimate.add_step(s - first, work_[step_kinds_[s]], touched_[step_kinds_[s]]);
        }
        if (!holds || estimate.holds_any()) variants.push_back(std::move(estimate.variant()));
      }
    }
  };
  if (first == run.last) add({});
  if (first < run.last && !memories.empty()) for_each_tiling(graph_, first, run.last, add);
  if (!scope_.complete) drop_beaten(run, variants);
  return variants;
}

// Keeps a variant unless another needs no more room anywhere and seems no dearer.
void FusionCandidates::drop_beaten(const Run& run, std::vector<Variant>& variants) const {
  std::vector<int> homes;
  for (const Terminal& terminal : run.terminals) homes.push_back(scope_.homes[terminal.value]);
  std::vector<std::pair<double, std::size_t>> order;
  for (const Variant& variant : variants)
    order.emplace_back(guess(run, variant, homes), order.size());
  std::ranges::sort(order);
  std::vector<Variant> kept;
  for (const auto& [cost, index] : order) {
    const Room& room = variants[index].room;
    const auto beats = [&](const Variant& other) {
      return std::ranges::equal(other.room, room, std::less_equal{});
    };
    if (std::ranges::none_of(kept, beats)) kept.push_back(std::move(variants[index]));
  }
  variants = std::move(kept);
}

double FusionCandidates::guess(const Run& run, const Variant& variant,
                               const std::vector<int>& homes) const {
  Cost transfers = variant.transfers;
  for (std::size_t t = 0; t < homes.size(); ++t) {
    const Terminal& terminal = run.terminals[t];
    transfers += price_of(graph_, terminal.value, homes[t], terminal.role, terminal.written,
                          variant.moved[t]);
  }
  return variant.doubt * goal_.of({variant.work.energy_pj + transfers.energy_pj,
                                   std::max(variant.work.cycles, transfers.cycles)});
}

}  // namespace tilewright::schedule
