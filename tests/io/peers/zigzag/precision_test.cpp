#include <gmock/gmock.h>

#include "io/peers/zigzag/format.h"

namespace tilewright {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Attributes = std::map<std::string, std::vector<Count>>;

// The bits of a product's output, input, weight and partial sums, given its ONNX attributes.
std::vector<int> bits_with(const Attributes& attributes, Storage second = Storage::constant) {
  Network network;
  network.tensors.emplace_back().storage = second;
  Layer& layer = network.subgraphs.emplace_back().operators.emplace_back().layers.emplace_back();
  for (const Role role : {Role::output, Role::weight, Role::input}) {
    Operand& operand = layer.operands.emplace_back();
    operand.role = role;
    operand.bits = 32;
    operand.tensor = role == Role::weight ? 0 : -1;
  }
  zigzag::adopt_precision(network, {{OnnxNode{.integers = attributes}}});
  return {layer.operands[0].bits, layer.operands[1].bits, layer.operands[2].bits,
          layer.partial_bits.value()};
}

TEST(ZigZagPrecision, FollowsANodesAttributes) {
  EXPECT_THAT(bits_with({}), ElementsAre(8, 8, 8, 16));
  EXPECT_THAT(bits_with({{"weight_size", {2}}}), ElementsAre(8, 8, 2, 16));
  EXPECT_THAT(bits_with({{"act_size", {4}}}), ElementsAre(4, 4, 8, 8));
  EXPECT_THAT(bits_with({{"output_size", {24}}}), ElementsAre(8, 8, 8, 24));
}

TEST(ZigZagPrecision, AComputedFactorIsAnActivation) {
  EXPECT_THAT(bits_with({{"weight_size", {2}}, {"act_size", {4}}}, Storage::activation),
              ElementsAre(4, 4, 4, 8));
}

TEST(ZigZagPrecision, RefusesWhatIsNoWidth) {
  for (const std::vector<Count>& values : {std::vector<Count>{0}, {513}, {4, 8}}) {
    const Attributes attributes{{"act_size", values}};
    EXPECT_THAT([&] { bits_with(attributes); }, ThrowsMessage<BadInput>(HasSubstr("'act_size'")));
  }
}

}  // namespace
}  // namespace tilewright
