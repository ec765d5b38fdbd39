"""`doctor --interactive` in the terminal: prompts, commands and pastes."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches

import click

from railwright.base import hostlist
from railwright.base.errors import RailwrightError, listed, quoted
from railwright.cli.interrupt import raising_keyboard_interrupt
from railwright.cli.keyboard import Entry, drop_unread_input, read_entry
from railwright.cli.output import print_heading, print_wrapped
from railwright.doctor.dialogue import remarks
from railwright.doctor.dialogue.answers import HOST_NAME, paths_in, require_paths
from railwright.doctor.dialogue.consultation import Consultation
from railwright.doctor.dialogue.questions import Question
from railwright.doctor.dialogue.symptoms import SYMPTOMS, Symptom, symptom_in
from railwright.doctor.result import Diagnosis

_COMMANDS = {"skip": "skip", "why": "why", "help": "help", "?": "help"}
_COMMANDS |= dict.fromkeys(("done", "quit", "exit", "q"), "done")
_HOW = 'Paste the output and end with a lone "." or Ctrl-D, or give a path. Or: skip, why, done, help.'
_HELP = (
    'Paste output, and end it with a lone "." or Ctrl-D. If the command printed nothing, type just the ".".',
    "Or give the path of a file, a folder or an archive, such as a bundle from `railwright collect`.",
    "Any output that railwright reads will do, also one that was not asked for.",
    "skip: ask something else.  why: the reason for the question.  done, quit: end with what is known.",
)


class _Done(Exception):
    """The user has ended the dialogue."""


def converse(consultation: Consultation) -> Diagnosis:
    """Hold the dialogue until it has the cause, or the user ends it."""
    dialogue = _Dialogue(consultation)
    try:
        with raising_keyboard_interrupt():
            dialogue.run()
    except _Done:
        pass
    except KeyboardInterrupt:
        click.echo()
    finally:
        drop_unread_input()
    if dialogue.refused and not consultation.has_evidence:
        raise RailwrightError(f"none of the answers could be read. {consultation.diagnosis().next_test}")
    pastes = consultation.pastes
    if pastes.kept and pastes.folder:
        print_wrapped(f"The pastes are kept in {pastes.folder}.")
    elif pastes.kept:
        print_wrapped("The pastes are not kept. --save DIR keeps them, so that the cited lines exist.")
    click.echo()
    return consultation.diagnosis()


def _say(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        print_wrapped(sentence, first="  ", rest="    ")


def _meant_command(words: str) -> str | None:
    """The command that one word is, or is a misspelling of."""
    if words.lower() in _COMMANDS:
        return words.lower()
    return next(iter(get_close_matches(words.lower(), _COMMANDS, 1, 0.7)), None) if words.isalpha() else None


def _starts_paste(line: Entry) -> bool:
    return line.text not in ("", ".") and not _meant_command(line.text) and not paths_in(line.text)


def _prompt(label: str, why: Callable[[], Iterable[str]], *, wants_output: bool = False) -> Entry | None:
    """The first entry that is no command. None for `skip`."""
    while entry := read_entry(label, lambda line: wants_output and _starts_paste(line)):
        command = None if entry.is_paste else _COMMANDS.get(entry.text.lower())
        if command is None:
            return entry
        if command == "skip":
            return None
        if command == "done":
            break
        _say(why() if command == "why" else _HELP)
    raise _Done


class _Dialogue:
    def __init__(self, consultation: Consultation) -> None:
        self.consultation = consultation
        self.refused = False

    def run(self) -> None:
        consultation, number = self.consultation, 0
        symptom = self.symptom()
        consultation.complain_of(symptom)
        _say([f"Taken as: {symptom.title.lower()}."])
        if symptom.hint and not consultation.search.case.baseline:
            _say([symptom.hint])
        _say(remarks.progress(None, consultation.search))
        while question := consultation.next_question():
            number += 1
            print_heading(f"\nQuestion {number}")
            print_wrapped(f"Run this {question.where}:", first="  ")
            click.secho(f"      {question.command}", fg="cyan")  # never wrapped, so that it can be copied
            _say([question.why, _HOW] if number == 1 else [question.why])
            self.answer(question)
        click.echo()
        print_wrapped(remarks.closing(consultation.search))

    def symptom(self) -> Symptom:
        print_heading("What is wrong? Give a number, or say it in your own words.")
        _say(f"{number}. {one.title}" for number, one in enumerate(SYMPTOMS.values(), 1))
        why = ["The symptom decides which faults are likely, and so what to ask for first."]
        while entry := _prompt("symptom", lambda: why):
            words = entry.text
            is_evidence = entry.is_paste or ("/" in words and paths_in(words))
            if not is_evidence and (symptom := symptom_in(words)):
                return symptom
            if is_evidence or (words.strip(".") and paths_in(words)):
                self.evidence(entry, None)
            elif words:
                _say([f"I do not follow {quoted(words)}. Give a number from 1 to {len(SYMPTOMS)}."])
        return SYMPTOMS["unsure"]

    def answer(self, question: Question) -> None:
        consultation = self.consultation
        before = consultation.search
        while entry := _prompt("output", lambda: remarks.reasons(before, question), wants_output=True):
            if entry.text == "." and question.may_print_nothing:
                consultation.printed_nothing(question)
            elif not self.evidence(entry, question):
                continue
            _say(remarks.progress(before, consultation.search))
            return
        consultation.skip(question)

    def evidence(self, entry: Entry, question: Question | None) -> bool:
        """Returns whether anything was taken."""
        if entry.text == ".":
            _say(["Nothing was pasted. If you cannot get that output, type skip."])
        elif entry.is_paste or (entry.text and paths_in(entry.text)):
            try:
                self.take(entry, question)
                return True
            except RailwrightError as error:
                self.refused = True
                _say([str(error)])
        elif entry.text:
            _say([f"Did you mean {_meant_command(entry.text)}?"])
        return False

    def take(self, entry: Entry, question: Question | None) -> None:
        consultation = self.consultation
        paste = entry.content if entry.is_paste else None
        addition = consultation.read(paste or require_paths(paths_in(entry.text)))
        host = consultation.evident_host(addition, question)
        try:
            host = self.host() if host is None else host
        except (_Done, KeyboardInterrupt):
            consultation.take(addition, paste, "", question)
            raise
        was_asked = consultation.take(addition, paste, host, question)
        words = f"Read {listed(addition.tools, most=6)}{f', from {host}' if host else ''}."
        if question and not was_asked:
            words += " That is not what I asked for, but I will use it."
        _say([words, *(f"Not read: {reason}" for reason in addition.unread[:3])])

    def host(self) -> str:
        names = self.consultation.search.host_names
        known = f" I know of {hostlist.brief(names)}." if names else ""
        _say([f"Which host is that from?{known} Enter leaves it unnamed."])
        why = ["Outputs are compared host by host, and this one does not name its host."]
        while (entry := _prompt("host", lambda: why)) and entry.text:
            if HOST_NAME.fullmatch(entry.text):
                return entry.text
            _say([f"{quoted(entry.text)} is not a host's name. Give one name, or skip."])
        return ""
