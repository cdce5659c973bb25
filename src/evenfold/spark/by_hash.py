"""The stable split, which needs nothing from the driver but a check."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from evenfold.core.sizes import Layout
from evenfold.core.stable import held_shares, part_ends
from evenfold.options import Options
from evenfold.schemes.by_hash import check_plausible, clump_note
from evenfold.schemes.notes import idle_option_notes
from evenfold.schemes.summary import Summary
from evenfold.spark.expressions import CELL, RANK, counts_table, unsigned, with_count_below
from evenfold.spark.table import SparkTable


def assign(table: SparkTable, options: Options) -> tuple[DataFrame, Summary]:
    counts, shares = table.counts, held_shares(options.sizes)
    ends = [end - (1 << 63) for end in part_ends(shares)]
    frame = with_count_below(table.frame, CELL, unsigned(F.col(RANK)), ends, "long", inclusive=True)
    fold = F.shiftright(F.col(RANK).bitwiseAND(0xFFFFFFFF) * options.folds, 32)
    frame = frame.withColumn(CELL, F.col(CELL) + F.when(F.col(CELL) == len(ends), fold).otherwise(0))
    shape = [len(shares) + (options.folds or 1)]
    layout = Layout(tuple(shares), tuple(counts_table(frame, [CELL], shape).tolist()), options.folds)
    if len(table.ids) > 1:
        table.check_keys_whole(frame, f"its rows differ in `{table.id_name}`")
    check_plausible(
        layout, shares, lambda: counts_table(frame.select(RANK, CELL).distinct(), [CELL], shape).tolist(), options
    )

    def explain() -> list[str]:
        clumps = table.frame.groupBy(RANK).count().agg(F.max("count"))
        largest = clumps.first()[0] if counts["units"] < counts["rows"] else 1
        return [clump_note(table.id_name, counts["units"], largest), *table.notes(), *idle_option_notes(options, False)]

    return frame, Summary(layout, "stable", explain)
