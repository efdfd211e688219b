"""The child process that holds a model. It reads its settings as one JSON line, and prints its address.

It lives until its standard input closes, so it cannot outlast its parent, even one that was killed.
"""

import json
import os
import signal
import sys
from typing import Any


def server_params(settings: dict[str, Any]) -> Any:
    """Build llama.cpp's parameters for these settings, tuned for a GPU if the wheel can use one."""
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.n_ctx = settings["window"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    params.n_parallel = 1
    if any(device["type"].name.endswith("GPU") for device in xllamacpp.get_device_info()):
        params.n_gpu_layers = -1  # As many layers as fit.
        params.n_batch = params.n_ubatch = 512
    else:
        params.n_gpu_layers = 0
        # A cancelled call stops between batches.
        params.n_batch = params.n_ubatch = 64
        # On a CPU, flash attention reads a little faster but writes far slower once the prompt is long.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        # The weights are repacked for the CPU, so a mapped file would be a second copy in memory.
        params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.cache_ram_mib = settings["prompt_cache_mib"]
    params.sleep_idle_seconds = 600  # A long-lived parent gets the memory back between councils.
    params.warmup = False
    params.verbosity = 1  # Errors only.
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [settings["key"]]
    params.ui = params.endpoint_slots = False
    return params


def start(settings: dict[str, Any]) -> Any:
    """Load the model and return its running server. Sets OpenMP's wait policy unless the user has."""
    # Threads that spin while they wait are several times slower once anything else wants a core. Threads
    # that sleep at once are slow to wake at each step of a token. So they spin briefly, and then sleep.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    import xllamacpp

    return xllamacpp.Server(server_params(settings))


def main() -> None:
    """Start a server with the settings on standard input, print its address, and exit when input ends."""
    # Ctrl-C reaches the whole process group, and the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        server = start(json.loads(sys.stdin.readline()))
    except (ImportError, RuntimeError) as error:
        sys.exit(str(error))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # llama.cpp has installed a handler of its own.
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # An orderly shutdown would wait for the batch in progress.


if __name__ == "__main__":
    main()
