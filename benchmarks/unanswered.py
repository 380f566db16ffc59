"""How well unanswered searches are grouped: all the workplace questions, with rewordings and look-alikes of some."""

import argparse
import json
import random
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks import common
from sourcegate.gateway.running.models import Models
from sourcegate.retrieval.likeness import grouped, plain
from sourcegate.settings import DEFAULT_MODEL, Settings

ORDERS = 20


def measured(models, questions, rows):
    """In each of several orders, since the commonest wording leads its group."""
    labelled = [(plain(text), at) for at, text in enumerate(questions)]
    for line, same, others in rows:
        labelled += [(plain(text), int(line)) for text in same.split("; ")]
        labelled += [(plain(text), text) for text in others.split("; ")]
    label_of = dict(labelled)
    vectors = {text: models.encoder(DEFAULT_MODEL).query(text) for text in label_of}
    right = wrong = 0
    for seed in range(ORDERS):
        texts = random.Random(seed).sample(list(label_of), len(label_of))
        firsts = grouped(texts, np.array([vectors[text] for text in texts]), models.scale(DEFAULT_MODEL))
        for (one, first), (other, second) in combinations(zip(texts, firsts, strict=True), 2):
            if first == second:
                right += label_of[one] == label_of[other]
                wrong += label_of[one] != label_of[other]
    alike = sum(one == other for one, other in combinations(label_of.values(), 2))
    return len(label_of), alike, f"{right / alike / ORDERS:.0%}", f"{right / (right + wrong):.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    lines = (parser.parse_args().data / "workplace/questions.jsonl").read_text().splitlines()
    questions, models = [json.loads(line)["query"] for line in lines], Models(Settings())
    written = (Path(__file__).parent / "pairs/rewordings.txt").read_text().splitlines()
    rows = [line.split(" | ") for line in written if not line.startswith("#")]
    common.table(
        ("Rewordings", "Wordings", "Pairs that ask the same", "Of those, grouped", "Grouped pairs that are right"),
        [(name, *measured(models, questions, rows[at::2])) for at, name in enumerate(("Fitting", "Blind"))],
    )


if __name__ == "__main__":
    main()
