#pragma once

#include "datafs/formats/series.hpp"

namespace datafs::detail {

/// The file of one of MLflow's metrics, in its order. Throws `Errc::malformed` with the line.
ScalarPoints read_mlflow_metric(const InputFile& file);

}  // namespace datafs::detail
