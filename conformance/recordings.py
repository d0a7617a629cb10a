"""Recordings on disk: for each suite a gzipped file, with one case a line."""

import gzip
from collections.abc import Iterable
from pathlib import Path

import msgspec

from conformance.harness import Json


def file_of(folder: Path, suite: str) -> Path:
    return folder / f"{suite}.jsonl.gz"


def save(folder: Path, suite: str, recordings: Iterable[Json]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = msgspec.json.Encoder().encode_lines(recordings)
    file_of(folder, suite).write_bytes(gzip.compress(lines, mtime=0))


def load(folder: Path, suite: str) -> list[Json]:
    return msgspec.json.Decoder(Json).decode_lines(gzip.decompress(file_of(folder, suite).read_bytes()))
