"""The direction along which a set of centres spreads most, for splitting it into groups."""

from ..arithmetic import add_scaled, dot, normalise
from ..arrays import F64_1D, F64_2D, I64_1D
from ..jit import kernel

_POWER_STEPS, _SAMPLE_SIZE = 4, 512


@kernel
def project_on_main_axis(centers: F64_2D, members: I64_1D, positions: F64_1D, axis: F64_1D) -> None:
    """Write each member's position along the first principal axis of a sample of the members.

    `positions` holds a random start. `axis` is scratch for one centre.
    """
    width, stride = centers.shape[1], len(members) // _SAMPLE_SIZE + 1
    for step in range(_POWER_STEPS):
        middle = 0.0
        for member in range(0, len(members), stride):
            middle += positions[member] / len(range(0, len(members), stride))
        for column in range(width):
            axis[column] = 0
        # Coefficients that sum to zero centre the members without a copy.
        for member in range(0, len(members), stride):
            add_scaled(axis, centers[members[member]], positions[member] - middle, width)
        normalise(axis, width)
        for member in range(0, len(members), stride if step + 1 < _POWER_STEPS else 1):
            positions[member] = dot(centers[members[member]], axis, width)
