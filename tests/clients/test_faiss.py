import numpy as np
import onnxruntime
import pytest

faiss = pytest.importorskip("faiss", reason="needs faiss-cpu")


def test_an_inner_product_index_gives_the_graphs_evidence(site):
    feed = {"probe": "probes.npy", "gallery": "gallery.npy"}
    feed = {name: np.load(site.folder / file) for name, file in feed.items()}
    session = onnxruntime.InferenceSession(site.model("features"))
    outputs = ["probe_vector", "gallery_vector", "evidence"]
    probe_vector, gallery_vector, evidence = session.run(outputs, feed)
    index = faiss.IndexFlatIP(gallery_vector.shape[1])
    index.add(gallery_vector)
    found, rows = index.search(probe_vector, 3)
    assert rows.tolist() == np.argsort(-evidence)[:, :3].tolist()
    np.testing.assert_allclose(found, -np.sort(-evidence)[:, :3], atol=1e-4 * evidence.std())
