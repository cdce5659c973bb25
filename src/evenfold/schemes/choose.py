"""One way from a table's columns to a cell for each row. Every interface comes through `assign`."""

from evenfold.options import Options
from evenfold.schemes.assignment import Assignment
from evenfold.tables.roles import Inputs


def assign(inputs: Inputs, options: Options) -> Assignment:
    """Place every row. With a lock, the caller holds its guard, and saves `Assignment.lock` once all else is done."""
    if options.time is not None:
        from evenfold.schemes.by_time import assign_by_time

        return assign_by_time(inputs, options)
    if options.stable:
        from evenfold.schemes.by_hash import assign_by_hash

        return assign_by_hash(inputs, options)
    from evenfold.schemes.by_balance import assign_by_balance

    return assign_by_balance(inputs, options)
