#include "table/table_options.h"

#include "base/text.h"

namespace karush::cli {

ColumnRoles::ColumnRoles(const Header& header, const TableOptions& options)
    : features(header.names().size()) {
  std::vector<std::string_view> given_to(features.size());
  const auto assign = [&](const std::string& column, std::string_view option, Feature feature) {
    const std::size_t j = header.at(column, text("for {}", option));
    require(given_to[j].empty() || given_to[j] == option, "column {} is given to both {} and {}",
            in_quotes(column), given_to[j], option);
    given_to[j] = option;
    features[j] = feature;
    return j;
  };
  if (!options.target.empty()) target = assign(options.target, "--target", Feature::none);
  if (!options.weight.empty()) weight = assign(options.weight, "--weight", Feature::none);
  if (options.id && !options.id->empty()) id = assign(*options.id, "--id", Feature::none);
  for (const std::string& column : options.drop) assign(column, "--drop", Feature::none);
  for (const std::string& column : options.numeric) assign(column, "--numeric", Feature::numeric);
  for (const std::string& column : options.categorical) {
    assign(column, "--categorical", Feature::categorical);
  }
  for (const std::string& column : options.text) assign(column, "--text", Feature::text);
  if (options.group.empty()) return;
  // A group may also be the ID, or a feature if an option says so.
  const std::size_t j = header.at(options.group, "for --group");
  require(j != target, "column {} is given to both --target and --group", in_quotes(options.group));
  if (given_to[j].empty()) features[j] = Feature::none;
  group = j;
}

}  // namespace karush::cli
