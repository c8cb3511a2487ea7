#include "io/costs/costs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/files.h"
#include "io/native/write.h"

namespace tilewright::testing {
namespace {

constexpr double kKiB = 8192;
constexpr std::array kFigures{&Price::read_pj, &Price::write_pj, &Price::leakage_mw,
                              &Price::area_mm2};

const std::string kHeader =
    "component,process_nm,size,width,read_pj,write_pj,leakage_mw,area_mm2\n";
const std::string kMram = kHeader +
                          "mram,22,1 KiB,32,1.5,10,0,0.001\n"
                          "mram,22,16 KiB,32,6,20,0.5,0.016\n";

CostTable table_of(const std::string& text) {
  Notices notices;
  return read_costs(text, "costs.csv", notices);
}

TEST(CostTable, FollowsPowerLawsBetweenAndBeyondItsRows) {
  const CostTable table = table_of(kMram);
  const Price between = table.price("mram", {22, 32, 4 * kKiB});
  EXPECT_DOUBLE_EQ(between.read_pj, 3);
  EXPECT_DOUBLE_EQ(between.area_mm2, 0.004);
  EXPECT_DOUBLE_EQ(between.leakage_mw, 0.25);  // No power law passes through 0.
  EXPECT_DOUBLE_EQ(table.price("mram", {22, 32, 64 * kKiB}).read_pj, 12);
  EXPECT_DOUBLE_EQ(table.price("mram", {22, 64, kKiB}).read_pj, 3);
  EXPECT_EQ(table.beyond("mram", {22, 32, 4 * kKiB}), "");
  EXPECT_EQ(table.beyond("mram", {22, 32, 64 * kKiB}), "size");
  EXPECT_EQ(table.beyond("mram", {7, 32, kKiB}), "process node");
  EXPECT_DOUBLE_EQ(table.price("dram", {22, 64, 0}).read_pj, 512);
}

TEST(CostTable, ALargerMemoryNeverCostsLess) {
  for (const char* component : {"sram", "register_file"}) {
    for (const double nm : {7, 12, 28, 45, 90}) {
      for (const double width : {8, 24, 64, 256}) {
        Price before;
        for (int step = 0; step < 50; ++step) {
          const Price price =
              builtin_costs().price(component, {nm, width, 8 * std::pow(1.5, step)});
          for (const auto figure : kFigures) ASSERT_GE(price.*figure, before.*figure) << step;
          ASSERT_GT(price.area_mm2, before.area_mm2);
          before = price;
        }
      }
    }
  }
}

// It prints the errors that the manual states.
TEST(CostTable, IsNearItsEstimatorsAtPointsThatItsFitDidNotSee) {
  const CostTable truth = table_of(read_file("tests/explore/held_out.csv"));
  for (const std::string component : {"sram", "register_file", "mac"}) {
    for (const auto figure : kFigures) {
      std::vector<double> errors;
      for (const auto& [geometry, price] : truth.components.at(component)) {
        const Price ours = builtin_costs().price(component, geometry, component == "mac");
        errors.push_back(std::abs(ours.*figure / price.*figure - 1));
      }
      std::ranges::sort(errors);
      fmt::print("{} at {} points: median {:.1f}%, worst {:.1f}%\n", component, errors.size(),
                 100 * errors[errors.size() / 2], 100 * errors.back());
      EXPECT_LT(errors[errors.size() / 2], 0.13);
      EXPECT_LT(errors.back(), 0.5);
    }
  }
}

TEST(CostTable, ReadsATableAsSpreadsheetsSaveIt) {
  const CostTable table = table_of(
      "\xEF\xBB\xBFOur macros\r\n\r\nComponent;Read (pJ);Size;Width;Process nm;Area mm2\r\n"
      "MRAM;1,500;1 KiB;32;22 nm;0,001\r\n;;;;;\r\nMRAM;6;16 KiB;4 B;22;0,016\r\n");
  const Price price = table.price("mram", {22, 32, 4 * kKiB});
  EXPECT_DOUBLE_EQ(price.read_pj, 3);
  EXPECT_DOUBLE_EQ(price.write_pj, 3);
  EXPECT_DOUBLE_EQ(price.area_mm2, 0.004);
}

TEST(CostTable, RefusesWhatHasTwoReadingsOrNone) {
  const auto error = [](const std::string& text) { return refusal([&] { table_of(text); }); };
  EXPECT_THAT(error("component;width;read_pj\nm;8;1.500\n"),
              HasSubstr(":2: read_pj '1.500' is ambig"));
  EXPECT_THAT(error(kMram + "mram,22,1024,32,1,1,0,0\n"), HasSubstr("costs.csv:4:"));
  EXPECT_THAT(error(kMram + "mram,22,1 KiB,32,1,1,0,0\n"), HasSubstr("the same node"));
  EXPECT_THAT(error(kMram + "mram,,2 KiB,32,1,1,0,0\n"), HasSubstr("only some rows"));
  EXPECT_THAT(error(kMram + "mram,22,2 KiB,32,-1,1,0,0\n"), HasSubstr("'-1'"));
  EXPECT_THAT(error(kMram + "mram,22,2 KiB,32,1,5,1,0,0\n"), HasSubstr("but the header names"));
  EXPECT_THAT(error(kHeader), HasSubstr("no rows"));
  EXPECT_THAT(error("component,size\n"), HasSubstr("no 'width'"));
}

class PricedChip : public WithFiles {
 protected:
  const std::string chip = R"(clock_mhz: 500
process_nm: 22
costs: costs.csv
levels:
  - {memory: dram, component: LPDDR4, width: 64}
  - {array: rows, size: 4}
  - {array: cols, size: 2}
  - {memory: store, component: mram, size: 16 KiB, width: 32, shared_across: [cols]}
  - {compute: mac, pj: 1, area_mm2: 0.5}
units:
  - {compute: vector, below: store, lanes: 3, pj: 0, area_mm2: 1}
)";
  const std::string table = save("costs.csv", kMram);
};

TEST_F(PricedChip, TakesItsPricesFromTheTableAndKeepsAskingOnceWritten) {
  const Architecture read = load("", chip).chip.value();
  const auto& store = std::get<Memory>(read.levels[3]);
  EXPECT_EQ(store.pj, (PerDirection<double>{{20, 6, 20, 6}}));
  EXPECT_DOUBLE_EQ(store.leakage_pj, 1);  // 0.5 mW for 2 ns.
  EXPECT_DOUBLE_EQ(area_of(read), 4 * 0.016 + 8 * 0.5 + 8 * 3);
  EXPECT_THAT(notices, IsEmpty());

  std::string text = write_chip(read);
  text.replace(text.find("16 KiB"), 6, "4 KiB");
  EXPECT_DOUBLE_EQ(std::get<Memory>(load("", text).chip->levels[3]).pj[Direction::read], 3);
}

TEST_F(PricedChip, NotesAComponentThatNoLevelNames) {
  save("costs.csv", kMram + "sramm,22,1 KiB,32,1,1,0,0\n");
  load("", chip);
  EXPECT_THAT(notices, ElementsAre(HasSubstr("'sramm'")));
}

TEST_F(PricedChip, NamesWhatCannotBePriced) {
  const auto with = [&](const std::string& from, const std::string& to) {
    return error("", std::string{chip}.replace(chip.find(from), from.size(), to));
  };
  EXPECT_THAT(with("mram", "sramm"), AllOf(HasSubstr("chip.yaml:8"), HasSubstr("'sram'")));
  EXPECT_THAT(with("size: 16 KiB,", ""), HasSubstr("has no size"));
  EXPECT_THAT(with("width: 32", "read_pj: 1"), HasSubstr("'read_pj'"));
  EXPECT_THAT(with("costs.csv", "none.csv"), HasSubstr("none.csv"));
  EXPECT_THAT(with("22", "0.022"), HasSubstr("no process node"));
}

}  // namespace
}  // namespace tilewright::testing
