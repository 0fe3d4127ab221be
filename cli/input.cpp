#include "input.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <span>
#include <system_error>
#include <utility>

#include "base/files.h"
#include "base/system.h"
#include "base/text.h"
#include "io/libsvm/libsvm_reader.h"
#include "io/model/model_file.h"

namespace karush::cli {
namespace {

/// For the start of a file in a format that is not read: what it is, and the next step. Else empty.
std::string_view foreign_format(std::string_view start) {
  if (start.starts_with("\xD0\xCF\x11\xE0"))
    return "an Excel workbook; save its table as \"CSV UTF-8\"";
  if (start.starts_with("PAR1\x15"))
    return "a Parquet file; write it as CSV, as with pandas' read_parquet and to_csv";
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
    return "UTF-16 text; save it again as UTF-8";
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  const auto after = [&](std::size_t count) {
    return start.substr(std::min(start.find_first_not_of(" \t\r\n", count), start.size()));
  };
  start = after(0);
  if ((start.starts_with('{') || start.starts_with('[')) && after(1).find_first_of("{[\"") == 0)
    return "JSON; write it as CSV, as with pandas' read_json and to_csv";
  while (start.starts_with('%')) start = after(start.find('\n'));
  if (starts_with_ignoring_case(start, "@relation"))
    return "an ARFF file; write it as CSV, as with Weka's CSVSaver";
  return "";
}

/// Whether a zip's file may be data: it is no folder, hidden file or description.
bool may_be_data(const std::string& member) {
  const std::string file = lower_case(member.substr(member.find_last_of("/\\") + 1));
  const auto starts = [&](const char* start) { return file.starts_with(start); };
  const auto ends = [&](const char* end) { return file.ends_with(end); };
  return !file.empty() &&
         std::ranges::none_of(std::array{".", "readme", "license.", "licence."}, starts) &&
         file != "license" &&
         std::ranges::none_of(std::array{".md", ".pdf", ".html", ".names"}, ends);
}

/// The bytes go through zlib if they start as gzip does, and then through libarchive, which passes
/// on what it does not know. libarchive reads gzip too, but ignores its checksum.
class Decompressor : public std::streambuf {
 public:
  Decompressor(const std::string& path, std::string name)
      : name_(std::move(name)),
        file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
              [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); }) {
    if (!file_) fail(std::generic_category().message(errno));
    is_gzip_ = has_raw_bytes() && raw_[0] == 0x1F && raw_[1] == 0x8B;
    if (inflateInit2(zlib_.get(), 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    archive_read_support_filter_all(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    archive_read_support_format_zip_streamable(archive_.get());
    check(archive_read_open(archive_.get(), this, nullptr, supply, nullptr) == ARCHIVE_OK);
    member_ = next_member();
    if (member_.empty() && is_zip()) fail("the zip holds no file of data");
    Decompressor::underflow();
    if (const std::string_view format = foreign_format({gptr(), egptr()}); !format.empty())
      refuse("{}: this is {}", name_, format);
  }

 private:
  [[nodiscard]] bool is_zip() const { return archive_format(archive_.get()) == ARCHIVE_FORMAT_ZIP; }

  /// Goes to the next file of data, and gives its name. Empty at the end.
  std::string next_member() {
    for (archive_entry* entry = nullptr;;) {
      const int status = archive_read_next_header(archive_.get(), &entry);
      if (status == ARCHIVE_EOF) return "";
      // A name beyond ASCII gives a warning, and no name.
      check(status == ARCHIVE_OK || status == ARCHIVE_WARN);
      const char* found = is_zip() ? archive_entry_pathname(entry) : nullptr;
      const std::string member = found != nullptr ? found : "a file";
      if (member == "[Content_Types].xml" || member.starts_with("_rels/") ||
          member.starts_with("docProps/") || member.starts_with("xl/") || member == "mimetype")
        refuse("{}: this is an Excel workbook or the like; save its table as \"CSV UTF-8\"", name_);
      if (archive_entry_filetype(entry) != AE_IFDIR && may_be_data(member)) return member;
    }
  }

  /// Throws if more follows the data.
  void check_end() {
    if (is_zip()) {
      const std::string other = next_member();
      require(other.empty(), "{}: the zip holds both {} and {}; unpack it, and name one of them",
              name_, in_quotes(member_), in_quotes(other));
    } else if (archive_filter_bytes(archive_.get(), -1) < supplied_ || !next_bytes().empty()) {
      // libarchive takes anything that does not start another part for the end of the data.
      fail("the compressed data is followed by bytes that are not part of it");
    }
    member_.clear();
  }

  bool has_raw_bytes() {
    if (stream_.avail_in > 0) return true;
    stream_.next_in = raw_.data();
    stream_.avail_in = std::fread(raw_.data(), 1, raw_.size(), file_.get());
    if (std::ferror(file_.get()) != 0) error_ = std::generic_category().message(errno);
    return stream_.avail_in > 0;
  }

  /// Joined gzip files are read one after another, with any zeros between them.
  std::span<Bytef> next_bytes() {
    if (!is_gzip_) return {raw_.data(), has_raw_bytes() ? std::exchange(stream_.avail_in, 0) : 0};
    stream_.next_out = inflated_.data();
    stream_.avail_out = inflated_.size();
    while (stream_.avail_out > 0 && error_.empty() && (has_raw_bytes() || stream_.total_in > 0)) {
      if (stream_.total_in == 0 && *stream_.next_in == 0) {
        ++stream_.next_in;
        --stream_.avail_in;
      } else if (const int status = inflate(&stream_, Z_NO_FLUSH); status == Z_STREAM_END) {
        inflateReset(&stream_);
      } else if (status != Z_OK) {
        error_ = "the gzip file is damaged or cut short";
      }
    }
    return {inflated_.data(), stream_.next_out};
  }

  static la_ssize_t supply(archive* /*reader*/, void* decompressor, const void** start) {
    Decompressor& self = *static_cast<Decompressor*>(decompressor);
    const std::span<Bytef> bytes = self.next_bytes();
    *start = bytes.data();
    self.supplied_ += std::ssize(bytes);
    return self.error_.empty() ? std::ssize(bytes) : ARCHIVE_FATAL;
  }

  int_type underflow() override {
    const la_ssize_t size =
        member_.empty() ? 0 : archive_read_data(archive_.get(), chunk_.data(), chunk_.size());
    check(size >= 0);
    if (size == 0 && !member_.empty()) check_end();
    setg(chunk_.data(), chunk_.data(), chunk_.data() + size);
    return size > 0 ? traits_type::to_int_type(chunk_[0]) : traits_type::eof();
  }

  void check(bool succeeded) const {
    if (!error_.empty()) fail(error_);
    if (succeeded) return;
    const char* cause = archive_error_string(archive_.get());
    fail(cause != nullptr ? cause : "the file is damaged");
  }

  [[noreturn]] void fail(std::string_view cause) const {
    refuse("{}: cannot read: {}", name_, cause);
  }

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string error_;
  std::array<Bytef, 1 << 16> raw_{};
  bool is_gzip_ = false;
  z_stream stream_{};
  std::unique_ptr<z_stream, int (*)(z_stream*)> zlib_{&stream_, inflateEnd};
  std::array<Bytef, 1 << 16> inflated_{};
  la_int64_t supplied_ = 0;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  /// The name of the file being read. Empty once it is over.
  std::string member_;
  std::array<char, 1 << 16> chunk_{};
};

}  // namespace

Input::Input(const std::string& path)
    : std::istream(nullptr), name_(path == "-" ? "standard input" : path) {
  buffer_ = std::make_unique<Decompressor>(path, name_);
  rdbuf(buffer_.get());
  exceptions(badbit);
}

bool is_named_as_table(const std::string& path) {
  std::filesystem::path name = utf8_path(lower_case(path)).filename();
  for (const char* packed : {".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip"}) {
    if (name.extension() == packed) name = name.stem();
  }
  return name.extension() == ".csv" || name.extension() == ".tsv";
}

std::string read_model_bytes(const std::string& path) {
  try {
    return read_file(utf8_path(path));
  } catch (const FileError& error) {
    throw InputError(error.what());
  }
}

Model read_model(const std::string& path) {
  Model model = parse_model(read_model_bytes(path), path);
  require(model.targets() == 1, "{} has {} targets, and only karush predict takes more than one",
          path, model.targets());
  return model;
}

void prepare_output(const std::string& path) {
  if (!names_a_file(path)) return;
  require_writable(utf8_path(path));
  if (is_standard_output(utf8_path(path))) std::cout.rdbuf(std::cerr.rdbuf());
}

void order_data_and_model(std::string& data, std::string& model) {
  std::error_code ignored;
  const auto holds_model = [](const std::string& path) {
    return karush::holds_model(utf8_path(path));
  };
  const bool second_is_data =
      model == "-" || (std::filesystem::exists(utf8_path(model), ignored) && !holds_model(model));
  // A model that is yet to be written shows itself only by the two names.
  const bool first_is_new_model =
      data != "-" && !std::filesystem::exists(utf8_path(data), ignored) &&
      !is_named_as_table(data) &&
      (data.ends_with(".karush") || data.ends_with(".model") || is_named_as_table(model));
  if (second_is_data && (holds_model(data) || first_is_new_model)) std::swap(data, model);
  require(!holds_model(data), "{} is a model, where data was expected; are the arguments in order?",
          data);
}

void require_no_data_at(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(utf8_path(path), ignored) || holds_model(utf8_path(path)))
    return;
  bool has_rows = is_named_as_table(path);
  try {
    Input input(path);
    LineReader lines(input, path);
    has_rows = has_rows || !LibsvmReader(lines, {}).read(1, 100).rows.values.empty();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): then it is not LIBSVM text.
  }
  require(!has_rows, "{} holds data, and a model would replace it; name another file", path);
}

void require_no_model_at(const std::string& path) {
  require(!holds_model(utf8_path(path)), "{} is a model, and writing to it would destroy it", path);
}

void require_different_files(const std::string& input, const std::string& output) {
  std::error_code ignored;
  require(!std::filesystem::is_regular_file(utf8_path(input), ignored) ||
              !std::filesystem::equivalent(utf8_path(input), utf8_path(output), ignored),
          "{} is an input, and writing to it would destroy it", output);
}

}  // namespace karush::cli
