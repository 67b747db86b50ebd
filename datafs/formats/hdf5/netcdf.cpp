#include "datafs/formats/hdf5/netcdf.hpp"

#include <algorithm>
#include <map>

#include "datafs/formats/hdf5/types.hpp"

namespace datafs::detail::hdf5 {
namespace {

constexpr std::array<std::string_view, 6> netcdf_bookkeeping = {"CLASS",       "NAME",          "_NCProperties",
                                                                "_nc3_strict", "_Netcdf4Dimid", "_Netcdf4Coordinates"};

Array texts_of(const Array& bytes) {
  Shape shape = bytes.shape();
  const std::size_t length = shape.empty() ? 1 : shape.back();
  if (!shape.empty()) shape.pop_back();
  std::vector<std::string> texts(count_of(shape));
  for (std::size_t i = 0; i < texts.size(); ++i)
    texts[i] = padded_text(bytes.bytes().view().substr(i * length, length));
  return Array(texts).reshaped(shape);
}

}  // namespace

bool is_netcdf_bookkeeping(std::string_view name) { return std::ranges::count(netcdf_bookkeeping, name) != 0; }

void take_netcdf_bookkeeping(Attributes& attributes) {
  for (const std::string_view name : netcdf_bookkeeping) attributes.take(name);
}

std::string variable_name(const std::string& link) {
  constexpr std::string_view beside_a_dimension = "_nc4_non_coord_";
  return link.starts_with(beside_a_dimension) ? link.substr(beside_a_dimension.size()) : link;
}

StoredValue joined_characters(StoredValue bytes, Attributes& attributes) {
  attributes.take("_Encoding");
  StoredValue texts{.outline = {DType::string, bytes.outline.shape}, .reads_in_part = bytes.reads_in_part};
  if (!texts.outline.shape.empty()) texts.outline.shape.pop_back();
  texts.read = [bytes = std::move(bytes)](std::size_t begin, std::size_t end) {
    const bool is_one_text = bytes.outline.shape.size() < 2;
    return StoredRows{texts_of(bytes.read(begin, is_one_text ? bytes.outline.rows() : end).array)};
  };
  return texts;
}

void describe_variable(Meta& meta, Meta::List dimensions, std::size_t rank) {
  if (meta["units"].is<std::string>() && !meta.contains("unit")) meta.set("unit", meta["units"]);
  if (rank == 0 || dimensions.size() < rank) return;
  dimensions.resize(rank);
  meta.set(dimension_names_key, std::move(dimensions));
}

Meta without_description(Meta meta, const Meta::List& dimensions) {
  const auto erase_if_last = [&](std::string_view key, const Meta& value) {
    if (!meta.empty() && meta.items().back().first == key && meta[key] == value) meta.erase(key);
  };
  erase_if_last(dimension_names_key, dimensions);
  if (meta["units"].is<std::string>()) erase_if_last("unit", meta["units"]);
  return meta;
}

void describe_bounds(std::vector<Pinned>& variables) {
  std::map<std::string, std::shared_ptr<const Meta>> owners;
  for (const Pinned& variable : variables) {
    const Meta& meta = variable.meta();
    if (!meta.contains("unit") || !meta.contains(dimension_names_key)) continue;
    for (const std::string_view key : {"bounds", "climatology"}) {
      if (meta[key].is<std::string>()) owners[meta[key].as<std::string>()] = variable.shared_meta;
    }
  }
  for (Pinned& variable : variables) {
    const auto owner = owners.find(variable.name);
    if (owner == owners.end() || variable.kind != Kind::value) continue;
    Meta meta = variable.meta();
    for (const std::string_view key : {"unit", "calendar"}) {
      if (owner->second->contains(key) && !meta.contains(key)) meta.set(key, (*owner->second)[key]);
    }
    variable.set_meta(std::move(meta));
  }
}

}  // namespace datafs::detail::hdf5
