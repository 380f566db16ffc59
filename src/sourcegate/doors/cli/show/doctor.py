"""What `doctor` found."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from sourcegate.api.doctor import Checkup
from sourcegate.doors.cli.show.layout import lines
from sourcegate.doors.cli.terminal import line


@lines.register
def _(checkup: Checkup) -> Iterator[str]:
    for part, own in groupby(checkup.checks, lambda one: one.part):
        yield part.capitalize()
        for one in own:
            outcome = one.outcome.upper() if one.outcome == "failed" else one.outcome
            yield f"  {outcome:8} {one.check}" + (f": {line(one.detail)}" if one.detail else "")
    counts = Counter(one.outcome for one in checkup.checks)
    yield "\n" + ", ".join(f"{outcome}: {count}" for outcome, count in counts.items()).capitalize()
