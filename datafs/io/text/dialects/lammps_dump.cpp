// LAMMPS's dumps of the styles atom, custom, local and grid.
#include "datafs/io/text/cells.hpp"
#include "datafs/io/text/dialects/lines.hpp"
#include "datafs/io/text/dialects/programs.hpp"
#include "datafs/io/text/dialects/restarts.hpp"

namespace datafs::detail {
namespace {

constexpr std::string_view dump_item = "ITEM: ";
constexpr std::string_view dump_step = "ITEM: TIMESTEP";
constexpr std::string_view dump_count = "ITEM: NUMBER OF ";

class DumpCutter {
 public:
  explicit DumpCutter(const TextContext& context) : context_(context), lines_(context, context.text) {}

  Cut cut() && {
    while (!lines_.done()) take(trimmed(lines_.next()));
    if (!context_.import.is_start) end_rows();
    cut_.roles = {{"id", Role::part}};
    declare_steps(context_, cut_, "Timestep");
    return std::move(cut_);
  }

 private:
  void take(std::string_view line) {
    // A restarted job goes on where the killed one stopped.
    if (line.find(dump_item) != std::string_view::npos) {
      const std::size_t item = line.rfind(dump_item);
      cut_.add_stray(line.substr(0, item));
      end_rows();
      take_item(line.substr(item));
    } else if (item_ == dump_step && whole_number(line)) {
      step_ = {line};
    } else if (item_.starts_with(dump_count) && whole_number(line)) {
      promised_rows_ = whole_number(line).value_or(0);
    } else if (header_ == nullptr || line.empty()) {
      cut_.add_note(line);
    } else if (lines_.had_end()) {
      cut_.add_rows(lines_.whole());
      ++rows_;
    } else {
      cut_.add_stray(line);
    }
  }

  void take_item(std::string_view line) {
    item_ = line;
    if (line == dump_step) {
      step_ = {};
      promised_rows_ = 0;
    } else if (line.starts_with(dump_count)) {
      label_ = line.substr(dump_count.size());  // `dump_modify label` chooses it
    } else if (const std::string_view names = names_in_item(line.substr(dump_item.size())); !names.empty()) {
      Heading heading = heading_named(texts_of(words_of(names)));
      heading.keys = {"Timestep"};
      cut_.start(std::move(heading));
      cut_.blocks.back().keys = {step_};
      header_ = line.data();
    } else {
      cut_.add_note(line);
    }
  }

  std::string_view names_in_item(std::string_view item) const {
    for (const std::string_view label :
         std::initializer_list<std::string_view>{label_, "ATOMS", "ENTRIES", "GRID CELLS"}) {
      if (item.starts_with(label) && item.substr(label.size()).starts_with(' ')) return item.substr(label.size());
    }
    return {};
  }

  void end_rows() {
    if (header_ != nullptr && rows_ < promised_rows_)
      context_.warn(header_, "this step is cut short: it has {} of its {} rows", rows_, promised_rows_);
    header_ = nullptr;
    rows_ = 0;
  }

  const TextContext& context_;
  LineCursor lines_;
  Cut cut_;
  std::string_view item_;
  TextField step_;
  std::string_view label_ = "ATOMS";
  const char* header_ = nullptr;  // of the rows that are being read
  std::int64_t rows_ = 0;
  std::int64_t promised_rows_ = 0;
};

}  // namespace

bool is_lammps_dump(std::string_view text) { return has_early_line(text, dump_step, 6); }

Cut cut_lammps_dump(const TextContext& context) { return DumpCutter(context).cut(); }

}  // namespace datafs::detail
