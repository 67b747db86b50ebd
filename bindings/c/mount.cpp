// `Mount`. Its functions are there without FUSE too, so that one binary runs against either build.
#include "bindings/c/boundary.hpp"

#if DATAFS_WITH_FUSE
#include "datafs/mount.hpp"
#endif

using namespace datafs;
using namespace datafs::c;

#if DATAFS_WITH_FUSE

// NOLINTNEXTLINE(readability-identifier-naming)
struct datafs_mount : Holder<datafs_mount, Mount> {
  using Holder::Holder;
  static constexpr char type_name[] = "datafs_mount";
};

datafs_mount* datafs_mount_open(const datafs_dir* dir, const char* folder, const datafs_mount_options* options) {
  return handle_of<datafs_mount>([&] {
    const datafs_mount_options from = options_of(options);
    return Mount(
        use(dir), given(folder, "the folder"),
        {.writable = from.writable != 0, .list_forms = from.list_forms != 0, .allow_other = from.allow_other != 0});
  });
}

int datafs_mount_close(datafs_mount* mount) {
  return code_of([&] { use(mount).unmount(); });
}

#else

datafs_mount* datafs_mount_open(const datafs_dir*, const char*, const datafs_mount_options*) {
  code_of([] { fail(std::errc::not_supported, "this datafs was built without FUSE"); });
  return nullptr;
}

int datafs_mount_close(datafs_mount*) {
  return code_of([] { fail(std::errc::not_supported, "this datafs was built without FUSE"); });
}

#endif
