#include "datafs/formats/hdf5/netcdf.hpp"

#include <algorithm>

#include "datafs/formats/hdf5/scratch.hpp"

namespace datafs::detail::hdf5 {
namespace {

constexpr std::array<std::string_view, 6> netcdf_bookkeeping = {"CLASS",       "NAME",          "_NCProperties",
                                                                "_nc3_strict", "_Netcdf4Dimid", "_Netcdf4Coordinates"};

DType unsigned_dtype(DType dtype) {
  return visit(dtype, []<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      return dtype_of<std::make_unsigned_t<T>>;
    } else {
      return dtype_of<T>;
    }
  });
}

Array with_same_bits(const Array& array, DType dtype) {
  return Array::adopt(dtype, array.shape(), array.bytes().data(), std::make_shared<const Array>(array));
}

std::optional<Array> take_one_number(Attributes& attributes, std::string_view name) {
  const std::optional<Array> array = attributes.take(name);
  if (array && (!is_real(array->dtype()) || array->size() != 1)) fail(Errc::malformed, "its {} is not a number", name);
  return array ? std::optional(array->reshaped({})) : std::nullopt;
}

template <class T>
T unscaled(T stored, const std::optional<double>& scale, const std::optional<double>& offset) {
  if (scale) stored *= static_cast<T>(*scale);
  return offset ? stored + static_cast<T>(*offset) : stored;
}

}  // namespace

bool is_netcdf_bookkeeping(std::string_view name) { return std::ranges::count(netcdf_bookkeeping, name) != 0; }

bool take_netcdf_bookkeeping(Attributes& attributes) {
  const bool is_variable =
      !attributes.take_text("NAME").starts_with("This is a netCDF dimension but not a netCDF variable");
  for (const std::string_view name : netcdf_bookkeeping) attributes.take(name);
  return is_variable;
}

std::string variable_name(const std::string& link) {
  constexpr std::string_view beside_a_dimension = "_nc4_non_coord_";
  return link.starts_with(beside_a_dimension) ? link.substr(beside_a_dimension.size()) : link;
}

Meta::List dimensions_of(hid_t dataset, std::size_t rank, OpenedFile& file) {
  constexpr const char* scale_list = "DIMENSION_LIST";
  std::vector<Address> scales;
  if (checked(H5Aexists(dataset, scale_list)) != 0) {
    const Handle attribute(H5Aopen(dataset, scale_list, H5P_DEFAULT));
    std::vector<hvl_t> lists(rank);
    const bool fits = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) == std::ssize(lists);
    if (!fits || H5Aread(attribute, Handle(H5Tvlen_create(H5T_STD_REF_OBJ)), lists.data()) < 0) return {};
    for (const hvl_t& list : lists) {
      if (list.len != 0) scales.push_back(*static_cast<const Address*>(list.p));
      H5free_memory(list.p);
    }
  } else if (checked(H5Aexists(dataset, "CLASS")) != 0) {
    scales = {address_of(dataset)};  // the coordinates of a dimension
  }
  Meta::List names;
  for (const Address& scale : scales.size() == rank ? scales : std::vector<Address>()) {
    const auto [known, is_new] = file.dimension_names.try_emplace(scale);
    std::array<char, 1024> path{};
    if (is_new && H5Rget_name(dataset, H5R_OBJECT, &scale, path.data(), path.size()) > 0)
      known->second = printable(path.data() + 1);
    names.emplace_back(known->second);
  }
  return names;
}

// One that the stored type cannot hold is true of no element, and stays in the metadata.
std::optional<Array> Packing::take_stored(Attributes& attributes, std::string_view name) const try {
  const std::optional<Array> array = Attributes(attributes).take(name);
  if (!array || array->empty()) return std::nullopt;
  const Array stored =
      unsigned_dtype(array->dtype()) == stored_ ? with_same_bits(*array, stored_) : array->astype(stored_);
  attributes.take(name);
  return stored.reshaped({stored.size()});
} catch (const Error&) {
  return std::nullopt;
}

Packing::Packing(Attributes& attributes, const Outline& stored, const std::optional<Array>& unwritten)
    : stored_(attributes.take_text("_Unsigned") == "true" ? unsigned_dtype(stored.dtype) : stored.dtype),
      dtype_(stored_) {
  const bool has_own_fill = attributes.has(fill_attribute);
  for (const std::string_view name : {fill_attribute, "missing_value"}) {
    if (const std::optional<Array> fill = take_stored(attributes, name)) fills_.push_back(*fill);
  }
  least_ = take_stored(attributes, "valid_min");
  most_ = take_stored(attributes, "valid_max");
  if (const std::optional<Array> range = take_stored(attributes, "valid_range"); range && range->size() == 2) {
    least_ = range->slice(0, 1);
    most_ = range->slice(1, 2);
  }
  // Only floats can be missing in part of a row.
  if (!is_float(dtype_) && stored.shape.size() > 1 && (!fills_.empty() || least_ || most_)) dtype_ = DType::float64;
  // By the conventions every byte is a number, unless the variable says otherwise.
  if (unwritten && !has_own_fill && item_size(stored_) > 1) fills_.push_back(with_same_bits(*unwritten, stored_));

  const std::optional<Array> scale = take_one_number(attributes, "scale_factor");
  const std::optional<Array> offset = take_one_number(attributes, "add_offset");
  if (!scale && !offset) return;
  if (scale) scale_ = scale->as<double>();
  if (offset) offset_ = offset->as<double>();
  const auto is_single = [](const std::optional<Array>& number) {
    return !number || number->dtype() == DType::float32;
  };
  const bool fits_single = stored_ == DType::float32 || item_size(stored_) < sizeof(float);
  dtype_ = fits_single && is_single(scale) && is_single(offset) ? DType::float32 : DType::float64;
}

template <class Stored>
Array Packing::unpacked_from(const Array& stored, const Warn& warn) const {
  std::vector<Stored> fills;
  for (const Array& some : fills_) std::ranges::copy(some.numbers<Stored>(), std::back_inserter(fills));
  const auto is_missing = [&](Stored x) {
    const bool is_outside =
        (least_ && x < least_->numbers<Stored>().front()) || (most_ && x > most_->numbers<Stored>().front());
    return is_outside || std::ranges::find(fills, x) != fills.end();
  };
  const std::span<const Stored> numbers = stored.numbers<Stored>();
  if (dtype_ == stored_ && !scale_ && !offset_ && std::ranges::none_of(numbers, is_missing)) return stored;

  const std::size_t size = numbers.size() * item_size(dtype_);
  const std::shared_ptr<char> bytes = zeroed_bytes(size, size);
  const auto is_rounded = [&](Stored x) {
    return !is_missing(x) && static_cast<long double>(static_cast<double>(x)) != static_cast<long double>(x);
  };
  if (is_integer(stored_) && is_float(dtype_) && !scale_ && !offset_ && std::ranges::any_of(numbers, is_rounded))
    fail(Errc::unsupported, "its fill value needs floats, and those would round its integers");
  const auto fill_floats = [&]<class Float>(Float* out) {
    for (const Stored x : numbers)
      *out++ =
          is_missing(x) ? std::numeric_limits<Float>::quiet_NaN() : unscaled(static_cast<Float>(x), scale_, offset_);
  };
  std::vector<RowRange> missing;
  std::size_t partly_missing = 0;
  if (dtype_ == DType::float32) {
    fill_floats(reinterpret_cast<float*>(bytes.get()));
  } else if (dtype_ == DType::float64) {
    fill_floats(reinterpret_cast<double*>(bytes.get()));
  } else {
    for (std::size_t row = 0, cell = stored.cell_size(); row < stored.rows(); ++row) {
      const auto lacking =
          static_cast<std::size_t>(std::ranges::count_if(numbers.subspan(row * cell, cell), is_missing));
      if (lacking == 0 || lacking != cell) {
        std::copy_n(numbers.data() + row * cell, cell, reinterpret_cast<Stored*>(bytes.get()) + row * cell);
        partly_missing += lacking;
        continue;
      }
      if (missing.empty() || missing.back().end != row) missing.push_back({row, row});
      ++missing.back().end;
    }
  }
  if (partly_missing != 0)
    warn(fmt::format(": {} of its numbers are {}, which NetCDF has where nothing was written", partly_missing,
                     fills.back()));
  return Array::adopt(dtype_, stored.shape(), bytes.get(), bytes).with_missing(missing);
}

Array Packing::unpacked(Array stored, const Warn& warn) const {
  if (stored.dtype() != stored_) stored = with_same_bits(stored, stored_);
  return visit(stored_, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      return unpacked_from<T>(stored, warn);
    } else {
      return stored;
    }
  });
}

Array joined_characters(const Array& characters) {
  Shape shape = characters.shape();
  const std::size_t length = shape.back();
  shape.pop_back();
  std::vector<std::string> texts(count_of(shape));
  for (std::size_t i = 0; i < characters.size(); ++i) texts[i / length] += characters.text(i);
  return Array(texts).reshaped(shape);
}

}  // namespace datafs::detail::hdf5
