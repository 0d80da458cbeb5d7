"""The sampler that this run of the tests records with. pytest's --sampler sets it."""
name = "bpf"


def is_perf():
    return name == "perf"


def distinct(setups):
    """Under perf the plain shim is not loaded, so its setups would only repeat the others."""
    return [setup for setup in setups if not is_perf() or setup.source == "stacks"]


def least_blame():
    """The share of a wait that has to land on its true cause."""
    return 0.85 if is_perf() else 0.9
