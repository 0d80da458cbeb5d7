"""Arguments: a function of this file to run, and the libraries that kernels.c was built into."""
import ctypes
import mmap
import multiprocessing
import os
import sys
import threading
import time

libraries = [ctypes.CDLL(path) for path in sys.argv[2:]]
kernels = libraries[0]
kernels.take_gil_often.restype = ctypes.c_double
seconds = ctypes.c_double


def timed(function, *arguments):
    start = time.monotonic()
    function(*arguments)
    os.write(1, f"truth {function.__name__} {time.monotonic() - start}\n".encode())


def interpret(length):
    end = time.monotonic() + length
    while time.monotonic() < end:
        [i * i for i in range(5000)]  # the slow line


def größe_π():
    interpret(0.15)


def nap():
    time.sleep(0.15)


def in_parallel():
    kernels.spread(seconds(0.3))  # the call of the region


def called_back():
    interpret(0.15)


def through_native_code():
    kernels.call_back(ctypes.CFUNCTYPE(None)(called_back))


def phases():
    if "SETTLE_SECONDS" in os.environ:
        kernels.spread(seconds(float(os.environ["SETTLE_SECONDS"])))
    for function in (in_parallel, größe_π, nap, through_native_code):
        timed(function)


def through_a_library():
    import package
    kernels.spread(seconds(0.01))
    package.Model().fit(kernels, seconds(0.5))  # the call of the library


def mostly_serial():
    kernels.spread(seconds(0.05))
    interpret(0.5)


def mostly_asleep():
    interpret(0.05)
    for _ in range(3):
        nap()


def in_a_pool():
    interpret(0.25)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(interpret, [0.5, 0.5])


def gil_in_a_loop():
    print("truth waited", kernels.take_gil_often(500))  # the call that takes the GIL


def in_thread():
    time.sleep(0.02)
    interpret(0.2)


def in_child():
    interpret(0.2)


def threads_and_children():
    for kind, function in [(threading.Thread, in_thread),
                           (multiprocessing.get_context("fork").Process, in_child),
                           (multiprocessing.get_context("spawn").Process, in_child)]:
        other = kind(target=timed, args=(function,))
        other.start()
        other.join()


def doze():
    time.sleep(60)


def until_killed():
    threading.Thread(target=doze).start()
    print("ready", flush=True)
    interpret(60)


def one_runtime_then_another():
    for library in libraries:
        library.spread(seconds(0.4))


def first_brief():
    sum(range(9000))


def second_brief():
    kernels.spread(seconds(0.0002))


def back_and_forth():
    end = time.monotonic() + 0.6
    while time.monotonic() < end:
        first_brief()
        second_brief()


def descend(depth):
    return descend(depth - 1) if depth else interpret(0.2)


def very_deep():
    descend(600)


def passing_code():
    """Each function is freed before the next is made, which mostly gets its address."""
    for number in range(20):
        names = {"kernels": kernels, "seconds": seconds, "interpret": interpret}
        call = "kernels.spread(seconds(0.02))" if number % 2 else "interpret(0.02)"
        name = "odd" if number % 2 else "even"
        exec(f"def {name}(): {call}\n{name}()", names)
        names.clear()


def generated_loops():
    """Two stubs that stand for a JIT compiler's functions, and one region that runs both."""
    code = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    start = ctypes.addressof(ctypes.c_char.from_buffer(code))
    code.write(b"\x50\xff\xd7\x58\xc3".ljust(16) * 2)  # push %rax; call *%rdi; pop %rax; ret
    with open(f"/tmp/perf-{os.getpid()}.map", "x") as names:
        names.write(f"{start:x} 10 jitted first\n")
    print("truth pid", os.getpid())
    for offset, length in [(0, 0.1), (16, 0.3)]:
        stub = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_double)(start + offset)
        stub(ctypes.cast(kernels.spread, ctypes.c_void_p), length)  # the call of generated code


if __name__ == "__main__":
    globals()[sys.argv[1]]()
