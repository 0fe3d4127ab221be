#include "table/records.h"

#include "base/text.h"

namespace karush::cli {

bool RecordSplitter::add(std::string_view line, std::size_t number) {
  if (open_) {
    text_ += '\n';
    require(text_.size() <= kMaxLineBytes, "the quote on line {} is never closed", first_line_);
  } else {
    if (aligned_) line = trimmed(line);
    first_line_ = number;
    malformed_ = false;
    if (line.find('"') == std::string_view::npos) {
      split_unquoted(line);
      return true;
    }
    text_.clear();
    ends_.clear();
  }
  for (std::string_view rest = line;; rest.remove_prefix(1)) {
    if (!open_) {
      const std::string_view cell = take_unquoted(rest);
      open_ = cell.starts_with('"');
      if (open_) {
        rest = line.substr(cell.data() + 1 - line.data());
      } else {
        text_ += cell;
      }
    }
    if (open_ && !take_quoted(rest)) return false;
    ends_.push_back(text_.size());
    if (rest.empty()) break;
  }
  cells_.clear();
  for (std::size_t start = 0; const std::size_t end : ends_) {
    cells_.emplace_back(text_.data() + start, end - start);
    start = end;
  }
  return true;
}

/// Most lines have no quote, and their cells need not be copied.
void RecordSplitter::split_unquoted(std::string_view line) {
  cells_.clear();
  cells_.push_back(take_unquoted(line));
  while (!line.empty()) {
    line.remove_prefix(1);
    cells_.push_back(take_unquoted(line));
  }
}

/// Removes all before the next separator, or the last of a run, and returns it trimmed.
std::string_view RecordSplitter::take_unquoted(std::string_view& rest) const {
  const std::string_view cell = rest.substr(0, rest.find(separator_));
  rest.remove_prefix(cell.size());
  while (aligned_ && rest.starts_with("  ")) rest.remove_prefix(1);
  return trimmed(cell);
}

/// Goes from inside quotes to the cell's end. Returns false if the line ends first.
bool RecordSplitter::take_quoted(std::string_view& rest) {
  while (open_) {
    const std::size_t quote = rest.find('"');
    const std::string_view piece = rest.substr(0, quote);
    text_ += piece;
    if (quote == std::string_view::npos) return false;
    rest.remove_prefix(quote + 1);
    if (separator_ == ' ' && piece.ends_with('\\')) {
      text_.back() = '"';  // R's write.table separates by spaces, and writes a quote as \".
    } else if (rest.starts_with('"')) {
      text_ += '"';
      rest.remove_prefix(1);
    } else {
      open_ = false;
    }
  }
  malformed_ = !take_unquoted(rest).empty() || malformed_;
  return true;
}

std::string to_cell(std::string_view content) {
  const std::string_view visible = trimmed(content);
  const bool formula = content.starts_with('\t') ||
                       (visible.find_first_of("=+-@\r\n") == 0 && !parse_finite(visible));
  std::string cell = (formula ? "'" : "") + std::string(content);
  const bool plain = !cell.empty() && visible.size() == content.size() &&
                     cell.find_first_of(",;\"\t\r\n") == std::string::npos;
  if (plain) return cell;
  std::string enclosed = "\"";
  for (const char c : cell) enclosed.append(c == '"' ? 2 : 1, c);
  return enclosed + '"';
}

}  // namespace karush::cli
