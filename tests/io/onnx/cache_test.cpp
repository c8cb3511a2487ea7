#include "model.h"

namespace tilewright::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Four query heads and two key heads of 32, so that a pair of tokens takes 256 MACs.
constexpr Count kPair = 2 * 4 * 32;

NodeBuilder add_grouped(Model& m, const std::string& tokens, const std::string& past,
                        int type = Type::FLOAT) {
  m.input("q", "1 " + tokens + " 128").input("k", "1 " + tokens + " 64");
  m.input("v", "1 " + tokens + " 64").input("pk", past, type).input("pv", past, type);
  return m.node("com.microsoft:GroupQueryAttention", "q k v pk pv lengths total", "y nk nv")
      .set("num_heads", 4)
      .set("kv_num_heads", 2);
}

TEST(OnnxCache, AWindowBoundsItAndTheTokensThatAreRead) {
  struct Case {
    Count added, total, read;
  };
  for (const auto [added, total, read] : {Case{1, 4096, 16}, Case{1, 5, 5}, Case{8, 4096, 23}}) {
    Model m;
    m.input("lengths", "1", Type::INT32).scalar("total", total);
    add_grouped(m, std::to_string(added), "1 2 16 32")
        .set("sliding_window_cache", 1)
        .set("local_window_size", 16);
    const Network network = m.read();
    EXPECT_EQ(macs_of(network), kPair * added * read);
    EXPECT_EQ(shape_of(network, "nk"), (Shape{1, 2, 16, 32}));
  }
}

TEST(OnnxCache, PacksTwoCodesOfFourBitsInAByte) {
  Model m;
  m.input("lengths", "1", Type::INT32).scalar("total", 16);
  add_grouped(m, "1", "1 2 15 16", Type::UINT8).set("kv_cache_bit_width", 4);
  m.declare("nv", "1 2 16 16", Type::UINT8).output("nv");
  const Network network = m.read();
  EXPECT_THAT(bits_of(network, 0), ElementsAre(32, 4, 32));
  EXPECT_EQ(shape_of(network, "nv"), (Shape{1, 2, 16, 32}));
  EXPECT_EQ(network.tensors[network.subgraphs[0].outputs.at(0)].bits, 4);
  EXPECT_THAT(m.notices, IsEmpty());
}

TEST(OnnxCache, IsABufferUnlessItIsDeclaredToGrow) {
  for (const auto& [declared, tokens] : std::map<std::string, Count>{
           {"", 64}, {"1 2 64 32", 64}, {"1 2 65 32", 65}, {"1 2 all 32", 65}}) {
    Model m;
    m.input("lengths", "1", Type::INT32).input("total", "", Type::INT32);
    add_grouped(m, "1", "1 2 64 32");
    if (!declared.empty()) m.declare("nk", declared);
    const Network network = m.read();
    EXPECT_EQ(shape_of(network, "nv"), (Shape{1, 2, tokens, 32})) << declared;
    EXPECT_EQ(macs_of(network), kPair * tokens) << declared;
  }
}

TEST(OnnxCache, TakesItsLengthFromTheLongestSequence) {
  Model m;
  m.vector("lengths", {9}).input("total", "", Type::INT32);
  add_grouped(m, "1", "1 2 64 32");
  EXPECT_EQ(macs_of(m.read()), kPair * 10);
}

TEST(OnnxCache, ASharedBufferKeepsItsRoomInEveryForm) {
  for (const auto& [op, inputs] : std::map<std::string, std::string>{
           {"MultiHeadAttention", "x x x _ _ _ past past held"},
           {"DecoderMaskedMultiHeadAttention", "qkv _ _ _ _ past past held"},
           {"SparseAttention", "x x x past past _ _ total"},
           {"Attention", "x w _ _ both _ held"},
           {"DecoderMaskedSelfAttention", "x w _ _ both _ held"}}) {
    Model m;
    m.input("x", "1 1 128").input("qkv", "1 1 384").weight("w", {128, 384});
    m.input("past", "1 4 64 32").input("both", "2 1 4 64 32").scalar("held", 9).scalar("total", 10);
    m.node("com.microsoft:" + op, inputs, "y present")
        .set("num_heads", 4)
        .set("kv_num_heads", 4)
        .set("past_present_share_buffer", 1);
    const Network network = m.read();
    EXPECT_EQ(macs_of(network), kPair * 10 + (inputs.starts_with("x w") ? 128 * 384 : 0)) << op;
    EXPECT_EQ(shape_of(network, "present").end()[-2], 64) << op;
  }
}

TEST(OnnxCache, PagesKeepTheirShape) {
  Model m;
  m.input("qkv", "5 256").input("pages", "10 16 2 16", Type::UINT8);
  m.node("com.microsoft:PagedAttention", "qkv _ _ pages pages", "y nk nv")
      .set("num_heads", 4)
      .set("kv_num_heads", 2);
  const Network network = m.read();
  EXPECT_EQ(shape_of(network, "y"), (Shape{5, 128}));
  EXPECT_EQ(shape_of(network, "nv"), (Shape{10, 16, 2, 16}));
  EXPECT_THAT(not_modelled(network).at(0)->reason, HasSubstr("MACs are not counted"));
}

TEST(OnnxDeclarations, ThatInferenceContradictsAreNamed) {
  Model m;
  m.input("x", "n 3").declare("a", "n 4").declare("b", "made_up 3").declare("c", "3");
  m.options.dims = {{"n", 2}};
  m.node("Relu", "x", "a");
  m.node("Relu", "a", "b");
  m.node("Relu", "b", "c");
  EXPECT_EQ(shape_of(m.read(), "a"), (Shape{2, 3}));
  EXPECT_THAT(m.notices, ElementsAre(HasSubstr("declares 'a' as 2x4, but it is inferred to be 2x3, "
                                               "which is used; other tensors that differ so: 1")));
}

TEST(OnnxDeclarations, ThatAFlagMadeStaleAreNot) {
  Model m;
  m.input("x", "2 3").declare("y", "2 3").node("Relu", "x", "y");
  m.options.shapes = {{"x", {5, 3}}};
  EXPECT_EQ(shape_of(m.read(), "y"), (Shape{5, 3}));
  EXPECT_THAT(m.notices, IsEmpty());
}

}  // namespace
}  // namespace tilewright::testing
