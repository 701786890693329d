"""Run a model file: crops or features in, vectors and scores out."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lssl_edge.base.arrays import Floats, Image
from lssl_edge.base.errors import InputError, warn
from lssl_edge.base.files import PathLike
from lssl_edge.base.matrix import checked_matrix
from lssl_edge.features import Descriptor
from lssl_edge.features.crops import checked_crops, describe_checked, rgb_batches
from lssl_edge.model.metadata import INPUTS, STARTER, ModelInfo, read_info, read_onnx
from lssl_edge.model.session import is_cpu, open_session, runtime_cause
from lssl_edge.model.vectors import Vectors

Samples = Iterable[Image] | Floats
"""A list of BGR crops of any sizes, or an `[N,D]` array of features."""
Compare = Callable[[Samples], tuple[Floats, Floats]]

_ROWS_AT_ONCE = 1024


class Matcher:
    """Compares people by a model: a file's path, its bytes, or the word `starter`.

    `threads` and `provider` go to ONNX Runtime. One matcher can serve several threads.
    """

    info: ModelInfo

    def __init__(
        self, model: PathLike | bytes, *, threads: int | None = None, provider: str | None = None
    ) -> None:
        self._name = "the model" if isinstance(model, bytes) else str(model)
        self.file = None if isinstance(model, bytes) or model == STARTER else Path(model).resolve()
        self._session: Any = None
        if model == STARTER:
            from lssl_edge.model.starter import starter

            if not is_cpu(provider):
                warn(f"starter runs in NumPy on the CPU. For {provider}, export it to a file.")
            self._parameters, self.info = starter()
        else:
            content = model if isinstance(model, bytes) else read_onnx(model)
            self._session = open_session(content, self._name, threads, provider)
            self.info = read_info(self._session, self._name)
        try:
            spec = self.info.descriptor
            self._descriptor = Descriptor.from_dict(spec) if spec else None
        except InputError as error:
            raise InputError(f"{self._name}: {error}") from error
        pixels = self.info.input == "pixels"
        shape = (0, 1, 1, 3) if pixels else (0, self.info.feature_dim)
        self._nothing = np.empty(shape, np.uint8 if pixels else np.float32)

    def embed(self, samples: Samples) -> Vectors:
        """The vectors of N crops, or of `[N,D]` features, to be stored and compared later."""
        count, batches = self._batches(samples)
        vectors = np.empty((count, self.info.vector_dim), np.float32)
        for rows, batch in batches:
            vectors[rows] = self._run(["gallery_vector"], self._nothing, batch)[0]
        return Vectors.from_gallery(vectors, self.info.negative_dims)

    def evidence(self, probes: Samples, gallery: Samples) -> Floats:
        """`[P,G]`: 2 means that 1 in 100 pairs of different people match this well."""
        evidence: Floats = self.embed(probes).probe @ self.embed(gallery).gallery.T
        return evidence

    def score(self, probes: Samples, gallery: Samples) -> Floats:
        """`[P,G]`: the graph's xᵀMb y − eᵀMd e, the paper's similarity."""
        return self.comparing(probes)(gallery)[0]

    def comparing(self, probes: Samples) -> Compare:
        """A function from a gallery to `[P,G]` scores and evidence. Each crop is described once."""
        if self.info.input == "pixels":
            return self._comparing_pixels(probes)
        count, batches = self._batches(probes)
        stored = list(batches)

        def compare(gallery: Samples) -> tuple[Floats, Floats]:
            size, batches = self._batches(gallery)
            scores, evidence = (np.empty((count, size), np.float32) for _ in range(2))
            for columns, batch in batches:
                for rows, probe in stored:
                    part = rows, columns
                    scores[part], evidence[part] = self._run(["score", "evidence"], probe, batch)
            return scores, evidence

        return compare

    def _comparing_pixels(self, probes: Samples) -> Compare:
        """Crops of different sizes take separate calls, and every pair of calls would be too many.

        score − evidence / scale is the sum of one term for each crop, so one call for each batch,
        against any fixed crop, gives all that is needed.
        """
        anchor = np.zeros((1, 1, 1, 3), np.uint8)
        scale = self.info.evidence_scale

        def side(samples: Samples) -> tuple[Vectors, Floats]:
            count, batches = self._batches(samples)
            vectors = np.empty((count, self.info.vector_dim), np.float32)
            terms = np.empty(count, np.float32)
            for rows, batch in batches:
                outputs = ["gallery_vector", "score", "evidence"]
                vectors[rows], score, evidence = self._run(outputs, anchor, batch)
                terms[rows] = score[0] - evidence[0] / scale
            return Vectors.from_gallery(vectors, self.info.negative_dims), terms

        (x, of_x), (_, of_anchor) = side(probes), side(anchor)

        def compare(gallery: Samples) -> tuple[Floats, Floats]:
            y, of_y = side(gallery)
            evidence = x.probe @ y.gallery.T
            return evidence / scale + (of_x - of_anchor)[:, None] + of_y, evidence

        return compare

    def _batches(self, samples: Samples) -> tuple[int, Iterator[tuple[Any, Any]]]:
        """How many samples there are, and batches for the graph, each with its rows."""
        pixels = self.info.input == "pixels"
        if isinstance(samples, np.ndarray) and samples.ndim <= 2 and samples.dtype != np.uint8:
            if pixels:
                raise InputError(f"{self._name}: takes pixels, not features. Give it images.")
            return self._feature_batches(samples)
        if pixels:
            crops = checked_crops(samples)
            return len(crops), rgb_batches(crops)
        if (descriptor := self._descriptor) is None:
            return self._feature_batches(samples)
        crops = checked_crops(samples)
        return len(crops), ((r, describe_checked(crops[r], descriptor)) for r in _parts(len(crops)))

    def _feature_batches(self, samples: Any) -> tuple[int, Iterator[tuple[Any, Any]]]:
        dim = self.info.feature_dim
        if isinstance(samples, list) and samples and np.ndim(samples[0]) > 1:
            raise InputError(
                f"{self._name}: was trained on your own features, so it cannot read images. "
                f"Give rows of {dim} features."
            )
        features = checked_matrix(samples, columns=dim, owner=self._name)
        parts = _parts(len(features))
        return len(features), ((rows, features[rows]) for rows in parts)

    def _run(self, outputs: list[str], probe: Any, gallery: Any) -> list[Floats]:
        if self._session is None:
            model = self._parameters
            y = model.project(gallery)
            if outputs == ["gallery_vector"]:
                return [model.vectors(y).gallery]
            x = model.project(probe)
            return [model.score(x, y), model.vectors(x).probe @ model.vectors(y).gallery.T]
        names = INPUTS[self.info.input]
        try:
            results: list[Floats] = self._session.run(outputs, {names[0]: probe, names[1]: gallery})
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"{self._name}: fails to run ({runtime_cause(error)}). Copy or export it again."
            ) from error
        if np.count_nonzero(np.isfinite(results[0])) < results[0].size:
            raise InputError(
                f"{self._name}: gives NaN or infinity. Check that the features are on the scale "
                "of its training data, or copy the model again."
            )
        return results


def _parts(count: int) -> list[slice]:
    return [slice(at, at + _ROWS_AT_ONCE) for at in range(0, count, _ROWS_AT_ONCE)]
