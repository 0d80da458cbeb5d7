"""Two ranks of a real MPI library, on this machine's shared memory and loopback alone."""
import dataclasses
import shlex

from .commands import run
from .requirements import require_tool

MPI_ENV = {
    "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
    "OMPI_MCA_plm": "isolated", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm", "OMPI_MCA_oob_tcp_if_include": "lo", "PMIX_MCA_ptl_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
}


@dataclasses.dataclass(frozen=True)
class Mpi:
    """Debian's plain `mpicc` and `mpirun` may be either library's, so the full names are used."""
    name: str
    launch_options: tuple

    def flags(self, wrapper="mpicc"):
        return shlex.split(run([require_tool(f"{wrapper}.{self.name}"), "-show"]).stdout)[1:]

    def launch(self, *command):
        return [require_tool(f"mpirun.{self.name}"), *self.launch_options, "-n", 2, *command]

    def __str__(self):
        return self.name


OPEN_MPI = Mpi("openmpi", ("--host", "localhost:2"))
MPICH = Mpi("mpich", ("-launcher", "fork", "-hosts", "localhost", "-bind-to", "hwthread"))
