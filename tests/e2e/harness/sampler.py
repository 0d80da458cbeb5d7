"""The sampler that this run of the tests records with. pytest's --sampler sets it."""
name = "bpf"


def is_perf():
    return name == "perf"


def distinct(setups):
    """Under perf the plain shim is not loaded, so its setups would only repeat the others."""
    return [setup for setup in setups if not is_perf() or setup.source == "stacks"]


def rounds(usual):
    """Under perf a stalled thread's place is a guess, so stalls must weigh less."""
    return 4 * usual if is_perf() else usual
