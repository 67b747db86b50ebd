#include "datafs/formats/hdf5/module.hpp"
#include "datafs/formats/module.hpp"
#include "datafs/formats/parts.hpp"

namespace datafs::detail {

std::vector<Format> hdf5_formats() {
  const auto recognises = [](std::string_view start) {
    return start.starts_with(hdf5::signature) || hdf5::starts_as_classic(start);
  };
  std::vector<Format> all;
  for (const std::string extension : {".h5", ".hdf5", ".nc", ".nc4"}) {
    const bool is_netcdf = extension.starts_with(".nc");
    all.push_back({.extension = extension,
                   .read = [is_netcdf](const InputFile& file) { return DATAFS_MODULE(hdf5).read(file, is_netcdf); },
                   .write =
                       [is_netcdf](const Pinned& node, const SaveOptions& options, Sink& sink) {
                         DATAFS_MODULE(hdf5).write(node, {options.compress, is_netcdf}, sink);
                       },
                   .recognises = recognises});
  }
  return all;
}

}  // namespace datafs::detail
