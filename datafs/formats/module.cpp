#include "datafs/formats/module.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "datafs/base/error.hpp"

namespace datafs {
namespace {

std::filesystem::path own_folder() noexcept {
  static constexpr char in_this_library = 0;
  Dl_info own{};
  std::error_code ignored;
  dladdr(&in_this_library, &own);
  return std::filesystem::absolute(own.dli_fname, ignored).parent_path();
}

// Found as the library is loaded, since its path may be relative to a folder that the program then leaves.
const std::filesystem::path library_folder = own_folder();

}  // namespace

const void* load_module(const std::string& name) {
  const std::filesystem::path path = library_folder / DATAFS_MODULE_FOLDER / (name + ".so");
  void* const module = dlopen(path.c_str(), RTLD_NOW);
  const void* const functions = module == nullptr ? nullptr : dlsym(module, ("datafs_" + name).c_str());
  if (functions == nullptr) detail::fail(Errc::unsupported, "a part of datafs cannot be loaded: {}", dlerror());
  return functions;
}

}  // namespace datafs
