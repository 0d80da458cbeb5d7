# `make lint FILES="a.c b.h c.py"` checks only those; `make format` takes FILES too.

FILES ?= $(shell find $(wildcard abi bpf examples mk ompt-shim packaging tests user vmlinux) \
                      -name '*.[ch]' -o -name '*.cpp' -o -name '*.py')
C_FILES = $(filter %.c %.h %.cpp,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
SCRIPTS = .ci/run deps/install $(wildcard deps/unpack deps/unpack-* packaging/make-*) \
	packaging/completion.bash $(wildcard tests/e2e/release/*.sh)
TIDY_GOALS := $(addprefix tidy/,$(filter %.c %.cpp,$(FILES)))

TIDY_FLAGS = $(USER_FLAGS)
tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
tidy/examples/%: TIDY_FLAGS = -fopenmp
tidy/tests/programs/%: TIDY_FLAGS = -fopenmp -D_GNU_SOURCE -I. -Itests/programs
tidy/tests/casebook/%: TIDY_FLAGS = -fopenmp -D_GNU_SOURCE
MPI_INCLUDES = $(addprefix -isystem ,$(shell mpicc.openmpi --showme:incdirs))
tidy/tests/programs/openmp/mpi%: TIDY_FLAGS += $(MPI_INCLUDES)
tidy/tests/casebook/mpi/%: TIDY_FLAGS += $(MPI_INCLUDES)
tidy/tests/bench/wide_team.c tidy/tests/bench/wide_perf_team.c: TIDY_FLAGS = $(USER_FLAGS)

.PHONY: lint check-format check-layout flake8 shellcheck format $(TIDY_GOALS)
lint $(TIDY_GOALS): WERROR = 1
lint: check-format check-layout flake8 shellcheck $(TIDY_GOALS)

check-format:
	$(if $(C_FILES),$(call step,FORMAT,C)clang-format --dry-run -Werror $(C_FILES))

check-layout: all
	$(call step,LAYOUT,user)$(PYTHON) mk/check_layout.py $(CLI_OBJECTS) $(CORE_OBJECTS)

flake8:
	$(if $(PYTHON_FILES),$(call step,FLAKE8,Python)$(PYTHON) -m flake8 $(PYTHON_FILES))

shellcheck:
	$(call step,SHELL,scripts)shellcheck --severity=warning $(SCRIPTS)

# After `all`, for the generated headers. Without carets, clang does not count hidden warnings.
$(TIDY_GOALS): tidy/%: | all
	$(call step,TIDY,$*)clang-tidy --quiet $* -- $(TIDY_FLAGS) $(WARNINGS) -fno-caret-diagnostics

format:
	clang-format -i $(C_FILES)
