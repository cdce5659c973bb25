"""What the summary says about how a folder was read."""

import shlex
from collections import Counter
from collections.abc import Sequence

from evenfold.errors import counted, listed, on_command_line, option
from evenfold.tables.folders.names import has_digit
from evenfold.tables.folders.samples import Dataset, Sample


def sample_notes(dataset: Dataset, noun: str) -> dict[str, str]:
    """Show one sample, and say which files found no partner."""
    samples, notes = dataset.samples, {}
    sizes = Counter(len(sample.files) for sample in samples)
    if max(sizes) > 1:
        usual = max(sizes.keys() - {0, 1}, key=sizes.__getitem__)
        files = next(sample.files for sample in samples if len(sample.files) == usual)
        example = listed(file.source for file in files)
        notes["samples"] = f"Sizes count {noun}s. One has {usual} files, such as {example}."
        if not dataset.has_objects and 2 * sizes[1] > len(samples):
            notes["samples"] = (
                f"Sizes count {noun}s. Most are one file, but {len(samples) - sizes[1]:,} have more, such as {example}."
            )
        if sizes[1]:
            example = next(sample.shown for sample in samples if len(sample.files) == 1)
            fate = "taken to have no object" if dataset.format in ("yolo", "voc") else "dealt alone"
            notes["unpaired"] = f"Unpaired, and so {fate}: {counted(sizes[1], 'file')}, such as `{example}`."
    if twice := [sample.shown for sample in samples if len(sample.parts) > 1]:
        notes["twice"] = f"In two parts before, and now in one: {counted(len(twice), noun)}, such as `{twice[0]}`."
    if noun == "file" and all(sample.files[0].name.extension in ("csv", "tsv", "jsonl") for sample in samples):
        pattern = f"{dataset.root}/*.{samples[0].files[0].name.extension}"
        notes["tables"] = f"Whole files were split, not their rows; for rows, give '{pattern}'."
    return notes


def aside_notes(dataset: Dataset, *, has_labels: bool) -> dict[str, str]:
    """Name the files that are in no sample."""
    if not dataset.asides:
        return {}
    places = {(file.name.folder, file.name.extension) for sample in dataset.samples for file in sample.files[1:]}
    orphans: list[str] = []
    others: list[str] = []
    notes = {}
    for source, name, _ in dataset.asides:
        is_label = (name.folder, name.extension) in places and has_digit(name.stem)
        (orphans if is_label else others).append(source)
    if orphans:
        notes["orphans"] = (
            f"Left out, as they label nothing here: {counted(len(orphans), 'file')}, {listed(orphans, 3)}."
        )
    if others:
        notes["asides"] = f"In no sample, and so in no part: {counted(len(others), 'file')}, {listed(others)}."
        tables = [source for source in others if source.endswith((".csv", ".tsv", ".jsonl"))]
        if tables and not has_labels:
            notes["asides"] += f" {option('labels', str(dataset.root / tables[0]))} would split that table too."
    return notes


def photo_notes(photos: Sequence[str | None]) -> dict[str, str]:
    copies = [count for count in Counter(filter(None, photos)).values() if count > 1]
    if not copies:
        return {}
    return {"photos": f"Kept together: Roboflow's {sum(copies):,} copies of {counted(len(copies), 'photo')}."}


def kin_notes(samples: Sequence[Sample], noun: str, *, are_joined: bool) -> dict[str, str]:
    marks = Counter(sample.kin for sample in samples if sample.kin is not None)
    if max(marks.values(), default=0) < 2:
        return {}
    mark = marks.most_common(1)[0][0]
    alike = [sample for sample in samples if sample.kin == mark]
    names = listed((sample.shown for sample in alike), 3)
    if are_joined:
        return {"kin": f"Files such as {names} may be pairs, so they stay together; each counts as one {noun}."}
    pattern = r"([^/.]+)[^/]*$" if alike[0].core == alike[1].core else r"(\d+)\D*\.[^/]*$"
    flag = option("group_pattern", shlex.quote(pattern) if on_command_line.get() else pattern)
    return {"kin": f"Files such as {names} were not taken for pairs. If they are, add {flag}."}
