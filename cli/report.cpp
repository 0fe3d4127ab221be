#include "report.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include "base/require.h"
#include "base/text.h"
#include "certify/conditions.h"
#include "table/labels.h"

namespace karush::cli {

void Report::add(const std::string& key, Json value, std::string_view label,
                 std::string_view shown) {
  add(key, std::move(value));
  add_line(label, shown);
}

void Report::add(const std::string& key, Json value) { json_[key] = std::move(value); }

void Report::add_line(std::string_view label, std::string_view shown) {
  lines_.emplace_back(printable(label), printable(shown));
}

void Report::add_list(const std::string& key, std::string_view label,
                      const std::vector<std::string>& items) {
  add(key, items);
  if (!items.empty()) add_line(label, join_some(items));
}

void Report::add(const Certificate& certificate) {
  const char* meaning = certificate.status == Status::stationary
                            ? " (the kernel is not convex, so a better fit may exist)"
                        : certificate.status == Status::optimal && !certificate.convex
                            ? " (if the kernel is positive semi-definite)"
                            : "";
  add("certificate", to_json(certificate), "status",
      text("{}{}{}", to_string(certificate.status), meaning,
           certificate.checked ? "" : " (unchecked)"));
  if (!certificate.checked) return;
  add_line("KKT violation", text("{:.2g}", certificate.kkt_violation));
  for (const auto& [name, member] : kKktConditions) {
    std::string label = text("  {}", name);
    std::ranges::replace(label, '_', ' ');
    add_line(label, text("{:.2g}", certificate.residuals.*member));
  }
  if (exit_code_of(certificate.status) == ExitCode::no_solution) return;
  add_line("primal objective", text("{:.10g}", certificate.primal_objective));
  add_line("dual objective", text("{:.10g}", certificate.dual_objective));
  if (!std::isnan(certificate.duality_gap))
    add_line("duality gap", text("{:.2g}", certificate.duality_gap));
}

void Report::print(std::ostream& stream, const CommonArguments& common) const {
  if (common.json) {
    stream << json_.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  } else if (!common.quiet) {
    std::size_t width = 0;
    for (const auto& [label, shown] : lines_) width = std::max(width, label.size());
    for (const auto& [label, shown] : lines_) {
      stream << (shown.empty() ? label : text("{:<{}}  {}", label, width, shown)) << '\n';
    }
  }
}

Json to_json(const Certificate& certificate) {
  Json json{{"status", to_string(certificate.status)},
            {"checked", certificate.checked},
            {"convex", certificate.convex},
            {"kkt_violation", certificate.kkt_violation},
            {"primal_objective", certificate.primal_objective},
            {"dual_objective", certificate.dual_objective},
            {"duality_gap", certificate.duality_gap},
            {"iterations", certificate.iterations}};
  for (const auto& [name, member] : kKktConditions) json[name] = certificate.residuals.*member;
  return json;
}

Json label_json(const Model& model, double value) {
  if (model.annotations().class_names.empty()) return in_units(model, value);
  return label_text(model, value);
}

Json classes_json(const Model& model) {
  Json classes = Json::array();
  for (const double label : model.classes()) classes.push_back(label_json(model, label));
  return classes;
}

void print_witness(const NotSeparableError& error) {
  Json witness = Json::array();
  for (std::size_t row = 0; row < error.weights().size(); ++row) {
    if (error.weights()[row] > 0)
      witness.push_back({{"row", row + 1}, {"weight", error.weights()[row]}});
  }
  std::cout << Json{{"status", "not_separable"}, {"witness", witness}}.dump(2) << '\n';
}

ExitCode exit_code_of(Status status) {
  if (is_solved(status)) return ExitCode::success;
  if (status == Status::cancelled) return ExitCode::interrupted;
  const bool proved = status == Status::infeasible || status == Status::unbounded;
  return proved ? ExitCode::no_solution : ExitCode::not_optimal;
}

ExitCode complain(std::string_view message, ExitCode code) {
  std::cerr << "karush: " << message << '\n';
  return code;
}

void warn(std::string_view message) { std::cerr << "karush: warning: " << message << '\n'; }

void flush_output() {
  if (!std::cout.flush()) throw FileError("standard output: cannot write");
}

}  // namespace karush::cli
