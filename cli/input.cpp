#include "input.h"

#include <archive.h>
#include <zlib.h>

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
    archive_entry* entry = nullptr;
    check(archive_read_open(archive_.get(), this, nullptr, supply, nullptr) == ARCHIVE_OK);
    const int status = archive_read_next_header(archive_.get(), &entry);
    empty_ = status == ARCHIVE_EOF;
    check(empty_ || status == ARCHIVE_OK);
  }

 private:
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
        empty_ ? 0 : archive_read_data(archive_.get(), chunk_.data(), chunk_.size());
    check(size >= 0);
    // libarchive takes anything that does not start another part for the end of the data.
    if (size == 0 &&
        (archive_filter_bytes(archive_.get(), -1) < supplied_ || !next_bytes().empty()))
      fail("the compressed data is followed by bytes that are not part of it");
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
  bool empty_ = false;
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
  for (const char* packed : {".gz", ".bz2", ".xz", ".zst", ".lz4"}) {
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

Model read_model(const std::string& path) { return parse_model(read_model_bytes(path), path); }

void prepare_output(const std::string& path) {
  if (path.empty() || path == "-") return;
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

void require_different_files(const std::string& input, const std::string& output) {
  std::error_code ignored;
  require(!std::filesystem::is_regular_file(utf8_path(input), ignored) ||
              !std::filesystem::equivalent(utf8_path(input), utf8_path(output), ignored),
          "{} is an input, and writing to it would destroy it", output);
}

}  // namespace karush::cli
