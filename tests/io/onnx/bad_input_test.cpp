#include <random>

#include "model.h"
#include "support/effort.h"

namespace tilewright::testing {
namespace {

using ::testing::HasSubstr;

std::string small_model() {
  Model m;
  m.input("x", "1 2 6 6").weight("w", {4, 2, 3, 3}).vector("flat", {1, -1}).weight("f", {36, 3});
  m.node("Conv", "x w", "c").list("pads", {1, 1, 1, 1}).list("strides", {2, 2});
  m.node("Transpose", "c", "t").list("perm", {0, 2, 3, 1});
  m.node("Reshape", "t flat", "r");
  m.node("Einsum", "r f", "e").text("equation", "ij,jk->ik");
  m.node("Softmax", "e", "y").set("axis", 1);
  return m.proto.SerializeAsString();
}

std::string conv_error(const std::string& input, const Shape& weights, Count stride = 1) {
  Model m;
  m.input("x", input).weight("w", weights).node("Conv", "x w", "y").list("strides", {stride});
  return m.error();
}

TEST(OnnxBadInput, EveryTruncationIsRecognisedAndRefused) {
  const std::string bytes = small_model();
  ASSERT_EQ(error_of(bytes), kAccepted);
  EXPECT_THAT(error_of(""), HasSubstr("empty"));
  for (std::size_t length = 2; length < bytes.size(); ++length) {
    EXPECT_TRUE(is_onnx(bytes.substr(0, length))) << length;
    EXPECT_THAT(error_of(bytes.substr(0, length)), HasSubstr("truncated")) << length;
  }
}

TEST(OnnxBadInput, OtherFormatsAreNotTakenForIt) {
  using std::string_view_literals::operator""sv;
  for (const std::string_view bytes :
       {""sv, "layers:\n  - name: a\n"sv, "id,lower,upper,size\n"sv,
        "\x08\0\0\0TFL3................"sv, "\x08\x01\x08\x03\x10\x01"sv}) {
    EXPECT_FALSE(is_onnx(bytes)) << bytes;
  }
}

TEST(OnnxBadInput, DamagedBytesGiveAModelOrAMessage) {
  const std::string clean = small_model();
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string bytes = clean;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    const std::string error = error_of(bytes);
    EXPECT_TRUE(error == kAccepted || error.starts_with("m.onnx")) << error;
    refused += error == kAccepted ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

TEST(OnnxBadInput, SizesThatMakeNoSenseAreNamed) {
  EXPECT_THAT(conv_error("1 2 8", {1, 2, 0}), HasSubstr("zero"));
  EXPECT_THAT(conv_error("1 2 -8", {1, 2, 1}), HasSubstr("negative"));
  EXPECT_THAT(conv_error("1 2 8", {1, 2, 1}, 0), HasSubstr("'strides' holds 0"));
  EXPECT_THAT(conv_error("1 2 8", {1, 3, 1}), HasSubstr("2 against 3"));
  EXPECT_THAT(conv_error("1 2 8", {1, 2, 9}), HasSubstr("window spans 9"));
  EXPECT_THAT(conv_error("4000000000 4000000000 8", {1, 2, 1}), HasSubstr("overflow"));
  EXPECT_THAT(conv_error("1 3000000 3000000", {3000000, 3000000, 1}), HasSubstr("overflow"));
}

TEST(OnnxBadInput, BrokenGraphsAreNamed) {
  Model cycle;
  cycle.node("Relu", "b", "a");
  cycle.node("Relu", "a", "b");
  EXPECT_THAT(cycle.error(), HasSubstr("cycle"));
  Model dangling;
  dangling.node("Relu", "ghost", "a");
  EXPECT_THAT(dangling.error(), HasSubstr("'ghost'"));
  Model twice;
  twice.input("x", "1").node("Relu", "x", "a");
  twice.node("Exp", "x", "a");
  EXPECT_THAT(twice.error(), HasSubstr("written twice"));
}

TEST(OnnxBadInput, RecursionAndDeepNestingAreRefused) {
  Model recursive;
  NodeBuilder(recursive.function("f")->add_node()).define("local:f", "x", "y");
  recursive.input("x", "1").node("local:f", "x", "y");
  EXPECT_THAT(recursive.error(), HasSubstr("calls itself"));
  Model deep;
  Graph graph = deep;
  for (int level = 0; level < 100; ++level)
    graph = Graph(graph.node("If", "c", "y").graph("then_branch"));
  EXPECT_THAT(deep.error(), HasSubstr("nested graphs"));
}

TEST(OnnxBadInput, FunctionsThatMultiplyAreRefused) {
  Model m;
  NodeBuilder(m.function("f0")->add_node()).define("Identity", "x", "y");
  for (int level = 1; level < 22; ++level) {
    ::onnx::FunctionProto* function = m.function("f" + std::to_string(level));
    const std::string inner = "local:f" + std::to_string(level - 1);
    NodeBuilder(function->add_node()).define(inner, "x", "t");
    NodeBuilder(function->add_node()).define(inner, "t", "y");
  }
  m.input("x", "1").node("local:f21", "x", "y");
  EXPECT_THAT(m.error(), HasSubstr("limit of 200,000 nodes"));
}

TEST(OnnxBadInput, BulkIsRefusedBeforeItIsParsed) {
  if (cut_short()) GTEST_SKIP() << "millions of records are too slow under sanitizers";
  Model nodes;
  for (int n = 0; n <= 200'000; ++n) nodes.proto.mutable_graph()->add_node();
  EXPECT_THAT(nodes.error(), HasSubstr("m.onnx: the ONNX model passes the limit of 200,000 nodes"));
  Model values;
  values.node("Relu", "x", "y").list("a", Shape(2'000'001));
  EXPECT_THAT(values.error(), HasSubstr("2,000,000 sizes and attribute values"));
  Model axes;
  axes.input("x", "1");
  auto* type = axes.proto.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type();
  for (int n = 0; n < 4'000'000; ++n)
    type->mutable_shape()->mutable_unknown_fields()->append({'\n', 0});
  EXPECT_THAT(axes.error(), HasSubstr("4,000,000 records"));
  Model text;
  text.proto.mutable_doc_string()->resize(std::size_t{128} << 20);
  EXPECT_THAT(text.error(), HasSubstr("128 MiB besides its weights"));
  Model rank;
  rank.weight("w", Shape(17, 1)).node("Relu", "w", "y");
  EXPECT_THAT(rank.error(), HasSubstr("more than 16 axes"));
}

TEST(OnnxBadInput, AHugeConstantKeepsOnlyItsShape) {
  Model m;
  m.vector("shape", {1'000'000, 1'000'000}).node("ConstantOfShape", "shape", "c");
  m.node("Neg", "c", "y");
  EXPECT_EQ(shape_of(m.read(), "y"), (Shape{1'000'000, 1'000'000}));
}

}  // namespace
}  // namespace tilewright::testing
