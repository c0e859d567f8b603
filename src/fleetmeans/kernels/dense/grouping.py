"""The direction along which a set of centres spreads most, for splitting it into groups."""

from ..arithmetic import add_scaled, dot, normalise
from ..arrays import F64_1D, F64_2D, I64_1D
from ..jit import kernel

_POWER_STEPS = 4


@kernel
def project_on_main_axis(centers: F64_2D, members: I64_1D, positions: F64_1D, axis: F64_1D) -> None:
    """Write each member's position along the members' first principal axis, roughly.

    `positions` holds a random start. `axis` is scratch for one centre.
    """
    width = centers.shape[1]
    for _ in range(_POWER_STEPS):
        middle = 0.0
        for position in positions:
            middle += position / len(members)
        for column in range(width):
            axis[column] = 0
        # Coefficients that sum to zero centre the members without a copy.
        for member in range(len(members)):
            add_scaled(axis, centers[members[member]], positions[member] - middle, width)
        normalise(axis, width)
        for member in range(len(members)):
            positions[member] = dot(centers[members[member]], axis, width)
