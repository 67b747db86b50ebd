// XYZ and extended XYZ. Each frame is a number of atoms, a title, and a line for each atom.
#include <fmt/ranges.h>

#include <algorithm>

#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/xyz_title.hpp"

namespace datafs::detail {
namespace {

bool is_chemical_symbol(std::string_view word) {
  static const std::vector<std::string_view> symbols = split_words(
      "X H D He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y "
      "Zr "
      "Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt "
      "Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr");
  return std::ranges::count(symbols, word) != 0;
}

// A name or an atomic number, and three coordinates.
bool is_atom(const std::vector<std::string_view>& words) {
  constexpr std::int64_t heaviest = 118;
  if (words.size() < 4 || !std::all_of(words.begin() + 1, words.begin() + 4, looks_like_number)) return false;
  const std::int64_t number = whole_number(words[0]).value_or(-1);
  return !is_printed_number(words[0]) || (number >= 0 && number <= heaviest);
}

std::optional<std::int64_t> count_of_atoms(std::string_view line) {
  const std::optional<std::int64_t> count = whole_number(trimmed(line));
  return count >= 0 ? count : std::nullopt;
}

// Takes so many atoms off `text`, or enough to be sure, and says whether the frame ends there.
bool take_frame(std::string_view& text, std::int64_t atoms) {
  constexpr std::int64_t enough = 1000;
  for (std::int64_t atom = 0; atom < std::min(atoms, enough); ++atom) {
    if (!is_atom(split_words(take_line(text)))) return false;
  }
  std::string_view rest = text;
  const std::string_view next = trimmed(take_line(rest));
  return atoms > enough || next.empty() || count_of_atoms(next);
}

class FrameCutter {
 public:
  explicit FrameCutter(const TextContext& context) : context_(context), lines_(context, context.text) {
    cut_.counter = "frame";
    cut_.counter_role = Role::index;
    cut_.counts_every_block = true;
    cut_.has_values_per_frame = true;
  }

  Cut cut() && {
    while (!lines_.done()) take(trimmed(lines_.next()));
    if (!context_.import.is_start) end_frame();
    return std::move(cut_);
  }

 private:
  void take(std::string_view line) {
    if (line.empty()) return;
    if (const std::optional<std::int64_t> count = count_of_atoms(line)) {
      end_frame();
      count_line_ = line.data();
      promised_atoms_ = *count;
      title_ = lines_.next();
      cut_.add_note(title_);
    } else if (line.starts_with("VEC") || line.starts_with('#')) {
      cut_.add_note(line);  // ASE writes a cell so
    } else if (atoms_ >= promised_atoms_ && !is_atom(split_words(line))) {
      cut_.add_stray(line);
    } else {
      if (atoms_++ == 0) start_frame(line);
      add_atom(line);
    }
  }

  void start_frame(std::string_view atom) {
    std::size_t width = words_of(atom.substr(0, atom.find(" #"))).fields.size();
    if (!lines_.had_end() && promised_atoms_ > 1) width = std::max(width, frame_.names.size());
    frame_ = read_xyz_title(context_, title_, width);
    Heading heading = heading_named(frame_.names);
    heading.keys = frame_.keys;
    cut_.start(std::move(heading));
    cut_.blocks.back().keys = frame_.values;
  }

  void add_atom(std::string_view line) {
    if (frame_.logical_fields.empty()) return cut_.add_rows(lines_.whole());
    std::vector<std::string_view> words = split_words(line);
    for (const std::size_t field : frame_.logical_fields) {
      if (field < words.size()) words[field] = spelled_as_bool(words[field]);
    }
    cut_.add_made_row(fmt::to_string(fmt::join(words, " ")));
  }

  void end_frame() {
    if (atoms_ != promised_atoms_)
      context_.warn(count_line_, "this frame has {} atoms, and says {}", atoms_, promised_atoms_);
    atoms_ = 0;
  }

  const TextContext& context_;
  LineCursor lines_;
  Cut cut_;
  const char* count_line_ = nullptr;
  std::string_view title_;
  XyzFrame frame_;
  std::int64_t atoms_ = 0;
  std::int64_t promised_atoms_ = 0;
};

}  // namespace

// A table may also have its number of rows above its header. So the less the atoms look like atoms, the more must fit.
bool is_xyz(std::string_view text) {
  const std::int64_t atoms = count_of_atoms(take_line(text)).value_or(0);
  if (atoms == 0) return false;
  const std::string_view title = take_line(text);
  if (is_extended_xyz_title(title) || title.find("Atoms. Timestep:") != std::string_view::npos) return true;
  std::string_view rest = text;
  const std::vector<std::string_view> atom = split_words(take_line(rest));
  if (!is_atom(atom)) return false;
  if (is_chemical_symbol(atom[0])) return true;

  const std::vector<std::string_view> words = split_words(title.substr(title.starts_with('#') ? 1 : 0));
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(words, is_printed_number));
  const bool may_be_header =
      words.size() == atom.size() && numbers == 0 && title.find_first_of(":=") == std::string_view::npos;
  if (!may_be_header && !is_printed_number(atom[0])) return true;
  if (!take_frame(text, atoms)) return false;
  if (count_of_atoms(take_line(text))) return true;
  const bool may_be_row = numbers != 0 && numbers == words.size();
  const bool has_fraction = atom[1].find('.') != std::string_view::npos;
  return !may_be_header && !may_be_row && has_fraction;
}

Cut cut_xyz(const TextContext& context) { return FrameCutter(context).cut(); }

}  // namespace datafs::detail
