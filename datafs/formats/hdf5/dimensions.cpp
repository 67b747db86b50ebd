#include "datafs/formats/hdf5/dimensions.hpp"

#include <algorithm>

#include "datafs/formats/hdf5/netcdf.hpp"
#include "datafs/formats/hdf5/types.hpp"

namespace datafs::detail::hdf5 {
namespace {

constexpr const char* scale_list = "DIMENSION_LIST";
constexpr const char* user_list = "REFERENCE_LIST";

// An element of a scale's `user_list`.
struct ScaleUser {
  Address dataset = 0;
  std::int64_t axis = 0;
};

Handle scale_user_type() {
  Handle type(H5Tcreate(H5T_COMPOUND, sizeof(ScaleUser)));
  checked(H5Tinsert(type, "dataset", offsetof(ScaleUser, dataset), H5T_STD_REF_OBJ));
  checked(H5Tinsert(type, "dimension", offsetof(ScaleUser, axis), H5T_NATIVE_INT64));
  return type;
}

std::vector<Address> scales_of_dataset(hid_t dataset, std::size_t rank) {
  if (checked(H5Aexists(dataset, scale_list)) == 0) {
    const bool is_coordinate = rank != 0 && checked(H5Aexists(dataset, "CLASS")) != 0;
    return is_coordinate ? std::vector{address_of(dataset)} : std::vector<Address>();
  }
  const Handle attribute(H5Aopen(dataset, scale_list, H5P_DEFAULT));
  std::vector<hvl_t> lists(rank);
  const bool fits = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) == std::ssize(lists);
  if (!fits || H5Aread(attribute, Handle(H5Tvlen_create(H5T_STD_REF_OBJ)), lists.data()) < 0) return {};
  std::vector<Address> scales;
  for (const hvl_t& list : lists) {
    if (list.len != 0) scales.push_back(*static_cast<const Address*>(list.p));
    H5free_memory(list.p);
  }
  return scales.size() == rank ? scales : std::vector<Address>();
}

std::vector<ScaleUser> users_of_scale(hid_t scale) {
  if (checked(H5Aexists(scale, user_list)) == 0) return {};
  const Handle attribute(H5Aopen(scale, user_list, H5P_DEFAULT));
  std::vector<ScaleUser> users(count_of(shape_of(Handle(H5Aget_space(attribute))).value_or(Shape{0})));
  if (users.empty() || H5Aread(attribute, scale_user_type(), users.data()) < 0) return {};
  return users;
}

// Nothing unless the axis can grow.
std::optional<std::size_t> unlimited_length(hid_t dataset, std::size_t axis) {
  const Handle space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> now{}, most{};
  checked(H5Sget_simple_extent_dims(space, now.data(), most.data()));
  return axis < most.size() && most.at(axis) == H5S_UNLIMITED ? std::optional(now.at(axis)) : std::nullopt;
}

// An unlimited dimension is as long as its longest variable.
Dimension dimension_at(hid_t file, Address address) {
  Dimension dimension;
  std::array<char, 1024> path{};
  if (H5Rget_name(file, H5R_OBJECT, &address, path.data(), path.size()) <= 0) return dimension;
  dimension.name = printable(path.data() + 1);
  const Handle scale(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &address));
  if (H5Iget_type(scale) != H5I_DATASET || !unlimited_length(scale, 0)) return dimension;
  std::vector<ScaleUser> users = users_of_scale(scale);
  users.push_back({address, 0});
  for (const ScaleUser& user : users) {
    const hid_t found = H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &user.dataset);
    if (found < 0) continue;  // it was deleted
    const Handle dataset(found);
    if (H5Iget_type(dataset) != H5I_DATASET) continue;
    const std::size_t length = unlimited_length(dataset, static_cast<std::size_t>(user.axis)).value_or(0);
    dimension.length = std::max(dimension.length, length);
  }
  return dimension;
}

void write_raw_attribute(hid_t object, const char* name, hid_t type, const Shape& shape, const void* elements) {
  checked(H5Awrite(Handle(H5Acreate2(object, name, type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT)), type, elements));
}

// The library knows a scale only by text of a fixed length.
void write_fixed_text(hid_t object, const char* name, const std::string& text) {
  const Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, text.size() + 1));
  write_raw_attribute(object, name, type, {}, text.c_str());
}

Handle new_mere_dimension(hid_t top, const std::string& path, std::size_t length, hid_t naming) {
  const Handle untimed(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_obj_track_times(untimed, false));
  checked(H5Pset_attr_creation_order(untimed, H5P_CRT_ORDER_TRACKED));
  return Handle(H5Dcreate2(top, path.c_str(), H5T_IEEE_F32BE, space_of({length}), naming, untimed, H5P_DEFAULT));
}

std::string last_name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::vector<Dimension> dimensions_of(hid_t dataset, std::size_t rank, OpenedFile& file) {
  std::vector<Dimension> dimensions;
  for (const Address scale : scales_of_dataset(dataset, rank)) {
    if (!file.dimensions.contains(scale)) file.dimensions[scale] = dimension_at(dataset, scale);
    const bool can_grow = unlimited_length(dataset, dimensions.size()).has_value();
    dimensions.push_back({file.dimensions[scale].name, can_grow ? file.dimensions[scale].length : 0});
  }
  return dimensions;
}

DimensionScales::DimensionScales(const Pinned& top) {
  list(top, "");
  Groups groups = {""};
  plan(top, groups);
}

void DimensionScales::list(const Pinned& dir, const std::string& prefix) {
  for (const Pinned& child : dir.children) {
    nodes_[prefix + child.name] = &child;
    list(child, prefix + child.name + '/');
  }
}

// A group's own values have the first claim to the names in it.
void DimensionScales::plan(const Pinned& dir, Groups& groups) {
  for (const Pinned& child : dir.children) {
    if (child.kind == Kind::value) plan_value(child, groups);
  }
  for (const Pinned& child : dir.children) {
    if (!child.is_directory()) continue;
    groups.push_back(groups.back() + child.name + '/');
    plan(child, groups);
    groups.pop_back();
  }
}

void DimensionScales::plan_value(const Pinned& value, const Groups& groups) {
  const Meta::List& names = value.meta()[dimension_names_key].list();
  if (names.empty()) return;
  const Shape shape = value.outline().shape;
  if (names.size() != shape.size()) return;
  std::vector<std::string> scales;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!names[axis].is<std::string>()) return;
    const std::optional<std::string> scale = place(names[axis].as<std::string>(), shape[axis], groups);
    if (!scale) return;
    scales.push_back(*scale);
  }
  scales_of_[groups.back() + value.name] = std::move(scales);
}

// The scale is the nearest coordinate, or else a mere dimension: in the group that its name says, or beside the value.
std::optional<std::string> DimensionScales::place(const std::string& name, std::size_t length, const Groups& groups) {
  const std::string last = last_name_in(name);
  if (last.empty() || last == "." || printable(last) != last) return std::nullopt;
  const auto claim = [&](const std::string& path) {
    return lengths_.try_emplace(path, length).first->second == length;
  };
  for (std::size_t depth = groups.size(); depth-- > 0;) {
    const auto found = nodes_.find(groups[depth] + last);
    if (found == nodes_.end() || found->second->kind != Kind::value) continue;
    const Pinned& value = *found->second;
    const bool is_coordinate = value.meta()[dimension_names_key] == Meta(Meta::List{Meta(name)});
    if (is_coordinate && value.outline().shape == Shape{length} && claim(found->first)) return found->first;
  }
  const bool is_in_sight = std::ranges::count(groups, name.substr(0, name.size() - last.size())) != 0;
  if (is_in_sight && !nodes_.contains(name) && claim(name)) return name;
  const std::string beside = groups.back() + last;
  return !nodes_.contains(beside) && claim(beside) ? std::optional(beside) : std::nullopt;
}

Meta::List DimensionScales::of(const std::string& path) const {
  const auto found = scales_of_.find(path);
  return found != scales_of_.end() ? Meta::List(found->second.begin(), found->second.end()) : Meta::List();
}

void DimensionScales::write(hid_t top, hid_t naming) const {
  const auto open = [&](const std::string& path) { return Handle(H5Dopen2(top, path.c_str(), H5P_DEFAULT)); };
  std::map<std::string, Address> addresses;
  for (const auto& [path, length] : lengths_) {
    const bool is_variable = nodes_.contains(path);
    const Handle scale = is_variable ? open(path) : new_mere_dimension(top, path, length, naming);
    write_fixed_text(scale, "CLASS", "DIMENSION_SCALE");
    write_fixed_text(scale, "NAME", is_variable ? last_name_in(path) : fmt::format("{}{:10}", mere_dimension, length));
    addresses[path] = address_of(scale);
  }
  std::map<std::string, std::vector<ScaleUser>> users;
  for (const auto& [path, scales] : scales_of_) {
    if (lengths_.contains(path)) continue;  // a scale has none of its own
    const Handle dataset = open(path);
    std::vector<hvl_t> lists;
    for (const std::string& scale : scales) {
      users[scale].push_back({address_of(dataset), std::ssize(lists)});
      lists.push_back({1, &addresses.at(scale)});
    }
    write_raw_attribute(dataset, scale_list, Handle(H5Tvlen_create(H5T_STD_REF_OBJ)), {lists.size()}, lists.data());
  }
  for (const auto& [path, all] : users)
    write_raw_attribute(open(path), user_list, scale_user_type(), {all.size()}, all.data());
}

}  // namespace datafs::detail::hdf5
