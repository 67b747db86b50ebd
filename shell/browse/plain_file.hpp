// How the page may show a plain file.
#pragma once

#include "datafs/io/format.hpp"

namespace datafs::shell {

/// The media type of a raster image, by its content. Empty for anything else, so also for SVG, which can hold script.
std::string image_type(const InputFile& file);

/// Up to so many bytes from its start, with what is not UTF-8 as escapes. Nothing if it is not text.
std::optional<std::string> start_of_text(const InputFile& file, std::size_t most);

}  // namespace datafs::shell
