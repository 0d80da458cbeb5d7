def topology_of(listing):
    """A host's `cores` and `numa_nodes`, from what `lscpu -p` printed."""
    cores, nodes = {}, {}
    for line in listing.splitlines():
        if not line.startswith("#"):
            cpu, core, _, node, *_ = line.split(",")
            cores.setdefault(core, []).append(int(cpu))
            nodes.setdefault(node, []).append(int(cpu))
    return {"cores": sorted(cores.values()),
            "numa_nodes": None if "" in nodes else [nodes.get(str(node), [])
                                                    for node in range(max(map(int, nodes)) + 1)]}
