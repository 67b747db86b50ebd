// The only lists of conventional names.
#include <strings.h>

#include <algorithm>
#include <array>

#include "datafs/model/detail/roles.hpp"

namespace datafs {
namespace {

using namespace std::string_view_literals;

constexpr std::array run_names = {"run"sv, "seed"sv, "chain"sv, "replica"sv, "walker"sv};
// Outermost first.
constexpr std::array counter_names = {"epoch"sv,       "block"sv, "sweep"sv, "iteration"sv,
                                      "global_step"sv, "steps"sv, "step"sv};
constexpr std::array clock_names = {"time"sv};
constexpr std::array error_names = {"err"sv, "sem"sv, "mcse"sv, "sd"sv};
constexpr std::array parameter_names = {"params"sv, "parameters"sv, "config"sv, "hparams"sv, "args"sv, "settings"sv};
constexpr std::array bookkeeping_names = {"out_dir"sv,    "output_dir"sv, "log_dir"sv, "save_dir"sv,
                                          "run_name"sv,   "run_id"sv,     "job_id"sv,  "timestamp"sv,
                                          "start_time"sv, "hostname"sv,   "pid"sv};

bool is_listed(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::any_of(names, [&](std::string_view known) {
    return known.size() == name.size() && strncasecmp(known.data(), name.data(), name.size()) == 0;
  });
}

}  // namespace

bool is_source_name(std::string_view name) {
  return name.substr(std::min(name.find_first_not_of('_'), name.size())) == source_column;
}

Role conventional_role(std::string_view name) {
  if (is_source_name(name) || is_listed(run_names, name)) return Role::run;
  return is_listed(counter_names, name) || is_listed(clock_names, name) ? Role::index : Role::measure;
}

std::span<const std::string_view> parameter_directories() { return parameter_names; }

bool is_bookkeeping_name(std::string_view name) { return is_listed(bookkeeping_names, name); }

bool detail::is_counter_name(std::string_view name) { return is_listed(counter_names, name); }

std::size_t detail::depth_of_index(std::string_view name) {
  std::size_t depth = counter_names.size();
  while (depth != 0 && !is_listed({&counter_names.at(depth - 1), 1}, name)) --depth;
  return depth;
}

bool detail::is_error_name(std::string_view name) { return std::ranges::count(error_names, name) != 0; }

}  // namespace datafs
