"""/proc for a simulation: log tensors to paths, look inside while it runs, and analyse whole sweeps."""
from ._core import version as __version__
from ._errors import DataWarning
from ._files import Autosave, Mount, load, save
from ._jobs import follow, status
from ._log import Histogram, Log, Stat
from ._mpi_job import Job
from ._plot import Plot, plot
from ._provenance import record_provenance
from ._queries import acf, compare, fit, stats, table
from ._run import Run
from ._store import Dir, Series, Store
from ._table import Table

__all__ = ["Autosave", "DataWarning", "Dir", "Histogram", "Job", "Log", "Mount", "Plot", "Run", "Series", "Stat",
           "Store", "Table", "__version__", "acf", "compare", "fit", "follow", "load", "plot", "record_provenance",
           "save", "stats", "status", "table"]
