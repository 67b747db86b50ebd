// Code that is loaded when it is first needed, since the libraries that it stands on take milliseconds to load.
//
// The module NAME defines one global constant, `datafs_NAME`, which holds its functions. `DATAFS_MODULE(NAME)` is that
// constant. A static build has no modules, and links their code in.
#pragma once

#include <string>

namespace datafs {

/// The address of the module's constant. Throws `Errc::unsupported` if the module cannot be loaded.
const void* load_module(const std::string& name);

}  // namespace datafs

#ifdef DATAFS_MODULE_FOLDER
#define DATAFS_MODULE(name) (*static_cast<const decltype(datafs_##name)*>(datafs::load_module(#name)))
#else
#define DATAFS_MODULE(name) datafs_##name
#endif
