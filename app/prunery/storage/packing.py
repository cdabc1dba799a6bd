"""Plans and the results of searches as bytes: MessagePack, with arrays as raw buffers."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from pydantic import BaseModel

_Packed = TypeVar("_Packed")


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_encode)


def unpack(data: bytes, kind: type[_Packed]) -> _Packed:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_decode)


def _encode(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump_json()
    return value.dtype.str, value.shape, np.ascontiguousarray(value).data


def _decode(kind: Any, value: Any) -> Any:
    if isinstance(value, str):
        return kind.model_validate_json(value)
    dtype, shape, buffer = value
    return np.frombuffer(bytearray(buffer), dtype).reshape(shape)
