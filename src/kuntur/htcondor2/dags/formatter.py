"""The names of a layer's nodes."""

from abc import ABC, abstractmethod

from kuntur.htcondor2.dags.exceptions import CannotInvertFormat, LayerNameContainsSeparator

DEFAULT_SEPARATOR = ":"


class NodeNameFormatter(ABC):
    @abstractmethod
    def generate(self, layer_name: str, node_index: int) -> str:
        """The name of one node."""

    @abstractmethod
    def parse(self, node_name: str) -> tuple[str, int]:
        """What `generate` was given."""


class SimpleFormatter(NodeNameFormatter):
    """Names such as `layer:5`, counting from `offset`."""

    def __init__(
        self, separator: str = DEFAULT_SEPARATOR, index_format: str = "{:d}", offset: int = 0
    ) -> None:
        self.separator, self.index_format, self.offset = separator, index_format, offset

    def generate(self, layer_name: str, node_index: int) -> str:
        if self.separator in layer_name:
            raise LayerNameContainsSeparator(
                f"the layer {layer_name} may not have {self.separator!r} in its name"
            )
        name = layer_name + self.separator + self.index_format.format(node_index + self.offset)
        try:
            if self.parse(name) == (layer_name, node_index):
                return name
        except ValueError:
            pass
        raise CannotInvertFormat(f"{name} does not parse as node {node_index} of {layer_name}")

    def parse(self, node_name: str) -> tuple[str, int]:
        layer_name, _, index = node_name.rpartition(self.separator)
        return layer_name, int(index) - self.offset
