"""The people who answer the questions that a snippet asks."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from askwire._store.asks import Asks


def agree(question):
    """Approve as ana and then ben, or press the first choice, or reply "green"."""
    assert "Fill in" not in question.buttons, f"Say in `answers` how to fill in {question}."
    if "Approve" in question.buttons:
        for user in [question.chat.owner] if question.chat.direct else ["ana", "ben"]:
            if "Approve" in question.buttons:
                question.press("Approve", user=user)
    elif choices := [label for label in question.buttons if label != "Reply"]:
        question.press(choices[0])
    else:
        question.reply("green")


@contextmanager
def answering(box, answers):
    """Answer each question that is posted during the block, and yield the list of them.

    `answers` maps a part of a question's text to a function that answers it. Other questions get `agree`.
    """
    chats, asks, done = box._chats, Asks(box._stack.table), threading.Event()
    seen, answered, questions = set(), set(), []

    def answer(message):
        for ask in asks.scan():
            if not ask.ended and ask.id not in answered and ask.text[:20] in message.text:
                answered.add(ask.id)
                questions.append(message)
                return next((how for text, how in answers.items() if text in message.text), agree)(message)
        return None

    def watch():
        while not done.is_set():
            version = chats.version
            for message in [each for chat in chats.chats() for each in chat.messages]:
                if message.from_bot and not message.private_to and message.key not in seen:
                    seen.add(message.key)
                    answer(message)
            chats.wait_for_change(version, 0.1)

    def watch_or_cancel():
        try:
            watch()
        except BaseException:
            # The snippet would otherwise wait for its whole timeout.
            box._cancel_open_asks()
            raise

    with ThreadPoolExecutor() as threads:
        watching = threads.submit(watch_or_cancel)
        try:
            yield questions
        finally:
            done.set()
            watching.result()
