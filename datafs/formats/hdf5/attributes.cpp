// `datafs:meta:N` holds, as a JSON object, the metadata that is no number, text or list of one of those.
#include "datafs/formats/hdf5/attributes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/formats/hdf5/scratch.hpp"
#include "datafs/formats/hdf5/types.hpp"
#include "datafs/io/text.hpp"

namespace datafs::detail::hdf5 {
namespace {

constexpr std::string_view own_prefix = "datafs:";
// With a number after it, it holds one member of the metadata as a JSON object.
constexpr std::string_view json_prefix = "datafs:meta:";

// How the library's dimension scales refer to each other.
bool is_scale_link(std::string_view name) { return name == "DIMENSION_LIST" || name == "REFERENCE_LIST"; }

std::vector<std::string> attribute_names(hid_t object) {
  std::vector<std::pair<H5O_msg_crt_idx_t, std::string>> found;
  const auto add = [](hid_t /*object*/, const char* name, const H5A_info_t* info, void* out) -> herr_t {
    static_cast<decltype(found)*>(out)->emplace_back(info->corder_valid ? info->corder : 0, name);
    return 0;
  };
  checked(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &found));
  std::ranges::sort(found);
  std::vector<std::string> names;
  names.reserve(found.size());
  for (auto& [order, name] : found) names.push_back(std::move(name));
  return names;
}

Meta element_meta(const Array& array, std::size_t i) {
  return visit(array.dtype(), [&]<class T>(std::type_identity<T>) -> Meta {
    if constexpr (Complex<T>) {
      return Meta::Object{{"real", array.numbers<T>()[i].real()}, {"imag", array.numbers<T>()[i].imag()}};
    } else {
      return View<T>(array)[i];
    }
  });
}

Meta nested_meta(const Array& array, std::span<const std::size_t> shape, std::size_t& next) {
  if (shape.empty()) return element_meta(array, next++);
  Meta::List list;
  for (std::size_t i = 0; i < shape.front(); ++i) list.push_back(nested_meta(array, shape.subspan(1), next));
  return list;
}

Meta array_meta(const Array& array) {
  std::size_t next = 0;
  return array.empty() ? Meta::List() : nested_meta(array, array.shape(), next);
}

template <class T>
std::optional<Array> alike_as_array(const Meta& meta) {
  constexpr std::size_t longest_list = 4096;
  const auto is_plain = [](const Meta& one) {
    if constexpr (std::is_same_v<T, std::string>) {
      return one.is<T>() && one.as<T>().find('\0') == std::string::npos;
    } else {
      return one.is<T>();
    }
  };
  if (is_plain(meta)) return Array(meta.as<T>());
  // NetCDF's readers would take a list of one for a scalar.
  if (meta.list().size() < 2 || meta.list().size() > longest_list || !std::ranges::all_of(meta.list(), is_plain))
    return std::nullopt;
  std::vector<T> elements;
  for (const Meta& one : meta.list()) elements.push_back(one.as<T>());
  return Array(elements);
}

// Only if it reads back the same, in NetCDF too, which has no truth values.
std::optional<Array> as_array(const Meta& meta) {
  for (const auto attempt : {alike_as_array<std::int64_t>, alike_as_array<std::uint64_t>, alike_as_array<double>,
                             alike_as_array<std::string>}) {
    if (std::optional<Array> array = attempt(meta)) return array;
  }
  return std::nullopt;
}

bool is_plain_name(std::string_view name) {
  constexpr std::size_t longest_name = 255;
  return !name.empty() && name.size() <= longest_name && printable(name) == name && !name.starts_with(own_prefix) &&
         !is_scale_link(name);
}

}  // namespace

Attributes::Attributes(hid_t object, const Warn& lose) {
  for (const std::string& name : attribute_names(object)) {
    if (is_scale_link(name)) continue;
    const auto lose_this = [&](std::string_view loss) {
      lose(fmt::format(": its attribute {}{}", abridged(name, 100), loss));
    };
    const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    const Layout layout = layout_of(Handle(H5Aget_type(attribute)));
    std::ranges::for_each(layout.losses, lose_this);
    if (layout.leaves.empty()) continue;
    const std::optional<Shape> shape = shape_of(Handle(H5Aget_space(attribute)));
    if (shape && count_of(*shape) > most_elements && name != missing_attribute) {
      lose_this(too_large);
      continue;
    }
    Attribute& added = all_.emplace_back(Attribute{is_utf8(name) ? name : printable(name)});
    if (!shape) {
      if (layout.leaves.front().dtype == DType::string) added.array = "";
      continue;
    }
    const std::shared_ptr<char> records = zeroed_bytes(count_of({count_of(*shape), layout.size}), 0);
    checked(H5Aread(attribute, layout.type, records.get()));
    const std::vector<Array> arrays = take_leaves(layout, records, *shape);
    if (layout.leaves.front().path.empty()) added.array = arrays.front();
    for (std::size_t i = 0; i < arrays.size() && !added.array; ++i)
      added.record.set(printable(fmt::to_string(fmt::join(layout.leaves[i].path, "/"))), array_meta(arrays[i]));
  }
}

void Attributes::add(std::string name, Array array) { all_.push_back({std::move(name), std::move(array)}); }

bool Attributes::has(std::string_view name) const { return std::ranges::count(all_, name, &Attribute::name) != 0; }

std::optional<Array> Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Attribute::name);
  return found != all_.end() ? found->array : std::nullopt;
}

std::string Attributes::text(std::string_view name) const {
  const std::optional<Array> array = find(name);
  return array && array->dtype() == DType::string && array->size() == 1 ? std::string(array->text(0)) : "";
}

std::optional<Array> Attributes::take(std::string_view name) {
  std::optional<Array> array = find(name);
  std::erase_if(all_, [&](const Attribute& attribute) { return attribute.name == name; });
  return array;
}

Meta Attributes::meta(bool is_netcdf) const {
  Meta::Object members;
  for (const auto& [name, array, record] : all_) {
    if (array && name.starts_with(json_prefix) && array->dtype() == DType::string && array->size() == 1) {
      const Meta own = parse_json(array->text(0));
      std::ranges::copy_if(own.items(), std::back_inserter(members),
                           [&](const auto& member) { return !has(member.first); });
    } else if (array) {
      members.emplace_back(name, is_netcdf && array->size() == 1 ? element_meta(*array, 0) : array_meta(*array));
    } else {
      members.emplace_back(name, record);
    }
  }
  return members;
}

void write_attribute(hid_t object, const std::string& name, const Array& array) {
  const Handle type = type_of(array.dtype());
  const Handle options(H5Pcreate(H5P_ATTRIBUTE_CREATE));
  checked(H5Pset_char_encoding(options, H5T_CSET_UTF8));
  const Handle attribute(H5Acreate2(object, name.c_str(), type, space_of(array.shape()), options, H5P_DEFAULT));
  with_elements(array, [&](const void* elements) { checked(H5Awrite(attribute, type, elements)); });
}

void write_meta(hid_t object, const Meta& meta, const std::function<bool(std::string_view)>& is_reserved) {
  // The library numbers an object's attributes in 16 bits.
  constexpr std::size_t most_attributes = 60000;
  if (meta.size() > most_attributes) return write_attribute(object, fmt::format("{}0", json_prefix), to_json(meta));
  std::size_t in_json = 0;
  for (const auto& [key, value] : meta.items()) {
    if (const std::optional<Array> array = is_plain_name(key) && !is_reserved(key) ? as_array(value) : std::nullopt) {
      write_attribute(object, key, *array);
    } else {
      write_attribute(object, fmt::format("{}{}", json_prefix, in_json++), to_json(Meta::Object{{key, value}}));
    }
  }
}

}  // namespace datafs::detail::hdf5
