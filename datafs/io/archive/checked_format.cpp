#include "datafs/io/archive/checked_format.hpp"

#include "datafs/base/foreign.hpp"
#include "datafs/io/disk/parts.hpp"
#include "datafs/io/json/saved_gaps.hpp"
#include "datafs/io/npy/layout.hpp"

namespace datafs::detail {
namespace {

Pinned with_checked_sources(Pinned node, const std::string& label);

class CheckedSource final : public Source {
 public:
  CheckedSource(std::shared_ptr<const Source> source, std::string label)
      : source_(std::move(source)), label_(std::move(label)) {}

  const Source* checked() const { return source_.get(); }

  template <class Work>
  auto reading(Work work) const {
    return doing("read", label_, [&] { return throwing_only_errors(work); });
  }

  Pinned listing() const override {
    return with_checked_sources(reading([&] { return source_->listing(); }), label_);
  }
  Outline outline() const override {
    return reading([&] { return source_->outline(); });
  }
  Array elements() const override {
    return reading([&] { return checked_elements(); });
  }
  Array rows(std::size_t begin, std::size_t end) const override {
    return reading([&] { return checked_rows(begin, end); });
  }
  bool reads_in_part() const override {
    return reading([&] { return source_->reads_in_part(); });
  }
  std::vector<RowRange> missing_rows() const override { return missing_row_marks().ranges(); }
  // The source may have marked them only in its elements.
  RowMarks missing_row_marks() const override {
    return has_nan(outline().dtype) ? RowMarks() : gaps_in_elements(*this);
  }

 private:
  Array checked_elements() const {
    const Outline promised = source_->outline();
    Array array = source_->elements();
    if (promised != Outline{array.dtype(), array.shape()}) {
      fail(Errc::wrong_shape, "its Source has the outline {} {}, but the elements {} {}", to_string(promised.dtype),
           to_string(promised.shape), to_string(array.dtype()), to_string(array.shape()));
    }
    if (const std::vector<RowRange> listed = source_->missing_rows(); !listed.empty()) {
      if (array.has_missing_rows() && array.missing_rows() != listed)
        fail(Errc::malformed, "its Source lists other missing rows than its elements have");
      array = array.with_missing(listed);
    }
    return with_blank_gaps(array);
  }

  Array checked_rows(std::size_t begin, std::size_t end) const {
    const Outline promised = source_->outline();
    end = std::min(end, promised.rows());
    begin = std::min(begin, end);
    const SavedGaps listed{source_->missing_rows()};
    if (!listed.empty() && !source_->reads_in_part()) return checked_elements().slice(begin, end);
    const Array array = source_->rows(begin, end);
    const RowMarks gaps = listed.empty() ? array.gaps() : listed.between(begin, end);
    const bool is_as_promised =
        array.dtype() == promised.dtype && array.cell() == promised.cell() && array.rows() == end - begin;
    if (!is_as_promised || (array.has_missing_rows() && array.gaps() != gaps))
      return checked_elements().slice(begin, end);
    return with_blank_gaps(listed.empty() ? array : array.with_gaps(gaps));
  }

  static Array with_blank_gaps(Array array) {
    if (blank_rows(array, array.gaps()) != array.gaps())
      fail(Errc::malformed, "a missing row must hold 0 or empty text, and its Source has one that does not");
    return array;
  }

  std::shared_ptr<const Source> source_;
  std::string label_;
};

Pinned with_checked_sources(Pinned node, const std::string& label) {
  if (node.source) node.source = std::make_shared<CheckedSource>(std::move(node.source), label);
  for (Pinned& child : node.children) {
    const std::string path = label + '/' + child.name;
    child = with_checked_sources(std::move(child), path);
  }
  return node;
}

}  // namespace

const Source* without_checks(const Source* source) {
  while (const auto* checks = dynamic_cast<const CheckedSource*>(source)) source = checks->checked();
  return source;
}

Format with_checks(Format format) {
  if (format.read) {
    format.read = [read = format.read](const InputFile& file) { return with_checked_sources(read(file), file.name()); };
  }
  if (format.write) {
    format.write = [write = format.write](const Pinned& node, const SaveOptions& options, Sink& sink) {
      throwing_only_errors([&] { write(node, options, sink); });
    };
  }
  return format;
}

}  // namespace datafs::detail
