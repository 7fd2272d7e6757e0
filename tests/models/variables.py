"""Resource variables, laid out as the converter does: CALL_ONCE first, and a subgraph that assigns the first values."""

from dataclasses import replace

from ai_edge_litert import schema_py_generated as schema

from .builder import Graph, Op, Tensor
from .quantization import INDEX
from .runtimes import Array


class Variable:
    """Holds tensors of the shape and format of `like`. `initial` is real; without it, nothing gives a first value."""

    def __init__(self, name: str, like: Tensor, initial: Array | None, setup: Graph | None) -> None:
        self.like = like
        if setup is not None and initial is not None:
            first = setup.constant("initial", initial, like.format)
            setup.operator(Op.ASSIGN_VARIABLE, [self._handle(setup, name), first], [])
        self.handle = self._handle(like.graph, name)

    @staticmethod
    def _handle(graph: Graph, name: str) -> Tensor:
        resource = graph.tensor("handle", (), INDEX)
        resource.record.type = schema.TensorType.RESOURCE
        graph.operator(Op.VAR_HANDLE, [], [resource], schema.VarHandleOptionsT(container="", sharedName=name))
        return resource

    def read(self) -> Tensor:
        graph, like = self.like.graph, self.like
        shuffled = [like.samples[at] for at in graph.random.permutation(len(like.samples))]
        result = graph.tensor("value", like.shape, like.format, shuffled)
        graph.operator(Op.READ_VARIABLE, [self.handle], [result])
        return result

    def assign(self, value: Tensor) -> None:
        value.graph.operator(Op.ASSIGN_VARIABLE, [self.handle, value], [])


def call_once(main: Graph) -> Graph:
    """The subgraph for first values."""
    setup = Graph(main.model, "setup")
    main.operator(Op.CALL_ONCE, [], [], schema.CallOnceOptionsT(initSubgraphIndex=setup.index))
    return setup


def rows_of(x: Tensor, count: int) -> Tensor:
    """A model for a variable that holds `count` rows like the one, on axis 1, of `x`."""
    samples = [sample.repeat(count, axis=1) for sample in x.samples]
    return replace(x, shape=samples[0].shape, samples=samples)
