// Fluent's report files, whose names are in a line such as `("Iteration" "drag")`.
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {

bool is_fluent(std::string_view text) { return has_early_line(text, "(\"", 8) && !has_early_line(text, "(", 1); }

Cut cut_fluent(const TextContext& context) {
  Cut cut = cut_at_headers(context, "\"", [](std::string_view line) {
    return texts_of(words_of(line.starts_with("(\"") && line.ends_with(')') ? line.substr(1, line.size() - 2) : ""));
  });
  declare_first_as_steps(context, cut);
  return cut;
}

}  // namespace datafs::detail
