"""A staggered-grid solver for gas and dust round a planet; see the manual's solver page."""

#: Stored with every run. Raise it with any change to the numerical scheme.
SOLVER_VERSION = 2
