#include "memory/graph/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace tilewright {
namespace {

bool is_loop(const Operator& op) {
  static const std::set<std::string> kLoops{"while", "loop", "scan", "stablehlo_while"};
  std::string kind = op.op;
  std::ranges::transform(kind, kind.begin(), [](unsigned char c) { return std::tolower(c); });
  return kLoops.contains(kind);
}

class Clock {
 public:
  explicit Clock(const Network& network)
      : network_(network),
        owners_(network.tensors.size()),
        runs_(network.subgraphs.size()),
        least_steps_(network.subgraphs.size()) {
    timeline_.tensors.resize(network.tensors.size());
    for (const Subgraph& subgraph : network.subgraphs) {
      timeline_.operators.emplace_back(subgraph.operators.size());
    }
  }

  Timeline run(bool keep_inputs) {
    std::vector<bool> called(network_.subgraphs.size());
    for (const Subgraph& subgraph : network_.subgraphs) {
      for (const Operator& op : subgraph.operators) {
        for (const int callee : op.calls) called.at(callee) = true;
      }
    }
    for (int s = 0; s < std::ssize(network_.subgraphs); ++s) {
      if (s > 0 && called[s]) continue;
      require_room(least_steps(s, 0));
      enter(s, false);
      if (s > 0 || !keep_inputs) continue;
      for (const int input : network_.subgraphs[s].inputs) extend(input, now(), true);
    }
    // Only subgraphs that call one another in a ring are left, and entering one reports that.
    for (int s = 0; s < std::ssize(network_.subgraphs); ++s) {
      if (runs_[s] == 0) enter(s, false);
    }
    return std::move(timeline_);
  }

 private:
  struct Frame {
    int subgraph = 0;
    bool repeats = false;
    std::vector<int> captured;  // From outside a loop, so its next round needs them again.
  };

  Count now() const { return std::ssize(timeline_.steps) - 1; }

  void require_room(Count steps) const {
    if (now() + steps <= kMaxSteps) return;
    throw BadInput({},
                   fmt::format("with its calls laid out, '{}' has more than {} steps",
                               network_.name, format_count(kMaxSteps)),
                   "plan its subgraphs apart");
  }

  // A subgraph's steps with those of its callees. Calls that multiply are refused by this
  // count before they are laid out. A ring or too deep a nest is left for enter() to report.
  Count least_steps(int index, int depth) {
    Count& steps = least_steps_.at(index);
    if (steps > 0 || depth > kMaxCallDepth) return steps;
    steps = 1;
    const Subgraph& subgraph = network_.subgraphs[index];
    Count all = 1;
    for (std::size_t first = 0; first < subgraph.operators.size(); ++all)
      first = end_of_cascade(subgraph, first);
    for (const Operator& op : subgraph.operators) {
      for (const int callee : op.calls)
        all = std::min<Count>(all + least_steps(callee, depth + 1), Count{2} * kMaxSteps);
    }
    return steps = all;
  }

  void tick(std::optional<int> op) {
    require_room(1);
    timeline_.steps.push_back({frames_.back().subgraph, op});
  }

  void extend(int tensor, Count step, bool outlasts) {
    std::optional<TensorLife>& life = timeline_.tensors[tensor];
    if (!life) life = TensorLife{.span = {step, step}};
    life->span.first = std::min(life->span.first, step);
    if (step > life->span.last) life->outlasts = false;
    life->span.last = std::max(life->span.last, step);
    if (step == life->span.last && outlasts) life->outlasts = true;
  }

  void use(int tensor, Count step, bool outlasts = false) {
    if (tensor < 0) return;
    const int subgraph = frames_.back().subgraph;
    if (!timeline_.tensors.at(tensor)) owners_[tensor] = subgraph;
    extend(tensor, step, outlasts);
    if (owners_[tensor] == subgraph) return;
    if (auto& life = timeline_.tensors[tensor]) life->local = false;
    Frame* loop = nullptr;
    for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
      if (frame->subgraph == owners_[tensor]) break;
      if (frame->repeats) loop = &*frame;
    }
    if (loop != nullptr) loop->captured.push_back(tensor);
  }

  // What is read before anything wrote it was there from the start.
  void read(int tensor) {
    if (tensor >= 0 && !timeline_.tensors.at(tensor)) use(tensor, 0);
    use(tensor, now());
  }

  bool used_after(int tensor, Count step) const {
    const std::optional<TensorLife>& life = timeline_.tensors.at(tensor);
    return life && life->span.last > step;
  }

  // Returns the tensors that a loop around it must hold.
  std::vector<int> enter(int index, bool repeats) {
    const Subgraph& subgraph = network_.subgraphs.at(index);
    if (std::ranges::count(frames_, index, &Frame::subgraph) > 0) {
      throw BadInput({}, fmt::format("subgraph '{}' calls itself", subgraph.name),
                     "a fixed plan cannot hold a recursion: use a loop");
    }
    if (std::ssize(frames_) > kMaxCallDepth) {
      throw BadInput({}, fmt::format("calls nest more than {} deep", kMaxCallDepth), "inline some");
    }
    frames_.push_back({.subgraph = index, .repeats = repeats});
    ++runs_[index];
    tick(std::nullopt);
    for (const int input : subgraph.inputs) use(input, now());
    for (std::size_t first = 0; first < subgraph.operators.size();) {
      const std::size_t end = end_of_cascade(subgraph, first);
      run_step(index, first, end);
      first = end;
    }
    for (const int output : subgraph.outputs) use(output, now(), true);
    std::vector<int> captured = std::move(frames_.back().captured);
    frames_.pop_back();
    return captured;
  }

  void run_step(int subgraph, std::size_t first, std::size_t end) {
    tick(static_cast<int>(first));
    const Count start = now();
    const bool first_run = runs_[subgraph] == 1;
    const std::vector<Operator>& operators = network_.subgraphs[subgraph].operators;
    for (std::size_t o = first; o < end; ++o) {
      run_operator(operators[o]);
      for (const int output : operators[o].outputs) {
        if (output < 0 || !first_run || !operators[o].calls.empty()) continue;
        if (auto& life = timeline_.tensors[output]) ++life->writers;
      }
    }
    for (std::size_t o = first; o < end; ++o) {
      Span& span = timeline_.operators[subgraph][o];
      span = {first_run ? start : span.first, now()};
      if (end - first == 1 || start == now()) continue;
      // A cascade that calls out is still one step: all its tensors last through all of it.
      for (const auto* list :
           {&operators[o].inputs, &operators[o].outputs, &operators[o].scratch}) {
        for (const int tensor : *list) hold(tensor, start);
      }
    }
  }

  void hold(int tensor, Count start) {
    use(tensor, start);
    use(tensor, now(), true);
  }

  void run_operator(const Operator& op) {
    for (const int input : op.inputs) read(input);
    if (!op.calls.empty()) return run_call(op);
    for (const int tensor : op.outputs) use(tensor, now());
    for (const int tensor : op.scratch) use(tensor, now(), true);
  }

  // A tensor that a callee shares lives as the callee uses it. Any other is copied in or out, at
  // times that are the runtime's choice, and so lasts through the call.
  void run_call(const Operator& op) {
    const Count start = now();
    const bool loop = is_loop(op);
    std::vector<int> held = op.scratch;
    for (const int callee : op.calls) {
      const std::vector<int> captured = enter(callee, loop);
      held.insert(held.end(), captured.begin(), captured.end());
    }
    for (const auto* list : {&op.inputs, &op.outputs}) {
      for (const int tensor : *list) {
        if (tensor >= 0 && (loop || !used_after(tensor, start))) held.push_back(tensor);
      }
    }
    for (const int tensor : held) hold(tensor, start);
    for (const int output : op.outputs) use(output, now(), true);
  }

  const Network& network_;
  Timeline timeline_;
  std::vector<int> owners_;  // The subgraph that first mentions each tensor.
  std::vector<int> runs_;
  std::vector<Count> least_steps_;
  std::vector<Frame> frames_;
};

}  // namespace

std::size_t end_of_cascade(const Subgraph& subgraph, std::size_t first) {
  const std::vector<Operator>& operators = subgraph.operators;
  const std::string& cascade = operators[first].cascade;
  std::size_t end = first + 1;
  while (!cascade.empty() && end < operators.size() && operators[end].cascade == cascade) ++end;
  return end;
}

Timeline lay_out(const Network& network, bool keep_inputs) {
  return Clock(network).run(keep_inputs);
}

}  // namespace tilewright
