#include "datafs/formats/hdf5/dataset.hpp"

#include <algorithm>
#include <numeric>

#include "datafs/formats/hdf5/netcdf.hpp"
#include "datafs/formats/hdf5/scratch.hpp"
#include "datafs/formats/hdf5/types.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail::hdf5 {
namespace {

// The library spends kilobytes on each chunk of one read, so a read takes only so many rows.
std::size_t rows_at_once(hid_t dataset, const Shape& shape) {
  constexpr std::size_t chunks_at_once = 1024;
  const Handle creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) != H5D_CHUNKED) return shape.front();
  std::vector<hsize_t> chunk(shape.size(), 1);
  checked(H5Pget_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  std::size_t rows_of_chunks = chunks_at_once;
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    rows_of_chunks /= (shape[axis] + chunk[axis] - 1) / chunk[axis];
  return std::max<std::size_t>(rows_of_chunks, 1) * chunk.front();
}

// A chunk that has a filter is unpacked whole, however few of its rows are wanted.
bool has_short_chunks(hid_t creation, const Shape& shape) {
  constexpr hsize_t most_rows = 1 << 18;
  if (shape.empty() || H5Pget_layout(creation) != H5D_CHUNKED || checked(H5Pget_nfilters(creation)) == 0) return true;
  std::vector<hsize_t> chunk(shape.size(), 1);
  checked(H5Pget_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  return chunk.front() <= most_rows;
}

// `part` is the shape of the rows from `first_row` on.
void read_records(hid_t dataset, const Layout& layout, std::size_t first_row, const Shape& part, char* out) {
  if (part.empty()) {
    checked(H5Dread(dataset, layout.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out));
    return;
  }
  const Handle space(H5Dget_space(dataset));
  const std::size_t step = rows_at_once(dataset, part);
  const std::size_t end = first_row + part.front();
  std::vector<hsize_t> start(part.size());
  std::vector<hsize_t> extents(part.begin(), part.end());
  for (start.front() = first_row; start.front() < end; start.front() += extents.front()) {
    extents.front() = std::min<hsize_t>(step - start.front() % step, end - start.front());
    const Shape slab(extents.begin(), extents.end());
    checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, extents.data(), nullptr));
    checked(H5Dread(dataset, layout.type, space_of(slab), space, H5P_DEFAULT, out));
    out += count_of(slab) * layout.size;
  }
}

std::uint64_t most_unpacked_bytes(const OpenedFile& file) {
  return std::max<std::uint64_t>(limits::unpacked_bytes, file.input.size() * limits::inflation_ratio);
}

// One that is past the limit is asked for whole, and so is refused. Its parts would each pass.
bool is_within_limit(const OpenedFile& file, const Shape& shape, const Layout& layout) {
  return count_of(shape) <= most_unpacked_bytes(file) / std::max<std::size_t>(1, layout.size);
}

// What all the values of a dataset share.
struct Stored {
  std::shared_ptr<OpenedFile> file;
  Address address = 0;
  Shape shape;
  /// Where the elements lie, if they lie there as they do in memory.
  std::optional<std::uint64_t> offset;
  bool reads_in_part = false;

  std::vector<Array> read(std::size_t first_row, const Shape& part) const {
    const Handle dataset = file->open(address);
    const Layout layout = layout_of(Handle(H5Dget_type(dataset)));
    const std::size_t size = count_of({count_of(part), layout.size});
    if (size > most_unpacked_bytes(*file)) {
      fail(Errc::too_large, "it unpacks to more than {} MiB, and more than {} times the size of its file",
           limits::unpacked_bytes >> 20, limits::inflation_ratio);
    }
    const std::shared_ptr<char> records = zeroed_bytes(size, size);
    if (size != 0) read_records(dataset, layout, first_row, part, records.get());
    file->check_unchanged();
    return take_leaves(layout, records, part);
  }
};

// From the stored elements, which start at a row, to those that are shown.
using Decode = std::function<Array(const Array& stored, std::size_t first_row)>;

class LeafSource final : public Source {
 public:
  LeafSource(Stored stored, std::optional<std::size_t> member, Outline raw, Outline shown, Decode decode)
      : stored_(std::move(stored)),
        member_(member),
        raw_(std::move(raw)),
        shown_(std::move(shown)),
        decode_(std::move(decode)) {}

  Outline outline() const override { return shown_; }
  Array elements() const override {
    if (!member_) return read(0, stored_.shape);
    const Session session;
    auto& [address, arrays] = stored_.file->last_compound;
    if (address != stored_.address || arrays.empty()) {
      arrays.clear();
      arrays = stored_.read(0, stored_.shape);
      address = stored_.address;
    }
    return arrays.at(*member_);
  }
  Array rows(std::size_t begin, std::size_t end) const override {
    end = std::min(end, shown_.rows());
    begin = std::min(begin, end);
    if (!has_rows() || end - begin == shown_.rows()) return Source::rows(begin, end);
    Shape part = stored_.shape;
    part.front() = end - begin;
    return read(begin, part);
  }
  bool reads_in_part() const override { return has_rows() && stored_.reads_in_part; }

 private:
  bool has_rows() const { return !stored_.shape.empty() && !shown_.shape.empty(); }

  Array read(std::size_t first_row, const Shape& part) const {
    const Session session;
    const Array array =
        stored_.offset ? in_place(first_row, part) : stored_.read(first_row, part).at(member_.value_or(0));
    return decode_ ? decode_(array, first_row) : array;
  }

  Array in_place(std::size_t first_row, const Shape& part) const {
    Shape shape = raw_.shape;
    std::ranges::copy(part, shape.begin());
    const std::size_t size = item_size(raw_.dtype);
    const InputFile& input = stored_.file->input;
    stored_.file->check_unchanged();
    const auto bytes = std::make_shared<const InputFile>(
        input.part(input.name(), *stored_.offset + first_row * count_of(raw_.cell()) * size, count_of(shape) * size));
    return Array::adopt(raw_.dtype, shape, bytes->bytes().data(), bytes);
  }

  Stored stored_;
  std::optional<std::size_t> member_;
  Outline raw_, shown_;
  Decode decode_;
};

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

std::optional<std::uint64_t> offset_in_place(hid_t dataset, hid_t type, const Layout& layout, const Shape& shape) {
  const Leaf& leaf = layout.leaves.front();
  const bool is_as_in_memory = leaf.path.empty() && leaf.dtype != DType::string && leaf.dtype != DType::boolean &&
                               H5Tequal(type, layout.type) > 0;
  const haddr_t offset = is_as_in_memory ? H5Dget_offset(dataset) : HADDR_UNDEF;
  if (offset == HADDR_UNDEF || offset % std::min(leaf.size, sizeof(double)) != 0) return std::nullopt;
  const hsize_t size = H5Dget_storage_size(dataset);
  return size != 0 && size == count_of({count_of(shape), layout.size}) ? std::optional(offset) : std::nullopt;
}

std::optional<Array> unwritten_value(hid_t creation, const Leaf& leaf) {
  H5D_fill_value_t state = H5D_FILL_VALUE_UNDEFINED;
  checked(H5Pfill_value_defined(creation, &state));
  if (state != H5D_FILL_VALUE_USER_DEFINED || !leaf.cell.empty() || !leaf.labels.is_null()) return std::nullopt;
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

Outline outline_of(const Leaf& leaf, Shape shape) {
  shape.insert(shape.end(), leaf.cell.begin(), leaf.cell.end());
  return {leaf.dtype, shape};
}

// The leaves from `begin` up to `end` have the first `depth` members in common.
Pinned members_directory(const Stored& stored, const std::vector<Leaf>& leaves, std::size_t begin, std::size_t end,
                         std::size_t depth) {
  std::vector<Pinned> children;
  for (std::size_t i = begin, next = begin; i < end; i = next) {
    const Leaf& leaf = leaves[i];
    while (next < end && leaves[next].path[depth] == leaf.path[depth]) ++next;
    if (leaf.path.size() > depth + 1) {
      children.push_back(members_directory(stored, leaves, i, next, depth + 1));
    } else {
      const Outline outline = outline_of(leaf, stored.shape);
      children.push_back(
          {.kind = Kind::value, .source = std::make_shared<LeafSource>(stored, i, outline, outline, nullptr)});
      if (!leaf.labels.is_null()) children.back().set_meta(Meta::Object{{"labels", leaf.labels}});
    }
    children.back().name = leaf.path[depth];
  }
  return directory_of(std::move(children));
}

// Takes the attributes that say how, and changes `shown` to match.
Decode decoding(Attributes& attributes, const Leaf& leaf, hid_t creation, bool is_netcdf, Outline& shown,
                const Warn& warn) {
  const bool is_number = is_real(leaf.dtype) && leaf.dtype != DType::boolean;
  if (const std::optional<Array> bounds = attributes.take(missing_attribute); bounds && !has_nan(leaf.dtype)) {
    const Array fill = attributes.take(fill_attribute).value_or(Array::blank(leaf.dtype, 1)).astype(leaf.dtype);
    return [bounds = View<std::int64_t>(*bounds), fill](const Array& stored, std::size_t first_row) {
      return with_listed_missing(stored, first_row, bounds, fill);
    };
  }
  if (is_netcdf && is_number) {
    const Packing packing(attributes, shown, unwritten_value(creation, leaf));
    shown.dtype = packing.dtype();
    return [packing, warn](const Array& stored, std::size_t /*first_row*/) { return packing.unpacked(stored, warn); };
  }
  if (is_netcdf && leaf.dtype == DType::string && leaf.size == 1 && !shown.shape.empty()) {
    shown.shape.pop_back();
    return [](const Array& stored, std::size_t /*first_row*/) { return joined_characters(stored); };
  }
  for (const std::string_view name : {fill_attribute, "missing_value", "scale_factor", "add_offset"}) {
    if (is_number && attributes.has(name))
      warn(fmt::format(" has its numbers as they are stored; its {} counts only in NetCDF, such as a .nc file", name));
  }
  return nullptr;
}

}  // namespace

std::optional<Pinned> dataset_node(const std::shared_ptr<OpenedFile>& file, hid_t dataset, bool is_netcdf,
                                   const Warn& warn) {
  Attributes attributes(dataset, warn);
  const bool has_netcdf_marks = attributes.has("_Netcdf4Dimid") || attributes.has("_Netcdf4Coordinates");
  is_netcdf = is_netcdf || has_netcdf_marks;
  if (is_netcdf && !take_netcdf_bookkeeping(attributes)) return std::nullopt;
  const Handle creation(H5Dget_create_plist(dataset));
  const std::optional<Shape> shape = shape_of(Handle(H5Dget_space(dataset)));
  if (const std::string why = shape ? obstacle(creation) : "it has no shape"; !why.empty()) {
    warn(" is left out: " + why);
    return std::nullopt;
  }
  const Handle type(H5Dget_type(dataset));
  const Layout layout = layout_of(type);
  std::ranges::for_each(layout.losses, warn);
  if (layout.leaves.empty()) return std::nullopt;

  const Stored stored{file, address_of(dataset), *shape, offset_in_place(dataset, type, layout, *shape),
                      has_short_chunks(creation, *shape) && is_within_limit(*file, *shape, layout)};
  const Leaf& leaf = layout.leaves.front();
  Pinned node;
  if (leaf.path.empty()) {
    const Outline raw = outline_of(leaf, *shape);
    Outline shown = raw;
    Decode decode = decoding(attributes, leaf, creation, is_netcdf, shown, warn);
    const bool is_file = attributes.take(file_attribute) && shown.dtype == DType::uint8 && shown.shape.size() == 1;
    node = {.kind = is_file ? Kind::file : Kind::value,
            .source = std::make_shared<LeafSource>(stored, std::nullopt, raw, shown, std::move(decode))};
  } else {
    node = members_directory(stored, layout.leaves, 0, layout.leaves.size(), 0);
  }
  Meta meta = attributes.meta(is_netcdf);
  if (leaf.path.empty() && !leaf.labels.is_null() && !meta.contains("labels")) meta.set("labels", leaf.labels);
  if (has_netcdf_marks && meta["units"].is<std::string>() && !meta.contains("unit")) meta.set("unit", meta["units"]);
  if (const Meta::List names = is_netcdf ? dimensions_of(dataset, shape->size(), *file) : Meta::List(); !names.empty())
    meta.set("datafs.dims", names);
  if (!meta.empty()) node.set_meta(std::move(meta));
  return node;
}

}  // namespace datafs::detail::hdf5
