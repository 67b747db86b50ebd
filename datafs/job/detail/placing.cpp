#include "datafs/job/detail/placing.hpp"

#include <algorithm>

#include "datafs/io/ranks/marks.hpp"
#include "datafs/store/builder.hpp"

namespace datafs::detail {
namespace {

Shape for_each_dimension(const Shape& ghosts, std::size_t dimensions) {
  return ghosts.size() > 1 ? ghosts : Shape(dimensions, ghosts.empty() ? 0 : ghosts.front());
}

Meta as_meta(const Placement& placement) {
  const Shape& after = placement.ghosts_after.empty() ? placement.ghosts : placement.ghosts_after;
  return RankBlock{.whole = placement.shape,
                   .box = {placement.offset},
                   .ghosts_before = for_each_dimension(placement.ghosts, placement.shape.size()),
                   .ghosts_after = for_each_dimension(after, placement.shape.size())}
      .placement();
}

RankBlock place_value(const Dir& dir, const Path& path, const Meta& placement) {
  const Pinned value = dir.pin(path, 0);
  if (value.kind != Kind::value) fail(Errc::wrong_type, "it is a {}, not a value", to_string(value.kind));
  RankBlock block = RankBlock::of(value.outline(), placement);
  const Meta& before = value.meta()[block_key];
  if (value.is_series && block.leading.empty())
    fail(Errc::wrong_shape, "it is a series, so the whole is that of one row, and has a dimension less");
  if (value.is_series && value.outline().rows() != 0 && !before.is_null() && before != placement)
    fail(Errc::wrong_shape, "its rows so far are of another block; a series can move only at a restart");
  if (before != placement) dir.set_meta(path, block_key, placement);
  return block;
}

// Its ghost cells are zero.
Array with_ghosts(const Array& rows, const RankBlock& block, const Shape& leading) {
  const Shape none(block.whole.size());
  const Shape shape = block.shape_with_ghosts();
  const Shape padded(shape.end() - static_cast<std::ptrdiff_t>(none.size()), shape.end());
  const std::optional inside =
      RankBlock{block.dtype, leading, padded, {block.ghosts_before, block.box.count}, none, none};
  return assemble_blocks({&inside, 1}, leading, {none, padded}, [&](std::size_t) { return rows.astype(block.dtype); });
}

void fill_first_rows(const Dir& dir, const Path& path, const RankBlock& block, const Array& rows) {
  Shape leading = block.leading;
  leading.front() = rows.rows();
  const Array now = dir.read(path);
  Builder filled(with_ghosts(rows, block, leading));
  filled.append(now.slice(std::min(rows.rows(), now.rows()), now.rows()));
  dir.set(path, filled.pin());
  dir.any_series(path, now.dtype(), now.cell());
}

// The stat's own column, or its aggregates that are made cell by cell.
std::vector<Path> columns_of_stat(const Dir& dir, const Path& stat, const Shape& cell) {
  if (!dir.is_directory(stat)) return dir.exists(stat) ? std::vector{stat} : std::vector<Path>();
  std::vector<Path> columns;
  for (const Pinned& column : dir.pin(stat, 1).children) {
    if (column.kind == Kind::value && column.outline().cell() == cell) columns.push_back(stat / column.name);
  }
  return columns;
}

void place_at_level(const Dir& dir, const Path& level, const Path& stat, const Meta& placement, const Shape& cell,
                    const EarlierRows& earlier) {
  const Meta meta = dir.meta(level);
  Meta::List lacking = meta[lacking_key].list();
  const bool is_lacking = std::erase(lacking, Meta(stat.string())) != 0;
  for (const Path& column : columns_of_stat(dir, level / stat, cell)) {
    const RankBlock block = place_value(dir, column, placement);
    if (!is_lacking) continue;
    try {
      fill_first_rows(dir, column, block, earlier(column, block.box, meta[carried_key].as<std::size_t>()));
    } catch (const Error& error) {
      if (error.code() == std::errc::no_such_file_or_directory) return;  // the earlier stretch did not have it
      throw;
    }
  }
  if (is_lacking) dir.set_meta(level, lacking_key, lacking);
}

}  // namespace

void place_block(const Dir& dir, const Path& path, const Placement& placement, const EarlierRows& earlier) {
  if (!dir.exists(path))
    fail(std::errc::no_such_file_or_directory, "there is no such value; set it, or declare its series or stat, first");
  const Meta meta = as_meta(placement);
  place_value(dir, path, meta);
  Path stat = path.filename();
  for (Path level = path.parent_path(); !level.filename().empty(); level = level.parent_path()) {
    const Meta::List levels = dir.meta(level.parent_path())["log"]["levels"].list();
    const auto own = std::ranges::find(levels, Meta(level.filename()));
    for (auto name = levels.begin(); own != levels.end() && name <= own; ++name) {
      place_at_level(dir, level.parent_path() / name->as<std::string>(), stat, meta, dir.pin(path, 0).outline().cell(),
                     earlier);
    }
    stat = Path(level.filename()) / stat;
  }
}

}  // namespace datafs::detail
