# The slow checks, which .ci/run adds to `make test`.

SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# A status that no test expects. Without G_SLICE, GLib would hide its blocks from ASan.
SANITIZER_OPTIONS = ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
	G_SLICE=always-malloc

.PHONY: test-sanitized test-vm test-glibc test-packages test-systems test-perf test-cluster \
	test-python

test-sanitized:
	@$(SANITIZER_OPTIONS) $(MAKE) --no-print-directory test BUILD=$(BUILD)/sanitized \
		CFLAGS="-O1 -g $(SANITIZERS)" PYTEST_FLAGS=tests/e2e/release/test_sanitized.py

test-vm: all deps/unpacked/linux deps/unpacked/qemu
	@$(PYTEST) $(addprefix tests/e2e/release/,test_oldest_kernel.py test_unusual_cpus.py \
		test_quotas_and_topology.py) $(PYTEST_FLAGS)

test-glibc: all deps/unpacked/glibc-2.28
	@$(PYTEST) tests/e2e/release/test_oldest_glibc.py $(PYTEST_FLAGS)

test-packages: dist deb
	$(PYTEST) tests/e2e/release/test_packages.py $(PYTEST_FLAGS)

test-systems: all deps/unpacked/libomp-19 deps/unpacked/linux deps/unpacked/qemu
	$(PYTEST) tests/e2e/release/test_other_systems.py $(PYTEST_FLAGS)

test-perf: all
	@$(PYTEST) --sampler=perf -m "not only_bpf" $(addprefix tests/e2e/,openmp/test_states.py \
		openmp/test_stitching.py openmp/test_obscure_teams.py locks sampler/test_no_deadlock.py \
		sampler/test_unwinding.py python) $(PYTEST_FLAGS)

test-cluster: portable deps/unpacked/qemu
	@$(PYTEST) tests/e2e/release/test_cluster.py $(PYTEST_FLAGS)

OTHER_PYTHONS = 3.10 3.12 3.13 3.14
test-python: all $(OTHER_PYTHONS:%=deps/unpacked/python-%)
	@OMPBPF_PYTHONS="$(foreach version,$(OTHER_PYTHONS), \
		$(CURDIR)/deps/unpacked/python-$(version)/bin/python$(version)) libpython" \
		$(PYTEST) tests/e2e/python tests/e2e/release/test_python_libraries.py $(PYTEST_FLAGS)

.PHONY: test-firefox
test-firefox: all $(TEST_TOOLS) deps/unpacked/geckodriver
	@OMPBPF_BROWSER=Firefox $(PYTEST) tests/e2e/export -k Firefox $(PYTEST_FLAGS)
