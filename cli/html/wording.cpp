#include "html/wording.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "table/labels.h"

namespace karush::cli::html {

std::string with_commas(double value, int decimals) {
  if (!std::isfinite(value)) return "–";
  std::string digits = text("{:.{}f}", std::abs(value), decimals);
  const bool negative = value < 0 && digits.find_first_not_of("0.") != std::string::npos;
  for (std::size_t end = std::min(digits.find('.'), digits.size()); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return negative ? "−" + digits : digits;
}

std::string rows_text(std::size_t rows) {
  return with_commas(static_cast<double>(rows)) + (rows == 1 ? " row" : " rows");
}

std::string weight_text(double weight) {
  return weight == std::floor(weight) ? with_commas(weight) : amount_text(weight, weight);
}

std::string amount_text(double value, double resolution) {
  const double decimals = 2 - std::floor(std::log10(std::abs(resolution)));
  if (!std::isfinite(decimals) || decimals > 8 || std::abs(value) >= 1e15) {
    return text("{:.6g}", value);
  }
  return with_commas(value, static_cast<int>(std::max(decimals, 0.0)));
}

std::string percent_text(double share) {
  if (std::isnan(share)) return "–";
  if (share > 1e-12 && share < 0.001) return "under 0.1%";
  if (share > 0.999 && share < 1 - 1e-12) return "over 99.9%";
  return with_commas(100 * share, 1) + "%";
}

std::string score_digits(double score) { return with_commas(score, 3); }

std::string shortened(std::string_view content) {
  std::size_t end = 80;
  if (content.size() <= end) return printable(content);
  // The bytes that continue a UTF-8 character start with the bits 10.
  while (end > 0 && (static_cast<unsigned char>(content[end]) & 0xC0) == 0x80) --end;
  return printable(content.substr(0, end)) + "…";
}

std::string label_name(const Model& model, double label) {
  return std::ranges::binary_search(model.classes(), label) ? shortened(label_text(model, label))
                                                            : "(another)";
}

std::string class_name(const Model& model, std::size_t c) {
  return text("“{}”", label_name(model, model.classes()[c]));
}

std::string target_name(const Model& model) {
  const std::string& name = model.annotations().table.target.name;
  return name.empty() ? "the target" : text("“{}”", shortened(name));
}

}  // namespace karush::cli::html
