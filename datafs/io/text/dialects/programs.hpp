// Each dialect has two functions, and a row in dialects.cpp. The first looks at the start of a text for its program's
// marks. The second cuts the text into blocks and declares its roles; without a block, it leaves the text to others.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

bool is_fluent(std::string_view text);
Cut cut_fluent(const TextContext& context);
bool is_gromacs_log(std::string_view text);
Cut cut_gromacs_log(const TextContext& context);
bool is_lammps_average(std::string_view text);
Cut cut_lammps_average(const TextContext& context);
bool is_lammps_dump(std::string_view text);
Cut cut_lammps_dump(const TextContext& context);
bool is_lammps_log(std::string_view text);
Cut cut_lammps_log(const TextContext& context);
bool is_lammps_time_average(std::string_view text);
Cut cut_lammps_time_average(const TextContext& context);
bool is_lammps_yaml(std::string_view text);
Cut cut_lammps_yaml(const TextContext& context);
bool is_mesa(std::string_view text);
Cut cut_mesa(const TextContext& context);
bool is_namd_log(std::string_view text);
Cut cut_namd_log(const TextContext& context);
bool is_netlogo(std::string_view text);
Cut cut_netlogo(const TextContext& context);
bool is_openfoam(std::string_view text);
Cut cut_openfoam(const TextContext& context);
bool is_oszicar(std::string_view text);
Cut cut_oszicar(const TextContext& context);
bool is_plumed(std::string_view text);
Cut cut_plumed(const TextContext& context);
bool is_tecplot(std::string_view text);
Cut cut_tecplot(const TextContext& context);
bool is_xvg(std::string_view text);
Cut cut_xvg(const TextContext& context);
bool is_xyz(std::string_view text);
Cut cut_xyz(const TextContext& context);

}  // namespace datafs::detail
