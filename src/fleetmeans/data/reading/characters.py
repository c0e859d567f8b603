"""What each Unicode character is to the tokeniser. Each is looked up when it is first met."""

import unicodedata

import numpy as np

from ...kernels.terms import documents as kinds

# Thai and Lao, Myanmar, Khmer, kana, Bopomofo, and Hangul, whose particles are joined to its words.
_UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x3007), (0x3040, 0x312F),
    (0x31F0, 0x31FF), (0xAC00, 0xD7AF),
)  # fmt: skip
_IDEOGRAPHS = (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)
_JAMO = ((0x1100, 0x11FF),)  # They compose into Hangul syllables.


def _is_in(character: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(low <= ord(character) <= high for low, high in ranges)


def _kind_of(character: str) -> int:
    if unicodedata.category(character)[0] == "M":
        return kinds.MARK
    if not (character.isalnum() or character == "_"):
        return kinds.SEPARATOR
    if _is_in(character, _IDEOGRAPHS):
        return kinds.IDEOGRAPH
    return kinds.UNSPACED if _is_in(character, _UNSPACED) else kinds.LETTER


def _entry_of(code: int) -> int:
    """A character is irregular if only normalising its whole document can fold it."""
    normal = unicodedata.normalize("NFKC", chr(code))
    if all(_kind_of(character) == kinds.SEPARATOR for character in normal):
        return kinds.SEPARATOR
    folded = normal.lower()[0]
    kind = _kind_of(folded)
    is_irregular = len(normal) > 1 or kind == kinds.MARK or _is_in(folded, _JAMO)
    return ord(folded) << kinds.CODE_SHIFT | kinds.IRREGULAR * is_irregular | kind


ENTRIES = np.zeros(kinds.N_CODE_POINTS, np.int32)
ENTRIES[:128] = [_entry_of(code) for code in range(128)]


def irregular_documents(text: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Which must be normalised. Afterwards `ENTRIES` has all of these characters."""
    irregular = np.zeros(len(edges) - 1, np.uint8)
    if text.max() >= 128:
        unknown = np.zeros(kinds.N_CODE_POINTS, np.uint8)
        while kinds.survey_characters(text, edges, ENTRIES, unknown, irregular):
            codes = np.flatnonzero(unknown)
            ENTRIES[codes] = [_entry_of(code) for code in codes.tolist()]
    return irregular.nonzero()[0]
