import pytest

from sourcegate.retrieval.terms import Keywords, terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("借书", ["借", "书", "借书"]),
        ("The Loans were renewed", ["loan", "renew"]),
        ("２０２４年", ["2024", "年"]),
        ("ERR_404 in v1.2", ["err_404", "err", "404", "v1.2", "v1", "2"]),
        ("10,000 well-kept", ["10000", "well", "kept"]),
        ("[the policy](https://example.com/a-b)", ["polici"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_coverage_counts_words_and_not_their_fragments():
    assert Keywords("art policies").coverage("Start the policy") == 0.5
    assert Keywords("续借图书").coverage("图书可以续借") == pytest.approx(2 / 3)
