#include "io/model/model_file.h"

#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "base/files.h"
#include "certify/conditions.h"
#include "certify/svm_certificate.h"
#include "io/libsvm/libsvm_model.h"
#include "io/model/envelope.h"
#include "karush/libsvm_text.h"
#include "kernel/functions/kernel.h"
#include "svm/formulations/formulation.h"
#include "svm/model/model_data.h"
#include "table/times.h"

namespace karush {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no infinity.
Json unbounded(double value) { return value == kInfinity ? Json("inf") : Json(value); }
double unbounded(const Json& value) { return value == "inf" ? kInfinity : value.get<double>(); }

Json or_null(const std::optional<double>& value) { return value ? Json(*value) : Json(); }
std::optional<double> or_null(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<double>());
}

/// The JSON library would convert any number, whether or not it fits.
template <class Integer>
void read_integer(const Json& value, Integer& integer) {
  const bool fits =
      value.is_number_unsigned()
          ? std::in_range<Integer>(value.get<std::uint64_t>())
          : value.is_number_integer() && std::in_range<Integer>(value.get<std::int64_t>());
  require(fits, "the model's header is damaged: a count is out of range");
  value.get_to(integer);
}

/// Copying a deeply nested value would overflow the stack.
Json parse_header(std::string_view json) {
  return Json::parse(json, [](int depth, Json::parse_event_t, const Json&) {
    require(depth <= 8, "the model's header is damaged: it is nested too deeply");
    return true;
  });
}

/// An infinite end is written as null.
Json describe(const NumberRange& range) { return {range.least, range.most}; }

NumberRange read_number_range(const Json& json) {
  if (json.is_null()) return {};
  return {or_null(json.at(0)).value_or(-kInfinity), or_null(json.at(1)).value_or(kInfinity)};
}

Json describe(const TableColumn& column) {
  Json json{{"name", column.name},           {"categories", column.categories},
            {"centre", column.centre},       {"scale", column.scale},
            {"fill", column.fill},           {"is_time", column.is_time},
            {"knee", column.knee},           {"limits", describe(column.limits)},
            {"seen", describe(column.seen)}, {"unit", column.unit}};
  if (!column.contrasts.empty()) json["contrasts"] = column.contrasts;
  if (column.is_text) {
    json["text"] = {{"terms", column.terms.names},
                    {"rows_with", column.terms.rows_with},
                    {"rows", column.terms.rows}};
  }
  return json;
}

TableColumn read_column(const Json& json) {
  TableColumn column{.name = json.at("name"),
                     .categories = json.at("categories"),
                     .centre = json.at("centre"),
                     .scale = json.at("scale"),
                     .fill = or_null(json.at("fill")).value_or(kNaN),
                     .is_time = json.value("is_time", false),
                     .knee = json.value("knee", 0.0),
                     .limits = read_number_range(json.value("limits", Json())),
                     .seen = read_number_range(json.value("seen", Json())),
                     .unit = json.value("unit", ""),
                     .is_text = json.contains("text"),
                     .contrasts = json.value("contrasts", std::vector<double>{})};
  if (column.is_text) {
    const Json& terms = json.at("text");
    column.terms = {
        .names = terms.at("terms"), .rows_with = terms.at("rows_with"), .rows = terms.at("rows")};
  }
  return column;
}

std::string describe_mark(char mark) { return std::string(mark == 0 ? 0 : 1, mark); }
char read_mark(const Json& json) { return json.get<std::string>()[0]; }

Json describe(const TableLayout& table) {
  Json columns = Json::array();
  for (const TableColumn& column : table.columns) columns.push_back(describe(column));
  return {{"columns", columns},
          {"target", describe(table.target)},
          {"match_case", table.match_case},
          {"separator", describe_mark(table.format.separator)},
          {"decimal", describe_mark(table.format.decimal)},
          {"date_order", to_string(table.format.date_order)},
          {"no_header", table.format.no_header},
          {"folding", std::vector<std::pair<std::string, std::string>>(table.folding.begin(),
                                                                       table.folding.end())},
          {"version", table.version},
          {"label_spellings", table.label_spellings},
          {"id", table.id},
          {"weight", table.weight},
          {"usual_decimal", describe_mark(table.format.usual_decimal)},
          {"dropped", table.dropped},
          {"alphabet", table.alphabet},
          {"sample", table.sample.hashes},
          {"sample_chance", table.sample.chance}};
}

TableLayout read_table(const Json& json) {
  TableLayout table{.target = read_column(json.at("target")), .match_case = json.at("match_case")};
  for (const Json& column : json.at("columns")) table.columns.push_back(read_column(column));
  table.format = {.separator = read_mark(json.at("separator")),
                  .decimal = read_mark(json.at("decimal")),
                  .date_order = parse_date_order(json.value("date_order", "")),
                  .no_header = json.value("no_header", false),
                  .usual_decimal = read_mark(json.value("usual_decimal", ""))};
  for (const Json& pair : json.value("folding", Json::array())) {
    table.folding.emplace(pair.at(0).get<std::string>(), pair.at(1).get<std::string>());
  }
  read_integer(json.value("version", Json(1)), table.version);
  json.value("label_spellings", Json::array()).get_to(table.label_spellings);
  table.id = json.value("id", "");
  table.weight = json.value("weight", "");
  json.value("dropped", Json::array()).get_to(table.dropped);
  for (const Json& pair : json.value("alphabet", Json::array())) {
    std::uint32_t code = 0;
    std::uint8_t kind = 0;
    read_integer(pair.at(0), code);
    read_integer(pair.at(1), kind);
    table.alphabet.emplace(code, CharacterKind{kind});
  }
  for (const Json& hash : json.value("sample", Json::array()))
    read_integer(hash, table.sample.hashes.emplace_back());
  table.sample.chance = json.value("sample_chance", 0.0);
  return table;
}

Json describe(const LibsvmExtras& extras) {
  return {{"imported", extras.imported},
          {"class_order", extras.class_order},
          {"error_scale", or_null(extras.error_scale)},
          {"density_marks", extras.density_marks}};
}

LibsvmExtras read_extras(const Json& json) {
  LibsvmExtras extras{.imported = json.at("imported"),
                      .error_scale = or_null(json.at("error_scale")),
                      .density_marks = json.at("density_marks")};
  for (const Json& index : json.at("class_order"))
    read_integer(index, extras.class_order.emplace_back());
  return extras;
}

Json header_of(const ModelData& model, const Annotations& annotations) {
  const SvmOptions& options = model.options;
  return {
      {"formulation", to_string(options.formulation)},
      {"kernel", to_string(options.kernel.type)},
      {"gamma", or_null(options.kernel.gamma)},
      {"degree", options.kernel.degree},
      {"coef0", options.kernel.coef0},
      {"C", unbounded(options.C)},
      {"nu", options.nu},
      {"epsilon", options.epsilon},
      {"squared_loss", options.squared_loss},
      {"l1_penalty", options.l1_penalty},
      {"fit_intercept", options.fit_intercept},
      {"class_weight", options.class_weight},
      {"balance_classes", options.balance_classes},
      {"probability", options.probability},
      {"predict_by", to_string(options.predict_by)},
      {"seed", options.seed},
      {"tol", options.tol},
      {"max_iter", options.max_iter},
      {"cache_size", unbounded(options.cache_size)},
      {"shrinking", options.shrinking},
      {"columns", model.columns},
      {"classes", model.classes},
      {"targets", model.targets},
      {"machines", model.machines.size()},
      {"first_index", annotations.first_index},
      {"class_names", annotations.class_names},
      {"positive_class", annotations.positive_class ? Json(*annotations.positive_class) : Json()},
      {"column_names", annotations.column_names},
      {"table", describe(annotations.table)},
      {"libsvm", describe(model.libsvm)},
      {"notes", annotations.notes}};
}

/// A key that an earlier format lacks gets the value under which the model predicts as it did.
void read_header(const Json& header, int format, ModelData& model, Annotations& annotations) {
  SvmOptions& options = model.options;
  options.formulation = parse_formulation(header.at("formulation").get<std::string>());
  options.kernel.type = parse_kernel_type(header.at("kernel").get<std::string>());
  options.kernel.gamma = or_null(header.at("gamma"));
  read_integer(header.at("degree"), options.kernel.degree);
  header.at("coef0").get_to(options.kernel.coef0);
  options.C = unbounded(header.at("C"));
  header.at("nu").get_to(options.nu);
  header.at("epsilon").get_to(options.epsilon);
  header.at("squared_loss").get_to(options.squared_loss);
  if (format >= 2) header.at("l1_penalty").get_to(options.l1_penalty);
  header.at("fit_intercept").get_to(options.fit_intercept);
  header.at("class_weight").get_to(options.class_weight);
  header.at("balance_classes").get_to(options.balance_classes);
  header.at("probability").get_to(options.probability);
  read_integer(header.at("seed"), options.seed);
  header.at("tol").get_to(options.tol);
  read_integer(header.at("max_iter"), options.max_iter);
  options.cache_size = unbounded(header.at("cache_size"));
  header.at("shrinking").get_to(options.shrinking);
  read_integer(header.at("columns"), model.columns);
  header.at("classes").get_to(model.classes);
  read_integer(header.value("targets", Json(1)), model.targets);
  const bool by_votes = header.value("labels_by_votes", false);
  if (header.contains("predict_by")) {
    options.predict_by = parse_predict_by(header.at("predict_by").get<std::string>());
  } else if (options.probability && labels_by_probability(options) == by_votes) {
    options.predict_by = by_votes ? PredictBy::votes : PredictBy::probability;
  }
  read_integer(header.at("first_index"), annotations.first_index);
  header.at("class_names").get_to(annotations.class_names);
  if (const Json positive = header.value("positive_class", Json()); !positive.is_null())
    read_integer(positive, annotations.positive_class.emplace());
  header.at("column_names").get_to(annotations.column_names);
  annotations.table = read_table(header.at("table"));
  model.libsvm = read_extras(header.at("libsvm"));
  header.at("notes").get_to(annotations.notes);
}

// Each of these functions both writes and reads, so the two orders cannot differ.

void transfer_flag(ByteWriter& file, bool flag) { file.value(static_cast<std::uint8_t>(flag)); }

void transfer_flag(ByteReader& file, bool& flag) {
  std::uint8_t byte = 0;
  file.value(byte);
  flag = byte != 0;
}

void transfer_arrays(auto& file, auto& model, const auto& after_support_rows) {
  file.array(model.class_weights);
  file.array(model.support_counts);
  file.array(model.support_rows);
  after_support_rows();
  file.array(model.w);
  file.array(model.w_columns);
}

void transfer_machine(auto& file, auto& machine) {
  file.value(machine.positive_class);
  file.value(machine.negative_class);
  file.array(machine.support);
  file.array(machine.coefficients);
  file.value(machine.bias);
  file.value(machine.margin);
  file.value(machine.epsilon);
  file.value(machine.sigmoid.slope);
  file.value(machine.sigmoid.offset);
  auto& certificate = machine.certificate;
  file.value(certificate.status);
  transfer_flag(file, certificate.checked);
  transfer_flag(file, certificate.convex);
  file.value(certificate.kkt_violation);
  file.value(certificate.primal_objective);
  file.value(certificate.dual_objective);
  file.value(certificate.duality_gap);
  for (const auto& [name, member] : kKktConditions) file.value(certificate.residuals.*member);
  file.value(certificate.iterations);
}

Model read_karush_model(std::string content) {
  const auto bytes = std::make_shared<const std::string>(std::move(content));
  Envelope envelope = open_envelope(*bytes);
  ByteReader& file = envelope.arrays;
  ModelData data;
  Annotations annotations;
  std::size_t machines = 0;
  try {
    const Json header = parse_header(envelope.header);
    read_header(header, envelope.format, data, annotations);
    read_integer(header.at("machines"), machines);
  } catch (const Json::exception& error) {
    refuse("the model's header is damaged: {}", error.what());
  }
  if (envelope.format >= 2) data.support_vectors = read_support_vectors(file, data.columns, bytes);
  transfer_arrays(file, data, [&] {
    if (envelope.format == 1) data.support_vectors = read_csr_rows(file, data.columns);
  });
  for (std::size_t m = 0; m < machines; ++m) transfer_machine(file, data.machines.emplace_back());
  require(file.at_end(), "the model is damaged: there are bytes after its last machine");
  check_consistency(data, annotations);
  // Before format 3, such a kernel's stationary point was stored as optimal.
  if (is_indefinite(data.options.kernel)) {
    for (Machine& machine : data.machines) withdraw_optimality(machine.certificate);
  }
  Model model(std::move(data));
  model.annotations() = std::move(annotations);
  return model;
}

}  // namespace

std::string Model::to_bytes() const {
  const ModelData& model = data_of(*this);
  check_annotations(model, annotations_);
  std::string header;
  try {
    header = header_of(model, annotations_).dump();
  } catch (const Json::exception& error) {
    refuse("the model's annotations must be UTF-8 text: {}", error.what());
  }
  ByteWriter file = begin_envelope(header);
  write_support_vectors(file, model.support_vectors);
  transfer_arrays(file, model, [] {});
  for (const Machine& machine : model.machines) transfer_machine(file, machine);
  return seal_envelope(std::move(file));
}

Model Model::from_bytes(std::string_view bytes) { return read_karush_model(std::string(bytes)); }

void Model::save(const std::filesystem::path& path) const {
  require_only_a_model_at(path);
  write_file(path, to_bytes());
}

bool holds_model(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(16, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return is_envelope(start) || is_libsvm_model(start);
}

void require_only_a_model_at(const std::filesystem::path& path) {
  require(!would_replace_content(path) || holds_model(path),
          "{} holds data that is not a model, and a model would replace it; name another file, or "
          "remove that one",
          path.string());
}

Model Model::load(const std::filesystem::path& path) {
  return parse_model(read_file(path), path.string());
}

Model load_model(const std::filesystem::path& path, int first_index) {
  Model model = parse_model(read_file(path), path.string(), first_index);
  const bool fixed =
      !data_of(model).libsvm.imported || model.options().kernel.type == KernelType::precomputed;
  require(fixed || model.annotations().first_index == first_index,
          "{} was converted with first_index {}; load the LIBSVM model itself", path.string(),
          model.annotations().first_index);
  return model;
}

Model parse_model(std::string bytes, const std::string& name, std::optional<int> first_index) {
  if (!is_libsvm_model(bytes))
    return with_context(name, [&] { return read_karush_model(std::move(bytes)); });
  std::istringstream lines(std::move(bytes));
  return read_libsvm_model(lines, name, first_index);
}

}  // namespace karush
