// How roles are stored.
#pragma once

#include "datafs/model/schema.hpp"

namespace datafs::detail {

inline constexpr std::string_view role_key = "datafs.role";
inline constexpr std::string_view of_key = "datafs.of";
/// The names of a value's dimensions, as NetCDF has them.
inline constexpr std::string_view dimensions_key = "datafs.dims";

/// Marks the column of a parameter that has changed during its run. It does not tell runs apart.
inline constexpr std::string_view changed_key = "datafs.changed";
inline bool has_changed_in_its_run(const Pinned& column) { return column.meta().contains(changed_key); }

/// Marks a column that is not in its file, but in which a reader numbers the blocks or frames.
inline constexpr std::string_view numbered_key = "datafs.numbered";
inline bool is_numbered_by_reader(const Pinned& column) { return column.meta().contains(numbered_key); }
/// Marks a value of a frame, which stands in each of its rows. It names the column of the frames, if there are several.
inline constexpr std::string_view per_frame_key = "datafs.per_frame";
inline bool is_per_frame(const Pinned& column) { return column.meta()[per_frame_key].is<std::string>(); }

/// Throws for a role that there is not.
std::optional<Role> declared_role(const Pinned& column);

/// A `Log` of version 1 names its levels only in the metadata of its own directory. This declares the counters of
/// `level`, if `above` is that metadata and names it.
void declare_counters(Pinned& level, const Meta& above);

/// Whether it is a conventional name of an index that counts, as `step` does and `time` does not.
bool is_counter_name(std::string_view name);
/// Whether a name looks like that of a counter (`trainer/global_step`), of a clock (`Time (s)`) or of a learning rate.
/// These may cause a refusal, but never change a number.
bool suggests_a_counter(std::string_view name);
bool suggests_a_clock(std::string_view name);
bool suggests_a_learning_rate(std::string_view name);
/// "min" for a name such as `val_loss`, "max" for one such as `Accuracy/test`, and else nothing. It may order a ranking
/// that says which way it goes.
std::string_view suggested_better(std::string_view name);
/// Orders names by the data that they are measured on: validation, then test, and then any other.
std::size_t place_of_phase(std::string_view name);
/// Orders the conventional names of an index: `time`, then `epoch`, and `step` innermost.
std::size_t depth_of_index(std::string_view name);
/// Whether a value of this name is by convention the error of the `mean` beside it, or else of the column above it.
bool is_error_name(std::string_view name);

/// The two parts of a column's name, such as `sse` and `mean`.
inline std::string_view directory_of_column(std::string_view name) {
  const std::size_t slash = name.rfind('/');
  return name.substr(0, slash == std::string_view::npos ? 0 : slash);
}
inline std::string_view last_name_of_column(std::string_view name) { return name.substr(name.rfind('/') + 1); }

}  // namespace datafs::detail
