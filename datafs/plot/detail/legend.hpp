#pragma once

#include "datafs/plot/detail/canvas.hpp"

namespace datafs::detail {

/// The labelled curves and references of a panel, in lines of a given width.
class Legend {
 public:
  Legend(const Panel& panel, const Canvas& canvas, double width);
  double height() const { return height_; }
  void draw(Point corner, Canvas& canvas) const;
  /// Whether both say the same.
  bool matches(const Legend& other) const;

 private:
  struct Entry {
    std::string label;
    std::optional<Mark> mark;
    Pen pen;
    Point at;
    std::vector<std::string> lines;
  };
  std::vector<Entry> entries_;
  double height_ = 0;
};

}  // namespace datafs::detail
