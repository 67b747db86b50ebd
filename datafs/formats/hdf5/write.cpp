// The library writes only to a file with a name. So it lays the file out in a scratch file, with holes where the large
// values belong, and that goes to the sink with those values in their places.
#include "datafs/formats/hdf5/write.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "datafs/formats/hdf5/dimensions.hpp"
#include "datafs/formats/hdf5/netcdf.hpp"
#include "datafs/formats/hdf5/packing.hpp"
#include "datafs/formats/hdf5/scratch.hpp"
#include "datafs/formats/hdf5/types.hpp"

namespace datafs::detail::hdf5 {
namespace {

constexpr std::size_t large_value = std::size_t{64} << 10;
constexpr unsigned ordered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

Handle creation_options(hid_t kind) {
  Handle options(H5Pcreate(kind));
  checked(H5Pset_attr_creation_order(options, ordered));
  checked(H5Pset_obj_track_times(options, false));
  if (kind != H5P_DATASET_CREATE) checked(H5Pset_link_creation_order(options, ordered));
  return options;
}

// Whole rows where they fit.
void compress_in_chunks(hid_t creation, const Outline& outline) {
  constexpr unsigned level = 4;
  std::size_t room = (std::size_t{1} << 20) / item_size(outline.dtype);
  std::vector<hsize_t> chunk(outline.shape.size());
  for (std::size_t axis = chunk.size(); axis-- > 0;) {
    chunk[axis] = std::min(outline.shape[axis], room);
    room /= chunk[axis];
  }
  checked(H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  checked(H5Pset_shuffle(creation));
  checked(H5Pset_deflate(creation, level));
}

// Puts a number that occurs nowhere else in the missing rows of integers, for xarray. Returns it, if there is one.
std::optional<Array> fill_missing_rows(Array& array) {
  return visit(array.dtype(), [&]<class T>(std::type_identity<T>) -> std::optional<Array> {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      const T fill = std::is_signed_v<T> ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
      if (std::ranges::count(array.numbers<T>(), fill) != 0) return std::nullopt;
      std::vector<T> filled(array.numbers<T>().begin(), array.numbers<T>().end());
      for (const auto [begin, end] : array.missing_rows())
        std::fill_n(filled.data() + begin * array.cell_size(), (end - begin) * array.cell_size(), fill);
      array = Array(std::move(filled)).reshaped(array.shape());
      return Array(fill);
    }
    return std::nullopt;
  });
}

class Writer {
 public:
  explicit Writer(WriteOptions options) : options_(options) {}

  void lay_out(const Pinned& dir) {
    if (options_.is_netcdf) scales_ = DimensionScales(dir);
    const Session session;
    const Handle access = file_access();
    checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    checked(H5Pset_alignment(access, large_value, sizeof(std::complex<double>)));
    Handle file(H5Fcreate(scratch_.name().c_str(), H5F_ACC_TRUNC, creation_options(H5P_FILE_CREATE), access));
    scratch_.forget_name();
    {
      const Handle root(H5Gopen2(file, "/", H5P_DEFAULT));
      const Handle naming(H5Pcreate(H5P_LINK_CREATE));
      checked(H5Pset_char_encoding(naming, H5T_CSET_UTF8));
      naming_ = naming;
      fill_group(root, dir, "");
      scales_.write(root, naming);
    }
    checked(H5Fclose(file.release()));
  }

  void send(Sink& sink) const {
    std::uint64_t position = 0;
    for (const auto& [offset, node] : holes_) {
      send_scratch(position, offset, sink);
      const Array array = node->elements();
      sink.write(array.bytes().view());
      position = offset + array.bytes().size();
    }
    send_scratch(position, static_cast<std::uint64_t>(lseek(scratch_.fd(), 0, SEEK_END)), sink);
  }

 private:
  void send_scratch(std::uint64_t begin, std::uint64_t end, Sink& sink) const {
    std::string block(std::min<std::uint64_t>(end - begin, std::size_t{1} << 20), '\0');
    while (begin < end) {
      const ssize_t got = pread(scratch_.fd(), block.data(), std::min<std::uint64_t>(block.size(), end - begin),
                                static_cast<off_t>(begin));
      if (got <= 0) fail_errno();
      sink.write({block.data(), static_cast<std::size_t>(got)});
      begin += static_cast<std::uint64_t>(got);
    }
  }

  void add_meta(hid_t object, const Meta& meta, bool has_fill = false) const {
    write_meta(object, meta, [&](std::string_view name) {
      const bool packs = std::ranges::count(packing_attributes, name) != 0;
      return is_netcdf_bookkeeping(name) || (packs && (options_.is_netcdf || has_fill));
    });
  }

  void fill_group(hid_t group, const Pinned& dir, const std::string& path) {
    add_meta(group, dir.meta());
    for (const Pinned& child : dir.children) {
      if (child.is_directory()) {
        const Handle inner(
            H5Gcreate2(group, child.name.c_str(), naming_, creation_options(H5P_GROUP_CREATE), H5P_DEFAULT));
        fill_group(inner, child, path + child.name + '/');
      } else {
        doing("write", path + child.name, [&] { add_dataset(group, child, scales_.of(path + child.name)); });
      }
    }
  }

  // NetCDF passes over a dataset whose enumeration or compound type has no name.
  Handle type_in_file(hid_t group, DType dtype) const {
    Handle type = type_of(dtype);
    if (!options_.is_netcdf || (dtype != DType::boolean && !is_complex(dtype))) return type;
    const std::string name = fmt::format("/datafs:{}", to_string(dtype));
    if (checked(H5Lexists(group, name.c_str(), H5P_DEFAULT)) == 0) {
      const Handle untimed(H5Pcreate(H5P_DATATYPE_CREATE));
      checked(H5Pset_obj_track_times(untimed, false));
      checked(H5Tcommit2(group, name.c_str(), type_of(dtype), H5P_DEFAULT, untimed, H5P_DEFAULT));
    }
    return type;
  }

  void add_dataset(hid_t group, const Pinned& node, const Meta::List& scales) {
    const Outline outline = node.outline();
    const std::vector<RowRange> missing = node.missing_rows();
    const std::size_t size = count_of(outline.shape) * item_size(outline.dtype);
    const bool is_numbers = outline.dtype != DType::string;
    const bool is_hole = is_numbers && size >= large_value && missing.empty() && !options_.compress;
    const Handle creation = creation_options(H5P_DATASET_CREATE);
    if (is_hole) checked(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
    constexpr std::size_t worth_compressing = 4096;
    if (options_.compress && is_numbers && size >= worth_compressing) compress_in_chunks(creation, outline);
    const Handle type = type_in_file(group, outline.dtype);
    Handle dataset(H5Dcreate2(group, node.name.c_str(), type, space_of(outline.shape), naming_, creation, H5P_DEFAULT));
    add_meta(dataset, scales.empty() ? node.meta() : without_description(node.meta(), scales), !missing.empty());
    if (node.kind == Kind::file) write_attribute(dataset, file_attribute, 1);
    if (is_hole) {
      holes_[H5Dget_offset(dataset)] = &node;
    } else {
      write_elements(dataset, type, node.elements(), missing);
    }
    checked(H5Dclose(dataset.release()));
  }

  static void write_elements(hid_t dataset, hid_t type, Array array, const std::vector<RowRange>& missing) {
    if (!missing.empty()) {
      std::vector<std::int64_t> bounds;
      for (const auto [begin, end] : missing)
        bounds.insert(bounds.end(), {static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end)});
      write_attribute(dataset, missing_attribute, std::move(bounds));
      if (const std::optional<Array> fill = fill_missing_rows(array)) write_attribute(dataset, fill_attribute, *fill);
    }
    with_elements(array, [&](const void* elements) {
      checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements));
    });
  }

  WriteOptions options_;
  DimensionScales scales_;
  ScratchFile scratch_;
  hid_t naming_ = H5P_DEFAULT;
  std::map<std::uint64_t, const Pinned*> holes_;
};

}  // namespace

void write(const Pinned& node, WriteOptions options, Sink& sink) {
  if (!node.is_directory()) {
    Pinned dir{.children = {node}};
    if (node.name.empty()) dir.children.front().name = "value";
    return write(dir, options, sink);
  }
  Writer writer(options);
  writer.lay_out(node);
  writer.send(sink);
}

}  // namespace datafs::detail::hdf5
