// A value is a series if its table's index or `time` counts its rows. It is one too if it has more dimensions than one
// field, and a `.pvd` is asked for or the running program appends to it. It is one field if it has two dimensions, or
// as many as the lists `spacing` and `origin` have numbers. One dimension more is that of components, which
// `components` places unless exactly one end of the shape is at most 3. Three dimensions without a list may be a 3D
// field or a series, and are refused, except in the row of a series if all three are above 3.
#include "datafs/io/vtk/fields.hpp"

#include <numeric>

#include "datafs/base/hash.hpp"
#include "datafs/io/fields.hpp"
#include "datafs/io/ranks/job_folder.hpp"
#include "datafs/model/detail/roles.hpp"
#include "datafs/store/detail/trees.hpp"
#include "datafs/table/detail/columns.hpp"

namespace datafs {

using namespace detail;

namespace {

void put_child(Pinned& dir, Pinned child) {
  std::erase_if(dir.children, [&](const Pinned& other) { return other.name == child.name; });
  dir.children.push_back(std::move(child));
}

void unhide(Pinned& node) {
  Meta meta = node.meta();
  if (meta.erase("hidden")) node.set_meta(std::move(meta));
}

// A job's table with a row for each rank hides its whole series, and the columns that go with them.
void prefer_per_step_columns(Pinned& dir) {
  const Pinned* found = dir.find(whole_key);
  if (found == nullptr) return;
  Pinned per_step = *found;
  per_step.expand();
  for (Pinned& column : per_step.children) put_child(dir, std::move(column));
}

void prefer_per_step_columns_below(Pinned& dir) {
  if (dir.kind == Kind::value && dir.meta().contains(whole_key)) unhide(dir);
  prefer_per_step_columns(dir);
  for (Pinned& child : dir.children) prefer_per_step_columns_below(child);
}

// A running program may have begun a row in one column and not yet in the other.
bool have_same_rows(std::size_t a, std::size_t b) { return std::max(a, b) - std::min(a, b) <= 1; }

bool is_tensor_of_numbers(const Outline& outline) {
  return outline.shape.size() >= 2 && outline.dtype != DType::string;
}

// The columns that may time the rows, the best last: the index from the outermost, a clock, and the one marked as x.
std::vector<Pinned> counters_among(std::vector<Pinned> values) {
  std::erase_if(values, [](const Pinned& value) {
    if (value.kind != Kind::value || is_hidden(value.meta())) return true;
    const Outline outline = value.outline();
    const bool is_place =
        value.meta().contains(dimensions_key) && !suggests_a_clock(value.name) && !suggests_a_counter(value.name);
    return outline.shape.size() != 1 || !is_real(outline.dtype) || is_place;
  });
  std::vector<Pinned> counters;
  for (const std::string& name : schema_of(values).index) {
    if (!suggests_a_clock(name)) counters.push_back(*std::ranges::find(values, name, &Pinned::name));
  }
  std::ranges::copy_if(values, std::back_inserter(counters),
                       [](const Pinned& it) { return suggests_a_clock(it.name); });
  std::ranges::copy_if(values, std::back_inserter(counters),
                       [](const Pinned& it) { return it.meta()["plot.is_x"] == Meta(true); });
  return counters;
}

bool counts_rows_of(const Pinned& counter, const Pinned& node) {
  if (node.kind != Kind::value)
    return std::ranges::any_of(node.children, [&](const Pinned& child) { return counts_rows_of(counter, child); });
  const Outline outline = node.outline();
  return is_tensor_of_numbers(outline) && have_same_rows(counter.outline().rows(), outline.rows());
}

[[noreturn]] void refuse_open_dimensions(const Pinned& value) {
  fail(Errc::wrong_type,
       "nothing says which dimensions of '{}', of shape {}, are those of space. Give it the metadata spacing as a list "
       "with a number for each, such as spacing=[1,1,1], or write a series as .pvd",
       value.name, to_string(value.outline().shape));
}

// Nothing if the metadata does not say.
std::optional<bool> declares_components_first(const Pinned& value) {
  const Meta& given = value.meta()[components_key];
  if (given.is_null()) return std::nullopt;
  if (given != Meta("first") && given != Meta("last"))
    fail(Errc::wrong_type, "the metadata components of '{}' must be first or last", value.name);
  return given == Meta("first");
}

bool finds_components_first(const Pinned& value, const Shape& shape) {
  if (const auto declared = declares_components_first(value)) return *declared;
  const bool is_first_short = shape.front() <= longest_vector;
  if (is_first_short != (shape.back() <= longest_vector)) return is_first_short;
  fail(Errc::wrong_type,
       "'{}', of shape {}, has a dimension besides those of space. If that counts components, give it the metadata "
       "components=first or components=last. Write a series as .pvd",
       value.name, to_string(value.outline().shape));
}

// How many dimensions of one field are those of space.
std::size_t dimensions_of_space(const Pinned& value, const Shape& shape, bool is_series) {
  if (const std::size_t listed = Grid(value).dimensions(); listed != 0) return listed;
  const std::size_t left = shape.size() - (declares_components_first(value).has_value() ? 1 : 0);
  const bool may_be_vectors = left == shape.size() && std::min(shape.front(), shape.back()) <= longest_vector;
  if (left > 3 || (left == 3 && (!is_series || may_be_vectors))) refuse_open_dimensions(value);
  return left;
}

GridField as_grid_field(Pinned value, bool is_series) {
  const Outline outline = value.outline();
  GridField field{.extent = is_series ? outline.cell() : outline.shape};
  Shape& extent = field.extent;
  const std::size_t space = dimensions_of_space(value, extent, is_series);
  const bool lacks_components = extent.size() == space && declares_components_first(value).has_value();
  if (space < 2 || space > 3 || extent.size() < space || extent.size() > space + 1 || lacks_components) {
    fail(Errc::wrong_type,
         "{}'{}' has the shape {}, and its metadata spacing, origin and components give it {} dimensions of space. A "
         "field has 2 or 3, and may have one more for components",
         is_series ? "a row of " : "", value.name, to_string(extent), space);
  }
  if (count_of(extent) == 0) fail(Errc::wrong_type, "'{}' has no elements", value.name);
  if (extent.size() > space) {
    field.has_components_first = finds_components_first(value, extent);
    const auto dimension = field.has_components_first ? extent.begin() : extent.end() - 1;
    field.components = *dimension;
    extent.erase(dimension);
  }
  field.value = std::move(value);
  return field;
}

// Such as `(3, 5) points with the spacing [0.5, 1] and the origin [0, 0]`. It is equal for equal grids.
std::string grid_in_words(const GridField& field) {
  const Grid grid(field.value);
  std::string spacing, origin;
  for (std::size_t axis = field.extent.size(); axis-- != 0;) {
    spacing += fmt::format("{}{}", grid.spacing(axis), axis != 0 ? ", " : "");
    origin += fmt::format("{}{}", grid.origin(axis) + 0.0, axis != 0 ? ", " : "");
  }
  return fmt::format("{} points with the spacing [{}] and the origin [{}]", to_string(field.extent), spacing, origin);
}

Pinned cell_of_row(const Pinned& value, std::size_t row) {
  const Array one = value.source ? value.source->rows(row, row + 1) : value.array.slice(row, row + 1);
  Pinned cell = Pinned::value(value.name, one.reshaped(one.cell()));
  if (one.has_missing_rows() && one.dtype() != DType::string)
    cell.array = Array::blank(DType::float64, 1, one.cell()).reshaped(one.cell());
  cell.shared_meta = value.shared_meta;
  return cell;
}

}  // namespace

Pinned Image::to_directory() const {
  Pinned dir;
  for (const GridField& field : fields) {
    const Grid grid(field.value);
    std::vector<double> spacing;
    for (std::size_t axis = field.extent.size(); axis-- != 0;) spacing.push_back(grid.spacing(axis));
    Meta meta = field.value.meta();
    meta.set(spacing_key, spacing);
    dir.children.emplace_back(field.value).set_meta(std::move(meta));
  }
  dir.children.insert(dir.children.end(), others.begin(), others.end());
  return dir;
}

FieldSeries::FieldSeries(Pinned node, bool wants_rows) {
  node.expand();
  prefer_per_step_columns_below(node);
  pass_grid_down(node);
  std::vector<Pinned> values = column_values(std::move(node), {});
  counters_ = counters_among(values);
  for (Pinned& value : values) add(std::move(value), wants_rows);
  if (series_.empty() && fixed_.fields.empty())
    fail(Errc::wrong_type, "it has no field, which is a value of numbers with 2 or 3 dimensions of space");
  check_one_grid();
  count_rows();
}

void FieldSeries::add(Pinned value, bool wants_rows) {
  const Outline outline = value.outline();
  const std::size_t rank = outline.shape.size();
  const bool is_counted = std::ranges::any_of(counters_, [&](const Pinned& it) { return counts_rows_of(it, value); });
  if (!is_tensor_of_numbers(outline) || (is_counted && rank == 2)) return fixed_.others.push_back(std::move(value));
  const std::size_t of_one_field =
      std::max<std::size_t>(Grid(value).dimensions(), 2) + (declares_components_first(value).has_value() ? 1 : 0);
  const bool is_series = is_counted || ((wants_rows || value.is_series) && rank > of_one_field);
  (is_series ? series_ : fixed_.fields).push_back(as_grid_field(std::move(value), is_series));
}

void FieldSeries::check_one_grid() const {
  const GridField& first = series_.empty() ? fixed_.fields.front() : series_.front();
  for (const auto* fields : {&series_, &fixed_.fields}) {
    for (const GridField& field : *fields) {
      if (grid_in_words(field) == grid_in_words(first)) continue;
      fail(Errc::wrong_type, "a file holds one grid, but '{}' has {}, and '{}' has {}. Write each by itself",
           first.value.name, grid_in_words(first), field.value.name, grid_in_words(field));
    }
  }
}

void FieldSeries::count_rows() {
  if (series_.empty()) return;
  const Pinned& first = series_.front().value;
  std::size_t rows = first.outline().rows();
  for (const GridField& field : series_) {
    const std::size_t own = field.value.outline().rows();
    if (!have_same_rows(own, first.outline().rows())) {
      fail(Errc::wrong_type, "'{}' has {} rows, and '{}' has {}. Write each by itself", first.name,
           first.outline().rows(), field.value.name, own);
    }
    rows = std::min(rows, own);
  }
  std::erase_if(counters_, [&](const Pinned& counter) { return !counts_rows_of(counter, first); });
  if (!counters_.empty()) rows = std::min(rows, counters_.back().outline().rows());
  const auto has_rows = [](const Pinned& value) { return !value.outline().shape.empty(); };
  std::ranges::copy_if(fixed_.others, std::back_inserter(columns_), [&](const Pinned& value) {
    return has_rows(value) && have_same_rows(value.outline().rows(), rows);
  });
  std::erase_if(fixed_.others, has_rows);
  rows_ = rows;
}

void FieldSeries::load_for_all_rows() {
  const auto load = [](Pinned& value) {
    value.array = value.elements();
    value.source = nullptr;
  };
  for (GridField& field : series_) {
    if (field.value.source && !field.value.source->reads_in_part()) load(field.value);
  }
  for (GridField& field : fixed_.fields) load(field.value);
  std::ranges::for_each(columns_, load);
}

Image FieldSeries::image(std::size_t row) const {
  if (row >= rows_.value_or(0))
    fail(std::errc::result_out_of_range, "there is no row {}, as the series has {}", row, rows_.value_or(0));
  Image image = fixed_;
  std::vector<GridField> fields = series_;
  for (GridField& field : fields) field.value = cell_of_row(field.value, row);
  image.fields.insert(image.fields.begin(), fields.begin(), fields.end());
  for (const Pinned& column : columns_) {
    if (row < column.outline().rows()) image.others.push_back(cell_of_row(column, row));
  }
  return image;
}

Image FieldSeries::image() const {
  if (!rows_) return fixed_;
  if (*rows_ <= 1) return image(0);
  fail(Errc::wrong_type,
       "'{}' is a series of {} fields, and a .vti holds one. Write it as .pvd, or choose a row with Query::where. A "
       "mount has NAME.last.vti, NAME.0.vti and so on",
       series_.front().value.name, *rows_);
}

Array FieldSeries::times() const {
  if (!rows_)
    fail(Errc::wrong_type, "'{}' is one field, and no series. Write it as .vti", fixed_.fields.front().value.name);
  if (!counters_.empty()) {
    const Pinned& counter = counters_.back();
    const Array given = counter.elements().slice(0, *rows_);
    const View<double> at(given.astype(DType::float64));
    std::size_t row = 0;
    while (row < *rows_ && is_finite(at[row]) && (row == 0 || at[row] > at[row - 1])) ++row;
    if (row == *rows_) return given;
    // A step may start again in each block. ParaView would overlay the rows that share a time.
    if (suggests_a_clock(counter.name)) {
      fail(Errc::wrong_type, "'{}' does not rise in row {}. Choose rows with Query::where, or leave that column out",
           counter.name, row);
    }
  }
  std::vector<std::uint64_t> numbers(*rows_);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Pinned detail::with_surroundings(Pinned node, std::vector<Pinned> above) {
  refuse_plain_file(node);
  node.expand();
  Pinned dir = node.is_directory() ? node : Pinned{.name = node.name, .id = node.id, .children = {node}};
  unhide(node.is_directory() ? dir : dir.children.front());
  prefer_per_step_columns_below(dir);
  bool is_counted = !counters_among(dir.children).empty();
  // The rows of `u/mean` are counted two directories up.
  std::size_t levels_left = node.is_directory() ? 1 : 2;
  for (Pinned& outer : above) {
    outer.expand(1);
    inherit_grid(dir, outer.meta());
    dir.generation = mix(dir.generation, outer.generation);
    if (is_counted || levels_left == 0) continue;
    --levels_left;
    prefer_per_step_columns(outer);
    for (Pinned& counter : counters_among(std::move(outer.children))) {
      if (!counts_rows_of(counter, node) || dir.find(counter.name) != nullptr) continue;
      dir.children.push_back(std::move(counter));
      is_counted = true;
    }
  }
  pass_grid_down(dir);
  return dir;
}

bool holds_fields(std::string_view file_name) {
  const Format* format = find_format(file_name);
  return format != nullptr && (format->extension == ".vti" || format->extension == ".pvd");
}

Pinned pin_fields(const Dir& dir, const Path& path) {
  const Path whole = dir.path() / path;
  std::vector<Pinned> above = {dir.pin("/")};
  for (const std::string& name : whole.names()) {
    above.front().expand(1);
    const Pinned* child = above.front().find(name);
    if (child == nullptr) fail(std::errc::no_such_file_or_directory, "there is no '{}'", whole);
    above.insert(above.begin(), Pinned(*child));
  }
  Pinned node = std::move(above.front());
  above.erase(above.begin());
  return with_surroundings(std::move(node), std::move(above));
}

Pinned row_of_fields(Pinned fields, std::optional<std::size_t> row) {
  const FieldSeries series(fields, false);
  const std::optional<std::size_t> rows = series.rows();
  return rows ? series.image(row.value_or(std::max<std::size_t>(*rows, 1) - 1)).to_directory() : std::move(fields);
}

}  // namespace datafs
