#include "datafs/formats/hdf5/types.hpp"

#include <algorithm>
#include <cstring>

#include "datafs/base/strings.hpp"
#include "datafs/formats/hdf5/scratch.hpp"
#include "datafs/store/convert.hpp"
#include "datafs/store/limits.hpp"

namespace datafs::detail::hdf5 {
namespace {

std::string member_name(hid_t type, unsigned index) {
  const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, index), H5free_memory);
  if (!name) fail_call();
  return name.get();
}

unsigned member_count(hid_t type) { return static_cast<unsigned>(checked(H5Tget_nmembers(type))); }

Handle pair_of(hid_t part, const std::string& real, const std::string& imaginary) {
  Handle pair(H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(part)));
  checked(H5Tinsert(pair, real.c_str(), 0, part));
  checked(H5Tinsert(pair, imaginary.c_str(), H5Tget_size(part), part));
  return pair;
}

Layout one_leaf(Handle type, DType dtype) {
  const std::size_t size = H5Tget_size(type);
  return {std::move(type), size, {{.dtype = dtype, .size = size}}};
}

Layout unreadable(std::string_view what) { return {.losses = {fmt::format(" is left out: it holds {}", what)}}; }

DType integer_dtype(std::size_t size, bool is_signed) {
  if (size <= 1) return is_signed ? DType::int8 : DType::uint8;
  if (size <= 2) return is_signed ? DType::int16 : DType::uint16;
  if (size <= 4) return is_signed ? DType::int32 : DType::uint32;
  return is_signed ? DType::int64 : DType::uint64;
}

Layout integer_layout(hid_t type) {
  if (H5Tget_precision(type) > 64) return unreadable("integers of more than 64 bits");
  const DType dtype = integer_dtype(H5Tget_size(type), H5Tget_sign(type) == H5T_SGN_2);
  return one_leaf(type_of(dtype), dtype);
}

Layout float_layout(hid_t type) {
  const DType dtype = H5Tget_size(type) <= sizeof(float) ? DType::float32 : DType::float64;
  Layout layout = one_leaf(type_of(dtype), dtype);
  if (H5Tget_size(type) > sizeof(double)) layout.losses.emplace_back(" is rounded to float64");
  return layout;
}

Layout enum_layout(hid_t type) {
  Handle native(H5Tget_native_type(type, H5T_DIR_ASCEND));
  const std::size_t size = H5Tget_size(native);
  if (size > sizeof(std::int64_t)) return unreadable("integers of more than 64 bits");
  DType dtype = integer_dtype(size, H5Tget_sign(native) == H5T_SGN_2);
  Meta labels = Meta::Object();
  for (unsigned i = 0; i < member_count(native); ++i) {
    std::uint64_t bits = 0;
    checked(H5Tget_member_value(native, i, &bits));
    const Array number = Array::copy_of(dtype, {}, &bits);
    labels.set(printable(member_name(native, i)),
               is_unsigned(dtype) ? Meta(number.as<std::uint64_t>()) : Meta(number.as<std::int64_t>()));
  }
  if (size == 1 && labels.size() == 2 && labels["FALSE"] == Meta(0) && labels["TRUE"] == Meta(1))
    dtype = DType::boolean;
  Layout layout = one_leaf(std::move(native), dtype);
  if (dtype != DType::boolean) layout.leaves.front().labels = std::move(labels);
  return layout;
}

Layout text_layout(hid_t type) {
  Layout layout = one_leaf(Handle(H5Tcopy(type)), DType::string);
  if (checked(H5Tis_variable_str(type)) != 0) {
    layout.leaves.front().is_text_pointer = true;
    layout.size = layout.leaves.front().size = sizeof(char*);
  } else if (H5Tget_strpad(type) == H5T_STR_SPACEPAD) {
    checked(H5Tset_strpad(layout.type, H5T_STR_NULLPAD));
  }
  return layout;
}

Layout array_layout(hid_t type) {
  std::vector<hsize_t> extents(static_cast<std::size_t>(checked(H5Tget_array_ndims(type))));
  checked(H5Tget_array_dims2(type, extents.data()));
  Layout layout = layout_of(Handle(H5Tget_super(type)));
  if (layout.leaves.empty()) return layout;
  if (!layout.leaves.front().path.empty()) return unreadable("arrays of records");
  layout.type = Handle(H5Tarray_create2(layout.type, static_cast<unsigned>(extents.size()), extents.data()));
  layout.size *= count_of({extents.begin(), extents.end()});
  Shape& cell = layout.leaves.front().cell;
  cell.insert(cell.begin(), extents.begin(), extents.end());
  return layout;
}

std::optional<Layout> complex_layout(hid_t type) {
  if (member_count(type) != 2 || H5Tget_member_class(type, 0) != H5T_FLOAT || H5Tget_member_class(type, 1) != H5T_FLOAT)
    return std::nullopt;
  const std::string real = member_name(type, 0);
  const std::string imaginary = member_name(type, 1);
  const std::string both = real + ' ' + imaginary;
  if (both != "r i" && both != "re im" && both != "real imag") return std::nullopt;
  const bool is_single = H5Tget_size(type) <= sizeof(std::complex<float>);
  Layout layout = one_leaf(pair_of(is_single ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE, real, imaginary),
                           is_single ? DType::complex64 : DType::complex128);
  if (H5Tget_size(Handle(H5Tget_member_type(type, 0))) > sizeof(double))
    layout.losses.emplace_back(" is rounded to complex128");
  return layout;
}

Layout compound_layout(hid_t type) {
  if (std::optional<Layout> complex = complex_layout(type)) return std::move(*complex);
  Layout whole;
  std::vector<std::tuple<std::string, std::size_t, Handle>> members;
  for (unsigned i = 0; i < member_count(type); ++i) {
    const std::string name = member_name(type, i);
    Layout member = layout_of(Handle(H5Tget_member_type(type, i)));
    for (const std::string& loss : member.losses) whole.losses.push_back(fmt::format("/{}{}", name, loss));
    if (member.leaves.empty()) continue;
    for (Leaf& leaf : member.leaves) {
      leaf.path.insert(leaf.path.begin(), name);
      leaf.offset += whole.size;
      whole.leaves.push_back(std::move(leaf));
    }
    members.emplace_back(name, whole.size, std::move(member.type));
    whole.size += member.size;
  }
  if (members.empty()) return whole;
  whole.type = Handle(H5Tcreate(H5T_COMPOUND, whole.size));
  for (const auto& [name, offset, member] : members) checked(H5Tinsert(whole.type, name.c_str(), offset, member));
  return whole;
}

Array text_leaf(const Leaf& leaf, const char* records, std::size_t record_size, std::size_t count) {
  std::vector<std::string> texts;
  for (std::size_t i = 0, cell = count_of(leaf.cell); i < count * cell; ++i) {
    const char* at = records + i / cell * record_size + leaf.offset + i % cell * leaf.size;
    char* pointer = nullptr;
    if (leaf.is_text_pointer) std::memcpy(static_cast<void*>(&pointer), at, sizeof pointer);
    const std::unique_ptr<char, herr_t (*)(void*)> owned(pointer, H5free_memory);
    texts.push_back(leaf.is_text_pointer ? padded_text(owned ? owned.get() : "") : padded_text({at, leaf.size}));
  }
  return texts;
}

}  // namespace

Layout layout_of(hid_t file_type) {
  switch (H5Tget_class(file_type)) {
    case H5T_INTEGER: return integer_layout(file_type);
    case H5T_FLOAT: return float_layout(file_type);
    case H5T_STRING: return text_layout(file_type);
    case H5T_ENUM: return enum_layout(file_type);
    case H5T_ARRAY: return array_layout(file_type);
    case H5T_COMPOUND: return compound_layout(file_type);
    case H5T_BITFIELD: {
      Handle native(H5Tget_native_type(file_type, H5T_DIR_ASCEND));
      const DType dtype = integer_dtype(H5Tget_size(native), false);
      return one_leaf(std::move(native), dtype);
    }
    case H5T_VLEN: return unreadable("lists of varying length");
    case H5T_REFERENCE: return unreadable("references");
    default: return unreadable("an opaque or unknown type");
  }
}

std::vector<Array> take_leaves(const Layout& layout, const std::shared_ptr<char>& records, const Shape& shape) {
  const std::size_t count = count_of(shape);
  std::vector<Array> arrays;
  for (const Leaf& leaf : layout.leaves) {
    Shape full = shape;
    full.insert(full.end(), leaf.cell.begin(), leaf.cell.end());
    if (leaf.dtype == DType::string) {
      arrays.push_back(text_leaf(leaf, records.get(), layout.size, count).reshaped(full));
      continue;
    }
    const std::size_t size = leaf.size * count_of(leaf.cell);
    const std::shared_ptr<char> own = size == layout.size ? records : zeroed_bytes(count * size, count * layout.size);
    for (std::size_t i = 0; i < count && own != records; ++i)
      std::memcpy(own.get() + i * size, records.get() + i * layout.size + leaf.offset, size);
    if (leaf.dtype == DType::boolean)
      std::replace_if(
          own.get(), own.get() + count * size, [](char truth) { return truth != 0; }, '\1');
    arrays.push_back(Array::adopt(leaf.dtype, full, own.get(), own));
  }
  return arrays;
}

std::string padded_text(std::string_view bytes) {
  const std::string_view text = bytes.substr(0, bytes.find('\0'));
  return is_utf8(text) ? std::string(text) : printable(text);
}

std::optional<Shape> shape_of(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return std::nullopt;
  std::vector<hsize_t> extents(static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(space))));
  checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  return Shape(extents.begin(), extents.end());
}

Handle type_of(DType dtype) {
  switch (dtype) {
    case DType::int8: return Handle(H5Tcopy(H5T_NATIVE_INT8));
    case DType::int16: return Handle(H5Tcopy(H5T_NATIVE_INT16));
    case DType::int32: return Handle(H5Tcopy(H5T_NATIVE_INT32));
    case DType::int64: return Handle(H5Tcopy(H5T_NATIVE_INT64));
    case DType::uint8: return Handle(H5Tcopy(H5T_NATIVE_UINT8));
    case DType::uint16: return Handle(H5Tcopy(H5T_NATIVE_UINT16));
    case DType::uint32: return Handle(H5Tcopy(H5T_NATIVE_UINT32));
    case DType::uint64: return Handle(H5Tcopy(H5T_NATIVE_UINT64));
    case DType::float32: return Handle(H5Tcopy(H5T_NATIVE_FLOAT));
    case DType::float64: return Handle(H5Tcopy(H5T_NATIVE_DOUBLE));
    case DType::complex64: return pair_of(H5T_NATIVE_FLOAT, "r", "i");
    case DType::complex128: return pair_of(H5T_NATIVE_DOUBLE, "r", "i");
    case DType::boolean: {
      Handle truth(H5Tenum_create(H5T_NATIVE_INT8));
      for (const std::int8_t value : {std::int8_t{0}, std::int8_t{1}})
        checked(H5Tenum_insert(truth, value != 0 ? "TRUE" : "FALSE", &value));
      return truth;
    }
    case DType::string: break;
  }
  Handle text(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(text, H5T_VARIABLE));
  checked(H5Tset_cset(text, H5T_CSET_UTF8));
  return text;
}

Handle space_of(const Shape& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Handle(shape.empty() ? H5Screate(H5S_SCALAR)
                              : H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
}

void with_elements(const Array& array, const std::function<void(const void*)>& write) {
  if (array.empty()) return;
  if (array.dtype() != DType::string) return write(array.bytes().data());
  std::string texts;
  texts.reserve(array.text().size() + array.size());
  std::vector<const char*> starts;
  for (std::size_t i = 0; i < array.size(); ++i) {
    if (array.text(i).find('\0') != std::string_view::npos)
      fail(Errc::wrong_type, "HDF5 cannot hold text that has a NUL; use .zip");
    starts.push_back(texts.data() + texts.size());
    texts.append(array.text(i)).push_back('\0');
  }
  write(static_cast<const void*>(starts.data()));
}

}  // namespace datafs::detail::hdf5
