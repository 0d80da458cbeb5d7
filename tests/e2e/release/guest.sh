#!/bin/sh
# The first process of the virtual machine. Runs each scenario, and sends /out down the second
# serial port for test_oldest_kernel.py to judge.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp /out
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm # for libomp
export PATH=/bin OMP_NUM_THREADS=2
cd /out || exit

scenario() {
    name=$1
    shift
    echo "scenario $name"
    timeout 120 "$@" >"$name.stdout" 2>"$name.stderr"
    echo $? >"$name.status"
}

record() {
    name=$1
    shift
    scenario "$name" ompbpf record -o "$name.data" "$@"
}

attach() (
    name=$1
    shift
    mkfifo "/tmp/$name.in" "/tmp/$name.out"
    "$@" <"/tmp/$name.in" >"/tmp/$name.out" &
    exec 3>"/tmp/$name.in" 4<"/tmp/$name.out"
    read -r _ <&4
    record "$name" -d 2 -p $!
    exec 3>&-
    cat <&4 >"$name.job"
    wait
)

scenario release uname -r
scenario doctor ompbpf doctor
for compiler in gcc clang; do
    record "callers-$compiler" -- "two_callers-$compiler" 0.005 5
    record "naps-$compiler" -- env OMP_WAIT_POLICY=passive "naps-$compiler" 4
    attach "attach-$compiler" ompbpf run -- "steady_job-$compiler"
done
attach asleep sh -c 'echo ready; read -r _'
record woken -- late_riser 3 0.15
record extras --locks -e page-faults -- naps-gcc 1

# The kernel lowers its limit like this by itself, when sampling takes too long.
record throttled -F 999 -- sh -c \
    'two_callers-gcc 0.005 4 & sleep 1; echo 100 >/proc/sys/kernel/perf_event_max_sample_rate; wait'
record above-limit -- true
record below-limit -F 97 -- two_callers-gcc 0.005 2

stty -F /dev/ttyS1 raw
tar -cz . >/dev/ttyS1
poweroff -f
