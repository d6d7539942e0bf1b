"""Give a waiting run the answer to its question."""

from craftd.core.run import Run
from craftd.engine.job import Engine


def answer_question(engine: Engine, run: Run, answer: str) -> None:
    """An option's number will do for its text."""
    assert run.question
    numbered = {str(n): option for n, option in enumerate(run.question.options, 1)}
    run.question.answer = answer if answer in run.question.options else numbered.get(answer, answer)
    with engine.ledger.transaction(durable=True):
        engine.ledger.runs.put(run)
        engine.inbox.withdraw(f"question {run.id}")
    engine.news.emit()
