"""JSON, plain lines, blocks and aligned files: each record comes out once, as it was typed."""

import gzip
import io
import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from evenfold import SplitError, split_file
from evenfold.tables.files.cells import Syntax
from evenfold.tables.files.json_flat import flat_columns
from evenfold.tables.files.records import cut_blocks
from evenfold.tables.files.source import Reading
from evenfold.tables.opening import open_source


def write_lines(name, objects):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in objects))


def values_of(name, key):
    source = open_source([name])
    return source.read([source.all_names().index(key)])[1][0].arrow.to_pylist()


def awkward_objects(count, seed=0):
    draw = random.Random(seed)
    text = lambda: "".join(draw.choices(['"', "\\", "{", "}", "[", "]", ",", "é", "\n", "a"], k=draw.randint(0, 6)))
    return [{"id": n, "text": text(), "deep": [{"k": text()}], "label": "ab"[n % 2]} for n in range(count)]


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":"), "ensure_ascii": False}])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_array_is_written_back_as_arrays(layout, encoding):
    objects = awkward_objects(40)
    Path("in.json").write_bytes(json.dumps(objects, **layout).encode(encoding))
    result = split_file("in.json", "out", stratify="label")
    for part in ("train", "test"):
        expected = json.dumps([objects[row] for row in result.assignment.indices(part)], **layout)
        assert Path(f"out/{part}.json").read_bytes() == (expected + "\n").encode(encoding)


@pytest.mark.parametrize("block_bytes", [1, 7, 100])
def test_an_array_is_cut_alike_in_blocks_of_any_size(block_bytes):
    objects = awkward_objects(200, seed=block_bytes)
    Path("in.json").write_text(text := json.dumps(objects))
    blocks = cut_blocks(io.BytesIO(text[1:].encode()), open_source(["in.json"]).cut, block_bytes)
    assert [json.loads(each.lstrip(b",")) for block in blocks for each in block.records.to_pylist()] == objects


def test_arrays_are_joined_and_gain_columns():
    Path("a.json").write_text('[\n  {\n    "x": 1.50\n  },\n  { }\n]')
    Path("b.json").write_text('[{"x": NaN} , {"x": {"y": "}"}}]\n')
    split_file(["a.json", "b.json"], "out", column="part", test=1)
    written = Path("out/data.json").read_text()
    assert sorted(each["part"] for each in json.loads(written)) == ["test", "train", "train", "train"]
    assert '"x": 1.50, "part"' in written


@pytest.mark.parametrize(
    "text, message",
    [
        ('[{"a": 1},\n{"a": 2}', "line 2 .* end of the array"),
        ('[{"a": 1},\n{"a": 2},\n3]', "line 3 .* whole object"),
        ('[{"a": 1},\n3,\n{"a": 2}]', "line 2 .* not JSON"),
        ('[{"a": 1}\n{"a": 2}]', "line 1 .* lacks a comma"),
        ('[{"a": 1}]\n[{"a": 2}]', "line 1 .* lacks a comma"),
        ("[1, 2]", "not an array of objects"),
        ("[]", "is empty"),
        ('{"data": [{"a": 1}, {"a": 2}]}', "jq .data"),
        ('{\n "data": []\n}', "jq .data"),
    ],
)
def test_json_that_is_no_array_of_objects_is_refused(text, message):
    Path("in.json").write_text(text)
    with pytest.raises(SplitError, match=message):
        split_file("in.json")


def test_lists_that_start_late_are_tags():
    tags = [[f"t{n % 5}", f"t{5 + n % 7}"] for n in range(1000)]
    write_lines("in.jsonl", [{"text": f"{n:0300}", "tags": each} for n, each in enumerate([None] * 4000 + tags)])
    assert values_of("in.jsonl", "tags") == [None] * 4000 + tags


def test_nested_values_keep_their_shape_and_clashes_become_text():
    padding = "x" * 600_000  # Rows then fall in different blocks.
    metas = [{"source": "a"}, None, {"n": 1, "source": "b"}, {"source": 7}, {"n": 2**70}]
    write_lines("in.jsonl", [{"meta": each, "pad": padding, "id": n or "first"} for n, each in enumerate(metas)])
    assert [each and each["source"] for each in values_of("in.jsonl", "meta")] == ["a", None, "b", "7", None]
    assert values_of("in.jsonl", "id") == ["first", "1", "2", "3", "4"]
    write_lines("odd.jsonl", [{'a"b': "\ud800"}, {'a"b': [1]}, {'a"b': True}])
    assert values_of("odd.jsonl", 'a"b') == ["\\ud800", "[1]", "true"]


def test_a_key_for_each_record_does_not_make_a_column_for_each():
    objects = [{f"key{n}": "some words", "map": {f"k{n}": n}} for n in range(4000)]
    write_lines("in.jsonl", objects + objects[-100:])
    columns = open_source(["in.jsonl"]).everything()
    assert sum(column.arrow.nbytes for column in columns) < 20e6
    cells = split_file("in.jsonl", duplicates="together").assignment.cells
    assert (cells[-100:] == cells[-200:-100]).all() and np.count_nonzero(cells == cells.max()) in (820, 3280)


def test_the_short_cut_for_flat_lines_agrees_with_the_decoder():
    draw, taken = random.Random(0), 0
    usual = [[1, -20, None], [1.5, 2, 1e-7, None], ["a", "", "é, b", "null", "1", None]]
    odd = [True, 2**70, 2**53 + 1, 0.5, ":", 'x", "b": "y', "a\\", [1, 2], [], {"b": 3}, "{", "}", "s", 7]
    for _ in range(1500):
        kinds = {key: draw.choice(usual) for key in "abc"}
        objects = [{key: draw.choice(values) for key, values in kinds.items()} for _ in range(4)]
        if draw.random() < 0.5:
            draw.choice(objects)[draw.choice("abcd")] = draw.choice(odd)
        if draw.random() < 0.2:
            objects[2] = dict(reversed(objects[2].items()))
        marks, keys = draw.choice([(",", ":"), (", ", ": ")]), draw.sample("abc", 2)
        text = "".join(json.dumps(each, separators=marks, ensure_ascii=False) + "\n" for each in objects)
        if (columns := flat_columns(Syntax(quotes=False).cut(text.encode(), 0, True), keys)) is not None:
            taken += 1
            assert [each.to_pylist() for each in columns] == [[each[key] for each in objects] for key in keys], text
    assert taken > 500


def test_numbers_in_quotes_are_balanced_as_numbers():
    write_lines("quoted.jsonl", [{"price": str(n + 0.5)} for n in range(100)])
    write_lines("plain.jsonl", [{"price": n + 0.5} for n in range(100)])
    quoted, plain = (split_file(name, stratify="price").assignment.cells for name in ("quoted.jsonl", "plain.jsonl"))
    assert (quoted == plain).all()


def test_json_in_another_encoding_needs_it_named():
    Path("in.jsonl").write_bytes(data := "".join(f'{{"name": "José{n}"}}\n' for n in range(5)).encode("cp1252"))
    with pytest.raises(SplitError, match=r"line 1 .* not UTF-8\n.*encoding"):
        split_file("in.jsonl")
    split_file("in.jsonl", "out", encoding="cp1252", key="name")
    assert sorted(line for part in Path("out").glob("*.jsonl") for line in records_in(part)) == data.splitlines()


def test_lines_have_no_header_and_no_quotes(cli):
    lines = [b'a,"b\n', b"c\rd\r\n", b"\xe5\x8c\x97\n", b"# e\n", b"f"]
    Path("corpus").write_bytes(b"\n" + b"".join(lines))
    assert "--format lines" in cli("split", "corpus", status=2).stderr
    result = split_file("corpus", "out", format="lines", key="text")
    assert Path("out/train").read_bytes() == b"".join(lines[row] for row in result.assignment.indices("train"))
    assert sum(result.sizes.values()) == 5 and "Skipped 1 blank row." in result.notes


def test_blocks_stay_whole(cli):
    blocks = [f"Word{n}\tO\nof\tO\nParis\tB-LOC\n" + ("\n", "\t\n", "\n\n")[n % 3] for n in range(10)]
    Path("in.txt").write_text("".join(blocks))
    for flags in ([], ["--no-header"]):
        assert "--format blocks" in cli("split", "in.txt", *flags, status=2).stderr
    Path("more.txt").write_text("Last\tO")
    result = split_file(["more.txt", "in.txt"], "out", format="blocks")
    for part in ("train", "test"):
        expected = "".join(["Last\tO\n\n", *blocks][row] for row in result.assignment.indices(part))
        assert Path(f"out/{part}.txt").read_text() == expected


def test_aligned_files_stay_in_step():
    Path("news.en").write_text("".join(f"line {n}\n" if n != 3 else "\n" for n in range(20)))
    Path("news.de.gz").write_bytes(gzip.compress("".join(f"Zeile\r{n}\n" for n in range(20)).encode()))
    Path("news.csv").write_text("topic\n" + "a\nb\n" * 10)
    result = split_file(["news.en", "news.de.gz", "news.csv"], "out", aligned=True, stratify="topic", key="de")
    rows = result.assignment.indices("train")
    assert Path("out/train.news.en").read_text() == "".join(f"line {n}\n" if n != 3 else "\n" for n in rows)
    assert gzip.decompress(Path("out/train.news.de.gz").read_bytes()) == b"".join(b"Zeile\r%d\n" % n for n in rows)
    assert Counter(Path("out/test.news.csv").read_text().split()) == {"topic": 1, "a": 2, "b": 2}
    Path("short.fr").write_text("un\ndeux\n")
    with pytest.raises(SplitError, match=r"has 20 records, but `short\.fr` has 2"):
        split_file(["news.en", "short.fr"], "other", aligned=True)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".jsonl", ".json", ".conll"])
def test_the_quick_ways_to_rows_agree_with_reading_them_all(suffix):
    objects = [{"id": n, "text": f'{n} "é"\n' + "x" * 500} for n in range(5000)]
    text = {
        ".csv": "id,text\n"
        + "".join('{},"{}"\n\n'.format(n, each["text"].replace('"', '""')) for n, each in enumerate(objects)),
        ".jsonl": "\n".join(map(json.dumps, objects)),
        ".json": json.dumps(objects, indent=1),
        ".conll": "\n\n".join(each["text"] for each in objects),
    }[suffix.removesuffix(".gz")]
    with pa.output_stream(f"in{suffix}") as file:
        file.write(text.encode())
    place, texts = [0 if suffix == ".conll" else 1], [each["text"] for each in objects]
    rows = np.array([0, 1, 77, 2500, 4998, 4999])
    source = open_source([f"in{suffix}"])
    assert source.take_rows(place, rows)[0].arrow.to_pylist() == [texts[row] for row in rows]
    assert source.head(1000)[-1].arrow.to_pylist() == texts[:1000]
    lengths = lambda columns: np.array([len(each) for each in columns[0].arrow.to_pylist()], np.uint64)
    count, columns, digests = source.read_and_digest(place, place, lengths)
    assert (count, columns[0].arrow.to_pylist(), digests.tolist()) == (5000, texts, list(map(len, texts)))
    if suffix == ".jsonl":
        assert [source.locate(row) for row in (4999, 7, 2500)] == [f"line {n} of `in.jsonl`" for n in (5000, 8, 2501)]


REAL = {
    "untidy/Auto.data": (397, {"stratify": "origin"}),
    "untidy/housing.data": (506, {"header": False, "stratify": "4"}),
    "untidy/emerging.dev.conll": (1009, {}),
    "untidy/groceries.csv": (9835, {"format": "lines", "stratify": "text", "tag_separator": ","}),
    "untidy/heart_scale": (270, {"format": "lines"}),
    "untidy/penguins.json": (344, {"stratify": "Species"}),
    "untidy/val.de.gz untidy/val.en.gz": (1014, {"aligned": True}),
    "text/alpaca_zh.json": (1000, {}),
    "text/c4_documents.jsonl": (300, {}),
    "text/chats.jsonl": (500, {}),
    "text/gsm8k_rephrased.jsonl": (1319, {}),
    "text/stsb_zh_pairs.tsv": (1458, {"header": False, "stratify": "3"}),
}


def records_in(path):
    data = pa.input_stream(str(path)).read()
    if path.suffix == ".json":
        return data.strip()[1:-1].strip().removesuffix(b"}").split(b"},\n  ")
    return data.strip(b"\n").split(b"\n\n") if path.suffix == ".conll" else data.splitlines()


@pytest.mark.parametrize("names", REAL)
def test_real_untidy_files_split_and_can_be_checked(real, cli, names):
    (rows, options), paths = REAL[names], [real / name for name in names.split()]
    assert sum(split_file(paths, "out", **options).sizes.values()) == rows
    for path in paths:
        ending = f".{path.name}" if len(paths) > 1 else path.suffix
        train, test = (records_in(Path(f"out/{part}{ending}")) for part in ("train", "test"))
        assert Counter(train + test[path.name == "Auto.data" :]) == Counter(records_in(path))
    cli("check", "out", "--leaks-only")


def test_the_columns_of_a_file_aligned_with_blanks(real):
    columns = {column.name: column.value_at(0) for column in open_source([real / "untidy/Auto.data"]).everything()}
    assert (columns["cylinders"], columns["origin"], columns["name"]) == ("8", "1", "chevrolet chevelle malibu")
    assert len(open_source([real / "untidy/housing.data"], Reading(header=False)).names) == 14
