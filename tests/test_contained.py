import json
import re

import numpy as np
import pyarrow as pa
import pytest

from evenfold.ties.contained import SHORTEST, find_contained
from evenfold.values.letters import all_text


def pairs(texts, documents):
    found = find_contained(pa.array(texts), [pa.array(documents[:1]), pa.array(documents[1:], pa.string())])
    return set(zip(found.texts.tolist(), found.documents.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_a_plain_search(seed):
    random = np.random.default_rng(seed)
    documents = ["".join(random.choice(list("abcdeXYZ .,\n"), random.integers(0, 300))) for _ in range(60)]
    whole = "".join(documents)  # Some texts run from one document into the next, and must not be found.
    texts = [whole[start : start + random.integers(20, 80)].upper() for start in range(0, len(whole), 37)]
    bare = lambda text: re.sub(r"\W", "", text.lower())
    expected = {
        (number, place)
        for number, text in enumerate(map(bare, texts))
        for place, document in enumerate(map(bare, documents))
        if len(text) >= SHORTEST and text in document
    }
    assert pairs(texts, documents) == expected and len(expected) > 30


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Où est passée la première édition d’été ?", "OU\u0300 EST PASSE\u0301E la premie\u0300re édition d'été"),
        ("Die Straße führt zum ﬁnalen großen Platz", "DIE STRASSE FÜHRT ZUM FINALEN GROSSEN PLATZ"),
        ("小明有３个苹果，他又买了五个，一共有几个？", "小明有3个苹果, 他又买了五个。一共有几个"),
        ("Сколько яблок осталось у Маши вечером?", "СКОЛЬКО ЯБЛОК — ОСТАЛОСЬ У МАШИ ВЕЧЕРОМ"),
    ],
)
def test_any_script(text, written):
    assert pairs([text], ["😀", f"“前文” {written}… 😀", written[3:]]) == {(0, 1)}


def test_a_number_is_not_cut():
    texts = [f"{number} is the answer to question {number}" for number in range(3000)]
    assert pairs(texts[:1000], [*texts[1000:], "So 12 is the answer to question 12, 3 times"]) == {(12, 2000)}


def test_a_stock_phrase_is_no_leak_but_a_repeated_document_is():
    phrase = "All rights reserved by the publisher"
    assert not pairs([phrase], [f"Page {number}. {phrase}" for number in range(30)])
    assert len(pairs([phrase], [f"One page. {phrase}"] * 30)) == 30


def test_nested_text_is_joined():
    chats = pa.array([None, [{"n": 1, "say": ["a", "b"]}, {"n": 2, "say": None}], [], [{"n": 3, "say": ["c"]}]])
    assert [text.strip() for text in all_text(chats[1:]).to_pylist()] == ["a b", "", "c"]


def test_planted_questions(real):
    read = lambda name, key: [json.loads(line)[key] for line in (real / name).read_bytes().splitlines()]
    questions, documents = read("gsm8k_test.jsonl", "question"), read("text/c4_documents.jsonl", "text")
    assert not pairs(questions, documents)
    for number, question in enumerate(questions[:200]):
        documents[number] = f"{documents[number][:99]} {question.upper().replace(' ', '  ')} {documents[number][99:]}"
    assert pairs(questions, documents) == {(number, number) for number in range(200)}
