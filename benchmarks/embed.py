"""Make real embeddings for the benchmark: `python -m benchmarks.embed FOLDER` writes FOLDER/minilm.npy.

It encodes sentences from the docstrings of the installed packages with sentence-transformers/all-MiniLM-L6-v2, which it
downloads. It needs `pip install onnxruntime "tokenizers<1" huggingface_hub`.
"""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

MODEL, COUNT, BATCH = "Xenova/all-MiniLM-L6-v2", 55_000, 64
SENTENCE = re.compile(r"[A-Z][a-z]+(?: [A-Za-z,'-]+){5,24}\.")


def sentences():
    found = set()
    for path in sorted(Path(sysconfig.get_path("purelib")).rglob("*.py")):
        for docstring in path.read_text(errors="replace").split('"""')[1::2]:
            found.update(SENTENCE.findall(" ".join(docstring.split())))
    return sorted(np.random.default_rng(0).permutation(sorted(found))[:COUNT].tolist(), key=len)


def main(folder):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    texts, parts = sentences(), []
    for start in range(0, len(texts), BATCH):
        tokens = tokenizer.encode_batch(texts[start : start + BATCH])
        ids, mask = np.array([t.ids for t in tokens]), np.array([t.attention_mask for t in tokens])
        states = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        parts.append(np.einsum("btd,bt->bd", states, mask.astype(np.float32)))
    vectors = np.random.default_rng(0).permutation(np.vstack(parts))
    np.save(Path(folder) / "minilm.npy", vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    print(f"{len(vectors):,} sentences")


if __name__ == "__main__":
    main(sys.argv[1])
