# `make deps [GOAL...]` installs what the goals need, and on its own what the tests need.

OTHER_GOALS = $(filter-out deps,$(MAKECMDGOALS))
BUILD_GOALS = all demo install uninstall clean dist portable
TEST_DEPS = $(filter-out $(BUILD_GOALS),$(or $(OTHER_GOALS),test))
RELEASE_DEPS = $(filter bench deb fuzz test-cluster test-firefox test-packages test-python \
	test-systems test-vm,$(OTHER_GOALS))
DRY_RUN = $(findstring n,$(firstword -$(MAKEFLAGS)))

# libomp 19 cannot be installed beside 14.
deps/unpacked/libomp-19: | packages
	$(call step,UNPACK)deps/unpack $@ libomp5-19 libomp-19-dev

# For its file format's schema.
deps/unpacked/speedscope: | packages
	$(call step,UNPACK)deps/unpack-npm $@ speedscope@1.25.0

# The oldest kernel that ompbpf supports, to boot in a virtual machine.
deps/unpacked/linux: | packages
	$(call step,UNPACK)deps/unpack $@ \
		$$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $$2 }')

# Debian 12's own QEMU can miss a change to the guest's code, and then hangs as tracepoints are
# patched. It is installed only for its libraries.
deps/unpacked/qemu: | packages
	$(call step,UNPACK)SUITE=bookworm-backports deps/unpack $@ \
		qemu-system-x86 qemu-system-common qemu-system-data seabios

# The oldest glibc that the shims support, and both runtimes as built for it. Debian 12 has neither.
deps/unpacked/glibc-2.28:
	$(call step,UNPACK)micromamba create -qy -p $(abspath $@) --override-channels -c conda-forge \
		sysroot_linux-64=2.28 libgomp llvm-openmp && ln -sf libgomp.so $@/lib/libgomp.so.1

# Debian 12 has only Python 3.11.
deps/unpacked/python-%:
	$(call step,UNPACK)micromamba create -qy -p $(abspath $@) --override-channels -c conda-forge \
		python=$* python-gil

# Debian 12 has Firefox, but not its WebDriver.
deps/unpacked/geckodriver:
	$(call step,UNPACK)micromamba create -qy -p $(abspath $@) --override-channels -c conda-forge \
		--no-deps geckodriver

deps/unpacked/lightgbm:
	$(call step,UNPACK)micromamba create -qy -p $(abspath $@) --override-channels -c conda-forge \
		lightgbm python=3.13

# Debian's LAMMPS has no OpenMP styles.
deps/unpacked/lammps:
	$(call step,UNPACK)micromamba create -qy -p $(abspath $@) --override-channels -c conda-forge \
		'lammps=*=cpu*nompi*'

.PHONY: deps packages
deps:
	@:

packages:
	@deps/install deps/build.txt $(if $(TEST_DEPS),deps/test.txt) \
		$(if $(RELEASE_DEPS),deps/release.txt) $(if $(filter bench,$(OTHER_GOALS)),deps/bench.txt)

# make starts again after it remakes an included file, and so sees the new tools and libraries.
ifeq ($(filter deps,$(MAKECMDGOALS))$(MAKE_RESTARTS)$(DRY_RUN),deps)
include $(BUILD)/restart.mk
$(BUILD)/restart.mk: packages $(if $(TEST_DEPS),deps/unpacked/libomp-19 deps/unpacked/speedscope)
	@mkdir -p $(@D) && touch $@
endif
