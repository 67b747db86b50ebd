#include "datafs/query/detail/run_health.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "datafs/io/status.hpp"
#include "datafs/query/runs.hpp"

namespace datafs {

using namespace detail;

namespace {

bool says_it_is_damaged(const Error& error) { return error.code() == Errc::damaged || error.code() == Errc::malformed; }

// Such as "loss is NaN", of the first last value that has failed or is infinite.
std::string sign_of_divergence(const std::vector<Pinned>& last_values) {
  for (const Pinned& value : last_values) {
    if (count_failed(value.array) != 0) return value.name + " is NaN";
    const Item item = value.array.item(0);
    if (const auto* x = std::get_if<double>(&item); x != nullptr && std::isinf(*x))
      return fmt::format("{} is {}", value.name, *x);
  }
  return "";
}

}  // namespace

Health detail::health_of(Files& files, const std::string& path, const std::vector<Pinned>& last_values,
                         const std::optional<Error>& error_of_table) try {
  const std::optional<RunState> state = state_of_run(files, path);
  const std::string name = state ? std::string(to_string(*state)) : "";
  if (error_of_table && error_of_table->code() == Errc::damaged) return {name, "damaged", error_of_table->reason()};
  if (const std::string sign = sign_of_divergence(last_values); !sign.empty()) return {name, "diverged", sign};
  if (!state || state == RunState::finished || state == RunState::running) return {name};
  const auto file = find_run_file(files.split(path).on_disk);
  return {name, name, file ? run_status(*file).message : ""};
} catch (const Error& error) {
  return says_it_is_damaged(error) ? Health{"", "damaged", error.reason()} : Health();
}

std::vector<std::string> describe_problems(const Runs& runs) {
  constexpr std::size_t most_named = 5;
  std::map<std::string, std::vector<std::string>> of_kind;
  for (const auto& [run, kind, reason] : runs.problems)
    of_kind[kind].push_back(reason.empty() ? run : fmt::format("{} ({})", run, reason));
  std::vector<std::string> lines;
  for (const auto& [kind, named] : of_kind) {
    const std::size_t shown = std::min(named.size(), most_named);
    lines.push_back(fmt::format("{} {}: {}{}", named.size(), kind, fmt::join(std::span(named).first(shown), ", "),
                                shown < named.size() ? fmt::format(" and {} more", named.size() - shown) : ""));
  }
  return lines;
}

}  // namespace datafs
