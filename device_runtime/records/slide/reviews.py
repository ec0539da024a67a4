"""A slide's review in the records: its pages, and the verdict that stands on each cell."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from device_runtime.counting.films import FACTS
from device_runtime.counting.register import Stage
from device_runtime.counting.reviewing.plan import next_page
from device_runtime.counting.reviewing.review import Answer, Review
from device_runtime.counting.verdicts import Verdict, by_weight, read_call
from device_runtime.errors import SmearkitError
from device_runtime.records.slide.counted_cells import CensusCache, CountedCells
from device_runtime.records.slide.marks import Marks, Seen
from device_runtime.records.slide.slides import Slides
from device_runtime.records.store.changes import Stamp
from device_runtime.records.store.database import Database, NotFoundError
from device_runtime.records.store.rows import Look, Mark, Question, QuestionState, Slide
from device_runtime.reports.languages import _


@dataclass(frozen=True)
class _Cell:
    """All that is known of one cell, over every field that shows it."""

    standing: Mark  # The mark whose verdict counts.
    answer: Answer


class Reviews:
    def __init__(
        self, database: Database, slides: Slides, marks: Marks, cache: CensusCache
    ) -> None:
        self._database, self._slides, self._marks, self._cache = database, slides, marks, cache

    def questions(self, slide_id: int) -> list[Question]:
        query = "SELECT * FROM questions WHERE slide_id = ? ORDER BY page, mark_id"
        return self._database.select(Question, query, slide_id)

    def _cells(self, slide: Slide) -> tuple[CountedCells, dict[int, _Cell], list[Mark]]:
        """The census, its drawn or judged cells by number, and the marks outside any found cell."""
        counted, questions = self._cache.of(slide), self.questions(slide.id)
        drawn = {question.mark_id for question in questions}
        looks = Counter(one.mark_id for one in questions if _was_shown(one))
        views: dict[int, list[Mark]] = {}
        unfound = []
        for mark in {*self._marks.judged(slide.id), *self._marks.awaited(slide.id)}:
            if (number := counted.number_of(mark)) is None:
                unfound.append(mark)
                continue
            # A dismissal does not outlast a later view in which the model sees something.
            overtaken = counted.census.is_flagged(number) and not mark.flagged
            if not (overtaken and mark.verdict == Verdict.NOT_PARASITE):
                views.setdefault(number, []).append(mark)
        cells = {}
        for number, marks in views.items():
            standing, ids = min(marks, key=_weightiest_first), [mark.id for mark in marks]
            answer = Answer(standing.verdict, not drawn.isdisjoint(ids), sum(looks[i] for i in ids))
            cells[number] = _Cell(standing, answer)
        return counted, cells, unfound

    def state(self, slide: Slide) -> Review:
        with self._database.transaction():
            return _review(slide, *self._cells(slide))

    def standing_marks(self, slide: Slide) -> list[Mark]:
        """One for each judged cell, the weightiest verdicts first."""
        with self._database.transaction():
            _, cells, unfound = self._cells(slide)
        marks = [*(cell.standing for cell in cells.values()), *unfound]
        return sorted((mark for mark in marks if mark.verdict), key=_weightiest_first)

    def confirmed_stages(self, slide: Slide) -> tuple[tuple[Stage, int], ...]:
        counts = Counter(mark.confirmed_stage for mark in self.standing_marks(slide))
        return tuple((stage, counts[stage]) for stage in Stage if counts[stage])

    def verdicts(self, slide: Slide) -> dict[int, Verdict]:
        """The verdict that stands on each judged cell, by its number on the slide."""
        with self._database.transaction():
            cells = self._cells(slide)[1]
        return {number: x.answer.verdict for number, x in cells.items() if x.answer.verdict}

    def unjudged_flags(self, slide: Slide) -> list[Mark]:
        """One for each flagged cell that has no verdict in any view, most suspicious first."""
        with self._database.transaction():
            counted, cells, _ = self._cells(slide)
            marks = [mark for mark in self._marks.of_slide(slide.id) if mark.flagged]
            flags = {counted.number_of(mark): mark for mark in marks}
        judged = {number for number, cell in cells.items() if cell.answer.verdict}
        return [mark for number, mark in flags.items() if number not in judged]

    def page(self, slide_id: int, *, further: bool = False) -> list[Mark]:
        """The cells to judge next. The same ones come back until they are answered."""
        with self._database.transaction() as connection:
            slide = self._slides.begin_change(slide_id) if further else self._slides.get(slide_id)
            if slide.finished_at or not (slide.is_counted and slide.is_workable):
                return []
            written = connection.total_changes
            query = "DELETE FROM questions WHERE slide_id = ? AND state = ?"
            self._database.execute(query, slide_id, QuestionState.OUTDATED)
            if not self._marks.awaited(slide_id):
                self._draw_page(slide, further)
            if connection.total_changes > written:
                self._slides.note_page_drawn(slide)
            return self._marks.awaited(slide_id)

    def _draw_page(self, slide: Slide, further: bool) -> None:
        counted, cells, unfound = self._cells(slide)
        page = next_page(_review(slide, counted, cells, unfound), further=further)
        number = 1 + max((question.page for question in self.questions(slide.id)), default=0)

        def ask(mark_id: int, look: Look, state: QuestionState = QuestionState.WAITING) -> None:
            question = Question(slide.id, number, mark_id, look, state)
            self._database.insert("questions", msgspec.structs.asdict(question))

        for cell in page.first:
            field, index = counted.census.place(cell)
            ask(self._marks.on_cell(counted.fields[field].id, index), Look.FIRST)
        for cell in page.again:
            ask(cells[cell].standing.id, Look.SECOND)
        for cell in page.carried:
            ask(cells[cell].standing.id, Look.CARRIED, QuestionState.ANSWERED)

    def answer(
        self,
        slide_id: int,
        calls: Mapping[int, str],
        seen: Seen | None = None,
        stamp: Stamp | None = None,
    ) -> None:
        """Give several verdicts, by mark id: all of them or none.

        With nothing `seen`, they are refused if a cell that is not awaited has another verdict.
        """
        with self._database.transaction():
            self._slides.require_open(slide_id)
            query = (
                "SELECT marks.id FROM marks JOIN fields ON fields.id = field_id WHERE slide_id = ?"
            )
            if calls.keys() - self._database.column(query, slide_id):
                raise NotFoundError(_("There is no such cell."))
            if seen is None:
                given = {mark_id: read_call(call)[0] for mark_id, call in calls.items()}
                same = [x for x in self._marks.judged(slide_id) if given.get(x.id) == x.verdict]
                seen = {x.id: x.verdict for x in (*same, *self._marks.awaited(slide_id))}
            for mark_id, call in calls.items():
                self._marks.give_verdict(mark_id, call, seen, stamp, on_page=True)

    def answered_pages(self, slide_id: int) -> list[int]:
        """A page that still waits is not among them for a verdict that was given apart from it."""
        questions = self.questions(slide_id)
        waiting = {one.page for one in questions if one.state != QuestionState.ANSWERED}
        shown = filter(_was_shown, questions)
        return sorted({one.page for one in shown if not (one.overruled and one.page in waiting)})

    def undo_page(self, slide_id: int, stamp: Stamp | None = None) -> dict[int, str | None]:
        """Put the last answered page back to be judged. Returns the calls that it had."""
        with self._database.transaction():
            slide = self._slides.begin_change(slide_id)
            if not (pages := self.answered_pages(slide_id)):
                raise SmearkitError(_("No page has been confirmed yet."))
            query = "DELETE FROM questions WHERE slide_id = ? AND page > ?"
            self._database.execute(query, slide_id, pages[-1])
            shown = {
                self._marks.get(one.mark_id): one
                for one in self.questions(slide_id)
                if one.page == pages[-1] and _was_shown(one)
            }
            before = {
                mark: Verdict.PARASITE if one.look == Look.SECOND else None
                for mark, one in shown.items()
                if not one.overruled
            }
            self._marks.withdraw(slide, before, stamp)
            query = "UPDATE questions SET state = ? WHERE slide_id = ? AND page = ? AND look != ?"
            self._database.execute(query, QuestionState.WAITING, slide_id, pages[-1], Look.CARRIED)
            return {mark.id: mark.stage or mark.verdict for mark in shown}


def _was_shown(question: Question) -> bool:
    return question.state == QuestionState.ANSWERED and question.look != Look.CARRIED


def _weightiest_first(mark: Mark) -> tuple[bool, int, float, int]:
    return mark.verdict is None, by_weight(mark.verdict), -(mark.score or 0), mark.id


def _review(
    slide: Slide, counted: CountedCells, cells: dict[int, _Cell], unfound: list[Mark]
) -> Review:
    answers = {number: cell.answer for number, cell in cells.items()}
    lost = FACTS[slide.film].lost_looks
    return Review(counted.census.ranking, answers, (x.verdict for x in unfound if x.verdict), lost)
