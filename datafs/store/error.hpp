// `Error` and `Errc`, under the path that they have always had.
#pragma once

#include "datafs/base/error.hpp"
