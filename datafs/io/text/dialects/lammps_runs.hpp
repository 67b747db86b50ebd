// How a run in a LAMMPS log follows the one before it: it goes on, restarts it, or begins another stage.
#pragma once

#include "datafs/io/text/blocks.hpp"

namespace datafs::detail {

class LammpsRuns {
 public:
  explicit LammpsRuns(Cut& cut) : cut_(cut) {}

  /// Whether a line shows that a run is over, even if it was killed.
  static bool ends_run(std::string_view line);
  /// That line, and each one from there to the next run.
  void notice(std::string_view line);
  void start_run(std::vector<std::string> names, const char* place);
  /// `row` has spaces between its values, and is either whole lines of the text or made.
  void add_row(std::string_view row, bool is_made);

 private:
  struct Run {
    std::vector<std::string> names;
    std::string last_row;
    std::size_t rows = 0;
  };
  // What the log has shown since the last row.
  struct Between {
    bool run_ended = false;
    bool new_job = false;
    bool read_restart = false;
    bool new_stage = false;
  };

  GoingBack onset(bool repeats) const;
  bool repeats_last_row(std::string_view row) const;

  Cut& cut_;
  Run run_, before_;
  Between between_;
};

}  // namespace datafs::detail
