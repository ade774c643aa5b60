"""Claims as a notebook shows them."""

import re

from rsa_lab.experiments.present.html import render
from rsa_lab.experiments.store.claims import Claim

OPEN = Claim("a 1", "It helps.", "29 times", "2 times", "not testable here", "No cores.", "main")


def words(html):
    return " ".join(re.sub(r"(?s)<style>.*?</style>|<.*?>", " ", html).split())


def test_a_remedy_has_its_command_as_code_and_stays_text():
    claim = OPEN._replace(remedy="On <b>, run `rsa-lab reproduce <i>` and mind the `.")
    for macro in ("claims", "summary"):
        html = render(macro, claims=[claim])
        assert "On &lt;b&gt;, run <code>rsa-lab reproduce &lt;i&gt;</code> and mind the `." in html
        assert "<code>" not in render(macro, claims=[claim._replace(verdict="stale")])


def test_the_summary_links_each_claim_to_its_own_output():
    summary = render("summary", claims=[OPEN])
    [anchor] = re.findall(r'href="#([\w-]+)"', summary)
    assert f'id="{anchor}"' in render("claims", claims=[OPEN])
    assert "29 times not testable here 2 times" in words(summary)


def test_a_slip_has_no_verdict_and_a_doubtful_one_is_not_called_printed():
    slip = Claim("a-2", "Section 3", "65^4", "65^5", "contradicted", "They sum to 20.", "erratum")
    erratum, doubtful = (
        words(render("claims", claims=[slip._replace(kind=kind)]))
        for kind in ("erratum", "doubtful")
    )
    assert erratum == "Section 3 a-2 Printed: 65^4 Corrected: 65^5 They sum to 20."
    assert doubtful == "Section 3 a-2 Our copy reads: 65^4 We take it to be: 65^5 They sum to 20."
