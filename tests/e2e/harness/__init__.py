"""What the end-to-end tests share. docs/development.md has an example."""
from . import lopsided, sampler
from .browser import Chromium, Firefox
from .commands import ON_TWO_CPUS, Job, environment, ompbpf, parse_truth, run, wait_until
from .disturbance import on_a_quiet_machine
from .mpi import MPI_ENV, MPICH, OPEN_MPI
from .paths import BUILD, OMPBPF, PROGRAMS, ROOT, scratch_folder
from .programs import (CLANG, CLANG19, CLANG19_SHIM, CLANG_SHIM, GCC, GCC_LIBOMP_SHIM, POLICIES,
                       SETUPS, Setup, build, line_of, source_path)
from .recording import (Recording, Stacks, attach, programs_findings, record, record_shares,
                        record_unstolen)
from .requirements import require_bpf, require_root, require_tool, without_btf
from .schemas import check_schema
from .sudo import as_sudoer
from .terminal import Terminal
from .users import User
