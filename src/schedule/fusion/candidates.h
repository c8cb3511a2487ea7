#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "schedule/search/kernel_mapper.h"

// The ways in which each run of steps can be a group, with what each needs and a guess at its cost.
// Runs of one structure share an entry, so a model of equal blocks costs little more than one.
namespace tilewright::schedule {

// The weights that turn a cost into the one number to minimise.
struct Goal {
  double per_pj = 1;
  double per_cycle = 0;
  double of(const Cost& cost) const {
    return (per_pj * cost.energy_pj) + (per_cycle * cost.cycles);
  }
};

struct Scope {
  Homes homes;                   // Of the constants; every other value is off chip here.
  bool on_chip = true;           // Whether activations may stay on chip.
  bool offchip_buffers = false;  // Whether rolling buffers may lie off chip.
  bool complete = false;         // Keep the variants that others seem to beat.
};

// A decision but for where the run's inputs and result lie.
struct Variant {
  std::vector<TileLoop> loops;
  int buffer_memory = kNone;
  bool holds_weights = false;
  Room room;                  // Of its rolling buffers and held constants.
  Cost work;                  // Of its layers, but for what they move at their operands' homes.
  Cost transfers;             // At the homes of its constants and at its buffers.
  std::vector<double> moved;  // Per terminal, in elements.
  double doubt = 1;           // Small tiles tend to cost more than the guess says.
};

// A value other than a constant that a run takes in or hands on.
struct Terminal {
  int value = 0;
  Role role = Role::input;
  bool written = false;
};

struct Run {
  int last = 0;
  int kind = 0;
  std::vector<Terminal> terminals;
};

class FusionCandidates {
 public:
  // Throws Overdue.
  FusionCandidates(const StepGraph& graph, Scope scope, Objective objective, KernelMapper& mapper,
                   Budget& budget);

  const StepGraph& graph() const { return graph_; }
  const Scope& scope() const { return scope_; }
  // Whether runs were left out for lack of time.
  bool cut_off() const { return cut_off_; }
  const Goal& goal() const { return goal_; }
  const std::vector<Run>& runs_from(int first) const { return runs_[first]; }
  const std::vector<Variant>& variants_of(const Run& run) const { return *variants_[run.kind]; }

  // `homes` has a memory for each terminal.
  double guess(const Run& run, const Variant& variant, const std::vector<int>& homes) const;

 private:
  void price_alone(KernelMapper& mapper, Budget& budget);
  void set_goal(Objective objective);
  void add_runs_from(int first, bool hurried, std::map<Signature, int>& kinds);
  std::vector<Variant> find_variants(int first, const Run& run) const;
  void drop_beaten(const Run& run, std::vector<Variant>& variants) const;

  const StepGraph& graph_;
  Scope scope_;
  Goal goal_;
  std::vector<int> step_kinds_;
  std::vector<Cost> work_;                    // Per kind of step, as in Variant.
  std::vector<std::vector<double>> touched_;  // Per kind of step and operand, in elements.
  std::vector<std::vector<Run>> runs_;
  std::deque<std::optional<std::vector<Variant>>> variants_;  // Per kind of run.
  bool cut_off_ = false;
};

}  // namespace tilewright::schedule
