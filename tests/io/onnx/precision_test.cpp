#include "model.h"

namespace tilewright::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(OnnxPrecision, ComesFromTheMarkersAroundAnOperator) {
  constexpr int kInt4 = 22;
  Model m(21);
  m.input("x", "1 2 4 4")
      .weight("w", {3, 2, 1, 1}, kInt4)
      .weight("s", {})
      .weight("z", {}, Type::INT8);
  m.node("QuantizeLinear", "x s z", "xq");
  m.node("DequantizeLinear", "xq s z", "xf");
  m.node("DequantizeLinear", "w s", "wf");
  m.node("Conv", "xf wf", "c");
  m.node("Relu", "c", "r");
  m.node("QuantizeLinear", "r s z", "rq");
  m.node("DequantizeLinear", "rq s z", "y");
  m.output("y");
  const Network network = m.read();
  EXPECT_THAT(bits_of(network, 0), ElementsAre(8, 32));
  EXPECT_THAT(bits_of(network, 1), ElementsAre(8, 4, 8));
  EXPECT_THAT(bits_of(network, 2), ElementsAre(8, 8));
  EXPECT_THAT(bits_of(network, 3), ElementsAre(32, 8));
  EXPECT_EQ(network.tensors[layers_of(network)[3]->operands[1].tensor].name, "r");
  EXPECT_EQ(network.tensors[network.subgraphs[0].outputs[0]].name, "y");
  EXPECT_THAT(not_modelled(network), IsEmpty());
}

TEST(OnnxPrecision, StaysWideWhereAnotherReaderNeedsIt) {
  Model m;
  m.input("x", "2 2").weight("s", {});
  m.node("MatMul", "x x", "p");
  m.node("QuantizeLinear", "p s", "q");
  m.node("Exp", "p", "e");
  const Network network = m.read();
  EXPECT_THAT(bits_of(network, 0), ElementsAre(-32, -32, -32));
  EXPECT_THAT(bits_of(network, 1), ElementsAre(8, -32));
}

TEST(OnnxPrecision, FoldsAMarkerThatReadsATensorTwice) {
  Model m;
  m.input("x", "1").node("Exp", "x", "e");
  m.node("QuantizeLinear", "e e", "q");
  EXPECT_THAT(bits_of(m.read(), 0), ElementsAre(8, -32));
}

TEST(OnnxPrecision, FollowsTheIntegerForms) {
  Model m;
  m.input("x", "3 64", Type::UINT8).input("f", "3 64", Type::FLOAT16).weight("s", {});
  m.weight("z", {}, Type::UINT8)
      .weight("w", {64, 5}, Type::INT8)
      .weight("packed", {5, 2, 16}, Type::UINT8);
  m.node("MatMulInteger", "x w", "a");
  m.node("QLinearMatMul", "x s z w s z s z", "b");
  m.node("com.microsoft:MatMulNBits", "f packed s", "c").set("K", 64).set("N", 5).set("bits", 4);
  const Network network = m.read();
  EXPECT_THAT(bits_of(network, 0), ElementsAre(32, 8, 8));
  EXPECT_THAT(bits_of(network, 1), ElementsAre(8, 8, 8));
  EXPECT_THAT(bits_of(network, 2), ElementsAre(16, 4, 16));
  EXPECT_EQ(macs_of(network), 3 * 3 * 64 * 5);
}

TEST(OnnxPrecision, NarrowFloatsKeepTheirWidthHoweverTheyAreExpanded) {
  constexpr int kFloat4 = 23;
  Model m(23);
  m.input("x", "1 8").weight("w", {8, 4}, kFloat4).weight("s", {4});
  m.node("DequantizeLinear", "w s", "marked");
  m.node("MatMul", "x marked", "a");
  m.node("Cast", "w", "cast").set("to", Type::FLOAT);
  m.node("Mul", "s cast", "scaled");
  m.node("MatMul", "x scaled", "b");
  m.weight("patch", {8, 4}).node("Add", "scaled patch", "merged");
  m.node("MatMul", "x merged", "c");
  const Network network = m.read();
  EXPECT_THAT(bits_of(network, 0), ElementsAre(32, 4, 32));
  EXPECT_THAT(bits_of(network, 1), ElementsAre(32, 4, 32));
  EXPECT_THAT(bits_of(network, 2), ElementsAre(32, 32, 32));
}

TEST(OnnxPrecision, AFloatModelWithIntegersBesideItsProductsTakesTheChips) {
  Model m;
  m.input("image", "2 2", Type::UINT8).weight("mask", {2, 2}, Type::BOOL);
  m.node("Cast", "image", "x").set("to", Type::FLOAT);
  m.node("Cast", "mask", "w").set("to", Type::FLOAT);
  m.node("MatMul", "x w", "y");
  EXPECT_THAT(bits_of(m.read(), 1), ElementsAre(-32, -32, -32));
}

TEST(OnnxPrecision, AResultHasItsOwnTypeAfterItsCodesAreMoved) {
  for (const std::string op : {"Flatten", "Transpose", "Relu"}) {
    Model m;
    m.input("q", "2 3", Type::INT8).weight("s", {});
    m.node("DequantizeLinear", "q s", "f");
    m.node(op, "f", "y");
    m.output("y");
    const Network network = m.read();
    const Tensor& result = network.tensors[network.subgraphs[0].outputs.at(0)];
    EXPECT_EQ(result.name, "y");
    EXPECT_EQ(result.bits, 32) << op;
    EXPECT_EQ(network.subgraphs[0].operators.back().layers.at(0).operands[1].bits, 8) << op;
  }
}

TEST(OnnxPrecision, NewValuesMadeFromCodesAreWide) {
  Model m;
  m.input("q", "1 1 4", Type::INT8).input("new", "1 1 1").weight("s", {});
  m.vector("sizes", {1, 1, 8}).node("DequantizeLinear", "q s", "f");
  m.node("GlobalMaxPool", "f", "greatest");
  m.node("GlobalAveragePool", "f", "mean");
  m.node("Resize", "f _ _ sizes", "repeated");
  m.node("Resize", "f _ _ sizes", "blended").text("mode", "linear");
  m.node("TensorScatter", "f new", "updated");
  m.node("vendor:Mystery", "f", "unknown");
  const Network network = m.read();
  for (const char* name : {"greatest", "repeated"})
    EXPECT_EQ(tensor(network, name).bits, 8) << name;
  for (const char* name : {"mean", "blended", "updated", "unknown"}) {
    EXPECT_EQ(tensor(network, name).bits, 32) << name;
  }
}

}  // namespace
}  // namespace tilewright::testing
