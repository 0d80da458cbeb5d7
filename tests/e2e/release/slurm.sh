#!/bin/sh
# slurm.sh COMMAND...: runs a command beside a Slurm of one node, which lives in the current folder.
# It checks no credentials, so start it in namespaces of its own for the network and for pids.
set -eu

busybox ip link set lo up
# getaddrinfo() gives no IPv4 address while 127.0.0.1 is the only one.
busybox ip address add 127.0.0.2/8 dev lo
hostname localhost
mkdir state spool
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
MailProg=/bin/true
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
END
export SLURM_CONF="$PWD/slurm.conf"
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
until [ "$(sinfo -h -o %t)" = idle ]; do
    sleep 0.2
done
"$@"
