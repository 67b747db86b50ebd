// The one layout that a snapshot, a folder and a mount share, in both directions.
#pragma once

#include "datafs/io/disk/content.hpp"
#include "datafs/io/disk/input.hpp"
#include "datafs/io/format.hpp"

namespace datafs::detail {

/// `NAME.npy` for a value, else the name itself.
std::string layout_name(std::string_view name, Kind kind);
/// The file that stands for a node: a value's .npy, a plain file's bytes, or a listed directory's sidecar.
ContentPtr layout_content(const Pinned& node);
/// The size of that, if possible without reading elements.
std::uint64_t layout_size(const Pinned& node);

struct LayoutFile {
  std::string path;
  const Pinned* node;
};

/// Every file of a loaded tree, each directory's sidecar before its children.
std::vector<LayoutFile> layout_files(const Pinned& dir);

/// Writes `dir` into a folder that exists.
void write_folder(const Pinned& dir, const fs::path& folder);

/// A lazy directory. What its sidecar lists is read as listed; any other file by its extension.
Pinned import_folder(const FolderPtr& folder, const Import& import, bool needs_sidecar = false);
/// The run that a folder within a larger tree is, if it is a job's. Like a format's reader, it is defined further down.
std::optional<Pinned> open_if_job(const Folder& folder, std::span<const FolderEntry> entries, const Import& import);
/// So is the format of a zip in such a tree, which gives `state_key` to a run that has not finished.
const Format& packed_run_format();
/// So is this, which gives a source as its format has made it.
const Source* without_checks(const Source* source);
Pinned import_plain_file(const FilePtr& file);
/// The name of a listed node, with the extension of the file that it is read from.
std::string file_name_of(const Pinned& node);

}  // namespace datafs::detail
