#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "karush/karush.h"
#include "table/cell_reader.h"
#include "table/table_encoder.h"

namespace karush {
namespace {

TEST(CellReader, RoundsDecimalsRightly) {
  std::mt19937_64 random(0);
  CellReader with_point({.decimal = '.'});
  CellReader with_comma({.decimal = ','});
  for (int i = 0; i < 5000; ++i) {
    std::string cell = std::to_string(random() >> (random() % 64));
    const std::size_t point = random() % (cell.size() + 1);
    cell.insert(point, ".").insert(0, i % 2, '-');
    const double expected = std::stod(cell);
    ASSERT_EQ(with_point.number(cell), expected) << cell;
    cell[point + i % 2] = ',';
    ASSERT_EQ(with_comma.number(cell), expected) << cell;
  }
  for (const char* cell : {"1.2.3", "-.", "1-", "--1"})
    EXPECT_FALSE(with_point.number(cell)) << cell;
}

TEST(CellReader, ReadsTimesAsDays) {
  constexpr double kLeapDay = 19'782;  // 2024-02-29
  const std::vector<std::pair<const char*, double>> cases{
      {"1970-01-01", 0},
      {"1969-12-31 18:00", -0.25},
      {"2024/2/29", kLeapDay},
      {"29.02.2024", kLeapDay},
      {"29-Feb-24", kLeapDay},
      {"29FEB2024", kLeapDay},
      {"Thu, February 29th, 2024 12:00 AM", kLeapDay},
      {"2024-02-29T18:00:00.000+06:00", kLeapDay + 0.5},
      {"2024-02-29 06:00:00 -0600", kLeapDay + 0.5},
      {"2024-03", kLeapDay + 1},
      {"Mar 2024", kLeapDay + 1},
      {"6:00 pm", 0.75},
      {"36:00:00", 1.5},
      {"1:23.5", 83.5 / 86'400},
      {"0:01:23,5", 83.5 / 86'400},
      {"1 day", 1},
      {"2.5 days", 2.5},
      {"-1 days +18:00:00", -0.25}};
  for (const auto& [cell, days] : cases) EXPECT_EQ(CellReader({}).time(cell), days) << cell;
}

TEST(CellReader, TakesNoOtherTextForATime) {
  for (const char* cell : {"2023-02-29", "1.2.10", "10.0.0.1", "555-12-3456", "3:2", "12:60", "May",
                           "A-10-12", "1-2", "10 20 30", "13:00 pm", "12:30 lunch", ":", "1:é"}) {
    EXPECT_FALSE(CellReader({}).time(cell).has_value()) << cell;
  }
}

TEST(CellReader, TakesNoSpanForItsStart) {
  for (const char* cell :
       {"08:00-12:00", "8:00-12", "1 - 3 days", "1 to 3 days", "1 year 2 days", "2 working days"}) {
    EXPECT_FALSE(CellReader({}).time(cell).has_value()) << cell;
  }
}

TEST(CellReader, NeverReadsDatesInTwoOrders) {
  CellReader reader({});
  EXPECT_THROW(reader.time("01/02/1970"), InputError);
  EXPECT_EQ(reader.time("13/01/1970"), 12);
  EXPECT_EQ(reader.time("01/02/1970"), 31);
  for (int i = 0; i < 3; ++i) EXPECT_THROW(reader.time("01/13/1970"), InputError);
}

TEST(TableEncoder, KeepsTheRulesOfVersionOne) {
  const TableLayout layout{.columns = {{.categories = {"", "$ (3)", "$ -", "-3", "É"}}}};
  TableEncoder encoder(layout);
  CellReader reader({});
  for (const char* cell : {"NA", "$ (3)", "$ -", "(3.0)", "É", "0", "None", "é"})
    encoder.add(cell, reader);
  EXPECT_EQ(encoder.take_rows().offsets, (std::vector<std::int64_t>{0, 1, 2, 3, 4, 5, 5, 5, 5}));
}

/// A model with the annotations that the command would give it.
class TablePrediction : public testing::Test {
 protected:
  static Model shop_model() {
    const std::vector<double> rows{-1, 1, 0, 1, 0, 1};
    const std::vector<double> labels{0, 1};
    Model model = train({.rows = MatrixView::dense(rows, 2, 3), .labels = labels});
    model.annotations().class_names = {"007", "thé"};
    model.annotations().table = {
        .columns = {{.name = "price", .centre = 1000, .scale = 500, .fill = 1250},
                    {.name = "town", .categories = {"Bern", "Zürich"}}},
        .folding = {{"Ü", "u\u0308"}, {"ü", "u\u0308"}},
        .version = 2};
    return Model::from_bytes(model.to_bytes());
  }

  Model model_ = shop_model();
};

TEST_F(TablePrediction, FindsColumnsByNameAndReadsRawCells) {
  const TableCells cells{.header = {"note", " TOWN", "price"},
                         .rows = {{"x", "bern", "$ -"},
                                  {"", "ZÜRICH ", "$1,500.00"},
                                  {"", "Zu\u0308rich", "None"},
                                  {"", "Thun", "1000"}}};
  const EncodedTable encoded = encode(model_, cells);
  EXPECT_EQ(encoded.rows.values, (std::vector<double>{-2, 1, 1, 1, 0.5, 1}));
  EXPECT_EQ(encoded.rows.indices, (std::vector<std::int32_t>{0, 1, 0, 2, 0, 2}));
  const TablePredictions predictions = predict(model_, cells);
  EXPECT_EQ(predictions.labels[0], "007");
  EXPECT_EQ(predictions.labels[1], "thé");
  EXPECT_EQ(predictions.values, model_.predict(encoded.rows.view()));
  EXPECT_EQ(predictions.warnings.size(), 2);
  EXPECT_TRUE(predict(model_, {.header = {"town", "price"}}).labels.empty());
}

TEST_F(TablePrediction, NamesWhatIsWrong) {
  const auto error_of = [&](const TableCells& cells) -> std::string {
    try {
      encode(model_, cells);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  };
  const std::vector<std::string> header{"price", "town"};
  EXPECT_TRUE(error_of({.header = {"price", "x"}}).starts_with("there is no column 'town'"));
  EXPECT_TRUE(error_of({header, {{"1"}}}).starts_with("row 0 has 1 cell"));
  EXPECT_TRUE(error_of({header, {{"ten", "Bern"}}}).starts_with("row 0: column 'price' holds"));
  EXPECT_TRUE(
      error_of({header, {{"1,500", "Bern"}}}).starts_with("row 0: column 'price': '1,500'"));
  EXPECT_EQ(error_of({header, {{"1,500", "Bern"}}, {.decimal = ','}}), "");
}

}  // namespace
}  // namespace karush
