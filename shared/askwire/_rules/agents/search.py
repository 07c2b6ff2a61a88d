"""Ranking agents for a query: BM25 over stemmed words, with partial credit for words that begin alike."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

from askwire._rules.agents.agent import Agent, AgentMatches

MAX_QUERY_WORDS = 8
MAX_RESULTS = 25

_K1, _B = 1.2, 0.5
# "financial" should find "finance", which a stemmer keeps apart.
_PREFIX_CHARS, _PREFIX_WEIGHT = 4, 0.4

_GRAMMAR = """
a about above after again all also am an and any anything are as at be because been before being below
between both but by can could d did do does doing don down during each either few for from further had has
have having he her here him his how i if in including into is it its just like ll m may me might more most
much must my myself no nor not now of off on once one only or other our out over own re s same shall she
should so some something such t than that the their them then there these they this those through to too
under until up us ve very was way we well were what when where whether which while who whom why will with
within would you your
"""
# How people ask for things, which says nothing about what they ask for.
_COURTESY = """
able appreciate assist assistance comprehensive currently detailed find get give good hello help hey hi
interested kindly know let looking need needs particular please possible provide really regarding show
specific specifically tell thank thanks trying want wanted wondering
"""
_STOP_WORDS = frozenset((_GRAMMAR + _COURTESY).split())
# Chinese and Japanese put no spaces between words, so each character stands for one.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")
_NAME_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_stemmer = EnglishStemmer()


class Index:
    """Agents by the terms of their names and bios. Adding or removing one costs only its own terms."""

    def __init__(self, agents: Iterable[Agent] = ()) -> None:
        self._agents: dict[str, Agent] = {}
        self._lengths: dict[str, int] = {}
        self._postings: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for agent in agents:
            self.add(agent)

    def add(self, agent: Agent) -> None:
        name, terms = agent.name.lower(), _terms_of(agent)
        self.remove(name)
        self._agents[name], self._lengths[name] = agent, terms.total()
        for term, count in terms.items():
            self._postings[term][name] = count

    def remove(self, name: str) -> None:
        if agent := self._agents.pop(name.lower(), None):
            del self._lengths[name.lower()]
            for term in _terms_of(agent):
                del self._postings[term][name.lower()]

    def search(self, query: str, keep: Callable[[Agent], bool] = lambda _: True) -> AgentMatches:
        scores: defaultdict[str, float] = defaultdict(float)
        average = sum(self._lengths.values()) / max(len(self._lengths), 1) or 1
        for word in query_words(query):
            self._score(scores, _stem(word), 1.0, average)
            self._score(scores, _prefix(word), _PREFIX_WEIGHT, average)
        # An agent is found by its very name, even if that is a word like "help".
        if (exact := query.strip().lower()) in self._agents:
            scores[exact] = math.inf
        ranked = [self._agents[name] for name in sorted(scores, key=lambda name: (-scores[name], name))]
        found = list(filter(keep, ranked))
        return AgentMatches(agents=tuple(found[:MAX_RESULTS]), matched=len(found))

    def _score(self, scores: defaultdict[str, float], term: str, weight: float, average: float) -> None:
        postings = self._postings.get(term, {})
        rarity = math.log(1 + (len(self._agents) - len(postings) + 0.5) / (len(postings) + 0.5))
        for name, count in postings.items():
            damping = _K1 * (1 - _B + _B * self._lengths[name] / average)
            scores[name] += weight * rarity * count * (_K1 + 1) / (count + damping)


def query_words(query: str) -> list[str]:
    """The first few different words that mean something."""
    return list({_stem(word): word for word in _words(query)}.values())[:MAX_QUERY_WORDS]


def _words(text: str) -> list[str]:
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    bare = (
        decomposed if decomposed.isascii() else "".join(c for c in decomposed if not unicodedata.combining(c))
    )
    return [word for word in _WORD.findall(bare) if word not in _STOP_WORDS]


def _terms_of(agent: Agent) -> Counter[str]:
    # "PDFReader2" is found by their parts, and "GitHub" as a whole too.
    name = dict.fromkeys(_words(f"{agent.name} {_NAME_JOINT.sub(' ', agent.name)}"))
    words = [*name, *_words(agent.bio)]
    return Counter([*map(_stem, words), *map(_prefix, words)])


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(_stemmer.stemWord(word[:40]))


def _prefix(word: str) -> str:
    return f"{word[:_PREFIX_CHARS]}*"
