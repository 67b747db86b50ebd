#include "datafs/plot/detail/quantities.hpp"

#include "datafs/model/detail/roles.hpp"

namespace datafs::detail {
namespace {

std::string without_element(const std::string& name) {
  return name.ends_with(']') ? name.substr(0, name.find('[')) : name;
}

// Such as `train` or `Train`.
bool names_a_split(std::string word) {
  static const Names splits = {"train", "training", "val",  "valid",      "validation",
                               "test",  "testing",  "eval", "evaluation", "dev"};
  if (!word.empty() && word[0] >= 'A' && word[0] <= 'Z') word[0] = static_cast<char>(word[0] - 'A' + 'a');
  return is_among(splits, word);
}

}  // namespace

Names quantity_of(const Plotted& column) {
  static const Names places = {"mean", "median", "min", "max", "first", "last", "q1", "q3"};
  std::string name = column.hints.label.empty() ? without_element(column.name) : column.hints.label;
  const std::string above(directory_of_column(name));
  if (!above.empty() && is_among(places, std::string(last_name_of_column(name)))) name = above;
  Names words;
  for (std::size_t begin = 0, end = 0; begin < name.size(); begin = end + 1) {
    end = std::min(name.find_first_of("/_-. ", begin), name.size());
    if (std::string word = name.substr(begin, end - begin); !names_a_split(word)) words.push_back(std::move(word));
  }
  return words;
}

bool are_of_one_space(const Plotted& a, const Plotted& b) {
  if (!a.hints.unit.empty() || !b.hints.unit.empty()) return a.hints.unit == b.hints.unit;
  if (without_element(a.name) == without_element(b.name)) return true;
  const auto is_axis = [](char letter) { return std::string_view("xyzXYZ").find(letter) != std::string_view::npos; };
  return std::ranges::equal(a.name, b.name, [&](char p, char q) { return p == q || (is_axis(p) && is_axis(q)); });
}

}  // namespace datafs::detail
