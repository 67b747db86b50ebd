#include "datafs/base/stay_loaded.hpp"

#include <dlfcn.h>

#include <atomic>

namespace datafs::detail {

void stay_loaded() {
  static constinit std::atomic<bool> is_done = false;
  Dl_info own{};
  if (is_done.exchange(true) || dladdr(&is_done, &own) == 0) return;
  // It finds nothing if this is part of the program itself.
  if (dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}

}  // namespace datafs::detail
