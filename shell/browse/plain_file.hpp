// How the page may show a plain file.
#pragma once

#include "datafs/io/files.hpp"

namespace datafs::shell {

/// The media type of a raster image, by its content. Empty for anything else, so also for SVG, which can hold script.
std::string image_type(const InputFile& file);

/// The bytes of a file on disk, or of a plain file in an archive. Nothing for any other node.
std::optional<InputFile> plain_file_at(Files& files, const std::string& path);

struct FileStart {
  /// What is not UTF-8 text is written as escapes.
  std::string text;
  bool is_text = true;
  bool is_cut = false;
};

/// Up to so many bytes, or fewer if they are not text.
FileStart start_of_file(const InputFile& file, std::size_t most);

}  // namespace datafs::shell
