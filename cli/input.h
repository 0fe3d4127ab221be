#pragma once

#include <filesystem>
#include <istream>
#include <memory>
#include <string>
#include <string_view>

#include "karush/karush.h"

namespace karush::cli {

/// The file that an argument names. On Windows, `path` may read a plain string in another encoding.
inline std::filesystem::path utf8_path(std::string_view name) {
  return std::u8string(name.begin(), name.end());
}

/// A file, or standard input for "-", decompressed if it is compressed. Throws `InputError`, also
/// while it is read.
class Input : public std::istream {
 public:
  explicit Input(const std::string& path);

  /// What to call it in a message.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::unique_ptr<std::streambuf> buffer_;
};

/// Whether the name, less a compressor's ending, ends in .csv or .tsv.
bool is_named_as_table(const std::string& path);

/// These two throw `InputError` also for a file that cannot be opened.
std::string read_model_bytes(const std::string& path);
Model read_model(const std::string& path);

/// An output that is not given, or is "-", is standard output.
inline bool names_a_file(const std::string& output) { return !output.empty() && output != "-"; }

/// To be called before the work. Throws `FileError` if the path cannot be written. If it leads to
/// standard output, sends all that the command prints to standard error instead.
void prepare_output(const std::string& path);

/// Swaps the two paths if the files show that they were given the other way round. Throws
/// `InputError` if `data` is a model even so.
void order_data_and_model(std::string& data, std::string& model);

/// For `svm-train`, which like LIBSVM's replaces any other file: throws `InputError` if this one
/// looks like rows of data.
void require_no_data_at(const std::string& path);

/// For an output that is no model: throws `InputError` if it would replace one.
void require_no_model_at(const std::string& path);

/// Throws `InputError` if writing `output` would destroy `input`.
void require_different_files(const std::string& input, const std::string& output);

}  // namespace karush::cli
