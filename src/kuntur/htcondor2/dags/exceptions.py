"""Mistakes in building a DAG."""


class DAGsException(Exception):
    """The base of them all."""


class OneToOneEdgeNeedsSameNumberOfVars(DAGsException):
    """The two layers differ in size."""


class IncompatibleGrouper(DAGsException):
    """The two layers do not divide into equally many chunks."""


class DuplicateNodeName(DAGsException):
    """The DAG has a node of that name already."""


class UnrecognizedWalkOrder(DAGsException):
    """The order is no WalkOrder."""


class LayerNameContainsSeparator(DAGsException):
    """The names of that layer's nodes could not be read back."""


class NoRescueFileFound(DAGsException):
    """The DAG has left none."""


class CannotInvertFormat(DAGsException):
    """A formatter cannot parse the name that it made."""
