"""Reading stored values back into their types, which pydantic checks."""

import json
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

_T = TypeVar("_T")


@dataclass(frozen=True)
class AsLists:
    """Marks an array of floats that is stored as nested lists, as in `Annotated[Floats, AsLists()]`."""

    dimensions: int = 1

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        schema: Any = core_schema.float_schema()
        for _ in range(self.dimensions):
            schema = core_schema.list_schema(schema)
        as_lists = core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist)
        return core_schema.no_info_after_validator_function(np.array, schema, serialization=as_lists)


def parsed(kind: type[_T], value: Any) -> _T:
    """What JSON held, as this type. Nothing is converted, so `"1"` is no number."""
    from pydantic import TypeAdapter

    return TypeAdapter(kind).validate_json(json.dumps(value), strict=True)
