#pragma once

namespace datafs::detail {

/// Keeps `dlclose` from unloading this library, or the plugin that it is part of. Call it before leaving a handler or a
/// thread that cannot be taken back.
void stay_loaded();

}  // namespace datafs::detail
