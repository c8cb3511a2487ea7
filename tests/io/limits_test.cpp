// The limits on text in docs/commands.md. A refusal has the file, the line and a remedy.
#include <fmt/format.h>

#include "files.h"
#include "io/costs/costs.h"
#include "io/csv/buffers.h"
#include "io/measurements/measurements.h"
#include "io/saved/saved_result.h"

namespace tilewright::testing {
namespace {

using Limits = WithFiles;

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int n = 0; n < times; ++n) all += text;
  return all;
}

// Each copy has its number in place of the '#'.
std::string numbered(const std::string& text, int times) {
  std::string all;
  const std::size_t mark = text.find('#');
  for (int n = 0; n < times; ++n) all += std::string{text}.replace(mark, 1, std::to_string(n));
  return all;
}

auto refuses(const std::string& place_and_cause, const std::string& limit) {
  return AllOf(HasSubstr(place_and_cause), HasSubstr(limit), HasSubstr("\n  "));
}

const std::string kLayer = R"({einsum: "O[k] = I[k]", sizes: {k: 4}})";
const std::string kWorkload = "layers: [" + kLayer + "]\n";

TEST_F(Limits, SizeOfText) {
  const std::string comments = repeated(std::string(1023, '#') + "\n", 32 << 10);
  EXPECT_THAT(error(kWorkload + comments), refuses("net.yaml: the file is too large", "32 MiB"));
  save("table.csv", comments);
  EXPECT_THAT(error("", "costs: table.csv\nlevels: [{memory: m}, {compute: c}]"),
              refuses("table.csv: the file is too large", "4 MiB"));
  EXPECT_THAT(refusal([&] { read_buffer_csv(repeated(comments, 5), "t", 1, notices); }),
              refuses("t: the table is too large", "128 MiB"));
}

TEST_F(Limits, ValuesAreCountedBeforeParsing) {
  // The parser would stop at the first line.
  const std::string bulk = "layers: ]\n" + repeated("a: b\n", 1'000'000);
  EXPECT_THAT(error(bulk), refuses("net.yaml:1000001: the file has too many values", "2,000,000"));
  EXPECT_THAT(error("[" + std::string(2'000'001, ',')), HasSubstr("too many values"));
}

TEST_F(Limits, AliasesOfLongTexts) {
  EXPECT_THAT(error("a: &a " + std::string(1 << 20, 'x') + "\nb: [" + repeated("*a,", 200) + "]"),
              refuses("net.yaml:2: the file has too many values, with its aliases", "2,000,000"));
}

TEST_F(Limits, Nesting) {
  EXPECT_THAT(error("layers:\n  " + repeated("- ", 64)), refuses("net.yaml:2: values are", "64"));
  EXPECT_THAT(error("\n" + std::string(100'000, '[')), refuses("net.yaml:2: values are", "64"));
  EXPECT_EQ(error(repeated("# [0, 1)\n", 100) + kWorkload), "(accepted)");
  EXPECT_THAT(refusal([] { parse_saved_result("{\"[\\\"\":\n" + std::string(32, '['), "r"); }),
              refuses("r:2: values are nested", "32"));
}

TEST_F(Limits, Includes) {
  EXPECT_THAT(error("{{include_text('net.yaml')}}\n"), refuses("net.yaml:1: too much", "64 files"));
  save("part", repeated(std::string(1023, '#') + "\n", 12 << 10));
  EXPECT_THAT(error(repeated("{{include_text('part')}}\n", 3)),
              refuses("net.yaml:3: too much", "32 MiB"));
}

TEST_F(Limits, DimensionsAxesAndOperands) {
  const auto layer = [&](const std::string& einsum, const std::string& more = "") {
    return error("layers:\n- {sizes: {k: 1}, einsum: '" + einsum + "'" + more + "}");
  };
  EXPECT_THAT(layer("O[k" + numbered(",d#", 31) + "] += I[c]"), refuses("many dimensions", "32"));
  EXPECT_THAT(layer("O[k] = I[k" + repeated(",0", 32) + "]"), refuses("net.yaml:2:", "many axes"));
  EXPECT_EQ(layer("O[k] = I[k" + repeated(",0", 31) + "]"), "(accepted)");
  EXPECT_THAT(layer("O[k] = I[k]" + numbered("+I#[k]", 15)), refuses("many operands", "16"));
  const std::string names = "[" + numbered("d#, ", 33) + "]";
  EXPECT_THAT(layer("O[k] = I[k]", ", passes: " + names), refuses("many dimensions", "32"));
  EXPECT_THAT(error("- {id: 0, operator_type: C, loop_dims: " + names + "}"),
              refuses("net.yaml:1: 'loop_dims' has too many", "32"));
  EXPECT_THAT(error("problem: {shape: {dimensions: " + names + "}}"),
              refuses("net.yaml:1: 'dimensions' has too many", "32"));
}

TEST_F(Limits, Levels) {
  const auto chip = [&](const std::string& levels, const std::string& more = "") {
    return error("", "levels:\n- {memory: top}\n" + levels + "- {compute: mac}\n" + more);
  };
  const std::string memories = numbered("- {memory: m#}\n", 31);
  const std::string arrays = numbered("- {array: a#, size: 2}\n", 16);
  EXPECT_EQ(chip(memories + arrays), "(accepted)");
  EXPECT_THAT(chip(memories + "- {memory: m}\n"), refuses("chip.yaml:34:", "32 memories"));
  EXPECT_THAT(chip(arrays + "- {array: a, size: 2}\n"), refuses("chip.yaml:19:", "16 arrays"));
  EXPECT_THAT(chip(numbered("- {memory: m#}\n", 99)), refuses("chip.yaml:51:", "many levels"));
  EXPECT_THAT(chip("- {memory: m, ports: [" + repeated("{},", 33) + "]}\n"),
              refuses("chip.yaml:3: 'ports' has too many", "32"));
  EXPECT_THAT(chip("", "units: [" + numbered("{compute: u#, below: top},", 33) + "]"),
              refuses("chip.yaml:4: 'units' has too many", "32"));
  EXPECT_THAT(error("", "operational_array: {dimensions: [" + numbered("D#,", 17) + "]}"),
              refuses("chip.yaml:1: 'dimensions' has too many", "16"));
  EXPECT_THAT(error("", "architecture:\n nodes:\n" + numbered(" - !Container {name: c#}\n", 257)),
              refuses("chip.yaml:259: the architecture has too many nodes", "256"));
  EXPECT_THAT(error("", R"({"mem_levels": 33})"), refuses("chip.yaml:1:", "1 to 32"));
}

TEST_F(Limits, RepeatedBlocksCountTheirBulk) {
  const auto block = [&](const std::string& name, int repeats, const std::string& entry) {
    return error(
        fmt::format("layers:\n- {{block: {}, repeat: {}, layers: [{}]}}", name, repeats, entry));
  };
  const auto too_many = refuses("net.yaml:2: the workload has too many layers", "200,000");
  EXPECT_THAT(block("b", 100'001, kLayer), too_many);
  EXPECT_THAT(block(std::string(50'000, 'b'), 1000, kLayer), too_many);
  EXPECT_THAT(block("b", 2000, "{op: A, outputs: [" + numbered("t#,", 20'000) + "]}"), too_many);
  EXPECT_THAT(error(kWorkload + "subgraphs: [" + repeated("{},", 10'001) + "]"),
              refuses("net.yaml:2: 'subgraphs' has too many", "10,000"));
}

TEST_F(Limits, FiguresThatOverflowLater) {
  EXPECT_THAT(
      error("layers: [{einsum: 'O[k,c] = I[k,c]', sizes: {k: 1, c: 1}, shape: {I: [4e18, 5]}}]"),
      refuses("net.yaml: the shape of", "2^63"));
  EXPECT_THAT(error("", "levels: [{memory: m, size: 5e18 bits}, {compute: c}]"),
              refuses("chip.yaml:1: the size of 'm'", "2^62"));
  const CostTable table =
      read_costs("component,width,read_pj\nrom,1,1\nrom,2,1e308\n", "t", notices);
  EXPECT_THAT(refusal([&] { table.price("rom", {.width = 8}); }), HasSubstr("'rom' overflows"));
}

TEST_F(Limits, RowsAndFields) {
  const auto buffers = [&](const std::string& rows) {
    return refusal([&] { read_buffer_csv("id,lower,upper,size\n" + rows, "t", 1, notices); });
  };
  EXPECT_THAT(buffers(repeated("a\n", 2'000'001)), refuses("t:2000002:", "2,000,000 rows"));
  EXPECT_EQ(buffers("a,0,1,8\n" + repeated("\n", 2'000'001)), "(accepted)");
  EXPECT_THAT(buffers(std::string(100'000, ',')), refuses("t:2:", "100,000 fields"));
  const std::string rows = repeated("1,1,1\n", 100'001);
  EXPECT_THAT(refusal([&] { read_measurements("k,c,cycles\n" + rows, "t", {}, notices); }),
              refuses("t:20002:", "20,000 rows"));
  EXPECT_THAT(refusal([&] { read_costs("component,width,read_pj\n" + rows, "t", notices); }),
              refuses("t:100002:", "100,000 rows"));
}

}  // namespace
}  // namespace tilewright::testing
