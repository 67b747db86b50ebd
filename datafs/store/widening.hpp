// For languages in which nobody declares the type of a value.
#pragma once

#include "datafs/store/pinned.hpp"

namespace datafs {

/// The type that numbers of the type `held` need in order to be joined by `more`. It is `held` if that holds them
/// exactly, or if no type of numbers would.
DType type_to_hold(DType held, const Array& more);

/// The value in a wider type. Throws if that would round one of its numbers.
Pinned widened(Pinned value, DType dtype);

}  // namespace datafs
