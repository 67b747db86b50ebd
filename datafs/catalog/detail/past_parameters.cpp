#include "datafs/catalog/detail/past_parameters.hpp"

#include <algorithm>

#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/log/detail/parameter_record.hpp"
#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {
namespace {

// Whether it is a directory of a snapshot, or of a copy of one. Other folders may be long to list.
bool is_in_a_store(Files& files, const std::string& path) {
  const SplitPath split = files.split(path);
  std::error_code ignored;
  return !split.is_folder || !split.inner.empty() || is_in_job(split) ||
         std::filesystem::exists(split.on_disk / ".datafs.json", ignored);
}

std::string path_from(const std::string& from, const std::string& to) {
  // As from `run.zip/log` to `run.zip/params`, which is asked of every run.
  const std::size_t above = from.rfind('/') + 1;
  const bool is_beside = to.starts_with(from.substr(0, above)) && to.find_first_of("./", above) == std::string::npos;
  if (is_beside && to != from && !from.ends_with('.')) return "../" + to.substr(above);
  const auto whole = [](const std::string& path) { return std::filesystem::absolute(path).lexically_normal(); };
  return whole(to).lexically_relative(whole(from)).string();
}

}  // namespace

PastParameters::PastParameters(Files& files, const std::string& path, const std::vector<Pinned>& columns)
    : path_(path),
      has_row_per_step_(
          std::ranges::any_of(columns, [](const Pinned& column) { return column.meta().contains(whole_key); })) {
  std::filesystem::path inner = std::filesystem::path(path + "/.").lexically_normal().parent_path();
  while (inner.has_filename() && inner.filename() != "..") {
    const std::string above = inner.has_parent_path() ? inner.parent_path().string() : ".";
    if (!is_in_a_store(files, above)) break;
    if (add_level(files, above, inner.filename().string())) return;
    inner = inner.parent_path();
  }
  for (const Pinned& column : columns) {
    const std::string_view level = directory_of_column(column.name);
    if (level.empty() || last_name_of_column(level) != last_name_of_column(column.name)) continue;
    if (declared_role(column) == Role::index)
      add_level(files, (Path(path) / directory_of_column(level)).string(), std::string(last_name_of_column(level)));
  }
}

bool PastParameters::add_level(Files& files, const std::string& log, const std::string& name) {
  std::optional<Pinned> dir = files.find(log, OpenAs::data);
  if (!dir || !dir->is_directory()) return false;
  dir->expand(1);
  if (std::ranges::count(dir->meta()["log"]["levels"].list(), Meta(name)) == 0) return false;
  levels_.push_back({log, RecordedLevel(std::move(*dir), name)});
  return true;
}

Pinned PastParameters::as_rows_were_made(Pinned scalar, const std::string& origin) const {
  std::optional<Pinned> agreed;
  for (const Level& level : levels_) {
    // The origin is the scalar's directory, or the scalar itself.
    std::string path = path_from(level.log, origin);
    if (!level.record.has(path)) path += '/' + scalar.name;
    Pinned made_with = level.record.has(path) ? level.record.parameter(path, scalar) : scalar;
    if (has_row_per_step_ && !made_with.outline().shape.empty()) {
      throw Error(Errc::wrong_shape, "take parameters from", origin,
                  fmt::format("'{}' has changed during the job, whose record of that has a row for each rank, while "
                              "'{}' has one for each step; end the path at the level",
                              scalar.name, path_));
    }
    if (levels_.size() == 1) return made_with;
    if (!made_with.outline().shape.empty() || (agreed && !are_same_setting(agreed->array, made_with.array))) {
      throw Error(Errc::wrong_shape, "take parameters from", origin,
                  fmt::format("'{}' has changed during the run, and '{}' has several levels; end the path at one",
                              scalar.name, path_));
    }
    agreed = std::move(made_with);
  }
  return agreed.value_or(scalar);
}

}  // namespace datafs::detail
