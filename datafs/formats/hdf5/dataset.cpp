#include "datafs/formats/hdf5/dataset.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/formats/hdf5/dataset_reader.hpp"
#include "datafs/formats/hdf5/dimensions.hpp"
#include "datafs/formats/hdf5/netcdf.hpp"
#include "datafs/formats/hdf5/packing.hpp"
#include "datafs/formats/hdf5/types.hpp"
#include "datafs/formats/hdf5/unwritten.hpp"

namespace datafs::detail::hdf5 {
namespace {

// Empty if nothing keeps it from being read.
std::string obstacle(hid_t creation) {
  if (H5Pget_layout(creation) == H5D_VIRTUAL || checked(H5Pget_external_count(creation)) != 0)
    return "it is virtual, or its numbers are in other files";
  for (unsigned i = 0; i < static_cast<unsigned>(checked(H5Pget_nfilters(creation))); ++i) {
    std::array<char, 32> name{};
    const H5Z_filter_t filter =
        checked(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) <= 0)
      return fmt::format("it needs a plugin for the filter {} ({}) in HDF5_PLUGIN_PATH", name.data(), filter);
  }
  return "";
}

bool has_own_fill_value(hid_t creation) {
  H5D_fill_value_t state = H5D_FILL_VALUE_UNDEFINED;
  checked(H5Pfill_value_defined(creation, &state));
  return state == H5D_FILL_VALUE_USER_DEFINED;
}

std::optional<Array> own_fill_value(hid_t creation, const Leaf& leaf) {
  if (!has_own_fill_value(creation) || !leaf.cell.empty() || !leaf.labels.is_null()) return std::nullopt;
  std::uint64_t bits = 0;
  checked(H5Pget_fill_value(creation, type_of(leaf.dtype), &bits));
  return Array::copy_of(leaf.dtype, {}, &bits);
}

// Of the rows that we wrote as missing, those that nobody has filled in since.
Array with_listed_missing(const Array& array, std::size_t first_row, const View<std::int64_t>& bounds,
                          const Array& fill) {
  const bool is_text = array.dtype() == DType::string;
  const std::size_t size = item_size(array.dtype());
  const auto is_blank = [&](std::size_t i) {
    return is_text ? array.text(i).empty() : array.bytes().view().substr(i * size, size) == fill.bytes().view();
  };
  std::vector<std::size_t> rows(array.rows());
  std::iota(rows.begin(), rows.end(), 0);
  for (std::size_t b = 0, row = 0; b + 1 < bounds.size(); b += 2) {
    const auto local = [&](std::int64_t bound) {
      return std::clamp(static_cast<std::size_t>(bound), first_row, first_row + rows.size()) - first_row;
    };
    for (row = std::max(row, local(bounds[b])); row < local(bounds[b + 1]); ++row) {
      std::size_t i = row * array.cell_size();
      while (i < (row + 1) * array.cell_size() && is_blank(i)) ++i;
      if (i == (row + 1) * array.cell_size()) rows[row] = Array::no_row;
    }
  }
  return array.reshaped(array.is_scalar() ? Shape{1} : array.shape()).take(rows).reshaped(array.shape());
}

// The leaves from `begin` up to `end` have the first `depth` members in common.
Pinned members_directory(const std::vector<StoredValue>& values, const std::vector<Leaf>& leaves, std::size_t begin,
                         std::size_t end, std::size_t depth) {
  std::vector<Pinned> children;
  for (std::size_t i = begin, next = begin; i < end; i = next) {
    const Leaf& leaf = leaves[i];
    while (next < end && leaves[next].path[depth] == leaf.path[depth]) ++next;
    if (leaf.path.size() > depth + 1) {
      children.push_back(members_directory(values, leaves, i, next, depth + 1));
    } else {
      children.push_back({.kind = Kind::value, .source = source_of(values[i])});
      if (!leaf.labels.is_null()) children.back().set_meta(Meta::Object{{"labels", leaf.labels}});
    }
    children.back().name = leaf.path[depth];
  }
  return directory_of(std::move(children));
}

// Who wrote a dataset, which decides what its attributes mean.
enum class Convention {
  hdf5,
  netcdf,     // by its file's name or attributes, as when we wrote it
  libnetcdf,  // by its own marks, so NetCDF's default fill values hold
};

bool has_netcdf_marks(const Attributes& attributes) {
  return attributes.has("_Netcdf4Dimid") || attributes.has("_Netcdf4Coordinates");
}

// Older versions of libnetcdf leave no marks. They set a fill value, or say never to fill.
Convention netcdf_convention(const Attributes& attributes, hid_t creation, bool has_all_dimensions) {
  if (has_netcdf_marks(attributes) || has_own_fill_value(creation)) return Convention::libnetcdf;
  H5D_fill_time_t time = H5D_FILL_TIME_IFSET;
  checked(H5Pget_fill_time(creation, &time));
  return time == H5D_FILL_TIME_NEVER && has_all_dimensions ? Convention::libnetcdf : Convention::netcdf;
}

StoredValue with_our_missing_rows(StoredValue value, const Array& bounds, Attributes& attributes) {
  const DType dtype = value.outline.dtype;
  const Array fill = attributes.take(fill_attribute).value_or(Array::blank(dtype, 1)).astype(dtype);
  value.read = [read = std::move(value.read), bounds = View<std::int64_t>(bounds), fill](std::size_t begin,
                                                                                         std::size_t end) {
    StoredRows rows = read(begin, end);
    rows.array = with_listed_missing(rows.array, begin, bounds, fill);
    return rows;
  };
  return value;
}

// A writer that stopped early has left its fill value in the rest of its last chunk. Zero may well be data, though.
StoredValue as_plain_numbers(StoredValue value, hid_t dataset, const std::optional<Array>& fill) {
  const bool is_telling = fill && fill->bytes().view().find_first_not_of('\0') != std::string_view::npos;
  return is_telling && ends_unwritten(dataset) ? without_fill(std::move(value), *fill) : value;
}

// Takes the attributes that say how.
StoredValue decoded(StoredValue value, Attributes& attributes, const Leaf& leaf, hid_t dataset, hid_t creation,
                    Convention convention, const Warn& warn) {
  if (const std::optional<Array> bounds = attributes.take(missing_attribute); bounds && !has_nan(leaf.dtype))
    return with_our_missing_rows(std::move(value), *bounds, attributes);
  if (!is_real(leaf.dtype) || leaf.dtype == DType::boolean) return value;
  std::optional<Array> fill = own_fill_value(creation, leaf);
  if (convention == Convention::libnetcdf && !fill && leaf.labels.is_null()) fill = default_fill(leaf.dtype);
  if (convention != Convention::hdf5) return unpacked(std::move(value), attributes, fill);
  for (const std::string_view name : {fill_attribute, "missing_value", "scale_factor", "add_offset"}) {
    if (attributes.has(name))
      warn(fmt::format(" has its numbers as they are stored; its {} counts only in NetCDF, such as a .nc file", name));
  }
  return as_plain_numbers(std::move(value), dataset, fill);
}

// Other readers show the fill value there, and its writer may have meant that.
std::function<void()> warning_of_unwritten(const Warn& warn) {
  return [warn, is_told = std::make_shared<bool>()] {
    if (!std::exchange(*is_told, true)) warn(": parts of it were never written, and are missing");
  };
}

}  // namespace

std::optional<Pinned> dataset_node(const std::shared_ptr<OpenedFile>& file, hid_t dataset, bool is_netcdf,
                                   const Warn& warn) {
  Attributes attributes(dataset, warn);
  if (attributes.text("NAME").starts_with(mere_dimension)) return std::nullopt;
  const Handle creation(H5Dget_create_plist(dataset));
  std::optional<Shape> shape = shape_of(Handle(H5Dget_space(dataset)));
  if (const std::string why = shape ? obstacle(creation) : "it has no shape"; !why.empty()) {
    warn(" is left out: " + why);
    return std::nullopt;
  }
  const Layout layout = layout_of(Handle(H5Dget_type(dataset)));
  std::ranges::for_each(layout.losses, warn);
  if (layout.leaves.empty()) return std::nullopt;

  is_netcdf = is_netcdf || has_netcdf_marks(attributes);
  Meta::List names;
  for (const Dimension& dimension :
       is_netcdf ? dimensions_of(dataset, shape->size(), *file) : std::vector<Dimension>()) {
    shape->at(names.size()) = std::max(shape->at(names.size()), dimension.length);
    names.emplace_back(dimension.name);
  }
  const Convention convention =
      is_netcdf ? netcdf_convention(attributes, creation, names.size() == shape->size()) : Convention::hdf5;
  if (is_netcdf) take_netcdf_bookkeeping(attributes);

  const Leaf& leaf = layout.leaves.front();
  const bool is_characters = is_netcdf && leaf.path.empty() && leaf.dtype == DType::string && layout.size == 1;
  const std::vector<StoredValue> values = stored_leaves(
      file, dataset, creation, layout, {*shape, is_characters, is_netcdf ? nullptr : warning_of_unwritten(warn)});
  Pinned node;
  std::size_t rank = shape->size();
  if (leaf.path.empty()) {
    StoredValue value = is_characters ? joined_characters(values.front(), attributes)
                                      : decoded(values.front(), attributes, leaf, dataset, creation, convention, warn);
    rank = std::min(rank, value.outline.shape.size());
    const bool is_bytes = value.outline.dtype == DType::uint8 && value.outline.shape.size() == 1 && !value.scaling;
    const bool is_file = attributes.take(file_attribute) && is_bytes;
    node = {.kind = is_file ? Kind::file : Kind::value, .source = source_of(std::move(value))};
  } else {
    node = members_directory(values, layout.leaves, 0, layout.leaves.size(), 0);
  }
  Meta meta = attributes.meta(is_netcdf);
  if (leaf.path.empty() && !leaf.labels.is_null() && !meta.contains("labels")) meta.set("labels", leaf.labels);
  // Where we have written the names as an attribute too, they differ from those of the scales.
  if (convention == Convention::libnetcdf || (!names.empty() && !meta.contains(dimension_names_key)))
    describe_variable(meta, std::move(names), rank);
  if (!meta.empty()) node.set_meta(std::move(meta));
  return node;
}

}  // namespace datafs::detail::hdf5
