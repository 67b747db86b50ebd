// Groups as lazy directories.
// Children come in the order of their making if the file keeps that, and else in natural order. Two floats named `r`
// and `i`, `re` and `im`, or `real` and `imag` are complex. An enumeration is bool as h5py writes it, or else its
// integers with the metadata `labels`. Only floats can be missing in part of a row, so such integers become float64,
// and are refused if that would round them. If a dataset's last chunk is unwritten, its fill value is missing in the
// other chunks too, unless it is 0.
#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "datafs/formats/hdf5/classic.hpp"
#include "datafs/formats/hdf5/dataset.hpp"
#include "datafs/formats/hdf5/module.hpp"
#include "datafs/formats/hdf5/netcdf.hpp"

namespace datafs::detail::hdf5 {
namespace {

struct Link {
  std::int64_t order = 0;
  std::string name;
  H5L_type_t type = H5L_TYPE_HARD;
};

// In the order of their making if the file keeps that, and else by name, with `step2` before `step10`.
std::vector<Link> links_in(hid_t group) {
  std::vector<Link> links;
  const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* info, void* out) -> herr_t {
    static_cast<std::vector<Link>*>(out)->push_back({info->corder_valid ? info->corder : 0, name, info->type});
    return 0;
  };
  checked(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &links));
  std::ranges::sort(links, [](const Link& a, const Link& b) {
    return a.order != b.order ? a.order < b.order : strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  return links;
}

// Also where a soft link leads on to another file.
Handle access_within_file() {
  Handle access(H5Pcreate(H5P_LINK_ACCESS));
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) -> herr_t {
    return -1;
  };
  checked(H5Pset_elink_cb(access, refuse, nullptr));
  return access;
}

// What all the groups of a file share, guarded by the `Session`.
struct Groups {
  std::shared_ptr<OpenedFile> file;
  bool is_netcdf = false;
  std::map<Address, std::set<std::string>> paths;
};

class GroupSource final : public Source {
 public:
  GroupSource(std::shared_ptr<Groups> groups, std::vector<Address> trail, std::string label)
      : groups_(std::move(groups)), trail_(std::move(trail)), label_(std::move(label)) {}

  Pinned listing() const override {
    const Session session;
    count_path();
    const Handle group = groups_->file->open(trail_.back());
    Attributes attributes(group, warning_about(label_));
    if (trail_.size() == 1 && attributes.has("_NCProperties")) groups_->is_netcdf = true;
    if (groups_->is_netcdf) take_netcdf_bookkeeping(attributes);
    const Handle access = access_within_file();
    std::vector<Pinned> children;
    for (const Link& link : links_in(group)) {
      const std::string name = groups_->is_netcdf ? variable_name(link.name) : link.name;
      const std::string label = fmt::format("{}/{}", label_, name);
      std::optional<Pinned> child = doing("read", label, [&] { return node_at(group, link, access, label); });
      if (child) children.emplace_back(std::move(*child)).name = name;
    }
    if (groups_->is_netcdf) describe_bounds(children);
    Pinned dir = directory_of(std::move(children));
    if (Meta meta = attributes.meta(groups_->is_netcdf); !meta.empty()) dir.set_meta(std::move(meta));
    return dir;
  }

 private:
  // Links to links could otherwise make a small file a tree of any size.
  void count_path() const {
    constexpr std::size_t most_paths = 1000;
    std::set<std::string>& paths = groups_->paths[trail_.back()];
    if (paths.size() == most_paths && !paths.contains(label_))
      fail(Errc::too_large, "more than {} paths lead to one group", most_paths);
    paths.insert(label_);
  }

  Warn warning_about(const std::string& label) const {
    return [input = groups_->file->input, label](const std::string& words) { input.warn(printable(label + words)); };
  }

  std::optional<Pinned> node_at(hid_t group, const Link& link, hid_t access, const std::string& label) const {
    const Warn warn = warning_about(label);
    if (link.type != H5L_TYPE_HARD && link.type != H5L_TYPE_SOFT) {
      warn(" is left out: it is a link to another file");
      return std::nullopt;
    }
    Handle object;
    try {
      object = Handle(H5Oopen(group, link.name.c_str(), access));
    } catch (const Error& error) {
      const bool is_newer = error.reason().find("bad version") != std::string::npos;
      if (link.type == H5L_TYPE_HARD && !is_newer) throw;
      warn(is_newer ? fmt::format(" is left out: it needs a newer libhdf5 than {}.{}", H5_VERS_MAJOR, H5_VERS_MINOR)
                    : " is left out: it is a link to another file, or to nothing");
      return std::nullopt;
    }
    if (H5Iget_type(object) == H5I_DATASET) return dataset_node(groups_->file, object, groups_->is_netcdf, warn);
    if (H5Iget_type(object) != H5I_GROUP) return std::nullopt;  // the name of a type, which holds no data
    std::vector<Address> trail = trail_;
    trail.push_back(address_of(object));
    if (std::ranges::count(trail_, trail.back()) != 0) {
      warn(" is left out: it is a link to a group above it");
      return std::nullopt;
    }
    return Pinned{.source = std::make_shared<GroupSource>(groups_, std::move(trail), label)};
  }

  std::shared_ptr<Groups> groups_;
  std::vector<Address> trail_;  // from the root to this group
  std::string label_;
};

Pinned read(const InputFile& input, bool is_netcdf) {
  constexpr std::uint64_t mark_size = 4;
  if (starts_as_classic(input.read(0, std::min(mark_size, input.size())))) return read_classic(input);
  const Session session;
  const auto file = std::make_shared<OpenedFile>(input);
  return GroupSource(std::make_shared<Groups>(Groups{file, is_netcdf}), {file->root}, input.name()).listing();
}

}  // namespace
}  // namespace datafs::detail::hdf5

const datafs::detail::hdf5::Module datafs_hdf5 = {datafs::detail::hdf5::read, datafs::detail::hdf5::write};
