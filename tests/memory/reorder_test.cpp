#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "core/base/error.h"
#include "memory/graph/reorder_network.h"
#include "random_buffers.h"

namespace tilewright::testing {
namespace {

using ::testing::ElementsAre;

bool contains(const std::vector<int>& list, int value) {
  return std::ranges::count(list, value) > 0;
}

// Tensor 0 is a variable, 1 and 2 are inputs, and operator i writes tensor 3 + i.
struct Case {
  Network network;
  TensorFootprints footprints;

  const std::vector<Operator>& operators() const { return network.subgraphs[0].operators; }
};

Case random_case(Dice& dice, int count) {
  Case made;
  made.network.tensors.resize(3 + count);
  made.network.tensors[0].storage = Storage::variable;
  made.footprints.bytes = {0, dice.between(1, 20), dice.between(1, 20)};
  made.footprints.keep_inputs = dice.one_in(4);
  Subgraph& graph = made.network.subgraphs.emplace_back(Subgraph{.inputs = {1, 2}});
  for (int index = 0; index < count; ++index) {
    const int output = 3 + index;
    Operator op{.outputs = {output}, .side_effects = dice.one_in(12)};
    for (int left = dice.one_in(6) ? 0 : dice.between(1, 2); left > 0; --left) {
      op.inputs.push_back(dice.between(1, output - 1));
    }
    made.footprints.bytes.push_back(dice.between(1, dice.one_in(2) ? 8 : 40));
    if (!op.inputs.empty() && dice.one_in(3)) {
      const auto kind = static_cast<Share>(dice.between(0, 2));
      if (kind != Share::overlap)
        made.footprints.bytes[output] = made.footprints.bytes[op.inputs[0]];
      const Count distance = kind == Share::overlap ? dice.between(0, 6) : 0;
      made.footprints.sharing.push_back({kind, op.inputs[0], output, distance});
    }
    if (dice.one_in(10)) op.inputs.push_back(0);
    if (index > 0 && dice.one_in(10) && graph.operators.back().cascade.empty()) {
      op.cascade = graph.operators.back().cascade = std::to_string(index);
    }
    if (index == count - 1 || dice.one_in(6)) graph.outputs.push_back(output);
    graph.operators.push_back(op);
  }
  return made;
}

bool allowed(const Case& made, const std::vector<int>& order) {
  const auto has_effects = [](const Operator& op) {
    return op.side_effects || contains(op.inputs, 0);
  };
  for (std::size_t early = 0; early < order.size(); ++early) {
    for (std::size_t late = early + 1; late < order.size(); ++late) {
      const Operator& a = made.operators()[order[early]];
      const Operator& b = made.operators()[order[late]];
      const bool swapped = order[early] > order[late];
      if (contains(a.inputs, b.outputs[0]) || (swapped && has_effects(a) && has_effects(b)))
        return false;
      if (!a.cascade.empty() && a.cascade == b.cascade && (swapped || late > early + 1))
        return false;
    }
  }
  return true;
}

// From the first and last step of each tensor, with nothing taken from the search.
Count peak_by_ranges(const Case& made, const std::vector<int>& order) {
  const std::vector<Count>& bytes = made.footprints.bytes;
  std::vector<int> home(bytes.size());
  std::iota(home.begin(), home.end(), 0);
  for (const Sharing& sharing : made.footprints.sharing) {
    if (sharing.kind == Share::alias) home[sharing.output] = home[sharing.input];
  }
  constexpr int kEnd = 99;
  std::vector<int> first(bytes.size(), kEnd);
  std::vector<int> last(bytes.size(), -1);
  int step = -1;
  std::string cascade;
  for (const int index : order) {
    const Operator& op = made.operators()[index];
    if (op.cascade.empty() || op.cascade != cascade) ++step;
    cascade = op.cascade;
    first[op.outputs[0]] = step;
    last[home[op.outputs[0]]] = step;
    for (const int input : op.inputs) last[home[input]] = step;
  }
  first[1] = first[2] = 0;
  if (made.footprints.keep_inputs) last[1] = last[2] = kEnd;
  for (const int output : made.network.subgraphs[0].outputs) last[home[output]] = kEnd;
  std::vector<Count> load(step + 1);
  for (int tensor = 0; tensor < std::ssize(bytes); ++tensor) {
    if (home[tensor] != tensor) continue;
    for (int at = first[tensor]; at <= std::min(last[tensor], step); ++at)
      load[at] += bytes[tensor];
  }
  for (const auto& [kind, input, output, distance] : made.footprints.sharing) {
    if (kind == Share::alias || last[home[input]] != first[output]) continue;
    load[first[output]] -= std::clamp<Count>(bytes[output] - distance, 0, bytes[input]);
  }
  return std::ranges::max(load);
}

Count least_peak_by_brute_force(const Case& made, std::vector<int>& order) {
  if (order.size() == made.operators().size()) return peak_by_ranges(made, order);
  Count least = kUnlimited;
  for (int next = 0; next < std::ssize(made.operators()); ++next) {
    if (contains(order, next)) continue;
    order.push_back(next);
    if (allowed(made, order)) least = std::min(least, least_peak_by_brute_force(made, order));
    order.pop_back();
  }
  return least;
}

TEST(Reorder, EqualsBruteForce) {
  int improved = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Case made = random_case(dice, dice.between(3, seed % 10 == 0 ? 7 : 6));
    const OperatorOrder order = least_peak_order(made.network, made.footprints);
    std::vector<int> given(made.operators().size());
    std::iota(given.begin(), given.end(), 0);
    ASSERT_TRUE(std::ranges::is_permutation(order.operators[0], given));
    ASSERT_TRUE(allowed(made, order.operators[0]));
    ASSERT_EQ(order.peak, peak_by_ranges(made, order.operators[0]));
    ASSERT_EQ(order.given_peak, peak_by_ranges(made, given));
    std::vector<int> start;
    ASSERT_EQ(order.peak, least_peak_by_brute_force(made, start));
    ASSERT_TRUE(order.proven);
    improved += order.peak < order.given_peak ? 1 : 0;
  }
  EXPECT_GT(improved, 400);
}

// Branches of two steps from one input, given breadth first.
Case fan(int branches) {
  Case made;
  Subgraph& graph = made.network.subgraphs.emplace_back(Subgraph{.inputs = {0}});
  made.footprints.bytes = {10};
  Operator join;
  for (int index = 0; index < 2 * branches; ++index) {
    const bool wide = index < branches;
    graph.operators.push_back(
        {.inputs = {wide ? 0 : 1 + index - branches}, .outputs = {1 + index}});
    made.footprints.bytes.push_back(wide ? 100 + index : 1);
    if (!wide) join.inputs.push_back(1 + index);
  }
  graph.outputs = join.outputs = {1 + 2 * branches};
  graph.operators.push_back(join);
  made.footprints.bytes.push_back(1);
  made.network.tensors.resize(made.footprints.bytes.size());
  return made;
}

TEST(Reorder, RunsTheWidestBranchFirst) {
  const Case made = fan(3);
  const OperatorOrder order = least_peak_order(made.network, made.footprints);
  EXPECT_EQ(order.given_peak, 10 + 100 + 101 + 102);
  EXPECT_EQ(order.peak, 10 + 102 + 1);
  EXPECT_EQ(order.operators[0][0], 2);
  EXPECT_EQ(reordered(made.network, order).subgraphs[0].operators[1].outputs[0], 6);
}

TEST(Reorder, ClaimsNoProofWhenStopped) {
  const Case made = fan(30);
  const std::atomic<bool> stop = true;
  const OperatorOrder order = least_peak_order(made.network, made.footprints, {.stop = &stop});
  EXPECT_FALSE(order.proven);
  EXPECT_EQ(order.peak, order.given_peak);
  EXPECT_LE(order.lower_bound, 10 + 129 + 1);
}

TEST(Reorder, OrdersCalleesAndKeepsCallsInOrder) {
  Case made = fan(3);
  const int base = static_cast<int>(made.network.tensors.size());
  made.footprints.bytes.insert(made.footprints.bytes.end(), {50, 2});
  made.network.tensors.resize(base + 2);
  // The second call would be cheaper first, before the first one's output is live.
  Subgraph main{
      .operators = {{.outputs = {base}, .calls = {2}}, {.outputs = {base + 1}, .calls = {1}}},
      .outputs = {base, base + 1}};
  made.network.subgraphs.insert(made.network.subgraphs.begin(), main);
  made.network.subgraphs.emplace_back();
  const OperatorOrder order = least_peak_order(made.network, made.footprints);
  EXPECT_THAT(order.operators[0], ElementsAre(0, 1));
  EXPECT_EQ(order.operators[1].front(), 2);
  EXPECT_EQ(order.given_peak, 52 + 313);
  EXPECT_EQ(order.peak, 52 + 113);
  EXPECT_TRUE(order.proven);

  made.network.subgraphs[1].operators[0].calls = {0};
  EXPECT_THROW(least_peak_order(made.network, made.footprints), BadInput);
}

}  // namespace
}  // namespace tilewright::testing
