"""Sentence embeddings of Debian's one-line package descriptions, by all-MiniLM-L6-v2.

Needs apt's package lists, and `pip install onnxruntime "tokenizers<1" huggingface_hub`. The first
call downloads the model, takes a few minutes, and keeps its result in the build folder.
"""

import subprocess
from email.parser import HeaderParser
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MODEL = "Xenova/all-MiniLM-L6-v2"
SAVED = Path(__file__).parents[1] / "build" / "embeddings.npz"


class Packages(NamedTuple):
    """30,000 packages of the 20 commonest sections, which are numbered in that order."""

    X: Any
    section: Any
    size: Any


def package_records() -> pd.DataFrame:
    """A row for each different one-line description."""
    records = subprocess.check_output(["apt-cache", "dumpavail"], text=True).split("\n\n")
    fields = ["Description", "Section", "Size"]
    headers = map(HeaderParser().parsestr, records)
    table = pd.DataFrame(
        [[header[f] for f in fields] for header in headers], columns=fields
    ).dropna()
    table["Description"] = table["Description"].str.partition("\n")[0]
    return table.drop_duplicates("Description").sort_values("Description")


def sample_packages() -> pd.DataFrame:
    table = package_records()
    sections = table["Section"].value_counts().nlargest(20).index
    return table[table["Section"].isin(sections)].sample(30_000, random_state=0)


def embed(sentences: list[str]) -> Any:
    """The direction of the sum of each sentence's token vectors."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    sums = []
    for first in range(0, len(sentences), 32):
        batch = tokenizer.encode_batch(sentences[first : first + 32])
        ids, mask = np.array([(item.ids, item.attention_mask) for item in batch]).swapaxes(0, 1)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums.append(np.einsum("st,stc->sc", mask, session.run(None, inputs)[0]))
    vectors = np.vstack(sums)
    return (vectors / np.linalg.norm(vectors, axis=1)[:, None]).astype(np.float32)


def packages() -> Packages:
    if not SAVED.exists():
        table = sample_packages()
        section = table["Section"].value_counts().index.get_indexer(table["Section"])
        SAVED.parent.mkdir(exist_ok=True)
        X = embed(list(table["Description"]))
        np.savez(SAVED, X=X, section=section, size=table["Size"].astype(float))
    return Packages(**np.load(SAVED))
