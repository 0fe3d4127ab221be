#include "input.h"

#include <archive.h>

#include <array>
#include <filesystem>

#include "base/files.h"
#include "base/require.h"
#include "io/libsvm/libsvm_model.h"
#include "io/libsvm/libsvm_reader.h"
#include "io/model/envelope.h"
#include "table/table_file.h"

namespace karush::cli {
namespace {

/// Whatever the user names and we cannot open is their input's fault, not the system's.
template <class Open>
auto as_input(const Open& open) {
  try {
    return open();
  } catch (const FileError& error) {
    throw InputError(error.what());
  }
}

bool is_model(const std::string& path) {
  const std::string start = start_of(path);
  return is_envelope(start) || is_libsvm_model(start);
}

class Decompressor : public std::streambuf {
 public:
  Decompressor(const std::string& path, std::string name) : name_(std::move(name)) {
    archive_read_support_filter_all(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    const char* file = path == "-" ? nullptr : path.c_str();
    if (archive_read_open_filename(archive_.get(), file, chunk_.size()) != ARCHIVE_OK) fail();
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    empty_ = status == ARCHIVE_EOF;
    if (!empty_ && status != ARCHIVE_OK) fail();
  }

 private:
  int_type underflow() override {
    const la_ssize_t size =
        empty_ ? 0 : archive_read_data(archive_.get(), chunk_.data(), chunk_.size());
    if (size < 0) fail();
    setg(chunk_.data(), chunk_.data(), chunk_.data() + size);
    return size > 0 ? traits_type::to_int_type(chunk_[0]) : traits_type::eof();
  }

  [[noreturn]] void fail() const {
    const char* cause = archive_error_string(archive_.get());
    refuse("{}: cannot read: {}", name_, cause != nullptr ? cause : "the file is damaged");
  }

  std::string name_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  bool empty_ = false;
  std::array<char, 1 << 16> chunk_{};
};

}  // namespace

Input::Input(const std::string& path)
    : std::istream(nullptr), name_(path == "-" ? "standard input" : path) {
  std::error_code ignored;
  if (path != "-" && !std::filesystem::is_fifo(path, ignored)) {
    as_input([&] { return open_file(path); });  // For the system's own word on what is wrong.
  }
  buffer_ = std::make_unique<Decompressor>(path, name_);
  rdbuf(buffer_.get());
  exceptions(badbit);
}

LibsvmData read_rows(const std::string& path, const LibsvmOptions& options) {
  Input input(path);
  return read_libsvm(input, input.name(), options);
}

std::string start_of(const std::string& path) {
  std::string start(16, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start;
}

Model read_model(const std::string& path) {
  return as_input([&] { return Model::load(path); });
}

void require_no_model_at(const std::string& path) {
  std::error_code ignored;
  require(!std::filesystem::is_regular_file(path, ignored) || !is_model(path),
          "{} is a model, where data was expected; are the arguments in order?", path);
}

void require_no_data_at(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored) || is_model(path)) return;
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
  require(!std::filesystem::is_regular_file(input, ignored) ||
              !std::filesystem::equivalent(input, output, ignored),
          "{} is an input, and writing to it would destroy it", output);
}

}  // namespace karush::cli
