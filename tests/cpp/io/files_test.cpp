// LIBSVM text, and model files.

#include "base/files.h"

#include <filesystem>
#include <fstream>
#include <locale>
#include <sstream>

#include "io/libsvm/libsvm_model.h"
#include "support.h"

namespace karush::test {
namespace {

LibsvmData parse(const std::string& content, const LibsvmOptions& options = {}) {
  std::istringstream stream(content);
  return read_libsvm(stream, "in.svm", options);
}

TEST(LibsvmText, OtherSpellingsGiveTheSameModel) {
  for (const char* name : {"clean.svm", "same-bom-crlf-label-only.svm",
                           "same-comments-qid-unsorted.svm", "same-zero-based.svm"}) {
    const LibsvmData data = read_libsvm(data_file(name));
    const Model model = train(data.dataset(), linear(kHardMargin));
    EXPECT_TRUE(near(model.w().values, {0.5, 0.5}, 1e-12)) << name;
    EXPECT_NEAR(model.machines()[0].bias, -1, 1e-12) << name;
    EXPECT_EQ(data.first_index, std::string(name) == "same-zero-based.svm" ? 0 : 1);
  }
  EXPECT_EQ(parse("1 1:1E0\r\r-1 1:+2 QID:3\r").rows.values, (std::vector<double>{1, 2}));
  EXPECT_EQ(parse("1 1:1e-999").rows.values, std::vector<double>{0});
}

TEST(LibsvmText, ValuesAreRoundedCorrectly) {
  std::mt19937_64 random(1);
  std::string content;
  std::vector<double> expected;
  for (int i = 0; i < 20000; ++i) {
    std::string word = std::to_string(random() >> random() % 64);
    word.insert(random() % (word.size() + 1), ".");
    if (i % 2 == 0) word.insert(0, 1, '-');
    if (i % 7 == 0) word += "e-3";
    content += "1 1:" + word + "\n";
    expected.push_back(std::stod(word));
  }
  std::istringstream stream(content);
  EXPECT_EQ(read_libsvm(stream, "values").rows.values, expected);
}

TEST(LibsvmText, ValuesAreDecimalAndMayBeSubnormal) {
  EXPECT_EQ(parse("1 1:5e-324 2:1.7976931348623157e308 3:.5e+1 4:9007199254740993").rows.values,
            (std::vector<double>{0x1p-1074, 0x1.fffffffffffffp1023, 5, 0x1p53}));
  for (const std::string word :
       {"0x10", "++1", "+-1", "1e", "1e+", "-", ".", "inf", "\v1", "2e308"}) {
    EXPECT_TRUE(contains(error_of([&] { parse("1 1:" + word); }), "not a finite number")) << word;
  }
}

TEST(LibsvmText, FractionalLabelsStayApart) {
  const LibsvmData data = read_libsvm(data_file("fractional-labels.svm"));
  const Model model = train(data.dataset());
  EXPECT_EQ(model.classes(), (std::vector<double>{0.2, 0.7}));
  EXPECT_EQ(model.predict(data.rows.view()), data.labels);
}

TEST(LibsvmText, LinesSurviveTheBuffersEdges) {
  std::string content;
  for (int i = 0; i < 100'000; ++i) content += std::to_string(i) + " 1:1\r\n";
  EXPECT_TRUE(contains(error_of([&] { parse(content + "x"); }), "line 100001:"));
  EXPECT_EQ(parse(content).labels.back(), 99'999);
}

TEST(LibsvmText, ErrorsNameTheFileTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> files{
      {"bad-index-overflow.svm", "line 2: the index of '4294967297:1'"},
      {"bad-nan.svm", "line 1: the value of '1:nan'"},
      {"bad-no-colons.svm", "line 1: expected index:value"},
      {"bad-repeated-index.svm", "line 1: index 1 appears twice"}};
  for (const auto& file : files) {
    EXPECT_TRUE(contains(error_of([&] { read_libsvm(data_file(file.first)); }),
                         file.first + ", " + file.second));
  }
  const std::vector<std::pair<std::string, std::string>> texts{
      {"\n# nothing\n", "no rows"},  {"1 1:0,5", "decimals take a point"},
      {"1,2,3", "not one number"},   {"1:2 2:3", "has no label"},
      {"My data\n1 1:1", "title"},   {"1 -1:2", "index"},
      {"1 1:1e999", "not a finite"}, {std::string("1\0 \0", 4), "UTF-16"}};
  for (const auto& t : texts) EXPECT_TRUE(contains(error_of([&] { parse(t.first); }), t.second));
  EXPECT_TRUE(contains(error_of([] { parse("1 0:1", {.first_index = 1}); }), "started at 1"));
  EXPECT_TRUE(contains(error_of<FileError>([] { read_libsvm("/no/such/file"); }), "/no/such/file"));
}

TEST(LibsvmText, PrecomputedRowsMustBeWhole) {
  const LibsvmData data = parse("1 0:1 1:1 2:0\n-1 0:2 1:0 2:1", {.precomputed = true});
  const Model model = train(data.dataset(), {.kernel = {.type = KernelType::precomputed}});
  const LibsvmOptions test{.first_index = 1, .precomputed = true};
  EXPECT_EQ(model.predict(parse("0 0:9 1:0 2:1", test).rows.view()), std::vector<double>{-1});
  EXPECT_TRUE(contains(error_of([&] { (void)model.predict(parse("0 0:1 1:1", test).rows.view()); }),
                       "each of the 2 training rows"));
  EXPECT_TRUE(contains(error_of([&] { parse("0 1:1 2:1\n0 1:1", test); }), "line 2"));
  EXPECT_TRUE(contains(error_of([] { parse("1 0:2 1:1", {.precomputed = true}); }), "serial"));
}

TEST(ModelFile, KeepsEveryBit) {
  const Table data = clouds(90, 3, 3, 1);
  Model model =
      train(data.dataset(), {.C = 0.1, .class_weight = {{2, 1.0 / 3}}, .probability = true});
  model.annotations() = {.first_index = 0, .class_names = {"a", "b\n", "ç"}, .notes = "{}"};
  const Model copy = Model::from_bytes(model.to_bytes());
  EXPECT_TRUE(copy.to_bytes() == model.to_bytes());
  EXPECT_EQ(copy.probabilities(data.view()), model.probabilities(data.view()));
  EXPECT_EQ(copy.annotations().class_names, model.annotations().class_names);
  EXPECT_EQ(copy.options().class_weight, model.options().class_weight);
}

TEST(ModelFile, CutOrChangedAnywhereIsAnError) {
  const std::string bytes = train(clouds(6, 2, 2, 1).dataset()).to_bytes();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string changed = bytes;
    changed[i] ^= 1;
    ASSERT_THROW(Model::from_bytes(bytes.substr(0, i)), InputError) << i;
    ASSERT_THROW(Model::from_bytes(changed), InputError) << i;
  }
  EXPECT_TRUE(contains(error_of([] { Model::from_bytes("karush model 99\n"); }), "upgrade"));
}

TEST(ModelFile, OfEveryFormatStillOpens) {
  const LibsvmData data = read_libsvm(data_file("clean.svm"));
  for (const char* name : {"format-1.karush", "format-2.karush", "format-3.karush"}) {
    const Model model = Model::load(data_file(name));
    EXPECT_TRUE(near(model.decision_values(data.rows.view()), {1, 2, -1, -1.5}, 1e-12));
    EXPECT_EQ(model.options().C, kHardMargin);
    EXPECT_EQ(verify(model, data.dataset()).status, Status::optimal);
  }
}

TEST(ModelFile, IsNotWrittenWithAnnotationsThatWouldNotLoad) {
  Model model = Model::load(data_file("format-1.karush"));
  model.annotations().class_names = {"only one"};
  EXPECT_THROW((void)model.to_bytes(), InputError);
}

TEST(ModelFile, IsTheSameUnderADecimalComma) {
  struct Comma : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
  };
  const auto bytes = [] {
    return train(parse("1 1:0.5\n-1 1:1.5").dataset(), {.C = 0.5}).to_bytes();
  };
  const std::string expected = bytes();
  const std::locale old = std::locale::global(std::locale(std::locale::classic(), new Comma));
  const std::string actual = Model::from_bytes(bytes()).to_bytes();
  std::locale::global(old);
  EXPECT_TRUE(actual == expected);
}

class Files : public ::testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(folder_); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::ptrdiff_t count() const {
    return std::distance(std::filesystem::directory_iterator(folder_), {});
  }

  const std::filesystem::path folder_ =
      ::testing::TempDir() + "karush-" + std::to_string(std::random_device{}());
};

TEST_F(Files, StayAsTheyWereUntilTheNewOneIsCommitted) {
  std::ofstream(folder_ / "model") << "old";
  AtomicFile(folder_ / "model").write("abandoned");
  EXPECT_EQ(read_file(folder_ / "model"), "old");
  AtomicFile file(folder_ / "model");
  file.write("new");
  EXPECT_EQ(read_file(folder_ / "model"), "old");
  file.commit();
  EXPECT_EQ(read_file(folder_ / "model"), "new");
  EXPECT_EQ(count(), 1);
}

TEST_F(Files, KeepEveryByteUnderAnyName) {
  const std::filesystem::path path = folder_ / u"mod\u00E8le \u6A21\U0001D6FC";
  const std::string bytes("\n\r\n\x1A\0\xFF", 6);  // Text mode would change or end at these.
  write_file(path, bytes);
  EXPECT_EQ(std::filesystem::directory_iterator(folder_)->path().filename(), path.filename());
  EXPECT_EQ(std::filesystem::file_size(path), bytes.size());
  EXPECT_EQ(read_file(path), bytes);
  EXPECT_TRUE(contains(error_of([&] { Model::load(path); }), "modèle 模𝛼"));
}

TEST_F(Files, ThatAreNotModelsAreNotReplacedByOne) {
  const Model model = Model::load(data_file("format-1.karush"));
  write_file(folder_ / "table", "x,y\n1,2\n");
  EXPECT_TRUE(contains(error_of([&] { model.save(folder_ / "table"); }), "not a model"));
  EXPECT_EQ(read_file(folder_ / "table"), "x,y\n1,2\n");
  for (const std::string& old : {std::string(), to_libsvm_model(model), model.to_bytes()}) {
    write_file(folder_ / "model", old);
    model.save(folder_ / "model");
    EXPECT_TRUE(read_file(folder_ / "model") == model.to_bytes());
  }
}

TEST_F(Files, ThatAreReadOnlyAreRefused) {
  write_file(folder_ / "model", "old");
  std::filesystem::permissions(folder_ / "model", std::filesystem::perms::owner_read);
  EXPECT_TRUE(
      contains(error_of<FileError>([&] { write_file(folder_ / "model", "new"); }), "cannot write"));
  EXPECT_EQ(read_file(folder_ / "model"), "old");
  std::filesystem::permissions(folder_ / "model", std::filesystem::perms::owner_all);
}

TEST_F(Files, AreKeptAsACopyIfTheLastStepFails) {
  AtomicFile file(folder_ / "model");
  std::filesystem::create_directory(folder_ / "model");
  const std::string message = error_of<FileError>([&] { file.commit("new"); });
  EXPECT_EQ(read_file(message.substr(message.find("kept in ") + 8)), "new");
}

TEST_F(Files, ThatCannotBeWrittenAreRefusedBeforehand) {
  for (const std::filesystem::path& path : {folder_, folder_ / "absent" / "model"}) {
    EXPECT_TRUE(contains(error_of<FileError>([&] { require_writable(path); }),
                         path.string() + ": cannot write"));
  }
  require_writable(folder_ / "model");
  EXPECT_EQ(count(), 0);
}

}  // namespace
}  // namespace karush::test
