#!/bin/sh
# The first process of the virtual machine. Runs the function that its argument names, and sends
# /out down the second serial port for the tests to judge.
if [ $$ = 1 ]; then
    /bin/busybox --install -s /bin
    mkdir -p /proc /sys /dev /tmp /out
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs devtmpfs /dev
    mkdir /dev/shm # for libomp
fi
export PATH=/bin OMP_NUM_THREADS=2
RATE_LIMIT=/proc/sys/kernel/perf_event_max_sample_rate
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

everyday() {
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
        "two_callers-gcc 0.005 4 & sleep 1; echo 100 >$RATE_LIMIT; wait"
    record above-limit -- true
    record below-limit -F 97 -- two_callers-gcc 0.005 2
}

every_program() {
    record naps -e page-faults -- naps 1
}

hotplug() {
    online=/sys/devices/system/cpu/cpu1/online
    work="taskset -c 1 turn_host /bin/libalpha.so /bin/libomega.so 10000000 2"
    export OMP_WAIT_POLICY=passive

    record again -e page-faults -- sh -c "echo 0 >$online; echo 1 >$online; $work"
    echo 0 >$online
    record first -e page-faults -- sh -c "echo 1 >$online; $work"
}

timers_of_cpu_1() {
    sed -n '/^cpu: 1/,/tick_stopped/p' /proc/timer_list
}

# An idle CPU stops its tick anyway, so CPU 1 is kept busy for as long as it is watched.
watch_tick() {
    taskset -p -c 0 $$ >/dev/null
    OMP_NUM_THREADS=1 taskset -c 1 two_callers 0.005 1000 &
    until [ "$(cat /proc/$!/comm)" = two_callers ] && timers_of_cpu_1 | grep -q "$1"; do
        sleep 0.1
    done
    for _ in 1 2 3 4 5; do
        sleep 0.2
        timers_of_cpu_1 | grep tick_stopped
    done
    kill $!
}

tickless() {
    record recorded -- /init watch_tick perf_swevent_hrtimer
    scenario afterwards /init watch_tick "tick_stopped *: 1"
}

room_for_many_cpus() {
    record bound -- taskset -c 1,2 two_callers 0.005 2
}

# The tightest quota is neither that of the program's cgroup nor that of the outermost.
conditions() {
    inner=/cgroup/wide/tight/inner
    mkdir -p $inner
    join="echo \$\$ >$inner/cgroup.procs"
    sh -c "$join; exec placed 0 0.5" >/dev/null
    # The kernel adds a throttled stretch when it ends, which may be while the recorder starts.
    record limited -- sh -c "$join; cp /cgroup/wide/tight/cpu.stat before; exec placed 0 3"
    cp /cgroup/wide/tight/cpu.stat after
    record free -- placed 0 1
    scenario lscpu lscpu -p
}

conditions_with_cgroup_1() {
    mkdir /cgroup
    mount -t cgroup -o cpu,cpuacct cgroup /cgroup
    mkdir -p /cgroup/wide/tight
    echo 150000 >/cgroup/wide/cpu.cfs_quota_us
    echo 50000 >/cgroup/wide/tight/cpu.cfs_period_us
    echo 25000 >/cgroup/wide/tight/cpu.cfs_quota_us
    conditions
}

conditions_with_cgroup_2() {
    mkdir /cgroup
    mount -t cgroup2 cgroup2 /cgroup
    mkdir -p /cgroup/wide/tight
    echo +cpu >/cgroup/cgroup.subtree_control
    echo +cpu >/cgroup/wide/cgroup.subtree_control
    echo 150000 100000 >/cgroup/wide/cpu.max
    echo 25000 50000 >/cgroup/wide/tight/cpu.max
    conditions
}

# A child's exit would interrupt the opening of a FIFO.
await_file() {
    until [ -e "$1" ]; do sleep 0.1; done
}

as_an_ordinary_user() {
    scenario paranoid-doctor ompbpf doctor
    record paranoid -- true
    echo >/tmp/refused
    await_file /tmp/allowed
    for compiler in gcc clang; do
        record "naps-$compiler" -- env OMP_WAIT_POLICY=passive "naps-$compiler" 4
    done
    attach busy steady_job-gcc
    attach asleep sh -c 'echo ready; read -r _'
}

without_root() {
    scenario release uname -r
    record root -- naps-gcc 0.5
    mkdir /etc
    echo 'user:x:1000:1000::/out:/bin/sh' >/etc/passwd
    chmod 777 / /out /tmp /dev/shm
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    su user -c 'ulimit -l 64; exec /init as_an_ordinary_user' &
    await_file /tmp/refused
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    echo >/tmp/allowed
    wait
}

"$1"
[ $$ = 1 ] || exit 0
stty -F /dev/ttyS1 raw
tar -cz . >/dev/ttyS1
poweroff -f
