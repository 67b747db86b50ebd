#include "datafs/formats/hdf5/dataset_reader.hpp"

#include <algorithm>

#include "datafs/formats/hdf5/scratch.hpp"
#include "datafs/formats/hdf5/unwritten.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail::hdf5 {
namespace {

// The library spends kilobytes on each chunk of one read, so a read takes only so many rows.
std::size_t rows_at_once(hid_t dataset, const Shape& shape) {
  constexpr std::size_t chunks_at_once = 1024;
  const Shape chunk = chunk_shape(Handle(H5Dget_create_plist(dataset)));
  if (chunk.empty()) return shape.front();
  std::size_t rows_of_chunks = chunks_at_once;
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    rows_of_chunks /= (shape[axis] + chunk[axis] - 1) / chunk[axis];
  return std::max<std::size_t>(rows_of_chunks, 1) * chunk.front();
}

// A chunk that has a filter is unpacked whole, however few of its rows are wanted.
bool has_short_chunks(hid_t creation) {
  constexpr std::size_t most_rows = 1 << 18;
  const Shape chunk = chunk_shape(creation);
  return chunk.empty() || checked(H5Pget_nfilters(creation)) == 0 || chunk.front() <= most_rows;
}

// `part` is the shape of the rows from `first_row` on. What lies past the dataset's extent is left as it is.
void read_records(hid_t dataset, const Layout& layout, std::size_t first_row, const Shape& part, char* out) {
  if (part.empty()) {
    checked(H5Dread(dataset, layout.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out));
    return;
  }
  const Handle space(H5Dget_space(dataset));
  const Shape extent = shape_of(space).value_or(Shape(part.size()));
  if (count_of(extent) == 0) return;
  const std::size_t step = rows_at_once(dataset, part);
  const std::size_t end = std::min(first_row + part.front(), extent.front());
  const std::vector<hsize_t> origin(part.size());
  std::vector<hsize_t> start = origin, counts = origin;
  for (std::size_t axis = 1; axis < part.size(); ++axis) counts[axis] = std::min(part[axis], extent[axis]);
  Shape slab = part;
  for (start.front() = first_row; start.front() < end; start.front() += counts.front()) {
    slab.front() = counts.front() = std::min<hsize_t>(step - start.front() % step, end - start.front());
    const Handle memory = space_of(slab);
    checked(H5Sselect_hyperslab(memory, H5S_SELECT_SET, origin.data(), nullptr, counts.data(), nullptr));
    checked(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, counts.data(), nullptr));
    checked(H5Dread(dataset, layout.type, memory, space, H5P_DEFAULT, out));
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

std::optional<std::uint64_t> offset_in_place(hid_t dataset, hid_t type, const Layout& layout, const Shape& shape) {
  const Leaf& leaf = layout.leaves.front();
  const bool is_as_in_memory = leaf.path.empty() && leaf.dtype != DType::string && leaf.dtype != DType::boolean &&
                               H5Tequal(type, layout.type) > 0;
  const haddr_t offset = is_as_in_memory ? H5Dget_offset(dataset) : HADDR_UNDEF;
  if (offset == HADDR_UNDEF || offset % std::min(leaf.size, sizeof(double)) != 0) return std::nullopt;
  const hsize_t size = H5Dget_storage_size(dataset);
  return size != 0 && size == count_of({count_of(shape), layout.size}) ? std::optional(offset) : std::nullopt;
}

// Gives each element of a record the record's mark.
Mask spread_over(const Array& array, const Mask& of_records) {
  if (of_records.empty() || of_records.size() == array.size()) return of_records;
  Mask mask(array.size());
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = of_records[i / (mask.size() / of_records.size())];
  return mask;
}

// What all the values of a dataset share.
struct Dataset {
  std::shared_ptr<OpenedFile> file;
  Address address = 0;
  Shape shape;
  /// Where the elements lie, if they lie there as they do in memory.
  std::optional<std::uint64_t> offset;
  bool has_short_chunks = false;
  bool is_within_limit = false;
  bool is_characters = false;
  std::function<void()> on_unwritten;

  DatasetRows read(std::size_t first_row, const Shape& part) const {
    const Handle dataset = file->open(address);
    Layout layout = layout_of(Handle(H5Dget_type(dataset)));
    if (is_characters) layout.leaves.front().dtype = DType::uint8;
    const std::size_t size = count_of({count_of(part), layout.size});
    if (size > most_unpacked_bytes(*file)) {
      fail(Errc::too_large, "it unpacks to more than {} MiB, and more than {} times the size of its file",
           limits::unpacked_bytes >> 20, limits::inflation_ratio);
    }
    Mask unwritten = unwritten_elements(dataset, first_row, part);
    const std::shared_ptr<char> records = zeroed_bytes(size, size);
    if (size != 0) read_records(dataset, layout, first_row, part, records.get());
    file->check_unchanged();
    if (!unwritten.empty() && on_unwritten) on_unwritten();
    return {take_leaves(layout, records, part), std::move(unwritten)};
  }

  const DatasetRows& whole_compound() const {
    auto& [of, rows] = file->last_compound;
    if (of != address || rows.leaves.empty()) {
      rows = {};
      rows = read(0, shape);
      of = address;
    }
    return rows;
  }

  Array in_place(const Outline& leaf, std::size_t first_row, const Shape& part) const {
    Shape full = leaf.shape;
    std::ranges::copy(part, full.begin());
    const std::size_t size = item_size(leaf.dtype);
    file->check_unchanged();
    const auto bytes = std::make_shared<const InputFile>(file->input.part(
        file->input.name(), *offset + first_row * count_of(leaf.cell()) * size, count_of(full) * size));
    return Array::adopt(leaf.dtype, full, bytes->bytes().data(), bytes);
  }

  StoredRows read_leaf(const Outline& leaf, std::optional<std::size_t> member, std::size_t first_row,
                       const Shape& part) const {
    const Session session;
    if (offset) return {in_place(leaf, first_row, part)};
    const auto pick = [&](const DatasetRows& rows) {
      const Array& array = rows.leaves.at(member.value_or(0));
      return StoredRows{array, spread_over(array, rows.unwritten)};
    };
    return member && part == shape ? pick(whole_compound()) : pick(read(first_row, part));
  }
};

// The rows of a scalar dataset are those of its array type, which are all written or all not.
StoredRows rows_of_one_record(StoredRows whole, std::size_t begin, std::size_t end) {
  if (!whole.array.is_scalar()) whole.array = whole.array.slice(begin, end);
  if (!whole.missing.empty()) whole.missing.resize(whole.array.size());
  return whole;
}

// `member` is the leaf's number if the type is compound.
StoredValue leaf_value(const std::shared_ptr<const Dataset>& dataset, const Leaf& leaf,
                       std::optional<std::size_t> member) {
  Outline outline{dataset->is_characters ? DType::uint8 : leaf.dtype, dataset->shape};
  outline.shape.insert(outline.shape.end(), leaf.cell.begin(), leaf.cell.end());
  const auto read = [dataset, outline, member](std::size_t begin, std::size_t end) {
    Shape part = dataset->shape;
    if (part.empty()) return rows_of_one_record(dataset->read_leaf(outline, member, 0, part), begin, end);
    part.front() = end - begin;
    return dataset->read_leaf(outline, member, begin, part);
  };
  const auto may_lack_elements = [dataset] {
    if (dataset->offset) return false;
    const Session session;
    return has_unwritten_elements(dataset->file->open(dataset->address), dataset->shape);
  };
  return {.outline = outline,
          .read = read,
          .reads_in_part = !dataset->shape.empty() && dataset->has_short_chunks && dataset->is_within_limit,
          .may_lack_elements = may_lack_elements,
          .is_searched = dataset->is_within_limit};
}

}  // namespace

std::vector<StoredValue> stored_leaves(const std::shared_ptr<OpenedFile>& file, hid_t dataset, hid_t creation,
                                       const Layout& layout, ReadingOptions options) {
  const auto shared = std::make_shared<const Dataset>(
      Dataset{.file = file,
              .address = address_of(dataset),
              .shape = options.shape,
              .offset = offset_in_place(dataset, Handle(H5Dget_type(dataset)), layout, options.shape),
              .has_short_chunks = has_short_chunks(creation),
              .is_within_limit = is_within_limit(*file, options.shape, layout),
              .is_characters = options.is_characters,
              .on_unwritten = std::move(options.on_unwritten)});
  std::vector<StoredValue> values;
  values.reserve(layout.leaves.size());
  for (const Leaf& leaf : layout.leaves)
    values.push_back(leaf_value(shared, leaf, leaf.path.empty() ? std::nullopt : std::optional(values.size())));
  return values;
}

}  // namespace datafs::detail::hdf5
