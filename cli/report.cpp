#include "report.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <iostream>

#include "base/system.h"
#include "base/text.h"
#include "certify/conditions.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "table/vocabulary.h"

namespace karush::cli {
namespace {

void describe_options(Report& report, const Model& model) {
  const SvmOptions& options = model.options();
  const Kernel& kernel = options.kernel;
  const Formulation formulation = options.formulation;
  const FormulationTraits& traits = traits_of(formulation);
  std::string shown(to_string(formulation));
  if (traits.has_C)
    shown += is_hard_margin(options) ? ", hard margin" : text(", C = {:g}", options.C);
  if (traits.has_nu) shown += text(", nu = {:g}", options.nu);
  if (traits.has_epsilon) shown += text(", epsilon = {:g}", options.epsilon);
  const bool imported = data_of(model).libsvm.imported;
  if (imported) shown = text("{}, from a LIBSVM file", to_string(formulation));
  report.add("formulation", to_string(formulation), "formulation", shown);
  report.add("kernel", to_string(kernel.type), "kernel",
             text("{}{}", to_string(kernel.type),
                  kernel.gamma ? text(", gamma = {:g}", *kernel.gamma) : ""));
  if (kernel.gamma) report.add("gamma", *kernel.gamma);
  if (!imported) report.add("C", is_hard_margin(options) ? Json("inf") : Json(options.C));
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

Json describe_machines(const Model& model) {
  Json machines = Json::array();
  for (const Machine& machine : model.machines()) {
    Json& json = machines.emplace_back();
    for (const auto& [key, index] : {std::pair("positive_class", machine.positive_class),
                                     std::pair("negative_class", machine.negative_class)}) {
      if (index >= 0) json[key] = label_json(model, model.classes()[index]);
    }
    json["support_vectors"] = machine.support.size();
    json["bias"] = machine.bias;
    json["margin"] = machine.margin;
    json["certificate"] = to_json(machine.certificate);
  }
  return machines;
}

// NOLINTBEGIN(*-avoid-non-const-global-variables): for the signal handler
std::atomic<int> interrupts = 0;
std::atomic<Action> requested_action = Action::proceed;
// NOLINTEND(*-avoid-non-const-global-variables)

/// A second SIGTERM does not abandon the check, as `timeout` always sends two.
void on_interrupt(int signal) {
  const int count = ++interrupts;
  if (count == 1) requested_action = Action::stop;
  if (count == 2 && signal == SIGINT) requested_action = Action::abandon;
  if (count > 2) end_by_signal(signal);
}

}  // namespace

void Report::add(const std::string& key, Json value, std::string_view label,
                 std::string_view shown) {
  add(key, std::move(value));
  add_line(label, shown);
}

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
  for (const auto& [label, shown] : figures_of(certificate)) add_line(label, shown);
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

Lines figures_of(const Certificate& certificate) {
  Lines lines{{"KKT violation", text("{:.2g}", certificate.kkt_violation)}};
  for (const auto& [name, member] : kKktConditions) {
    lines.emplace_back(text("  {}", name), text("{:.2g}", certificate.residuals.*member));
    std::ranges::replace(lines.back().first, '_', ' ');
  }
  if (exit_code_of(certificate.status) == ExitCode::no_solution) return lines;
  lines.emplace_back("primal objective", text("{:.10g}", certificate.primal_objective));
  lines.emplace_back("dual objective", text("{:.10g}", certificate.dual_objective));
  if (!std::isnan(certificate.duality_gap))
    lines.emplace_back("duality gap", text("{:.2g}", certificate.duality_gap));
  return lines;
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

void describe_model(Report& report, const Model& model) {
  report.add("columns", model.columns());
  report.add("classes", classes_json(model));
  describe_options(report, model);
  const std::size_t support = model.support_rows().size();
  report.add("support_vectors", support, "support vectors", text("{}", support));
  if (model.machines().size() == 1) {
    const Machine& machine = model.machines()[0];
    report.add("bias", machine.bias, "bias", text("{:.6g}", machine.bias));
    if (!model.classes().empty() && !std::isnan(machine.margin)) {
      report.add("margin", machine.margin, "margin", text("{:.6g}", machine.margin));
    }
  }
  if (!data_of(model).libsvm.imported) report.add(model.certificate());
  report.add("machines", describe_machines(model));
}

ProgressBar::ProgressBar(const CommonArguments& common) : control_(common.control()) {
  const bool visible = !common.quiet && standard_error_is_terminal();
  control_.progress = [this, visible](const Progress& progress) {
    if (visible && progress.seconds > 0.2) draw(progress);
    return requested_action.load();
  };
  catch_interrupts();
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::cerr << "\r\033[K";
}

void ProgressBar::draw(const Progress& progress) {
  constexpr std::size_t kWidth = 30;
  const double left = std::ceil(progress.seconds_left);
  const std::string state = left < 120    ? text("about {:.0f} s left", left)
                            : left >= 120 ? text("about {:.0f} min left", left / 60)
                            : std::isfinite(progress.kkt_violation)
                                ? text("violation {:.1e}", progress.kkt_violation)
                                : text("{:.0f}%", 100 * progress.share_done);
  const auto filled = static_cast<std::size_t>(progress.share_done * kWidth);
  std::cerr << text("\r[{}{}] {:.1f} s, {}{}\033[K", std::string(filled, '#'),
                    std::string(kWidth - filled, '-'), progress.seconds, state,
                    interrupts > 0 ? ", stopping" : "");
  drawn_ = true;
}

void catch_interrupts() { handle_interrupts(on_interrupt); }

bool go_on_after_interrupt() {
  if (requested_action == Action::abandon) return false;
  interrupts = 0;
  requested_action = Action::proceed;
  return true;
}

bool was_interrupted() { return interrupts > 0; }

}  // namespace karush::cli
