from itertools import pairwise

import numpy as np
import pytest

from edge_aac.distill import tokenizer
from edge_aac.distill.tokenizer import Encoder, build_vocabulary, plain_caption
from edge_aac.lexicon import BLANK, NO_SOUND

WORDS = ["a", "dog", "barks", "loudly", "rain", "falls", "and", "it's", "né", "far-off"]
PHRASES = {"a dog barks": 0, "a dog": 0, "rain falls": 1, "and": NO_SOUND, "never said": 2}


def random_captions(rng, words=WORDS):
    pieces = [*words, "a dog barks", "rain falls"]
    return [" ".join(rng.choice(pieces, rng.integers(9))) for _ in range(rng.integers(1, 60))]


def test_a_caption_is_made_plain():
    assert plain_caption(" A Dog\u2019s far-off\tbark -- 'twice',then.. ") == (
        "a dog's far-off bark twice then"
    )


def test_plain_text_stays_as_it_is():
    rng = np.random.default_rng(0)
    for _ in range(300):
        plain = plain_caption("".join(rng.choice([*"aZ9 .,'-\n\u2019éß犬\ufb01"], 12)))
        assert plain_caption(plain) == plain == " ".join(plain.split())


@pytest.mark.parametrize("seed", range(10))
def test_training_captions_come_back_whole_and_only_their_pairs_are_allowed(seed):
    captions = random_captions(np.random.default_rng(seed))
    vocabulary = build_vocabulary(captions, PHRASES)
    lexicon = vocabulary.lexicon
    rows = Encoder(lexicon)(captions)
    assert [lexicon.text(row) for row in rows] == captions
    allowed = {(first, second) for first, row in enumerate(lexicon.follows) for second in row}
    assert allowed == {pair for row in rows for pair in pairwise([BLANK, *row, BLANK])}
    assert lexicon.sounds == [PHRASES.get(token, NO_SOUND) for token in lexicon.tokens]
    assert vocabulary.length == max(1, *map(len, rows))
    assert build_vocabulary(captions[::-1], PHRASES) == vocabulary


@pytest.mark.parametrize("seed", range(5))
def test_a_grown_lexicon_keeps_its_tokens_and_pairs(seed):
    rng = np.random.default_rng(seed)
    old = build_vocabulary(random_captions(rng, WORDS[:5]), PHRASES).lexicon
    new = build_vocabulary(["lathe", *random_captions(rng)], {"lathe": 3}, old).lexicon
    count = len(old.tokens)
    assert (new.tokens[:count], new.sounds[:count]) == (old.tokens, old.sounds)
    assert all({*was} <= {*now} for was, now in zip(old.follows, new.follows, strict=False))
    assert new.sounds[new.tokens.index("lathe")] == 3


def test_the_rarest_words_and_longest_captions_do_not_set_the_size(monkeypatch):
    monkeypatch.setattr(tokenizer, "MAX_VOCABULARY", 3)
    vocabulary = build_vocabulary([*["hail taps"] * 999, "hail taps on a tin roof"], PHRASES)
    assert vocabulary.length == 2
    assert Encoder(vocabulary.lexicon)(["hail softly taps a roof"]) == [[1, 2]]
