// PLUMED's COLVAR, HILLS and grids.
#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view plumed_header = "#! FIELDS ";

}  // namespace

bool is_plumed(std::string_view text) { return has_early_line(text, plumed_header, 8); }

Cut cut_plumed(const TextContext& context) {
  Cut cut = cut_at_headers(context, "#! ", [](std::string_view line) {
    return texts_of(words_of(line.starts_with(plumed_header) ? line.substr(plumed_header.size()) : ""));
  });
  // A restart reads every hill back into the bias, so none is abandoned.
  const bool has_hills =
      !cut.headings.empty() && std::ranges::count(cut.headings[0].columns, "biasf", &TextColumn::name) != 0;
  declare_steps(context, cut, "time", has_hills ? GoingBack::stage : GoingBack::by_step);
  return cut;
}

}  // namespace datafs::detail
