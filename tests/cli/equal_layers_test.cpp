#include <fmt/format.h>

#include "cli/command_test.h"

// Equal layers share their problem, their result and their text, and no output may show that.
namespace tilewright::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kChip = R"(name: chip
levels:
  - {memory: dram, read_pj: 100, write_pj: 100, bandwidth: 64}
  - {memory: sram, size: 64 B, read_pj: 1, write_pj: 1}
  - {array: lanes, size: 4}
  - {compute: mac, pj: 1}
)";

constexpr const char* kProduct = R"(einsum: "O[m] += W[m,k] * I[k]", sizes: {m: 16, k: 16})";
constexpr const char* kFits = "keep: {sram: [I]}, for: {m: 16}, keep: {sram: [W, O]}, for: {k: 16}";
constexpr const char* kOther =
    "for: {k: 16}, keep: {sram: [I]}, for: {m: 16}, keep: {sram: [W, O]}";
constexpr const char* kTooLarge = "keep: {sram: [I, W, O]}, for: {m: 16, k: 16}";

class EqualLayers : public CommandTest {
 protected:
  EqualLayers() {
    write("chip.yaml", kChip);
    write("net.yaml",
          fmt::format("layers:\n- {{name: a, {0}}}\n- {{name: b, {0}, from: {{I: a}}}}\n"
                      "- {{name: c, op: Gemm, {0}}}\n- {{name: d, {0}}}\n",
                      kProduct));
  }

  // Those of a, b, c and d, on lines 2 to 5.
  void write_nests(const std::vector<const char*>& nests) const {
    std::string text = "mappings:\n";
    for (std::size_t i = 0; i < nests.size(); ++i) {
      text += fmt::format("- {{layer: {}, nest: [{}]}}\n", "abcd"[i], nests[i]);
    }
    write("nests.yaml", text);
  }

  void expect_as_alone(const std::string& command) const {
    const Json layers = json(command)["layers"];
    ASSERT_EQ(layers.size(), 4);
    for (const Json& layer : layers) {
      const std::string alone = command + " --layer " + layer["name"].get<std::string>();
      EXPECT_EQ(layer, json(alone)["layers"][0]) << alone;
    }
  }

  const std::string files_ = " net.yaml --arch chip.yaml";
  const std::string given_ = files_ + " --mapping nests.yaml";
};

TEST_F(EqualLayers, EachIsReportedAsIfAlone) {
  write_nests({kFits, kOther, kFits, kFits});
  for (const std::string& command :
       {"inspect" + files_, "map --explain" + files_, "dataflows" + files_, "map" + given_,
        "eval --explain" + given_, "simulate --stalls" + given_}) {
    expect_as_alone(command);
  }
  const Json layers = json("eval" + given_)["layers"];
  EXPECT_NE(layers[0]["mapping"]["nest"], layers[1]["mapping"]["nest"]);
}

TEST_F(EqualLayers, ConstraintsOnOneLeaveTheOthersFree) {
  write("nests.yaml", "{layer: b, nest: [unroll: {lanes: {k: 2}}]}");
  expect_as_alone("map" + given_);
  const Json layers = json("map" + given_)["layers"];
  EXPECT_NE(layers[0]["mapping"]["nest"], layers[1]["mapping"]["nest"]);
  EXPECT_EQ(layers[0]["mapping"]["nest"], layers[3]["mapping"]["nest"]);
}

TEST_F(EqualLayers, FilesHaveEveryLayer) {
  const Json mapped = json("map" + files_ + " --save nests.yaml --csv costs.csv");
  EXPECT_EQ(json("simulate" + given_ + " --trace trace.csv"), without_search(mapped));
  for (const char* name : {"a", "b", "c", "d"}) {
    for (const char* file : {"costs.csv", "trace.csv"}) {
      EXPECT_THAT(read(file), HasSubstr(fmt::format("\n{},", name)));
    }
  }
}

TEST_F(EqualLayers, MessagesGiveEachItsOwnNameAndLine) {
  write_nests({kTooLarge, kFits, kFits, kTooLarge});
  EXPECT_THAT(run("eval" + given_).err,
              AllOf(HasSubstr("nests.yaml:2: "), HasSubstr("nests.yaml:5: "), HasSubstr("'a'"),
                    HasSubstr("'d'"), Not(HasSubstr("'b'"))));
  write_nests({"for: {m: any}", "for: {m: any}", kFits, kFits});
  expect_refusal(
      "eval" + given_, 2,
      {"nests.yaml:2: the mapping of layer 'a'", "nests.yaml:3: the mapping of layer 'b'"});
  write("chip.yaml", kChip + std::string("constraints: {bypass: false}\n"));
  const char* const bypass = "for: {k: 16, m: 16}, keep: {sram: [W, O]}";
  write_nests({bypass, kFits, kFits, bypass});
  EXPECT_THAT(run("eval" + given_).err,
              AllOf(HasSubstr("nests.yaml:2: layer 'a'"), HasSubstr("nests.yaml:5: layer 'd'")));
  write("nests.yaml", "levels: {sram: {keep: [W, I]}}");
  write("chip.yaml", "levels: [{memory: dram}, {memory: sram, size: 1 B}, {compute: mac}]");
  expect_refusal("map" + given_, 1,
                 {"4 layers have no mapping", "layer 'b' has none either, as it is like 'a'",
                  "layer 'c' has none either, as it is like 'a'"});
}

TEST_F(EqualLayers, ARepeatedBlockIsItsCopiesWrittenOut) {
  const std::string body = fmt::format(
      "tensors: [{{name: state, shape: [16], bits: 4, storage: variable}}], layers: ["
      "{{name: a, {0}, from: {{I: in}}, shape: {{I: [8]}}}}, {{{0}, from: {{I: state}}}}, "
      "{{name: view, op: Reshape, treatment: view, inputs: [a], cascade: c}}, "
      "{{block: inner, repeat: 2, layers: [{{name: pair, op: Two, layers: [{{name: first, {0}, "
      "from: {{I: in}}}}, {{name: second, {0}}}]}}]}}]",
      kProduct);
  const auto convert = [&](const std::string& blocks) {
    write("net.yaml",
          "{tensors: [{name: x, shape: [16], bits: 16}], inputs: [x], layers: [" + blocks + "]}");
    return run("convert net.yaml --to native");
  };
  const Outcome repeated = convert("{block: b, repeat: 3, " + body + "}");
  const Outcome copied =
      convert(fmt::format("{{block: b.0, {0}}}, {{block: b.1, {0}}}, {{block: b.2, {0}}}", body));
  ASSERT_EQ(repeated.status, 0) << repeated.err;
  EXPECT_EQ(repeated.out, copied.out);
  EXPECT_EQ(repeated.err, copied.err);
  EXPECT_THAT(repeated.err, HasSubstr("layer 'b.2.a' reaches 8 past an axis"));
}

TEST_F(EqualLayers, CompareReadsEachOfTheListsThatRepeat) {
  write_nests({kFits, kFits, kFits, kFits});
  const std::string before = run("eval --json" + given_).out;
  write("before.json", before);
  write_nests({kFits, kFits, kOther, kFits});
  write("after.json", json("eval" + given_).dump());
  const Json layers = json("compare before.json after.json")["layers"];
  for (int i = 0; i < 4; ++i) EXPECT_EQ(layers[i]["same_mapping"], i != 2);

  const std::size_t fault = before.rfind("\"fills\":");
  write("before.json", std::string(before).insert(fault, "]"));
  const auto line = std::ranges::count(before.substr(0, fault), '\n') + 1;
  expect_refusal("compare before.json after.json", 2,
                 {fmt::format("before.json:{}: this is not JSON", line)});
}

}  // namespace
}  // namespace tilewright::testing
