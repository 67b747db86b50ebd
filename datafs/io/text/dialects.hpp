// Programs whose text the general rules would misread.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

/// The text as the program that it announces has laid it out. Nothing if it announces none.
std::optional<Cut> cut_by_dialect(const TextContext& context);

/// For text that the general rules have cut: its lines above the rows may still say which program wrote it.
void declare_by_preamble(Cut& cut);
void declare_first_as_index(Cut& cut);

/// Whether one of the first lines starts with `start`, after any spaces.
bool has_early_line(std::string_view text, std::string_view start, std::size_t lines);

bool is_lammps_log(std::string_view text);
Cut cut_lammps_log(const TextContext& context);
bool is_lammps_dump(std::string_view text);
Cut cut_lammps_dump(const TextContext& context);
bool is_lammps_average(std::string_view text);
Cut cut_lammps_average(const TextContext& context);
bool is_openfoam(std::string_view text);
Cut cut_openfoam(const TextContext& context);

}  // namespace datafs::detail
