#include "model.h"

namespace tilewright::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(OnnxConv, KeepsHeightAndWidthApart) {
  Model m;
  m.input("x", "1 3 20 11").weight("w", {5, 3, 5, 2});
  m.node("Conv", "x w", "y")
      .list("strides", {2, 1})
      .list("dilations", {1, 3})
      .list("pads", {1, 0, 0, 2});
  const Network network = m.read();
  EXPECT_EQ(shape_of(network, "y"), (Shape{1, 5, 9, 10}));
  EXPECT_THAT(formulas(network), ElementsAre("O[b,k,y,x] W[k,c,r,s] I[b,c,2y+r-1<20,x+3s-0<11] | "
                                             "b=1 k=5 c=3 y=9 x=10 r=5 s=2"));
}

TEST(OnnxConv, CountsDepthwiseFiltersOnce) {
  Model m;
  m.input("x", "1 6 10 10").weight("w", {12, 1, 3, 3}).node("Conv", "x w", "y").set("group", 6);
  EXPECT_THAT(formulas(m.read()), ElementsAre("O[b,g,k,y,x] W[g,k,c,r,s] I[b,g,c,y+r,x+s] | "
                                              "b=1 g=6 k=2 c=1 y=8 x=8 r=3 s=3"));
}

TEST(OnnxConv, PutsTheOddPadWhereAutoPadSays) {
  Model m;
  m.input("x", "1 1 8").weight("w", {1, 1, 3});
  m.node("Conv", "x w", "y").text("auto_pad", "SAME_UPPER").list("strides", {2});
  m.node("Conv", "x w", "z").text("auto_pad", "SAME_LOWER").list("strides", {2});
  EXPECT_THAT(formulas(m.read()),
              ElementsAre("O[b,k,x] W[k,c,s] I[b,c,2x+s-0<8] | b=1 k=1 c=1 x=4 s=3",
                          "O[b,k,x] W[k,c,s] I[b,c,2x+s-1<8] | b=1 k=1 c=1 x=4 s=3"));
}

TEST(OnnxConv, HandsItsChannelsOnToElementwiseLayers) {
  Model m;
  m.input("x", "1 2 8").weight("w", {5, 2, 3});
  m.node("Conv", "x w", "y");
  m.node("Relu", "y", "z");
  m.node("Relu", "x", "other");
  const auto all = formulas(m.read());
  EXPECT_EQ(all.at(1), "O[b,c,n] I[b,c,n] | b=1 c=5 n=6");
  EXPECT_EQ(all.at(2), "O[b,m,n] I[b,m,n] | b=1 m=2 n=8");
}

TEST(OnnxConv, CountsATransposedOneOnItsInput) {
  Model m;
  m.input("x", "1 4 5 7").weight("w", {4, 3, 3, 2});
  m.node("ConvTranspose", "x w", "y")
      .list("strides", {2, 2})
      .list("pads", {1, 0, 1, 0})
      .list("output_padding", {1, 0});
  const Network network = m.read();
  EXPECT_EQ(shape_of(network, "y"), (Shape{1, 3, 10, 14}));
  EXPECT_THAT(formulas(network), ElementsAre("O[b,k,2y+r-1<10,2x+s] W[c,k,r,s] I[b,c,y,x] | "
                                             "b=1 k=3 c=4 y=5 x=7 r=3 s=2"));
}

TEST(OnnxPool, RoundsUpButStartsNoWindowInThePadding) {
  Model m;
  m.input("x", "1 2 4 5");
  m.node("MaxPool", "x", "y")
      .list("kernel_shape", {3, 2})
      .list("strides", {2, 2})
      .list("pads", {0, 1, 0, 1})
      .set("ceil_mode", 1);
  const Network network = m.read();
  EXPECT_THAT(formulas(network),
              ElementsAre("O[b,c,y,x] I[b,c,2y+r-0<4,2x+s-1<5] | b=1 c=2 y=2 x=3 r=3 s=2"));
  EXPECT_EQ(macs_of(network), 0);
}

TEST(OnnxMatrices, BroadcastBatchesAndMakeTheConstantTheWeight) {
  Model m;
  m.input("a", "2 1 4 5").input("b", "3 5 6").input("v", "5").weight("w", {7, 4});
  m.node("MatMul", "a b", "ab");
  m.node("MatMul", "w a", "wa");
  m.node("MatMul", "v b", "vb");
  const Network network = m.read();
  EXPECT_THAT(formulas(network),
              ElementsAre("O[b0,b1,m,n] W[b1,k,n] I[b0,m,k] | b0=2 b1=3 m=4 n=6 k=5",
                          "O[b0,b1,m,n] W[m,k] I[b0,b1,k,n] | b0=2 b1=1 m=7 n=5 k=4",
                          "O[b,m,n] W[b,k,n] I[m,k] | b=3 m=1 n=6 k=5"));
  EXPECT_EQ(shape_of(network, "vb"), (Shape{3, 6}));
  EXPECT_EQ(network.tensors[layers_of(network)[1]->operands[1].tensor].name, "w");
}

TEST(OnnxMatrices, TransposeTheFactorsOfGemm) {
  Model m;
  m.input("a", "5 2").weight("w", {3, 5}).weight("bias", {3});
  m.node("Gemm", "a w bias", "y").set("transA", 1).set("transB", 1);
  EXPECT_THAT(formulas(m.read()), ElementsAre("O[m,n] W[n,k] I[k,m] | m=2 n=3 k=5"));
}

TEST(OnnxEinsum, ReadsEllipsesImplicitOutputsAndChains) {
  Model m;
  m.input("q", "2 3 4").input("k", "2 5 4").input("a", "2 3").input("b", "3 4").input("c", "4 5");
  m.node("Einsum", "q k", "s").text("equation", "...id, ...jd");
  m.node("Einsum", "a b c", "abc").text("equation", "ij,jk,kl->li");
  m.node("Einsum", "a", "rows").text("equation", "ij->i");
  EXPECT_THAT(formulas(m.read()),
              ElementsAre("O[b,m,n] W[b,n,k] I[b,m,k] | b=2 m=3 n=5 k=4",
                          "O[m,n] W[k,n] I[m,k] | m=2 n=4 k=3",
                          "O[n,m] W[k,n] I[m,k] | m=2 n=5 k=4", "O[m] I[m,k] | m=2 k=3"));
}

TEST(OnnxRecurrent, TakesTheStateStepByStep) {
  Model m;
  m.input("x", "9 1 6").weight("w", {1, 32, 6}).weight("r", {1, 32, 8});
  m.node("LSTM", "x w r", "y h c").set("hidden_size", 8);
  const Network network = m.read();
  EXPECT_EQ(macs_of(network), 4032);
  EXPECT_EQ(formulas(network)[0], "O[t,m,n] W[n,k] I[t,m,k] | t=9 m=1 n=32 k=6");
  EXPECT_EQ(formulas(network)[1], "O[t,m,n] W[n,k] I[t,m,k] | t=9! m=1 n=32 k=8");
  EXPECT_EQ(shape_of(network, "y"), (Shape{9, 1, 1, 8}));
}

TEST(OnnxRecurrent, RunsBothDirectionsWithTheBatchFirst) {
  Model m;
  m.input("x", "4 9 6").weight("w", {2, 15, 6}).weight("r", {2, 15, 5});
  m.node("GRU", "x w r", "_ h").text("direction", "bidirectional").set("layout", 1);
  const Network network = m.read();
  EXPECT_EQ(macs_of(network), 2 * 4 * 9 * 15 * (6 + 5));
  EXPECT_EQ(shape_of(network, "h"), (Shape{4, 2, 5}));
}

TEST(OnnxAttention, SharesKeysAmongQueryHeads) {
  Model m(23);
  m.input("q", "1 3 64").input("k", "1 3 16").input("v", "1 3 20");
  m.input("pk", "1 2 7 8").input("pv", "1 2 7 10");
  m.node("Attention", "q k v _ pk pv", "y nk nv").set("q_num_heads", 8).set("kv_num_heads", 2);
  const Network network = m.read();
  EXPECT_EQ(formulas(network).front(),
            "O[b,bh,bq,m,n] W[b,bh,n,k] I[b,bh,bq,m,k] | b=1 bh=2 bq=4 m=3 n=10 k=8");
  EXPECT_EQ(macs_of(network), 8 * 3 * 10 * (8 + 10));
  EXPECT_EQ(shape_of(network, "y"), (Shape{1, 3, 80}));
  EXPECT_EQ(shape_of(network, "nv"), (Shape{1, 2, 10, 10}));
}

TEST(OnnxAttention, UsesOnlyTheStatedPartOfASharedCache) {
  Model m;
  m.input("qkv", "1 1 64").input("pk", "1 2 100 8").input("pv", "1 2 100 8");
  m.input("lengths", "1", Type::INT32).scalar("total", 30);
  m.node("com.microsoft:GroupQueryAttention", "qkv _ _ pk pv lengths total", "y nk nv")
      .set("num_heads", 4)
      .set("kv_num_heads", 2);
  const Network network = m.read();
  EXPECT_EQ(macs_of(network), 2 * 4 * 30 * 8);
  EXPECT_EQ(shape_of(network, "nk"), (Shape{1, 2, 100, 8}));
}

TEST(OnnxAttention, CountsItsOwnProjectionAndCrossAttention) {
  Model own;
  own.input("x", "1 16 32").weight("w", {32, 96}).input("past", "2 1 4 112 8");
  own.node("com.microsoft:Attention", "x w _ _ past", "y present").set("num_heads", 4);
  EXPECT_EQ(macs_of(own.read()), 16 * 32 * 96 + 2 * 4 * 16 * 128 * 8);
  Model cross;
  cross.input("q", "2 5 32").input("kv", "2 9 4 2 8");
  cross.node("com.microsoft:MultiHeadAttention", "q kv", "y").set("num_heads", 4);
  EXPECT_EQ(macs_of(cross.read()), 2 * 2 * 4 * 5 * 9 * 8);
}

TEST(OnnxElementwise, KeepsItsAxesUpToFour) {
  Model m;
  m.input("x", "1 8 5 6")
      .input("big", "2 3 4 5 6")
      .weight("p", {8})
      .weight("s", {})
      .weight("row", {6});
  m.node("BatchNormalization", "x p p p p", "n");
  m.node("Mul", "x s", "scaled");
  m.node("Add", "big row", "sum");
  EXPECT_THAT(formulas(m.read()), ElementsAre("O[b,c,y,x] I[b,c,y,x] I2[c] | b=1 c=8 y=5 x=6",
                                              "O[b,c,y,x] I[b,c,y,x] | b=1 c=8 y=5 x=6",
                                              "O[b,c,y,x] I[b,c,y,x] I2[x] | b=6 c=4 y=5 x=6"));
}

TEST(OnnxElementwise, AddsManyInputsInStages) {
  Model m;
  std::string inputs;
  for (int i = 0; i < 20; ++i) {
    m.input("x" + std::to_string(i), "4");
    inputs += " x" + std::to_string(i);
  }
  m.node("Sum", inputs, "y");
  const Network network = m.read();
  EXPECT_EQ(bits_of(network, 0).size(), 1 + 15);
  EXPECT_EQ(bits_of(network, 1).size(), 1 + 1 + 5);
}

TEST(OnnxSoftmax, FlattensBeforeOperatorSet13) {
  for (const int opset : {11, 13}) {
    Model m(opset);
    m.input("x", "2 3 4").node("Softmax", "x", "y").set("axis", 1);
    const std::vector<std::string> layers = formulas(m.read());
    ASSERT_EQ(layers.size(), 4);
    EXPECT_EQ(layers[0],
              opset == 11 ? "O[b] I[b,m,n] | b=2 m=3 n=4" : "O[b,n] I[b,m,n] | b=2 m=3 n=4");
  }
}

TEST(OnnxNormalisation, IsTwoReductionsAndAPass) {
  Model m;
  m.input("x", "2 3 4").weight("g", {4}).node("LayerNormalization", "x g", "y");
  EXPECT_THAT(formulas(m.read()),
              ElementsAre("O[b,m] I[b,m,n] | b=2 m=3 n=4", "O[b,m] I[b,m,n] | b=2 m=3 n=4",
                          "O[b,m,n] I[b,m,n] I2[b,m] I3[b,m] I4[n] | b=2 m=3 n=4"));
}

}  // namespace
}  // namespace tilewright::testing
