#include "bindings/python/core/options.hpp"

namespace datafs::python {

LoadOptions load_options_of(const py::handle& reading) {
  return {.map = member<std::optional<bool>>(reading, "map"),
          .text = {.separator = member<std::optional<char>>(reading, "separator"),
                   .decimal = member<std::optional<char>>(reading, "decimal"),
                   .header = member<std::optional<bool>>(reading, "header"),
                   .skip = member<std::size_t>(reading, "skip"),
                   .encoding = member<std::string>(reading, "encoding"),
                   .ragged = member<bool>(reading, "ragged")},
          .warn = Unlocked::warn};
}

Query query_of(const py::handle& recipe) {
  using Strings = std::vector<std::string>;
  const auto join_stat = member<Strings>(recipe, "join_stat");
  Query query{.paths = member<Strings>(recipe, "paths"),
              .with_source = member<bool>(recipe, "with_source"),
              .join = {member<std::string>(recipe, "join"),
                       member<Strings>(recipe, "on"),
                       {join_stat.begin(), join_stat.end()}},
              .where = member<std::string>(recipe, "where"),
              .columns = member<Strings>(recipe, "columns"),
              .short_columns = static_cast<ShortColumns>(member<int>(recipe, "short")),
              .flatten = member<bool>(recipe, "flatten"),
              .progress = Unlocked::heed_signals,
              .with = member<Strings>(recipe, "with_"),
              .from_path = member<Strings>(recipe, "from_path"),
              .burn_in = {member<std::size_t>(recipe, "burn_in"), member<bool>(recipe, "finds_burn_in")}};
  for (const auto& [name, expression] : member<std::vector<std::pair<std::string, std::string>>>(recipe, "calc"))
    query.calc.push_back({name, expression});
  for (const std::string& key : member<Strings>(recipe, "sort"))
    query.sort.emplace_back(key.substr(key.starts_with('-') ? 1 : 0), key.starts_with('-'));
  return query;
}

}  // namespace datafs::python
