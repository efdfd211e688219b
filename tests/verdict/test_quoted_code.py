"""Code has few common words by which to tell its language, and can be quoted all the same."""

import pytest

from tests.verdict.test_evidence import quoting

CODE = """def charge(order, gateway):
    total = order.price * order.quantity + shipping_fee(order.weight, order.zone)
    receipt = gateway.submit(order.card, total, retries=3)
    return receipt.number
"""


@pytest.mark.parametrize("code", [CODE, CODE + '    label = "€"\n'])
def test_part_of_a_line_of_code_is_quoted(code):
    assert quoting(code, "gateway.submit(order.card, total, retries=3)").support == "quoted"


def test_prose_in_an_unread_language_is_not_taken_for_code():
    text = (
        "Kami tidak boleh memanggil gateway.submit(order.card, total) sebelum pesanan itu disetujui manajer."
    )
    assert quoting(text, "memanggil gateway.submit(order.card, total)").support == "cited"
