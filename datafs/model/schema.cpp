#include "datafs/model/schema.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "datafs/model/detail/names.hpp"
#include "datafs/model/detail/roles.hpp"

namespace datafs {

using namespace detail;

namespace {

constexpr std::array<std::string_view, 7> role_names = {"measure",   "index",  "run",  "part",
                                                        "parameter", "weight", "error"};

bool is_marked_as_x(const Pinned& column) { return column.meta()["plot.is_x"] == Meta(true); }

// A coordinate of NetCDF has the name of its one dimension.
bool is_coordinate(const Pinned& column) {
  const Meta::List& dimensions = column.meta()[dimensions_key].list();
  if (dimensions.size() != 1 || !dimensions.front().is<std::string>()) return false;
  return last_name_of_column(dimensions.front().as<std::string>()) == last_name_of_column(column.name);
}

bool is_declared_index(const Pinned& column) { return declared_role(column) == Role::index || is_coordinate(column); }

class RoleFinder {
 public:
  RoleFinder(std::span<const Pinned> columns, const RoleOptions& options)
      : options_(options), has_index_(!options.index.empty() || std::ranges::any_of(columns, is_declared_index)) {
    for (const Pinned& column : columns) names_.insert(column.name);
  }

  Field field_of(const Pinned& column, const Outline& outline) const {
    Field field{column.name, outline.dtype, outline.cell()};
    if (const Meta& unit = column.meta()["unit"]; unit.is<std::string>()) field.unit = unit.as<std::string>();
    const auto with = [&](Role role, Origin origin) {
      field.role = role;
      field.origin = origin;
      if (role == Role::error) field.of = column_of_error(column);
      return field;
    };
    if (const auto role = by_option(column.name)) return with(*role, Origin::option);
    if (const auto role = by_declaration(column, outline)) return with(*role, Origin::declaration);
    if (const auto role = by_convention(column, outline)) return with(*role, Origin::convention);
    return field;
  }

 private:
  std::optional<Role> by_option(const std::string& name) const {
    if (is_among(options_.runs, name)) return Role::run;
    return is_among(options_.index, name) ? std::optional(Role::index) : std::nullopt;
  }

  bool is_run_by_name(const std::string& name) const {
    return is_source_name(name) || (options_.runs.empty() && conventional_role(name) == Role::run);
  }

  std::optional<Role> by_declaration(const Pinned& column, const Outline& outline) const {
    if (outline.shape.empty()) return Role::parameter;
    if (is_declared_index(column)) return is_run_by_name(column.name) ? Role::run : Role::index;
    if (const auto role = declared_role(column)) return role;
    return is_marked_as_x(column) ? std::optional(Role::index) : std::nullopt;
  }

  std::optional<Role> by_convention(const Pinned& column, const Outline& outline) const {
    if (is_error_name(last_name_of_column(column.name)) && !column_of_error(column).empty()) return Role::error;
    if (outline.shape.size() != 1 || is_complex(outline.dtype)) return std::nullopt;
    if (is_run_by_name(column.name)) return Role::run;
    const bool is_index = !has_index_ && is_real(outline.dtype) && conventional_role(column.name) == Role::index;
    return is_index ? std::optional(Role::index) : std::nullopt;
  }

  std::string column_of_error(const Pinned& column) const {
    if (const Meta& of = column.meta()[of_key]; of.is<std::string>()) return of.as<std::string>();
    const std::string above(directory_of_column(column.name));
    if (names_.contains(above + "/mean")) return above + "/mean";
    return names_.contains(above) ? above : "";
  }

  const RoleOptions& options_;
  bool has_index_;
  std::unordered_set<std::string_view> names_;
};

std::optional<Outline> outline_if_readable(const Pinned& column) try { return column.outline(); } catch (const Error&) {
  return std::nullopt;  // whoever reads it says why
}

}  // namespace

std::string_view to_string(Role role) { return role_names.at(static_cast<std::size_t>(role)); }

std::string_view to_string(Origin origin) {
  return std::array{"option", "declaration", "convention", "none"}.at(static_cast<std::size_t>(origin));
}

const Field* Schema::find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found != fields.end() ? &*found : nullptr;
}

std::vector<std::string> Schema::names(Role role) const {
  std::vector<std::string> found;
  for (const Field& field : fields) {
    if (field.role == role) found.push_back(field.name);
  }
  return found;
}

Schema schema_of(std::span<const Pinned> columns, const RoleOptions& options) {
  const RoleFinder finder(columns, options);
  Schema schema;
  for (const Pinned& column : columns) {
    const std::optional<Outline> outline = outline_if_readable(column);
    if (!outline) continue;
    const Field& field = schema.fields.emplace_back(finder.field_of(column, *outline));
    if (schema.x.empty() && is_marked_as_x(column)) schema.x = field.name;
    const bool is_declared = is_declared_index(column) && !outline->shape.empty();
    if (is_declared || (field.role == Role::index && field.origin == Origin::convention))
      schema.index.push_back(field.name);
  }
  if (std::ranges::none_of(columns, is_declared_index)) std::ranges::stable_sort(schema.index, {}, depth_of_index);
  if (!options.index.empty()) {
    schema.index = options.index;
    std::erase_if(schema.index, [&](const std::string& name) { return schema.find(name) == nullptr; });
    schema.x.clear();
  }
  if (schema.x.empty() && !schema.index.empty()) schema.x = schema.index.back();
  return schema;
}

void declare(Pinned& column, Role role, const std::string& of) {
  Meta meta = column.meta();
  meta.set(role_key, to_string(role));
  if (!of.empty()) meta.set(of_key, of);
  column.set_meta(std::move(meta));
}

std::optional<Role> detail::declared_role(const Pinned& column) {
  const Meta& role = column.meta()[role_key];
  if (role.is_null()) return std::nullopt;
  const auto* found = std::ranges::find(role_names, role.is<std::string>() ? role.as<std::string>() : "");
  if (found == role_names.end()) {
    fail(Errc::wrong_type, "the metadata {} of '{}' must be one of {}", role_key, column.name,
         fmt::join(role_names, ", "));
  }
  return static_cast<Role>(found - role_names.begin());
}

void detail::declare_counters(Pinned& level, const Meta& above) {
  const Meta::List& levels = above["log"]["levels"].list();
  const auto own = std::ranges::find(levels, Meta(level.name));
  if (own == levels.end() || !level.is_directory()) return;
  level.expand(1);
  for (Pinned& child : level.children) {
    if (child.kind != Kind::value || child.meta().contains(role_key)) continue;
    if (std::find(levels.begin(), own + 1, Meta(child.name)) != own + 1) declare(child, Role::index);
  }
}

}  // namespace datafs
