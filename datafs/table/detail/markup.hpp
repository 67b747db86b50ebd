// Text and numbers in the words of Markdown and of LaTeX.
#pragma once

#include "datafs/table/typeset.hpp"

namespace datafs::detail {

/// It is shown as it is, and does nothing else. Control characters are shown as `printable` shows them.
std::string escaped_text(std::string_view text, Markup markup);

/// These write what LaTeX needs between dollar signs.
struct NumberWriter {
  Markup markup;

  /// Shows the shortest text that reads back as a number, such as "1e-05", "-inf" or "NaN".
  std::string exact(std::string_view shortest) const;
  /// With four digits, or with all those before the point if they are up to six.
  std::string rounded(double x) const;
  /// The error must be finite and above 0, and the value finite.
  std::string rounded_together(double x, double error, Notation notation) const;
  std::string plus_minus(const std::string& value, const std::string& error) const;
};

}  // namespace datafs::detail
