"""What only the user can know, and the options that go with each answer."""

from evenfold.advice.choice import Choice, Wanted, chain, covers, per_series
from evenfold.advice.result import Answer, Reason
from evenfold.advice.suspects import Suspect
from evenfold.errors import shortened

_FOLDS = 5
_QUESTIONS = {
    "entity": "Will the model meet new values of `{}`?",
    "time": "Will the model predict later rows from earlier ones?",
    "place": "Will the model be used in areas that it has not seen?",
    "similar": "Should the score count only rows that are unlike those in training?",
}


def reason_for(choice: Choice, suspect: Suspect) -> Reason:
    names, flattery = choice.survey.names, choice.flattery.get(suspect)
    columns = tuple(names[place] for place in suspect.places)
    if not suspect.options:
        return Reason(suspect.kind, columns, suspect.finding, flattery)
    if cover := next((each for each in choice.taken if each is not suspect and covers(each, suspect)), None):
        finding = f"{suspect.finding} Keeping `{shortened(names[cover.places[0]])}` whole keeps it whole too."
        return Reason(suspect.kind, columns, finding, flattery)
    ways = {text: choice.merged(wanted) for text, wanted in _ways(choice, suspect).items()}
    answers = tuple(Answer(text, options, _same(options, choice.options)) for text, options in ways.items())
    question = _QUESTIONS[suspect.kind].format(shortened(columns[0]))
    return Reason(suspect.kind, columns, suspect.finding, flattery, question, answers)


def reason_for_rare(choice: Choice, finding: str) -> Reason:
    options = choice.options
    if "time" in options:  # Folds in time would not test every row either.
        return Reason("rare", (), finding, None)
    answers = Answer("no", options, True), Answer("yes, by folds", {**options, "test": 0, "folds": _FOLDS}, False)
    return Reason("rare", (), finding, None, "Must every row be tested, so that the rare ones can be scored?", answers)


def _ways(choice: Choice, suspect: Suspect) -> dict[str, list[Wanted]]:
    """Return, for each answer, the options that it wants, the most important first."""
    if suspect is choice.time and (series := choice.series):
        return {
            "yes, from one date": [suspect.options],
            f"yes, at the end of each `{shortened(series.options['group'])}`": [per_series(suspect, series)],
            "no": [series.options],
        }
    others = [each for each in choice.taken if each is not suspect]
    if suspect in choice.taken and choice.taken[suspect].keys() <= choice.options.keys():
        return {"yes": list(choice.taken.values()), "no": [each.options for each in others]}
    beside = [choice.taken[each] for each in others if not chain([each, suspect])]
    return {"yes": [suspect.options, *beside], "no": [choice.taken[each] for each in others]}


def _same(first: Wanted, second: Wanted) -> bool:
    """The target may be an array, so it is compared by identity."""
    return first.keys() == second.keys() and all(
        first[key] is second[key] or first[key] == second[key] for key in first
    )
