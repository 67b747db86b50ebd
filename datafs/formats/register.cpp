#include "datafs/formats.hpp"
#include "datafs/formats/parts.hpp"

namespace datafs {
namespace {

[[maybe_unused]] void register_free(std::vector<Format> some) {
  for (Format& format : some) {
    if (find_format("name" + format.extension) == nullptr) register_format(std::move(format));
  }
}

}  // namespace

void register_formats() {
#ifdef DATAFS_WITH_ARCHIVE
  register_free(detail::compressed_formats());
  register_free(detail::tar_formats());
#endif
#ifdef DATAFS_WITH_HDF5
  register_free(detail::hdf5_formats());
#endif
#ifdef DATAFS_WITH_TENSORBOARD
  register_free(detail::event_formats());
#endif
#ifdef DATAFS_WITH_YAML
  register_free(detail::yaml_formats());
  register_folder_format(detail::mlflow_format());
#endif
  register_folder_format(detail::sacred_format());
  register_folder_format(detail::wandb_format());
}

}  // namespace datafs
