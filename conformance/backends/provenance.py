"""What a result depends on beside the case: the library, the platform and the processor."""

import platform
import re
from functools import cache
from pathlib import Path

# The instruction sets by which libraries choose their kernels.
_SIMD = re.compile(r"(avx|amx|fma|sse4|asimd|sve)\w*|f16c|sme2?|bf16|i8mm|fphp")


@cache
def machine_facts() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo")
    flags = (
        re.search(r"^(?:flags|Features)\s*:(.*)", cpuinfo.read_text(), re.M)
        if cpuinfo.exists()
        else None
    )
    return {
        "platform": f"{platform.system()} {platform.machine()}",
        "cpu": " ".join(sorted(filter(_SIMD.fullmatch, flags[1].split()))) if flags else "",
    }
