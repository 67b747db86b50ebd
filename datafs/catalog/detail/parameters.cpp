#include "datafs/catalog/detail/parameters.hpp"

#include <algorithm>
#include <unordered_set>

#include "datafs/catalog/detail/past_parameters.hpp"
#include "datafs/table/detail/scalars.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view json_extension = ".json";

// The path itself, and so on up to where it starts.
std::vector<std::string> places_above(const std::string& path) {
  std::vector<std::string> places = {path.starts_with('/') ? "/" : ""};
  for (const std::string& name : Path(path).names()) {
    std::string next = places.back() + name + '/';
    if (name == "..") places.clear();  // the working directory is not above it
    places.push_back(std::move(next));
  }
  std::ranges::reverse(places);
  return places;
}

std::optional<std::vector<Pinned>> read_parameters(Files& files, const std::string& candidate) {
  std::optional<Pinned> node = files.find(candidate, OpenAs::data);
  if (!node) return std::nullopt;
  return doing("take parameters from", candidate, [&] {
    std::vector<Pinned> scalars = scalars_in(std::move(*node), candidate.ends_with(json_extension));
    if (scalars.empty())
      fail(Errc::wrong_shape, "it has no scalars, and is no table of one row; Query::join takes longer ones");
    return scalars;
  });
}

// `tried` gets what it tries.
std::optional<ParameterPlace> look_up(const std::string& name, const ParameterSearch& search, ParameterCache& tried) {
  std::size_t height = 0;
  for (const std::string& place : places_above(search.path)) {
    ++height;
    for (const std::string_view extension : {std::string_view(), json_extension}) {
      const std::string candidate = (name.starts_with('/') ? name : place + name) + std::string(extension);
      const auto known = search.cache.find(candidate);
      tried[candidate] = known != search.cache.end() ? known->second : read_parameters(search.files, candidate);
      if (tried[candidate]) return ParameterPlace{name, candidate, height};
    }
  }
  return std::nullopt;
}

void mark_as_parameter(Pinned& scalar, bool is_for_a_plot) {
  static const auto usual = [] {
    Pinned model;
    declare(model, Role::parameter);
    return model.shared_meta;
  }();
  if (scalar.meta().empty()) {
    scalar.shared_meta = usual;
  } else {
    declare(scalar, Role::parameter);
  }
  if (!is_for_a_plot) return;
  Meta meta = scalar.meta();
  meta.set("plot", false);
  scalar.set_meta(std::move(meta));
}

}  // namespace

std::vector<ParameterPlace> add_parameters(std::vector<Pinned>& columns, const ParameterSearch& search,
                                           Warnings& warnings) {
  const std::string& path = search.path;
  if (search.names.empty() && search.path_fields.empty()) return {};
  std::unordered_set<std::string> taken;
  for (const Pinned& column : columns) taken.insert(column.name);
  const auto add = [&](Pinned scalar, const std::string& origin) {
    if (!taken.insert(scalar.name).second) {
      warnings.add(fmt::format("the parameter is called '{0}/{1}', as '{1}' is a column already", origin, scalar.name),
                   path);
      scalar.name = origin + '/' + scalar.name;
      if (!taken.insert(scalar.name).second) return;
    }
    mark_as_parameter(columns.emplace_back(std::move(scalar)), search.is_for_a_plot);
  };
  std::vector<ParameterPlace> places;
  ParameterCache tried;
  const PastParameters past = search.names.empty() ? PastParameters() : PastParameters(search.files, path, columns);
  for (const std::string& name : search.names) {
    const std::optional<ParameterPlace> place = look_up(name, search, tried);
    if (!place) {
      warnings.add(fmt::format("there is no '{}'", name), path);
      continue;
    }
    const std::string origin = Path(name).filename();
    for (Pinned& scalar : tried[place->path].value_or(std::vector<Pinned>()))
      add(past.as_rows_were_made(std::move(scalar), place->path), origin);
    places.push_back(*place);
  }
  search.cache = std::move(tried);
  for (const Pinned& field : search.path_fields)
    add(Pinned::value(field.name, field.array.slice(search.position, search.position + 1).reshaped({})), "path");
  return places;
}

void fail_no_parameters(const std::string& name, const std::string& path) {
  throw Error(make_error_code(std::errc::no_such_file_or_directory), "take parameters from", name,
              fmt::format("it is not in '{}' or in any directory above that", path));
}

}  // namespace datafs::detail
