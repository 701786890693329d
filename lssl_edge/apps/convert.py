"""Write a model again in another form."""

from dataclasses import replace

from lssl_edge.base.errors import InputError
from lssl_edge.base.files import PathLike, check_output, write_atomically
from lssl_edge.base.kinds import refuse_replacing
from lssl_edge.export.encoder import Encoder
from lssl_edge.export.model import Model
from lssl_edge.features import Descriptor
from lssl_edge.model.metadata import STARTER, ModelInfo, read_onnx
from lssl_edge.model.starter import starter


def export_model(
    model: PathLike, output: PathLike, *, input: str | None = None, int8: bool = False
) -> ModelInfo:
    """Write `model`, or `starter`, so that it takes `features` or `pixels`, perhaps in int8.

    The input stays as it is unless given. An int8 model stays one: its float weights are gone.
    """
    check_output(output, unlike=[None if model == STARTER else model])
    refuse_replacing(output, "a model")
    loaded = load_model(model)
    if loaded.info.backbone and input == "features":
        raise InputError(f"{model}: has a backbone, so it always takes pixels. Leave --input out.")
    info = replace(loaded.info, input=input or loaded.info.input, int8=int8 or loaded.info.int8)
    try:
        content = loaded.to_bytes(info.input, int8=info.int8)
    except InputError as error:
        raise InputError(f"{model}: {error}") from error
    write_atomically(output, content)
    return info


def load_model(model: PathLike) -> Model:
    """A model file, or `starter`."""
    if model == STARTER:
        return Model(*starter(), Encoder(Descriptor.named()))
    return Model.from_bytes(read_onnx(model), str(model))
