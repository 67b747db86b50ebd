#include "datafs/store/widening.hpp"

namespace datafs {
namespace {

bool converts_exactly(const Array& given, DType dtype) try {
  const Array numbers = given.with_missing({});  // whose missing rows then hold 0
  return numbers.astype(dtype).astype(numbers.dtype()).bytes().view() == numbers.bytes().view();
} catch (const Error&) {
  return false;
}

}  // namespace

DType type_to_hold(DType held, const Array& more) {
  const std::optional<DType> common = detail::common_dtype(held, more.dtype());
  return common && common != held && !converts_exactly(more, held) ? *common : held;
}

Pinned widened(Pinned value, DType dtype) {
  const Array narrow = value.elements();
  if (!converts_exactly(narrow, dtype)) {
    throw Error(
        Errc::wrong_type, "widen", value.name,
        fmt::format("{} would round the numbers that it holds as {}", to_string(dtype), to_string(narrow.dtype())));
  }
  value.array = narrow.astype(dtype);
  value.source = nullptr;
  return value;
}

}  // namespace datafs
