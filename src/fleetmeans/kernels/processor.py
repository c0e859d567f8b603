"""Which instructions the kernels may use: those that Numba compiles for."""

from typing import NamedTuple

from numba.core import codegen, config


class Processor(NamedTuple):
    name: str
    needs: tuple[str, ...]  # LLVM feature names
    lanes: int  # 32-bit values in one vector register
    registers: int
    center_levels: int  # The largest centre code that the integer dot step takes; 0 without one.


PROCESSORS = (
    Processor("avx512-vnni", ("avx512vnni", "avx512bw", "avx512vl"), 16, 32, 127),
    Processor("avx-vnni", ("avxvnni", "avx2"), 8, 16, 127),
    # vpmaddubsw saturates above 32,767, and 2 * 255 * 64 is just below that.
    Processor("avx2", ("avx2",), 8, 16, 64),
    Processor("arm-dotprod", ("dotprod",), 4, 32, 127),
    Processor("portable", (), 4, 16, 0),
)


def best_for(features: str) -> Processor:
    enabled = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return next(processor for processor in PROCESSORS if enabled.issuperset(processor.needs))


FEATURES: str = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
CURRENT = best_for(FEATURES)
CONVERTS_HALVES = "+f16c" in FEATURES.split(",")
