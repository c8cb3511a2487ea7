#include "model.h"

namespace tilewright::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Each iteration multiplies the state by weights that the body holds and transposes.
Graph add_loop(Model& m, const std::string& controls) {
  m.input("x", "2 2");
  Graph body(m.node("Loop", controls + " x", "last all").graph("body"));
  body.input("i", "").input("go", "").input("state", "2 2").weight("w", {2, 2});
  body.output("again").output("next").output("next");
  body.node("Transpose", "w", "turned");
  body.node("MatMul", "state turned", "next");
  return body;
}

TEST(OnnxLoop, CountsEveryIterationAndItsWeightsOnce) {
  for (const std::string condition : {"_", "yes"}) {
    Model m;
    m.scalar("count", 5).scalar("yes", 1);
    add_loop(m, "count " + condition).node("Identity", "go", "again");
    const Network network = m.read();
    EXPECT_EQ(macs_of(network), 5 * 8);
    EXPECT_EQ(shape_of(network, "all"), (Shape{5, 2, 2}));
    const std::vector<const Layer*> layers = layers_of(network);
    EXPECT_EQ(layers[4]->operands[1].tensor, layers[0]->operands[1].tensor);
    EXPECT_EQ(layers[4]->operands[2].tensor, layers[3]->output().tensor);
    EXPECT_EQ(network.tensors[layers[4]->output().tensor].name, "last");
  }
}

TEST(OnnxLoop, ThatCannotBeUnrolledIsNamedWithItsWeights) {
  for (const bool may_stop : {true, false}) {
    Model m;
    m.scalar("count", may_stop ? 5 : 1'000'000).scalar("yes", 1);
    add_loop(m, "count yes").node(may_stop ? "IsNaN" : "Identity", may_stop ? "i" : "yes", "again");
    const Network network = m.read();
    const Operator& loop = *not_modelled(network).at(0);
    EXPECT_EQ(macs_of(network), 8);
    EXPECT_THAT(loop.reason, HasSubstr(may_stop ? "only a run tells" : "1,000,000 iterations"));
    EXPECT_GE(constant_elements(network, loop), 2 + 4);
  }
}

TEST(OnnxLoop, ThatNeverRunsTakesNoWork) {
  Model m;
  m.scalar("count", 0);
  add_loop(m, "count _").node("Identity", "go", "again");
  const Network network = m.read();
  EXPECT_THAT(layers_of(network), IsEmpty());
  EXPECT_EQ(shape_of(network, "all"), (Shape{0, 2, 2}));
}

TEST(OnnxLoop, FollowsAStateThatGrows) {
  Model m;
  m.input("x", "1 4").scalar("count", 3).weight("w", {4, 4});
  Graph body(m.node("Loop", "count _ x", "last").graph("body"));
  body.input("i", "").input("go", "").input("state", "n 4").output("go").output("next");
  body.node("MatMul", "state w", "product");
  body.node("Concat", "product x", "next").set("axis", 0);
  const Network network = m.read();
  EXPECT_EQ(macs_of(network), (1 + 2 + 3) * 16);
  EXPECT_EQ(shape_of(network, "last"), (Shape{4, 4}));
}

TEST(OnnxScan, GivesEachStepItsOwnSlice) {
  Model m;
  m.input("x", "2 4").input("tokens", "2 3 4").weight("stack", {3, 4, 4});
  Graph body(m.node("Scan", "x tokens stack", "last all")
                 .set("num_scan_inputs", 2)
                 .list("scan_input_axes", {1, 0})
                 .list("scan_output_axes", {-1})
                 .graph("body"));
  body.input("state", "").input("token", "").input("w", "").output("next").output("next");
  body.node("Add", "state token", "sum");
  body.node("MatMul", "sum w", "next");
  const Network network = m.read();
  EXPECT_EQ(macs_of(network), 3 * 2 * 4 * 4);
  EXPECT_EQ(shape_of(network, "all"), (Shape{2, 4, 3}));
  EXPECT_EQ(tensor(network, "Scan_0/w/2").storage, Storage::constant);
}

}  // namespace
}  // namespace tilewright::testing
