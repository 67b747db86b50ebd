#include "datafs/query/detail/parameters.hpp"

#include <algorithm>

#include "datafs/query/detail/path_pattern.hpp"
#include "datafs/table/detail/columns.hpp"
#include "datafs/table/elements.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view json_extension = ".json";

// Such as the widths of a network's layers, which tell runs apart as well as a scalar does.
constexpr std::size_t longest_list = 16;

std::string list_text(const Array& array) {
  std::string text;
  for (std::size_t i = 0; i < array.size(); ++i) text += (i == 0 ? "" : " ") + element_text(array, i);
  return '[' + text + ']';
}

// Of an empty directory they are its metadata, as people keep parameters in the attributes of an HDF5 group.
// In JSON, a list of one is a list, as it may be longer in the next run.
std::vector<Pinned> scalars_in(Pinned node, bool is_json) {
  std::vector<Pinned> scalars;
  node.expand(1);
  const Meta attributes = node.is_directory() && node.children.empty() ? node.meta() : Meta();
  for (const auto& [key, member] : attributes.items()) {
    std::visit(
        [&, &name = key]<class T>(const T& x) {
          if constexpr (Element<T>) scalars.push_back(Pinned::value(name, x));
        },
        member.variant());
  }
  const std::vector<Pinned> values = column_values(std::move(node), {});
  const bool has_scalars =
      std::ranges::any_of(values, [](const Pinned& value) { return value.outline().shape.empty(); });
  for (const Pinned& value : values) {
    const Shape shape = value.outline().shape;
    const bool is_scalar = shape.empty() || (!is_json && shape == Shape{1});
    if (!is_scalar && (!has_scalars || count_of(shape) > longest_list)) continue;
    scalars.push_back(
        Pinned::value(value.name, is_scalar ? value.elements().reshaped({}) : Array(list_text(value.elements()))));
    scalars.back().shared_meta = value.shared_meta;
  }
  if (scalars.empty())
    fail(Errc::wrong_shape, "it has no scalars, and is no table of one row; Query::join takes longer ones");
  return scalars;
}

// The path itself, and so on up to where it starts.
std::vector<Path> places_above(const std::string& path) {
  std::vector<Path> places = {path.starts_with('/') ? "/" : ""};
  for (const std::string& name : Path(path).names()) {
    const Path next = places.back() / name;
    if (name == "..") places.clear();  // the working directory is not above it
    places.push_back(next);
  }
  std::ranges::reverse(places);
  return places;
}

}  // namespace

Parameters::Parameters(Files& files, const Query& query, PathWarnings& warnings)
    : files_(files), query_(query), warnings_(warnings) {
  for (const std::string& pattern : query.from_path)
    std::ranges::move(fields_of_paths(pattern, query.paths), std::back_inserter(fields_));
}

std::optional<Parameters::Scalars> Parameters::read(const std::string& candidate) {
  Pinned node;
  try {
    node = files_.open(candidate, OpenAs::data);
  } catch (const Error& error) {
    if (error.code() != std::errc::no_such_file_or_directory && error.code() != std::errc::not_a_directory) throw;
    return std::nullopt;
  }
  return doing("take parameters from", candidate,
               [&] { return scalars_in(std::move(node), candidate.ends_with(json_extension)); });
}

std::optional<Parameters::Scalars> Parameters::look_up(const std::string& name, const std::string& path) {
  std::size_t height = 0;
  for (const Path& place : places_above(path)) {
    ++height;
    for (const std::string& file : {name, name + std::string(json_extension)}) {
      const std::string candidate = (place / file).string();
      const auto known = tried_before_.find(candidate);
      const auto& scalars = tried_[candidate] = known != tried_before_.end() ? known->second : read(candidate);
      if (!scalars) continue;
      const auto& [first_height, first] = first_found_.try_emplace(name, height, candidate).first->second;
      if (height != first_height)
        warnings_.add(fmt::format("'{}' is {} for the first path, but is at another level", name, first), path);
      return scalars;
    }
  }
  return std::nullopt;
}

void Parameters::add(std::vector<Pinned>& columns, Pinned scalar, const std::string& origin, const std::string& path) {
  if (!taken_.insert(scalar.name).second) {
    warnings_.add(fmt::format("the parameter is called '{0}/{1}', as '{1}' is a column already", origin, scalar.name),
                  path);
    scalar.name = origin + '/' + scalar.name;
    if (!taken_.insert(scalar.name).second) return;
  }
  if (query_.plot_hints) {
    Meta meta = scalar.meta();
    meta.set("plot", false);
    scalar.set_meta(std::move(meta));
  }
  columns.push_back(std::move(scalar));
}

void Parameters::add_to(std::vector<Pinned>& columns, std::size_t position) {
  const std::string& path = query_.paths[position];
  if (query_.with.empty() && fields_.empty()) return;
  taken_.clear();
  for (const Pinned& column : columns) taken_.insert(column.name);
  tried_before_ = std::exchange(tried_, {});
  for (const std::string& name : query_.with) {
    std::optional<Scalars> scalars = look_up(name, path);
    if (!scalars) {
      warnings_.add(fmt::format("there is no '{}'", name), path);
      continue;
    }
    for (Pinned& scalar : *scalars) add(columns, std::move(scalar), Path(name).filename(), path);
  }
  if (query_.paths.size() == 1) finish();
  for (const Pinned& field : fields_)
    add(columns, Pinned::value(field.name, field.array.slice(position, position + 1).reshaped({})), "path", path);
}

void Parameters::finish() const {
  for (const std::string& name : query_.with) {
    if (first_found_.contains(name)) continue;
    throw Error(make_error_code(std::errc::no_such_file_or_directory), "take parameters from", name,
                fmt::format("it is not in '{}' or in any directory above that", query_.paths.front()));
  }
}

}  // namespace datafs::detail
