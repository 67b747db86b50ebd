// What the columns of a table mean. docs/roles.md has the rules.
#pragma once

#include <span>

#include "datafs/store/pinned.hpp"

namespace datafs {

enum class Role {
  measure,
  index,      ///< Counts or times the rows of one run.
  run,        ///< Tells independent runs apart.
  part,       ///< Tells apart the pieces of one run.
  parameter,  ///< Is the same throughout a run.
  weight,
  error,  ///< Says how sure another column is.
};

/// Where a role comes from. The first of these that speaks wins, and a column that none speaks of is a measure.
enum class Origin { option, declaration, convention, none };

std::string_view to_string(Role role);
std::string_view to_string(Origin origin);

struct Field {
  std::string name;
  DType type = DType::float64;
  Shape cell;
  Role role = Role::measure;
  /// Of an error, the column that it belongs to.
  std::string of;
  std::string unit;
  Origin origin = Origin::none;
};

struct Schema {
  std::vector<Field> fields;
  /// The columns that count the rows, outermost first. A `Log` level such as `seed` is among them, with the role `run`.
  std::vector<std::string> index;
  /// The column that the rows go along: the one that has `plot.is_x`, or else the innermost of the index.
  std::string x;

  /// Null if there is no such column.
  const Field* find(std::string_view name) const;
  std::vector<std::string> names(Role role) const;
};

/// Roles that the user gives. Each list replaces the conventional names of its role.
struct RoleOptions {
  std::vector<std::string> runs;
  std::vector<std::string> index;
};

/// Of values that are named as columns. One that cannot be read has no field.
Schema schema_of(std::span<const Pinned> columns, const RoleOptions& options = {});

/// Records a role in the metadata of a column, where copies keep it. `of` is as in `Field`.
void declare(Pinned& column, Role role, const std::string& of = "");

/// The column that says which path a row is from.
inline constexpr const char* source_column = "source";
/// Whether it is `source`, or that with underscores before it.
bool is_source_name(std::string_view name);
/// The role that a column has by its name alone, in any case.
Role conventional_role(std::string_view name);
/// The usual names of the directory or JSON file that holds a run's parameters.
std::span<const std::string_view> parameter_directories();
/// Whether a parameter of this name, such as `out_dir`, says only where or when its run was made.
bool is_bookkeeping_name(std::string_view name);

}  // namespace datafs
