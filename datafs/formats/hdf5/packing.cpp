#include "datafs/formats/hdf5/packing.hpp"

#include <strings.h>

#include <algorithm>
#include <cmath>

namespace datafs::detail::hdf5 {
namespace {

// It holds every number of every stored type.
using Bound = long double;

// Which stored numbers are there.
struct Validity {
  std::vector<Array> fills;
  std::optional<Bound> least, most;

  bool has_range() const { return least || most; }
  bool excludes_any() const { return !fills.empty() || has_range(); }
  bool is_outside(Bound x) const { return (least && std::isless(x, *least)) || (most && std::isgreater(x, *most)); }
};

DType with_sign(DType dtype, bool is_signed) {
  return visit(dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      return is_signed ? dtype_of<std::make_signed_t<T>> : dtype_of<std::make_unsigned_t<T>>;
    } else {
      return dtype_of<T>;
    }
  });
}

Array with_same_bits(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  return Array::adopt(dtype, array.shape(), array.bytes().data(), std::make_shared<const Array>(array));
}

// An attribute that has the variable's type in the file has its sign too.
Array with_sign_of(DType stored, const Array& attribute) {
  return with_sign(attribute.dtype(), true) == with_sign(stored, true) ? with_same_bits(attribute, stored) : attribute;
}

std::optional<Array> find_numbers(const Attributes& attributes, std::string_view name, std::size_t count) {
  const std::optional<Array> array = attributes.find(name);
  return array && is_real(array->dtype()) && array->size() == count ? std::optional(array->reshaped({count}))
                                                                    : std::nullopt;
}

Bound bound_at(const Array& numbers, std::size_t i) {
  return visit(numbers.dtype(), [&]<class T>(std::type_identity<T>) -> Bound {
    if constexpr (std::is_arithmetic_v<T>) return static_cast<Bound>(numbers.numbers<T>()[i]);
    return 0;
  });
}

// Before there was `_Unsigned`, a valid range in a wider type said that bytes have no sign.
DType take_stored_type(Attributes& attributes, DType in_file) {
  const std::string said = attributes.text("_Unsigned");
  attributes.take("_Unsigned");
  if (strcasecmp(said.c_str(), "true") == 0) return with_sign(in_file, false);
  if (strcasecmp(said.c_str(), "false") == 0) return with_sign(in_file, true);
  const std::optional<Array> range = find_numbers(attributes, "valid_range", 2);
  if (in_file != DType::int8 || !range || !is_integer(range->dtype())) return in_file;
  const bool needs_eighth_bit = bound_at(*range, 1) > INT8_MAX && bound_at(*range, 1) <= UINT8_MAX;
  return bound_at(*range, 0) >= 0 && needs_eighth_bit ? DType::uint8 : in_file;
}

std::optional<Scaling> take_scaling(Attributes& attributes, DType stored) {
  if (!attributes.has("scale_factor") && !attributes.has("add_offset")) return std::nullopt;
  const bool fits_single = stored == DType::float32 || item_size(stored) < sizeof(float);
  Scaling scaling{fits_single ? DType::float32 : DType::float64};
  const auto take = [&](std::string_view name, double& number) {
    if (!attributes.has(name)) return;
    const std::optional<Array> array = find_numbers(attributes, name, 1);
    if (!array) fail(Errc::malformed, "its {} is not a number", name);
    number = static_cast<double>(bound_at(*array, 0));
    if (array->dtype() != DType::float32) scaling.dtype = DType::float64;
    attributes.take(name);
  };
  take("scale_factor", scaling.factor);
  take("add_offset", scaling.offset);
  return scaling;
}

// One that the stored type cannot hold is true of no element, and stays in the metadata.
std::optional<Array> take_fills(Attributes& attributes, std::string_view name, DType stored) try {
  const std::optional<Array> array = attributes.find(name);
  if (!array || array->empty()) return std::nullopt;
  const Array fills = with_sign_of(stored, *array).astype(stored);
  attributes.take(name);
  return fills;
} catch (const Error&) {
  return std::nullopt;
}

enum class End { lower, upper };

// The bounds of packed integers are packed too, unless they are floats.
void add_bound(Validity& validity, End end, const Array& number, DType stored, const std::optional<Scaling>& scaling) {
  Bound bound = bound_at(with_sign_of(stored, number), 0);
  bool is_lower = end == End::lower;
  if (scaling && is_integer(stored) && is_float(number.dtype())) {
    if (scaling->factor == 0) return;
    bound = std::round((bound - scaling->offset) / scaling->factor);
    if (scaling->factor < 0) is_lower = !is_lower;
  }
  if (stored == DType::float32 && std::abs(bound) < std::numeric_limits<float>::max())
    bound = static_cast<float>(bound);
  (is_lower ? validity.least : validity.most) = bound;
}

Validity take_validity(Attributes& attributes, DType stored, const std::optional<Scaling>& scaling) {
  Validity validity;
  for (const std::string_view name : {fill_attribute, "missing_value"}) {
    if (const std::optional<Array> fills = take_fills(attributes, name, stored)) validity.fills.push_back(*fills);
  }
  const auto take = [&](std::string_view name, const std::vector<End>& ends) {
    const std::optional<Array> numbers = find_numbers(attributes, name, ends.size());
    if (!numbers) return;
    for (std::size_t i = 0; i < ends.size(); ++i)
      add_bound(validity, ends[i], numbers->slice(i, i + 1), stored, scaling);
    attributes.take(name);
  };
  take("valid_min", {End::lower});
  take("valid_max", {End::upper});
  take("valid_range", {End::lower, End::upper});
  return validity;
}

template <class T>
void mark_invalid(StoredRows& rows, const Validity& validity) {
  std::vector<T> fills;
  for (const Array& some : validity.fills)
    std::ranges::copy_if(some.numbers<T>(), std::back_inserter(fills), [](T x) { return !std::isnan(x); });
  std::ranges::sort(fills);
  const auto is_fill = [&](T x) {
    if (fills.size() < 2) return !fills.empty() && x == fills.front();
    return !std::isnan(x) && std::ranges::binary_search(fills, x);
  };
  const std::span<const T> numbers = rows.array.numbers<T>();
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const bool is_outside = validity.has_range() && validity.is_outside(static_cast<Bound>(numbers[i]));
    if (!is_outside && !is_fill(numbers[i])) continue;
    if (rows.missing.empty()) rows.missing.resize(numbers.size());
    rows.missing[i] = true;
  }
}

StoredValue only_valid(StoredValue value, DType stored, Validity validity) {
  value.outline.dtype = stored;
  if (validity.excludes_any()) value.may_lack_elements = [] { return true; };
  value.read = [read = std::move(value.read), stored, validity = std::move(validity)](std::size_t begin,
                                                                                      std::size_t end) {
    StoredRows rows = read(begin, end);
    rows.array = with_same_bits(rows.array, stored);
    visit(stored, [&]<class T>(std::type_identity<T>) {
      if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
        if (validity.excludes_any()) mark_invalid<T>(rows, validity);
      }
    });
    return rows;
  };
  return value;
}

}  // namespace

std::optional<Array> default_fill(DType dtype) {
  constexpr double of_floats = 0x1.ep122;
  switch (dtype) {
    case DType::int16: return Array(std::int16_t{-INT16_MAX});
    case DType::int32: return Array(std::int32_t{-INT32_MAX});
    case DType::int64: return Array(std::int64_t{-INT64_MAX + 1});
    case DType::uint16: return Array(std::uint16_t{UINT16_MAX});
    case DType::uint32: return Array(std::uint32_t{UINT32_MAX});
    case DType::uint64: return Array(std::uint64_t{UINT64_MAX - 1});
    case DType::float32: return Array(static_cast<float>(of_floats));
    case DType::float64: return Array(of_floats);
    default: return std::nullopt;
  }
}

StoredValue unpacked(StoredValue value, Attributes& attributes, const std::optional<Array>& unwritten) {
  const DType stored = take_stored_type(attributes, value.outline.dtype);
  const bool has_own_fill = attributes.has(fill_attribute);
  value.scaling = take_scaling(attributes, stored);
  Validity validity = take_validity(attributes, stored, value.scaling);
  if (validity.excludes_any()) value.is_searched = false;  // its attributes announce gaps
  if (unwritten && !has_own_fill && item_size(stored) > 1) validity.fills.push_back(with_same_bits(*unwritten, stored));
  return only_valid(std::move(value), stored, std::move(validity));
}

StoredValue without_fill(StoredValue value, const Array& fill) {
  return only_valid(std::move(value), fill.dtype(), {.fills = {fill}});
}

}  // namespace datafs::detail::hdf5
