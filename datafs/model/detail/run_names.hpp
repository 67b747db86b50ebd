// What names suggest in a folder of runs. The lists are in conventions.cpp.
#pragma once

#include <string_view>

namespace datafs::detail {

/// Of a parameter, such as `seed` or `random_state`.
bool is_seed_name(std::string_view name);
/// Of a parameter that says how long a run is to be, such as `max_epochs`.
bool suggests_a_length(std::string_view name);
/// Of a column that says when its rows were written, such as `wall_time`.
bool suggests_wall_time(std::string_view name);
/// Of a table file without its extension, such as `metrics`.
bool suggests_the_log_of_a_run(std::string_view stem);
/// Of a folder that says only when its runs were made or which seed they have, such as `2026-01-31` or `seed0`.
bool is_date_or_seed_folder(std::string_view name);

}  // namespace datafs::detail
